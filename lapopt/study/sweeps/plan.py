"""The points of a sweep, and which one each starts from."""

import hashlib
import itertools
import json
import math
import uuid
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import lapopt.vehicle
from lapopt import __version__
from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.garage import CustomVehicle
from lapopt.problem import Problem
from lapopt.study.setups import (
    Changes,
    Setups,
    is_number,
    label,
    named_setups,
    refuse_repeats,
    with_common,
)
from lapopt.study.sweeps.neighbours import coarse_to_fine, neighbour_choices
from lapopt.vehicle.graph import ModelGraph
from lapopt.vehicle.model import Model

MAX_POINTS = 10_000
# Numbers that change the road or the mesh itself, so that their points cannot share a mesh.
_OWN_MESH = ("track.", "tolerance", "max_nodes")


class Plan:
    """Each of `setups` with each combination of the values of `vary`, the last key fastest.

    Points that differ only in numbers are a family, and share a mesh. A family is solved from its
    centre and from coarse to fine, so that there is soon work for many. Nothing here depends on
    timing, so the results do not either.

    Raises InputError if a key or a name is wrong at all its points.
    """

    def __init__(
        self,
        base: Problem,
        vary: Mapping[str, Iterable[Any]],
        setups: Setups = (),
        common: Changes | None = None,
    ) -> None:
        self._base, self._common, self._loaded = base, common or {}, dict[str, Problem]()
        self._with_files: dict[int, Problem] = {}
        axes = {key: _values(key, values) for key, values in vary.items()}
        named = named_setups(setups)
        _refuse_bad_size(axes, named)
        numbers = {f"vehicle.{key}" for key in base.vehicle.numbers()}
        for _, own in named or [("", {})]:
            refuse_repeats([*axes, *own], "vary", exact=numbers)
        grid = [dict(zip(axes, x, strict=True)) for x in itertools.product(*axes.values())]
        self.axes = list(axes)
        self.changes = [own | each for _, own in named or [("", {})] for each in grid]
        self.setups = [name for name, _ in named for _ in grid]
        self.errors: dict[int, InputError] = {}
        self.digest = self._checked_digest()
        self._refuse_mistakes()
        self.ranks: dict[int, int] = {}
        self._families: dict[int, tuple[Array, Array]] = {}
        self._arrange()

    @property
    def parameters(self) -> list[dict[str, Any]]:
        return [{key: label(x) for key, x in changes.items()} for changes in self.changes]

    def problem(self, index: int) -> Problem:
        """Each file is read once, so that a later edit cannot enter the sweep."""
        changes = with_common(self.changes[index], self._common)
        loaded = {key: x for key, x in changes.items() if _is_loaded(key)}
        if (identity := _identity(loaded)) not in self._loaded:
            self._loaded[identity] = self._base.changed(loaded)
        rest = {key: x for key, x in changes.items() if key not in loaded}
        problem = self._with_files.get(index) or self._loaded[identity].changed(rest)
        if any(key.strip().lower().endswith("file") for key in rest):
            self._with_files[index] = problem
        return problem

    def sources(self, index: int, failed: Collection[int]) -> dict[int, float]:
        """The earlier points whose weighted sum starts a point, the nearest first."""
        members, places = self._families[index]
        rank = self.ranks[index]
        for choice in neighbour_choices(places[:rank] - places[rank]):
            weights = {int(members[k]): weight for k, weight in choice.items()}
            if not any(source in failed for source in weights):
                return weights
        return {}

    def _checked_digest(self) -> str:
        """A hash of everything that decides the results: contents, and not names of files."""
        digest = hashlib.sha256(json.dumps([__version__, self.parameters, self.setups]).encode())
        models: dict[tuple, str] = {}
        for index in range(len(self.changes)):
            try:
                problem = self.problem(index)
                model = problem.task().model
            except InputError as error:
                self.errors[index] = error
                continue
            if isinstance(problem.vehicle, CustomVehicle):
                kind = (_identity({k: x for k, x in self.changes[index].items() if _is_loaded(k)}),)
                models[kind] = models.get(kind) or _content(model)
            table = problem.to_table(problem.track.fingerprint)
            table["vehicle"].pop("fmu", None)  # Its hash stays.
            digest.update(json.dumps([index, table], sort_keys=True, default=str).encode())
        digest.update("".join(models.values()).encode())
        return digest.hexdigest()

    def _refuse_mistakes(self) -> None:
        """A number out of range is a failed point. A key or a name that never works is a typo."""

        def names(index: int) -> set[str]:
            items = self.changes[index].items()
            return {key if is_number(x) else _identity({key: x}) for key, x in items}

        working = set().union(*(names(k) for k in range(len(self.changes)) if k not in self.errors))
        for index, error in self.errors.items():
            if not names(index) <= working or len(self.errors) == len(self.changes):
                raise error

    def _arrange(self) -> None:
        families: dict[str, list[int]] = {}
        for index, changes in enumerate(self.changes):
            if index not in self.errors:
                fixed = {key: x for key, x in changes.items() if not _is_smooth(key, x)}
                families.setdefault(_identity(fixed), []).append(index)
        for members in families.values():
            places = _places([self.changes[index] for index in members])
            order = coarse_to_fine(places)
            family = np.array(members)[order], places[order]
            self._families |= dict.fromkeys(members, family)
            self.ranks |= {int(index): rank for rank, index in enumerate(family[0])}


@cache
def equations_digest() -> str:
    """A hash of the models' source, which changes while a tyre model is being written."""
    # An editor's hidden lock file beside a module may not be readable.
    files = sorted(Path(lapopt.vehicle.__file__).parent.rglob("[!.]*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _values(key: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError("expected a list of values", place=key)
    listed = itertools.islice(values, MAX_POINTS + 1)
    plain = [x.tolist() if isinstance(x, np.generic | np.ndarray) else x for x in listed]
    if not plain:
        raise InputError("expected at least one value", place=key)
    return plain


def _refuse_bad_size(axes: dict[str, list[Any]], setups: list[tuple[str, dict]]) -> None:
    if not (axes or setups):
        raise InputError("nothing is varied; give keys with their values, or setups", place="vary")
    if max(len(setups), 1) * math.prod(map(len, axes.values())) > MAX_POINTS:
        raise InputError(f"a sweep may have at most {MAX_POINTS:,} points", place="vary")


def _is_loaded(key: str) -> bool:
    folded = key.strip().lower()
    return folded == "vehicle" or folded.partition(".")[0] == "track"


def _is_smooth(key: str, value: Any) -> bool:
    return is_number(value) and not key.strip().lower().startswith(_OWN_MESH)


def _identity(changes: Changes) -> str:
    """Equal for equal plain values, and for the very same objects."""
    return json.dumps(changes, sort_keys=True, default=id)


def _places(family: list[dict[str, Any]]) -> Array:
    """The points in a box of side one. A key that a setup leaves alone counts as the centre."""
    keys = sorted({key for point in family for key, x in point.items() if _is_smooth(key, x)})
    values = np.array([[point.get(key, np.nan) for key in keys] for point in family], dtype=float)
    low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
    return np.nan_to_num((values - (low + high) / 2) / np.where(high > low, high - low, 1.0))


def _content(model: Model) -> str:
    """A user's model as text. A black box cannot be compared, so it is never the same twice."""
    if type(model).kernel is not Model.kernel:
        return uuid.uuid4().hex
    graph, rolling = ModelGraph(model), model.rolling(1.0)
    equations = graph.equations
    rows = [equations.progress, *equations.derivatives.values(), *equations.residuals.values()]
    rows += [*equations.limits.values(), *equations.budgets.values()]
    functions = [graph.function("row", row).serialize() for row in rows]
    return repr((model.variables, model.body, model.wheels, model.speed, rolling, functions))
