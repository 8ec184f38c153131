"""Minimum-lap-time optimisation on 3D circuits."""

import lazy_loader

__version__ = "0.1.0"

# The names of __init__.pyi load on first use, so that `import lapopt` and `--help` are instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
