"""A mapping, resolved against an FMU's description: which variable plays which part."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from lapopt.errors import InputError
from lapopt.fmi.description import Description, Scalar
from lapopt.fmi.mapping import CarMapping, Control, Named, Rectangle, Signal
from lapopt.fmi.parameters import Parameters
from lapopt.vehicle.model import Variable

MAX_YAW, USUAL_SPEED = 1.2, 30.0
ROLE_UNITS = {"s": "m", "w": "m", "yaw": "rad", "speed": "m/s", "progress": "m/s", "vx": "m/s"}
ROLE_UNITS |= {"vy": "m/s", "yaw_rate": "rad/s", "ax": "m/s2", "ay": "m/s2"}
# Every lap has channels of these names.
_RESERVED = ("s", "t", "x", "y", "z", "w", "v", "yaw")
_CHANGING = ("continuous", "discrete")
_ALL_SPEEDS = {"speed", "vx", "progress"}


@dataclass(frozen=True)
class Bound:
    """One of the optimiser's variables, and the FMU's variable that it sets."""

    variable: Variable
    scalar: Scalar
    rolling: tuple[float, ...]


class Binding:
    """Raises InputError, with the mapping's key as its place, if the two do not fit."""

    def __init__(self, description: Description, mapping: CarMapping) -> None:
        self.description, self.mapping = description, mapping
        self.parameters = Parameters(description, mapping.parameters)
        self.derivative = dict(zip(_keys(description.states), description.derivatives, strict=True))
        self._uses = dict.fromkeys(self.parameters.reals, "parameters")
        self._names: set[str] = set()
        self.roles = self._roles()
        self.ignored = [self._claim_state(name, "ignore") for name in mapping.ignore]
        self.states = self._states()
        self.controls = self._inputs("controls", mapping.controls)
        self.algebraics = self._inputs("algebraics", mapping.algebraics)
        self.wrench, self.grip = self._wrench(), self._input(mapping.grip, "grip")
        self.speed = next(x.variable.name for x in self.states if self.plays(x.scalar, "speed"))
        self.read = {
            table: {key: self._named(table, key, x) for key, x in getattr(mapping, table).items()}
            for table in ("residuals", "limits", "budgets", "outputs")
        }
        self.constants = self._constants()
        for name in mapping.cautious:
            description.real(name, f"cautious.{name}")
        position = mapping.joint.position or () if mapping.joint else ()
        self.position = [self._in_unit(name, "joint.position", "m") for name in position]

    def plays(self, scalar: Scalar, role: str) -> bool:
        return role in self.roles and self.roles[role].key == scalar.key

    def is_state(self, role: str) -> bool:
        return role not in self.roles or self.roles[role].key in self.derivative

    def channel(self, name: str) -> str:
        """A name for an FMU's variable that no other channel of the lap has."""
        return f"fmu_{name}" if name in _RESERVED or name in self._names else name

    def _roles(self) -> dict[str, Scalar]:
        table, section = (
            ("joint", self.mapping.joint) if self.mapping.joint else ("planar", self.mapping.planar)
        )
        names = {role: name for role, name in section or () if role in ROLE_UNITS and name}
        roles = {k: self._in_unit(x, f"{table}.{k}", ROLE_UNITS[k]) for k, x in names.items()}
        roles.setdefault("speed", roles.get("vx") or roles["speed"])
        for role in ("s", "w", "yaw", "speed"):
            if role in roles:
                self._state(roles[role].name, f"{table}.{role}")
        if "s" in roles:
            self._claim(roles["s"], "joint.s")
        for pair in itertools.combinations(roles, 2):
            if roles[pair[0]].key == roles[pair[1]].key and not set(pair) <= _ALL_SPEEDS:
                cause = f"'{roles[pair[0]].name}' is given for both {' and '.join(pair)}"
                raise InputError(cause, place=table)
        return roles

    def _states(self) -> list[Bound]:
        """All but those that are ignored, held, or the distance."""
        listed = {}
        for name, entry in self.mapping.states.items():
            scalar = self._claim_state(entry.variable or name, f"states.{name}")
            listed[scalar.key] = name, entry
        for role, scalar in self.roles.items():
            if role != "s" and self._uses.get(scalar.key) in ("ignore", "parameters", "joint.s"):
                cause = f"'{scalar.name}' is the car's {role}, so it must be free to change"
                raise InputError(cause, place=self._uses[scalar.key])
        kept = [x for x in self.description.states if x.key in listed or x.key not in self._uses]
        self.unlisted = [x for x in kept if x.key not in {*listed, *_keys(self.roles.values())}]
        if self.mapping.planar:
            # Tools sort states as they like. These come first, as in the built-in cars.
            first = _keys(self.roles[k] for k in ("vx", "vy", "yaw_rate") if k in self.roles)
            kept.sort(key=lambda x: first.index(x.key) if x.key in first else len(first))
        return [self._bound_state(x, *listed.get(x.key, (x.name, Signal()))) for x in kept]

    def _bound_state(self, scalar: Scalar, name: str, entry: Signal) -> Bound:
        place = f"states.{name}"
        role = next(
            (k for k in ("w", "yaw", "vx", "vy", "yaw_rate") if self.plays(scalar, k)), None
        )
        is_speed = self.plays(scalar, "speed")
        name = role or (name if is_speed and name == "v" else self.channel(name))
        variable = self._variable(name, scalar, entry, scalar.number("nominal", 1.0), place)
        if is_speed:
            # A nominal of 1 is the standard's default, and says nothing about a car.
            nominal = entry.nominal or (variable.nominal if variable.nominal != 1 else USUAL_SPEED)
            least = (
                variable.lower if variable.lower > 0 else min(2e-3 * nominal, variable.upper / 2)
            )
            variable = replace(variable, unit="m/s", nominal=nominal, lower=least)
        elif role == "yaw" and entry.lower is entry.upper is None:
            variable = replace(variable, lower=-MAX_YAW, upper=MAX_YAW)
        rolling = (0.0, 1.0) if is_speed else entry.rolling or (0.0 if role else scalar.start,)
        return Bound(
            replace(variable, unit=ROLE_UNITS.get(role or "", variable.unit)), scalar, rolling
        )

    def _inputs(self, table: str, entries: dict[str, Control] | dict[str, Signal]) -> list[Bound]:
        bound = []
        for name, entry in entries.items():
            place = f"{table}.{name}"
            scalar = self._input(entry.variable or name, place)
            assert scalar
            variable = self._variable(self.channel(name), scalar, entry, 0.0, place)
            bound.append(Bound(variable, scalar, entry.rolling or (0.0,)))
        return bound

    def _variable(
        self, name: str, scalar: Scalar, entry: Signal, size: float, place: str
    ) -> Variable:
        lower = scalar.number("min", -math.inf) if entry.lower is None else entry.lower
        upper = scalar.number("max", math.inf) if entry.upper is None else entry.upper
        if not lower <= upper:
            raise InputError(
                f"the lower bound {lower:g} is above the upper, {upper:g}", place=place
            )
        half_span = (upper - lower) / 2 if lower < upper else 1.0
        nominal = entry.nominal or abs(size) or half_span
        if math.isinf(nominal) and not (nominal := abs(scalar.number("nominal", 0.0))):
            raise InputError(
                "give `lower` and `upper`, or its typical size as `nominal`", place=place
            )
        self._names.add(name)
        rate = getattr(entry, "max_rate", None)
        return Variable(
            name, scalar.unit, nominal, lower, upper, math.inf if rate is None else rate
        )

    def _constants(self) -> dict[str, Scalar]:
        """The FMU's variables that stand in for numbers of the mapping."""
        mapping, road = self.mapping, self.mapping.road
        numbers = {key: getattr(mapping, key) for key in Rectangle.model_fields}
        numbers |= {f"wheels.{key}": x for key, x in mapping.wheels or ()}
        if road:
            numbers |= {"road.mass": road.mass, "road.cg_height": road.cg_height}
            numbers |= {f"road.inertia.{k}": x for k, x in enumerate(road.inertia or ())}
        constants = {}
        for place, name in numbers.items():
            if isinstance(name, str):
                if self.description.real(name, place).whole.variability in _CHANGING:
                    raise InputError(f"'{name}' is not a parameter or a constant", place=place)
                unit = "kg.m2" if "inertia" in place else "kg" if "mass" in place else "m"
                constants[name] = self._in_unit(name, place, unit)
            elif name is not None and name < 0:
                raise InputError(f"this cannot be negative (got {name:g})", place=place)
        return constants

    def _wrench(self) -> list[Scalar | None]:
        if not (road := self.mapping.road):
            return []
        if not all(self.is_state(f"v{axis}") or f"a{axis}" in self.roles for axis in "xy"):
            cause = "vx and vy are not both states, so [road] needs the FMU's `ax` and `ay`"
            raise InputError(cause, place="planar")
        return [
            *(self._input(name, "road.force", "N") for name in road.force),
            *(self._input(name, "road.moment", "N.m") for name in road.moment),
        ]

    def _input(self, name: str | None, place: str, unit: str | None = None) -> Scalar | None:
        if not name:
            return None
        scalar = self._in_unit(name, place, unit) if unit else self.description.real(name, place)
        # In FMI 2, a name may be a local alias of the input.
        inputs = {x.key: x for x in self.description.with_causality("input")}
        if scalar.key not in inputs or inputs[scalar.key].whole.variability != "continuous":
            names = ", ".join(x.name for x in inputs.values())[:300] or "none"
            cause = f"'{name}' is not a continuous input of the FMU, whose inputs are: {names}"
            raise InputError(cause, place=place)
        return self._claim(scalar, place)

    def _named(self, table: str, key: str, entry: Named) -> Scalar:
        return self.description.real(entry.variable or key, f"{table}.{key}")

    def _in_unit(self, name: str, place: str, unit: str) -> Scalar:
        scalar = self.description.real(name, place)
        if not self.description.has_unit(scalar, unit):
            raise InputError(f"'{name}' is in {scalar.unit}, and must be in {unit}", place=place)
        return scalar

    def _state(self, name: str, place: str) -> Scalar:
        scalar = self.description.real(name, place)
        if scalar.key not in self.derivative:
            states = ", ".join(x.name for x in self.description.states)[:300]
            raise InputError(
                f"'{name}' is not a state of the FMU, whose states are: {states}", place=place
            )
        return scalar

    def _claim_state(self, name: str, place: str) -> Scalar:
        return self._claim(self._state(name, place), place)

    def _claim(self, scalar: Scalar, place: str) -> Scalar:
        if scalar.key in self._uses:
            cause = f"'{scalar.name}' is already used in {self._uses[scalar.key]}"
            raise InputError(cause, place=place)
        self._uses[scalar.key] = place
        return scalar


def _keys(scalars: Iterable[Scalar]) -> list[tuple[int, int]]:
    return [scalar.key for scalar in scalars]
