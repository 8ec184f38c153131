"""Named channels over time."""

from dataclasses import dataclass

from lapopt.output.channels import Channels


@dataclass(frozen=True, eq=False, repr=False)
class History(Channels):
    """A sample of each channel, in SI units, for every time in the channel `t`."""

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} of {len(self.channels)} channels over {self['t'][-1]:.3f} s>"
        )
