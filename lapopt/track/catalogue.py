"""Real circuits that others have published, fetched on first use and checked by their hash."""

import csv
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath

from lapopt.errors import InputError, suggest
from lapopt.files import cache_dir, read_text

SERVER = "https://raw.githubusercontent.com"
TIMEOUT_SECONDS = 20


@dataclass(frozen=True)
class Circuit:
    """Files at one commit of a GitHub repository, by path and SHA-256.

    `width` is a nominal one, in metres, where the files have none. `direction` is given where
    the order of their points cannot be trusted.
    """

    name: str
    repository: str
    commit: str
    files: tuple[tuple[str, str], ...]
    licence: str
    width: float | None = None
    direction: str | None = None

    @property
    def credit(self) -> str:
        return f"github.com/{self.repository} at {self.commit[:7]}, licence {self.licence}"

    @property
    def downloaded(self) -> bool:
        return all(self._local(path).is_file() for path, _ in self.files)

    def fetch(self) -> list[Path]:
        """The verified local files, downloaded if need be. Raises InputError."""
        from lapopt.track.cache import sha256

        for path, digest in self.files:
            if not (self._local(path).is_file() and sha256(self._local(path)) == digest):
                self._download(path, digest)
        return [self._local(path) for path, _ in self.files]

    def _local(self, path: str) -> Path:
        return cache_dir("circuits") / self.name / PurePosixPath(path).name

    def _download(self, path: str, digest: str) -> None:
        import pooch

        server = os.environ.get("LAPOPT_CATALOGUE_URL") or SERVER
        url, local = (
            f"{server.rstrip('/')}/{self.repository}/{self.commit}/{path}",
            self._local(path),
        )
        pooch.get_logger().setLevel("WARNING")
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)
        try:
            # Two processes at once would both try to make it inside pooch, and one would fail.
            local.parent.mkdir(parents=True, exist_ok=True)
            pooch.retrieve(url, f"sha256:{digest}", local.name, local.parent, downloader=downloader)
        except OSError as error:
            if error.errno and not hasattr(error, "response"):
                cause = f"cannot write the download here ({error.strerror}); see LAPOPT_CACHE"
                raise InputError(cause, local.parent) from error
            response = getattr(error, "response", None)
            why = type(error).__name__ if response is None else f"status {response.status_code}"
            raise InputError(
                f"could not download it ({why}). Go online once, or save {url} as {local}",
                self.name,
            ) from error
        except ValueError as error:
            cause = f"what {url} sent does not have the catalogue's SHA-256, so it was discarded"
            raise InputError(cause, self.name) from error


@cache
def catalogue() -> dict[str, Circuit]:
    """The circuits that `lapopt track get` offers, by name."""
    rows = list(csv.DictReader(read_text(Path(__file__).with_suffix(".csv")).splitlines()))
    return {
        row["name"]: Circuit(
            row["name"],
            row["github_repository"],
            row["commit"],
            tuple((file["path"], file["sha256"]) for file in rows if file["name"] == row["name"]),
            row["licence"],
            float(row["width_m"]) if row["width_m"] else None,
            row["direction"] or None,
        )
        for row in rows
    }


def find_circuit(name: str) -> Circuit:
    """Raises InputError, with the nearest name, if the catalogue has no such circuit."""
    if name.lower() not in catalogue():
        raise InputError(f"the catalogue has no circuit '{name}'. {suggest(name, catalogue())}")
    return catalogue()[name.lower()]
