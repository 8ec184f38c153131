"""A lap's car as an outline alone, so that using a stored run loads no vehicle and runs no FMU."""

from __future__ import annotations

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from lapopt.errors import InputError
from lapopt.optimize.settings import Settings
from lapopt.optimize.task import Task
from lapopt.schema import Section, validate
from lapopt.vehicle.model import Model, Outline, Variable

if TYPE_CHECKING:
    from lapopt.lap import Lap


class _Record(Section):
    body: tuple[float, float, float]
    wheels: tuple[float, float, float]
    slides: bool


class _Shape(Model):
    states = (Variable("v", "m/s", 1.0),)

    def __init__(self, record: _Record) -> None:
        self.body, self.wheels = Outline(*record.body), Outline(*record.wheels)
        self.slides = record.slides


def outline_record(model: Model) -> dict[str, Any]:
    """The summary's `outline`."""
    body, wheels = (list(map(float, astuple(x))) for x in (model.body, model.wheels))
    return {"body": body, "wheels": wheels, "slides": bool(model.slides)}


def outline_task(lap: Lap) -> Task | None:
    """A task with the lap's corridor, or None if its outline is unknown. Raises InputError."""
    if "outline" not in lap.summary:
        return _from_vehicle(lap)
    settings = {key: x for key, x in lap.problem_table.items() if key in Settings.model_fields}
    shape = _Shape(validate(_Record, lap.summary["outline"], "summary.json"))
    return Task(lap.track, shape, validate(Settings, settings, "problem.toml"))


def _from_vehicle(lap: Lap) -> Task | None:
    """For a run of 0.1.0, which stored no outline. An FMU might have to be run to tell its own."""
    try:
        return None if "fmu" in lap.problem_table["vehicle"] else lap.problem.task()
    except InputError:
        return None
