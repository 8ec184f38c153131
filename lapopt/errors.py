"""The exceptions of lapopt. All share one root and carry their data."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from typing import Any

BACKSLASH_HINT = "write a path with / or in single quotes, since TOML reads \\ as an escape"


class LapoptError(Exception):
    """Root of every failure that lapopt reports."""

    def to_json(self) -> dict[str, Any]:
        return {"status": "bad_input", "error": str(self)}


class InputError(LapoptError):
    """A file, option or value that cannot be used. Commands exit with 2."""

    def __init__(
        self, cause: str, file: str | PathLike[str] | None = None, place: str | None = None
    ) -> None:
        super().__init__(cause, file, place)
        self.cause, self.file, self.place = cause, file, place

    def __str__(self) -> str:
        text = ": ".join(str(part) for part in (self.file, self.place, self.cause) if part)
        # TOML takes the backslash of "tyres\new.tir" for the start of a control character.
        return text + (f"; {BACKSLASH_HINT}" if set(str(self.file)) & set("\b\t\n\f\r") else "")


class OccupiedError(InputError):
    """Writing would replace something, and that was not asked for."""


class SolveError(LapoptError):
    """A valid problem for which no solution was found. Commands exit with 3.

    `constraint` names the worst constraint and `distance` is its place on the lap in metres.
    `last_iterate` maps channel names to the solver's last values, which are not a lap.
    """

    def __init__(
        self,
        cause: str,
        constraint: str | None = None,
        distance: float | None = None,
        last_iterate: dict[str, Any] | None = None,
    ) -> None:
        super().__init__(cause, constraint, distance, last_iterate)
        self.cause, self.constraint = cause, constraint
        self.distance, self.last_iterate = distance, last_iterate

    def __str__(self) -> str:
        return self.cause

    def to_json(self) -> dict[str, Any]:
        place = {"constraint": self.constraint, "distance_m": self.distance}
        return {"status": "failed", "error": self.cause, **place}


@contextmanager
def blaming(file: str | PathLike[str] | None) -> Iterator[None]:
    """Name `file` in any InputError of the block that names none."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.file or file, error.place) from error


def suggest(name: str, valid: Iterable[str]) -> str:
    """A sentence that offers the nearest valid name, or else lists the valid ones."""
    names = sorted(valid)
    nearest = difflib.get_close_matches(name.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
