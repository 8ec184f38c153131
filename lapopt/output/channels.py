"""Named signals with units: what a lap and a simulation's history have in common."""

from __future__ import annotations

from collections.abc import Iterator, KeysView, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lapopt.arrays import Array
from lapopt.errors import InputError, suggest
from lapopt.output.tables import column_name

if TYPE_CHECKING:
    import pandas as pd

_SPELT_OUT = {"speed": "v", "time": "t", "distance": "s"}


@dataclass(frozen=True, eq=False, repr=False)
class Channels:
    """Arrays of one length in SI units, by name or by their heading in a table."""

    channels: Mapping[str, Array]
    units: Mapping[str, str]

    def __getitem__(self, name: str) -> Array:
        known = self.channels if name in self.channels else self.columns()
        if name not in known:
            meant = _SPELT_OUT.get(name, str(name))
            raise InputError(f"no channel '{name}'. {suggest(meant, self.channels)}")
        return known[name]

    def __contains__(self, name: str) -> bool:
        return name in self.channels

    def __iter__(self) -> Iterator[str]:
        return iter(self.channels)

    def keys(self) -> KeysView[str]:
        return self.channels.keys()

    def columns(self) -> dict[str, Array]:
        """The channels under headings that carry their units."""
        return {column_name(name, self.units[name]): x for name, x in self.channels.items()}

    def to_frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.columns())
