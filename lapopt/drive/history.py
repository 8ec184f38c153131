"""Named channels over time."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.output.tables import column_name

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class History:
    """A sample of each channel, in SI units, for every time in the channel `t`."""

    channels: Mapping[str, Array]
    units: Mapping[str, str]

    def __getitem__(self, name: str) -> Array:
        if name not in self.channels:
            raise InputError(f"no channel '{name}'. {suggest(name, self.channels)}")
        return self.channels[name]

    def __contains__(self, name: str) -> bool:
        return name in self.channels

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {len(self.channels)} channels over {self['t'][-1]:.3f} s>"
        )

    def columns(self) -> dict[str, Array]:
        """The channels under headings that carry their units."""
        return {column_name(name, self.units[name]): x for name, x in self.channels.items()}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.columns())
