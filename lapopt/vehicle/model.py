"""The contract between a car and everything that drives it: optimiser, simulator and FMU export."""

import copy
import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Self

from lapopt.arrays import Expr
from lapopt.track.road import Road

if TYPE_CHECKING:
    from lapopt.track.track import Track
    from lapopt.vehicle.kernel import Kernel

Symbols = Mapping[str, Expr]


@dataclass(frozen=True)
class Variable:
    """A state, control or algebraic variable, in SI units. `nominal` is its typical size."""

    name: str
    unit: str
    nominal: float
    lower: float = -math.inf
    upper: float = math.inf
    max_rate: float = math.inf
    """For a control, the fastest change per second. Zero makes it one value for the whole lap."""


class Output(NamedTuple):
    value: Expr
    unit: str


@dataclass(frozen=True)
class Equations:
    """A model at one instant. Residuals and limits are scaled so that 1 is large."""

    derivatives: dict[str, Expr]
    """The time derivative of each state."""
    progress: Expr
    """ds/dt."""
    residuals: dict[str, Expr] = field(default_factory=dict)
    """Equal to zero; as many as there are algebraic variables, which they determine."""
    limits: dict[str, Expr] = field(default_factory=dict)
    """At most zero."""
    budgets: dict[str, Expr] = field(default_factory=dict)
    """The fraction of a per-lap budget used each second: the integral is at most 1."""
    outputs: dict[str, Output] = field(default_factory=dict)
    """Further channels. Unless a state is called `v`, these include the speed `v`."""


@dataclass(frozen=True)
class Outline:
    """A rectangle about the car's reference point: how far it reaches ahead, behind and aside."""

    front: float = 0.0
    rear: float = 0.0
    half_width: float = 0.0


class Model:
    """A car as equations. Subclasses set the attributes and write `equations`.

    One state is the lateral offset `w`. A state `yaw`, the heading relative to the road's triad,
    turns the outline; without one the outline follows the road. The distance s is not a state: it
    is the optimiser's independent variable, and the simulator integrates `progress`.
    """

    name: str = "custom"
    states: tuple[Variable, ...] = ()
    controls: tuple[Variable, ...] = ()
    algebraics: tuple[Variable, ...] = ()
    parameters: Mapping[str, float] = {}
    """Values that stay symbolic in the equations, so that changing one needs no new compile."""
    speed: str = "v"
    """The state that is the forward speed."""
    body: Outline = Outline()
    wheels: Outline = Outline()
    """The rectangle through the four contact points."""
    min_turn_radius: float = 0.0
    slides: bool = True
    """Whether the car can point another way than it moves."""
    saturating: bool = False
    """Whether demands beyond `limits` are cut back. Within the limits this changes nothing."""

    def equations(self, variables: Symbols, parameters: Symbols, road: Road) -> Equations:
        raise NotImplementedError

    def rolling(self, speed: Expr) -> dict[str, Expr]:
        """The variables that are not zero when the car rolls straight on, aligned with the road."""
        return {self.speed: speed}

    def on_track(self, track: "Track") -> "Model":
        """This model for one track. Only a black box that holds its own road needs to know it."""
        return self

    def kernel(self, level: int) -> "Kernel":
        """The equations as batched functions for a `RoadKind`. A black box supplies its own."""
        from lapopt.vehicle.kernel import SymbolicKernel

        return SymbolicKernel(self, level)

    def structure(self) -> Hashable | None:
        """Equal for models whose equations differ only in `parameters`. None if that is unknown."""
        return None

    def cautious(self) -> "Model":
        """A model with the same variables and rows that is easier to solve, for early stages."""
        return self

    def for_simulation(self) -> Self:
        """This model for time simulation, where no optimiser keeps a driver within the limits."""
        twin = copy.copy(self)
        twin.saturating = True
        return twin

    @property
    def variables(self) -> tuple[Variable, ...]:
        """States, controls and algebraic variables, in the order of every vector of them."""
        return (*self.states, *self.controls, *self.algebraics)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    def index(self, name: str) -> int:
        return self.names.index(name)
