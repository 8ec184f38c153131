"""What the results of all studies can do."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from lapopt.errors import InputError
from lapopt.files import PathLike
from lapopt.folders import atomic_files
from lapopt.lap import Lap
from lapopt.output.comparison import stations
from lapopt.output.report.charts import Drawing, Section
from lapopt.output.tables import Row, write_rows
from lapopt.run_folder import save_run
from lapopt.stored import RUN_FILES, write_json

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

FORMAT_VERSION = 1


class Study(ABC):
    kind: ClassVar[str]
    """The command's name, and the stem of the study's files."""
    extra_tables: ClassVar[tuple[str, ...]] = ()
    """Methods whose rows are saved too, under their names."""
    run_names: ClassVar[tuple[str, ...]]
    """The run folders that `save` writes in any case."""

    @abstractmethod
    def rows(self) -> list[Row]:
        """The main table."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """What the command prints with --json."""

    @abstractmethod
    def _section(self) -> Section:
        """The study's own part of its report."""

    @abstractmethod
    def _named_laps(self) -> dict[str, Lap]:
        """The laps that the report shows."""

    def _runs(self) -> dict[str, Lap]:
        return dict(zip(self.run_names, self._named_laps().values(), strict=False))

    def _drawings(self) -> list[Drawing]:
        return [item for item in self._section().items if isinstance(item, Drawing)]

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.rows())

    def plot(self) -> Figure:
        """The first of `figures`."""
        return self._drawings()[0].figure()

    def figures(self) -> list[Figure]:
        """The study's own charts, drawn by Matplotlib."""
        return [drawing.figure() for drawing in self._drawings()]

    def report(self, path: PathLike, overwrite: bool = False) -> Path:
        """Write the HTML report."""
        from lapopt.output.report import write_report

        laps = on_one_circuit(self._named_laps())
        return write_report(laps, path, sections=[self._section()], overwrite=overwrite)

    def save(self, folder: PathLike, overwrite: bool = False) -> Path:
        """Write the tables, the first figure, the report and the laps' run folders, all or none."""
        runs = self._runs()
        with atomic_files(folder, self.file_names(*runs), overwrite) as scratch:
            for name, lap in runs.items():
                save_run(lap, scratch / name, picture=False)
            write_rows(scratch / f"{self.kind}.csv", self.rows())
            for name in self.extra_tables:
                write_rows(scratch / f"{name}.csv", getattr(self, name)())
            self.plot().savefig(scratch / f"{self.kind}.png", pil_kwargs={"compress_level": 1})
            self.report(scratch / "report.html")
            content = {**self.to_json(), "format_version": FORMAT_VERSION}
            write_json(scratch / f"{self.kind}.json", content)
        return Path(folder)

    @classmethod
    def file_names(cls, *more_runs: str) -> list[str]:
        """All that `save` may write. The last marks a complete study."""
        runs = dict.fromkeys([*cls.run_names, *more_runs])
        laps = [f"{run}/{name}" for run in runs for name in RUN_FILES]
        tables = [f"{name}.csv" for name in (cls.kind, *cls.extra_tables)]
        return [*laps, *tables, f"{cls.kind}.png", "report.html", f"{cls.kind}.json"]


def on_one_circuit(laps: Mapping[str, Lap]) -> dict[str, Lap]:
    """The laps that can be laid over the first."""
    kept = {}
    for name, lap in laps.items():
        with suppress(InputError):
            stations(lap, next(iter(laps.values())))
            kept[name] = lap
    return kept
