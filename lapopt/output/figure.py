"""The figure that every plot is drawn on."""

import io
from pathlib import Path

import matplotlib.figure

from lapopt.errors import InputError
from lapopt.files import PathLike, atomic_path

_SUFFIXES = (".png", ".svg", ".pdf")


class Figure(matplotlib.figure.Figure):
    """Unknown to pyplot, so that it needs no display and is freed like any other object."""

    def _repr_png_(self) -> bytes:
        """A notebook draws plain figures only after pyplot has made one."""
        picture = io.BytesIO()
        self.savefig(picture, format="png")
        return picture.getvalue()


def save_picture(figure: Figure, path: PathLike, overwrite: bool = False) -> None:
    """Write a figure as PNG, SVG or PDF. Raises InputError for another ending."""
    if Path(path).suffix.lower() not in _SUFFIXES:
        raise InputError(f"a picture's name must end in {', '.join(_SUFFIXES)}", path)
    with atomic_path(path, overwrite) as temporary:
        figure.savefig(temporary, dpi=110)
