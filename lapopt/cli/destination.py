"""Where a command writes: the folder of --out, or else a new one in `results`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from lapopt.cli.common import Json, Overwrite
from lapopt.cli.problem_options import OutFolder
from lapopt.errors import InputError, SolveError
from lapopt.folders import RESULTS, refuse_files, refuse_unwritable, save_fresh


class Destination:
    """Raises InputError at once if the files `names` could not be written, before the long work."""

    def __init__(self, out: Path | None, overwrite: bool, names: Sequence[str]) -> None:
        self._out, self._overwrite = out, overwrite
        if out is None:
            refuse_unwritable(RESULTS)
        else:
            refuse_files(out, names, overwrite)

    def save(self, save: Callable[[Path, bool], Path], *words: str) -> Path:
        """Call a result's `save`. A new folder is named after `words`."""
        if self._out is None:
            return save_fresh(lambda folder: save(folder, False), *words)
        return save(self._out, self._overwrite)

    @contextmanager
    def keeping_failure(self, *words: str) -> Iterator[None]:
        """If the block fails to find a solution, keep how far it got."""
        from lapopt.run_folder import save_failure

        try:
            yield
        except SolveError as error:
            if error.last_iterate:
                save = partial(save_failure, error)
                try:
                    kept = save(self._out) if self._out else save_fresh(save, *words, "failed")
                    error.add_note(f"The last iterate, which is not a result, is in {kept}")
                except InputError as refusal:
                    error.add_note(f"The last iterate could not be kept: {refusal}")
            raise


@dataclass(frozen=True)
class FolderOptions:
    """The options of a command that writes a folder."""

    out: OutFolder = None
    overwrite: Overwrite = False
    as_json: Json = False

    def destination(self, names: Sequence[str]) -> Destination:
        return Destination(self.out, self.overwrite, names)
