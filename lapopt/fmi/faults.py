"""What can go wrong inside an FMU."""

from lapopt.errors import InputError


class FmuError(InputError):
    """The FMU fails, hangs, or behaves in a way that no lap can be optimised with."""


class FmuCrash(FmuError):
    """The FMU's native code ended the process that it ran in."""
