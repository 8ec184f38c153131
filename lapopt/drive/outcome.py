"""The result of a closed-loop run, and its folder."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lapopt.drive.history import History
from lapopt.files import PathLike
from lapopt.folders import atomic_files
from lapopt.output.tables import write_columns
from lapopt.stored import write_json

FORMAT_VERSION = 1
# The names differ from a lap's, so both can share a folder. The last one marks a complete set.
FILES = ("drive.csv", "drive.png", "drive.json")


@dataclass(frozen=True, eq=False, repr=False)
class Outcome(History, ABC):
    summary: Mapping[str, Any]

    @abstractmethod
    def plot(self) -> Any:
        """The picture of the run, as a Matplotlib figure."""

    def save(self, folder: PathLike, overwrite: bool = False) -> Path:
        """Write the channels, the picture and the summary."""
        table, picture, summary = FILES
        with atomic_files(folder, FILES, overwrite) as scratch:
            write_columns(scratch / table, self.columns())
            self.plot().savefig(scratch / picture, pil_kwargs={"compress_level": 1})
            write_json(scratch / summary, {**self.summary, "format_version": FORMAT_VERSION})
        return Path(folder)
