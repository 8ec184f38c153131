"""Named channels over time."""

from array import array
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter

import numpy as np

from lapopt.output.channels import Channels


@dataclass(frozen=True, eq=False, repr=False)
class History(Channels):
    """A sample of each channel, in SI units, for every time in the channel `t`."""

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {len(self.channels)} channels over {self['t'][-1]:.3f} s>"
        )


class Recorder:
    """Collects the channels that `units` names, a sample at a time."""

    def __init__(self, units: Mapping[str, str]) -> None:
        self._units, self._pick, self._numbers = units, itemgetter(*units), array("d")

    def add(self, sample: Mapping[str, float]) -> None:
        self._numbers.extend(self._pick(sample))

    def history(self) -> History:
        columns = np.array(self._numbers).reshape(-1, len(self._units)).T
        return History(dict(zip(self._units, columns, strict=True)), self._units)
