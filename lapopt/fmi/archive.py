"""An FMU file: checked, held in memory, and unpacked only for a worker."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import fmpy

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.fmi.description import Description

MAX_FILE_BYTES = 500_000_000
MAX_UNPACKED_BYTES = 2_000_000_000
MAX_XML_BYTES = 100_000_000
MAX_MEMBERS = 100_000
DESCRIPTION, OWN_MAPPING = "modelDescription.xml", "resources/lapopt.toml"


@dataclass(frozen=True)
class Archive:
    """The bytes travel with it, so that a pickled vehicle works on a machine without the file."""

    path: Path
    sha256: str
    data: bytes = field(repr=False, compare=False)

    @classmethod
    def read(cls, path: PathLike) -> "Archive":
        """Raises InputError if the file is unreadable or too large."""
        try:
            if Path(path).stat().st_size > MAX_FILE_BYTES:
                cause = f"the FMU is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB"
                raise InputError(cause, path)
            data = Path(path).read_bytes()
        except OSError as error:
            raise InputError(f"cannot read the FMU ({error.strerror})", path) from error
        return cls(Path(path).resolve(), hashlib.sha256(data).hexdigest(), data)

    @property
    def description(self) -> Description:
        """Raises InputError unless this is an intact FMI 2 or 3 Model Exchange FMU."""
        return _description(self)

    @property
    def platforms(self) -> list[str]:
        """The folders of `binaries` that hold a file."""
        parts = [name.split("/") for name in _names(self)]
        return sorted({p[1] for p in parts if p[0] == "binaries" and len(p) > 2 and p[2]})

    def require_binary(self) -> None:
        """Raise InputError unless the FMU has a binary for this machine."""
        binary, names = self.description.binary, _names(self)
        platform = fmpy.platform if binary.version == 2 else fmpy.platform_tuple
        wanted = f"binaries/{platform}/{binary.identifier}{fmpy.sharedLibraryExtension}"
        if wanted not in names:
            present = ", ".join(self.platforms) or "none"
            cause = f"no binary for this platform ({wanted}); its platforms: {present}"
            raise InputError(f"{cause}. Export it again for {platform}", self.path)

    def member(self, name: str, max_bytes: int) -> bytes | None:
        with self.opened() as archive:
            if name not in archive.namelist():
                return None
            if archive.getinfo(name).file_size > max_bytes:
                cause = f"this is larger than the limit of {max_bytes / 1e6:g} MB"
                raise InputError(cause, self.path, name)
            return archive.read(name)

    def unpack(self, folder: Path) -> None:
        """Write out what the FMU needs to run."""
        with self.opened() as archive:
            needed = ("binaries/", "resources/", DESCRIPTION)
            archive.extractall(folder, [x for x in archive.namelist() if x.startswith(needed)])

    @contextmanager
    def opened(self) -> Iterator[zipfile.ZipFile]:
        try:
            with zipfile.ZipFile(io.BytesIO(self.data)) as archive:
                yield archive
        except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
            cause = f"the archive is damaged, or is not an FMU ({error})"
            raise InputError(cause, self.path) from error
        except OSError as error:
            raise InputError(f"cannot unpack the FMU ({error})", self.path) from error


@lru_cache(maxsize=4)
def _names(archive: Archive) -> list[str]:
    with archive.opened() as opened:
        return opened.namelist()


@lru_cache(maxsize=4)
def _description(archive: Archive) -> Description:
    with archive.opened() as opened:
        members = opened.infolist()
    if len(members) > MAX_MEMBERS or sum(x.file_size for x in members) > MAX_UNPACKED_BYTES:
        limits = f"{MAX_UNPACKED_BYTES / 1e9:g} GB or {MAX_MEMBERS:,} files"
        raise InputError(f"unpacked, the FMU exceeds the limit of {limits}", archive.path)
    for name in (member.filename for member in members):
        if name.startswith("/") or ".." in name.replace("\\", "/").split("/"):
            cause = f"the archive is damaged: the path {name!r} leads out of it"
            raise InputError(cause, archive.path)
    xml = archive.member(DESCRIPTION, MAX_XML_BYTES)
    if xml is None:
        raise InputError(f"not an FMU: there is no {DESCRIPTION} at its top", archive.path)
    return Description(xml, archive.data, archive.path)
