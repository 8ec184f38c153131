"""Progress on standard error: in place on a terminal, and otherwise line by line."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

from lapopt.cli.common import note

if TYPE_CHECKING:
    from lapopt.optimize.stage import Progress


class ProgressLine:
    """Shows a solve's stages, and on a terminal its iterations too."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()

    def __enter__(self) -> "ProgressLine":
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            print("\r" + " " * 70, end="\r", file=sys.stderr, flush=True)

    def __call__(self, progress: "Progress") -> None:
        text = f"stage {progress.stage}: {progress.nodes} nodes"
        if self._live:
            text += f", iteration {progress.iteration}, about {progress.lap_time:.2f} s"
            print(f"\r{text:<70}", end="", file=sys.stderr, flush=True)
        elif progress.iteration == 0:
            note(text)


def note_stage(name: str, progress: "Progress") -> None:
    """Shows the stages of several named solves."""
    if progress.iteration == 0:
        note(f"{name}: stage {progress.stage}, {progress.nodes} nodes")


class PointCounter:
    """Names a sweep's folder, and then counts its points."""

    def __init__(self) -> None:
        self._begun = False

    def __call__(self, done: int, total: int, folder: Path) -> None:
        if not self._begun:
            note(f"sweeping into {folder}")
        self._begun = True
        end = "\r" if sys.stderr.isatty() and done < total else "\n"
        print(f"{done} of {total} points", end=end, file=sys.stderr, flush=True)
