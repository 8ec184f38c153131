"""What a worker is asked with."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from lapopt.arrays import Array

Method = Literal["directional", "adjoint", "differences"]


class Binary(NamedTuple):
    """What it takes to load an unpacked FMU."""

    version: int
    identifier: str
    token: str


class Assignment(NamedTuple):
    """The value of a parameter or of a held input. `type` is the FMI type, such as Float64."""

    type: str
    reference: int
    values: Any
    structural: bool = False
    start: Any = None


class Setup(NamedTuple):
    """Everything that is set before the FMU is initialised. Equal keys mean equal setups."""

    key: str
    assignments: tuple[Assignment, ...]


class Ports(NamedTuple):
    """The value references behind the columns of a batch. An array variable fills several.

    A point holds the knowns: all continuous states, then the `inputs`.
    """

    states: int
    knowns: int
    unknowns: int
    inputs: tuple[int, ...]
    read: tuple[int, ...]
    varied: tuple[int, ...]
    """The knowns that the FMU is asked for derivatives by."""
    varied_columns: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Scales:
    """For each known, its typical size and the bounds that differences stay within."""

    nominal: Array
    lower: Array
    upper: Array
    noise: float = 2e-16
    """The relative rounding or iteration error of the FMU's results, which sets the steps."""

    @property
    def step(self) -> float:
        """The relative step of a central difference."""
        return 0.4 * self.noise ** (1 / 3)
