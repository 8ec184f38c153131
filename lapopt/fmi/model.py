"""An FMU under the contract of the built-in models."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.errors import InputError, suggest
from lapopt.fmi.binding import Binding
from lapopt.fmi.columns import Columns, whole_variables
from lapopt.fmi.description import Scalar
from lapopt.fmi.design import DesignKernel
from lapopt.fmi.host.messages import Assignment, Ports, Setup
from lapopt.fmi.kernel import FmuKernel
from lapopt.fmi.mapping import Rectangle
from lapopt.fmi.parameters import assignment
from lapopt.fmi.planar import PATH_STATES, loop_variables
from lapopt.fmi.spline_parameters import PREFIX, rows_needed, track_parameters
from lapopt.fmi.worker import Worker, worker_for
from lapopt.track.road import is_level
from lapopt.track.track import Track
from lapopt.vehicle.kernel import Kernel
from lapopt.vehicle.model import Model, Outline, Variable

if TYPE_CHECKING:
    from lapopt.fmi.vehicle import FmuVehicle

_SAME_LENGTH = 1e-3


class FmuModel(Model):
    """It has no `equations`, only a `kernel`, and that needs `on_track` first."""

    name = "fmu"

    def __init__(self, vehicle: FmuVehicle) -> None:
        self.vehicle, binding = vehicle, vehicle.binding
        mapping = binding.mapping
        self._track: Track | None = None
        self._design: tuple[Variable, ...] = ()
        path = PATH_STATES if mapping.planar else ()
        self.states = (*path, *(x.variable for x in binding.states))
        self.controls = tuple(x.variable for x in binding.controls)
        self.algebraics = (*loop_variables(binding), *(x.variable for x in binding.algebraics))
        self.parameters, self.speed = vehicle.numbers(), binding.speed
        self.body = self._outline(mapping, "")
        self.wheels = self._outline(mapping.wheels or mapping, "wheels." if mapping.wheels else "")
        self.min_turn_radius = mapping.min_turn_radius

    @property
    def binding(self) -> Binding:
        return self.vehicle.binding

    @property
    def worker(self) -> Worker:
        return worker_for(self.vehicle.archive)

    @property
    def track(self) -> Track:
        if self._track is None:
            raise InputError("an FMU's model must be put on a track first, with `on_track`")
        return self._track

    def on_track(self, track: Track) -> Self:
        """Raises InputError if the FMU cannot drive this track."""
        mapping = self.binding.mapping
        if mapping.planar and not mapping.road and not is_level(replace(track, grip=None)):
            raise self.mapping_error(
                f"'{track.name}' is not level, and a planar FMU feels slopes, banking and crests "
                "only through inputs for the road's force and moment. Name those here, or use a "
                "level track",
                "road",
            )
        if track.grip is not None and not (
            mapping.grip or (mapping.joint and mapping.joint.spline)
        ):
            cause = f"'{track.name}' has a grip map, and the FMU has no input for its factor"
            raise self.mapping_error(cause, "grip")
        length = mapping.joint and mapping.joint.track_length
        if length and abs(length / track.length - 1) > _SAME_LENGTH:
            cause = f"the FMU holds another track: '{track.name}' is {track.length:.1f} m long"
            raise self.mapping_error(cause, "joint.track_length")
        return self._with(_track=track)

    def cautious(self) -> Self:
        changes = {f"parameters.{key}": x for key, x in self.binding.mapping.cautious.items()}
        return self._with(vehicle=self.vehicle.changed(changes)) if changes else self

    def for_simulation(self) -> Self:
        """An FMU with an `optimiser_switch` then solves for its algebraic variables itself."""
        switched = self.binding.mapping.optimiser_switch is not None
        kept = loop_variables(self.binding) if switched else self.algebraics
        return self._with(saturating=True, algebraics=kept)

    def with_design_variables(self, variables: Sequence[Variable]) -> Self:
        """This model with some of its `parameters` as further controls, for one value a lap."""
        for variable in variables:
            if not self.vehicle.is_parameter(variable.name):
                known = filter(self.vehicle.is_parameter, self.parameters)
                cause = f"only the FMU's parameters can be tuned. {suggest(variable.name, known)}"
                raise InputError(cause, place=variable.name)
        design = (*self._design, *variables)
        return self._with(_design=design, controls=(*self.controls, *variables))

    def rolling(self, speed: Expr) -> dict[str, Expr]:
        binding = self.binding
        values = {
            x.variable.name: sum(term * speed**power for power, term in enumerate(x.rolling))
            for x in binding.states + binding.controls + binding.algebraics
            if any(x.rolling) and x.variable.name in self.names
        }
        values |= {x.name: self.parameters[x.name] for x in self._design}
        return values | ({"vx": speed} if "vx" in (x.name for x in loop_variables(binding)) else {})

    def kernel(self, level: int) -> Kernel:
        if not self._design:
            return FmuKernel(self, level)
        fixed = self._with(_design=(), controls=self.controls[: -len(self._design)])
        kernel, names = FmuKernel(fixed, level), [x.name for x in self._design]

        def at(values: tuple[float, ...]) -> FmuKernel:
            vehicle = self.vehicle.changed(dict(zip(names, values, strict=True)))
            return kernel.for_setup(fixed._with(vehicle=vehicle))

        column = len(fixed.states) + len(fixed.controls)
        return DesignKernel(kernel, at, self._design, column, len(self.variables))

    def call(self, ports: Ports, function: str, *arguments: Any) -> Any:
        """A function of `host.derivatives`, on the FMU with this model's setup and track."""
        timeout = self.binding.mapping.timeout
        return self.worker.call(function, self._setup, ports, timeout, *arguments)

    def numbers_of(self, sources: Sequence[float | str | Scalar]) -> Array:
        value = self.binding.parameters.value
        return np.array([value(x) if isinstance(x, Scalar) else self.number(x) for x in sources])

    def number(self, source: float | str) -> float:
        """A number of the mapping, which may be given as the name of the FMU's parameter."""
        if not isinstance(source, str):
            return source
        description, scalar = self.binding.description, self.binding.constants[source]
        if scalar.whole.causality == "parameter":
            return self.binding.parameters.value(scalar)
        fixed = np.zeros(len(description.states), bool)
        columns = Columns(description, description.states, whole_variables([scalar]), fixed)
        return float(self.call(columns.ports, "constants")[scalar.element])

    def mapping_error(self, cause: str, key: str) -> InputError:
        return InputError(cause, self.vehicle.file, key)

    def _with(self, **changes: Any) -> Self:
        twin = copy.copy(self)
        vars(twin).update(changes)
        vars(twin).pop("_setup", None)
        return twin

    @cached_property
    def _setup(self) -> Setup:
        binding, mapping = self.binding, self.binding.mapping
        assignments = binding.parameters.assignments()
        if switch := mapping.optimiser_switch:
            assignments += self._assigned({switch: not self.saturating}, "optimiser_switch")
        key = repr([(x.reference, x.type, x.values.tolist()) for x in assignments])
        if self._track and mapping.joint and (prefix := mapping.joint.spline):
            count = rows_needed(self._track)
            values = {f"{PREFIX}.capacity": count, **track_parameters(self._track, count)}
            named = {prefix + name.removeprefix(PREFIX): x for name, x in values.items()}
            assignments += self._assigned(named, "joint.spline")
            key += self._track.fingerprint
        return Setup(key, tuple(assignments))

    def _assigned(self, values: dict[str, Any], key: str) -> list[Assignment]:
        description = self.binding.description
        wholes = {whole.name: whole for whole in description.model.modelVariables}
        if missing := values.keys() - wholes.keys():
            raise self.mapping_error(f"the FMU has no parameter '{min(missing)}'", key)
        return [assignment(description, wholes[name], x) for name, x in values.items()]

    def _outline(self, rectangle: Rectangle, table: str) -> Outline:
        width, length = self.number(rectangle.width), self.number(rectangle.length)
        front = length / 2 if rectangle.front is None else self.number(rectangle.front)
        if not (width >= 0 and 0 <= front <= length):
            cause = "`width` and `length` cannot be negative, and `front` must be within the length"
            raise self.mapping_error(cause, f"{table}width" if width < 0 else f"{table}length")
        return Outline(front, length - front, width / 2)
