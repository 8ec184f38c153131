"""Type names for numbers and symbols."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# A float or a CasADi expression: the physics takes either.
Expr: TypeAlias = Any
