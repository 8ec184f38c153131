"""The columns of a batch: an FMU's knowns, and the unknowns that are read from it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.description import Description, Scalar, elements
from lapopt.fmi.host.messages import Ports


def whole_variables(scalars: Iterable[Scalar]) -> list[Scalar]:
    """These scalars and the rest of their arrays, once each: FMI moves only whole variables."""
    wholes = {scalar.whole.valueReference: scalar.whole for scalar in scalars}
    return [scalar for whole in wholes.values() for scalar in elements(whole)]


@dataclass(frozen=True, eq=False)
class Columns:
    """`knowns` are all states and then whole inputs. `varied` marks those with derivatives."""

    description: Description
    knowns: list[Scalar]
    unknowns: list[Scalar]
    varied: Array

    @property
    def ports(self) -> Ports:
        states = len(self.description.states)
        varied = {x.key[0] for x, varies in zip(self.knowns, self.varied, strict=True) if varies}
        columns = [k for k, scalar in enumerate(self.knowns) if scalar.key[0] in varied]
        return Ports(
            states,
            len(self.knowns),
            len(self.unknowns),
            _references(self.knowns[states:]),
            _references(self.unknowns),
            _references([self.knowns[k] for k in columns]),
            tuple(columns),
        )

    @property
    def dense(self) -> Array:
        """The Jacobian's pattern if nothing is known of it."""
        return np.tile(self.varied, (len(self.unknowns), 1))

    @property
    def declared(self) -> Array:
        """The Jacobian's pattern as the FMU's ModelStructure has it."""
        needs = [self.description.dependencies(unknown) for unknown in self.unknowns]
        listed = [[need is None or x.key[0] in need for x in self.knowns] for need in needs]
        return np.array(listed, bool) & self.varied

    @property
    def offered(self) -> list[str]:
        """The kinds of derivatives that the FMU may be asked for."""
        allowed = all(map(self.description.is_differentiable, self.unknowns))
        return self.description.offers if allowed else []


def _references(scalars: list[Scalar]) -> tuple[int, ...]:
    return tuple(scalar.key[0] for scalar in scalars if scalar.element == 0)
