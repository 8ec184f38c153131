"""Named channels over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lapopt.output.channels import Channels


@dataclass(frozen=True, eq=False, repr=False)
class History(Channels):
    """A sample of each channel, in SI units, for every time in the channel `t`."""

    @staticmethod
    def of_samples(samples: Sequence[Mapping[str, float]], units: Mapping[str, str]) -> "History":
        """The channels that `units` names, from the values at each time."""
        return History({name: np.array([x[name] for x in samples]) for name in units}, units)

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {len(self.channels)} channels over {self['t'][-1]:.3f} s>"
        )
