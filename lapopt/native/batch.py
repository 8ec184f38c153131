"""Apply one CasADi function to every row of some arrays, compiled where a compiler exists."""

import ctypes
import struct
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path

import casadi as ca
import numpy as np

from lapopt.arrays import Array
from lapopt.native.compiler import load_library
from lapopt.native.lockstep import lockstep_source

_LONGEST_STRAIGHT_CODE = 2500
_LOOP = """
static int (*const evaluate_row)(const double**, double**, long long*, double*, int) = {name};
EXPORT void batch(long long rows, const double** in, const long long* strides, double* out) {{
  const double* arg[{arguments}];
  double *res[{results}], work[{reals}];
  long long indices[{integers}];
  static const int width = {width};
  for (long long row = 0; row < rows; ++row) {{
    res[0] = out + row * width;
    for (int i = 0; i < {inputs}; ++i) arg[i] = in[i] + row * strides[i];
    evaluate_row(arg, res, indices, work, 0);
  }}
}}
EXPORT int batch_width(void) {{ return {width}; }}
EXPORT const long long* batch_sparsity(void) {{ return {name}_sparsity_out(0); }}
"""


@cache
def _generator() -> str:
    """Identifies the code that writes the C, so that a new version never loads an old library."""
    files = (Path(__file__).with_name(name) for name in ("batch.py", "lockstep.py"))
    return ca.__version__ + "".join(file.read_text(encoding="utf-8") for file in files)


def _address(values: Array) -> int:
    """`from_buffer` is the faster way, but takes no array that is empty or read-only."""
    if values.size and values.flags.writeable:
        return ctypes.addressof(ctypes.c_char.from_buffer(values.data))
    return values.ctypes.data


class BatchFunction:
    """An SX function with dense inputs and one output, evaluated row by row.

    `content` identifies the function. `build` makes it, and is called only if it is not in the
    cache: deriving a Hessian takes longer than loading it.
    """

    def __init__(self, content: str, build: Callable[[], ca.Function]) -> None:
        self._build = build
        self._library = load_library(content + _generator(), self._source)
        self.width: int = self._library.batch_width() if self._library else self.function.nnz_out(0)

    @classmethod
    def of(cls, function: ca.Function) -> "BatchFunction":
        return cls(function.serialize(), lambda: function)

    @cached_property
    def function(self) -> ca.Function:
        return self._build()

    @cached_property
    def pattern(self) -> tuple[Array, Array]:
        """The row and the column of each nonzero of the output."""
        rows, columns = self._sparsity().get_triplet()
        return np.array(rows, dtype=np.intp), np.array(columns, dtype=np.intp)

    def __call__(self, *inputs: Array) -> Array:
        """The output's nonzeros for each row. A one-dimensional input is shared by all rows."""
        arrays = [np.ascontiguousarray(values, dtype=float) for values in inputs]
        out = np.empty((len(arrays[0]), self.width))
        if out.size == 0:
            return out
        if self._library is None:
            return self._interpret(arrays, out)
        # A simulation calls this for a few rows at a time, so the call itself must be short.
        count = len(arrays)
        self._library.batch(
            ctypes.c_longlong(len(out)),
            struct.pack(f"{count}P", *map(_address, arrays)),
            struct.pack(f"{count}q", *[a.shape[1] if a.ndim == 2 else 0 for a in arrays]),
            ctypes.c_void_p(_address(out)),
        )
        return out

    def _interpret(self, arrays: list[Array], out: Array) -> Array:
        rows = [np.tile(a, (len(out), 1)) if a.ndim == 1 else a for a in arrays]
        buffer, evaluate = self.function.map(len(out)).buffer()
        for index, values in enumerate(rows):
            buffer.set_arg(index, values.reshape(-1).data)
        buffer.set_res(0, out.reshape(-1).data)
        evaluate()
        return out

    def _sparsity(self) -> ca.Sparsity:
        if self._library is None:
            return self.function.sparsity_out(0)
        self._library.batch_sparsity.restype = ctypes.POINTER(ctypes.c_longlong)
        packed = self._library.batch_sparsity()
        # CasADi's compressed form: rows, columns, then 1 if dense or else the column storage.
        size = 3 if packed[2] == 1 else 3 + packed[1] + self.width
        return ca.Sparsity.compressed(packed[:size])

    def _source(self) -> str:
        long = self.function.n_instructions() > _LONGEST_STRAIGHT_CODE
        if long and (source := lockstep_source(self.function)):
            return source
        generator = ca.CodeGenerator("kernel", {"with_export": False})
        generator.add(self.function)
        function = self.function
        # A call of another function, such as a look-up table, needs the work arrays.
        return generator.dump() + _LOOP.format(
            name=function.name(),
            inputs=function.n_in(),
            width=function.nnz_out(0),
            arguments=function.sz_arg(),
            results=function.sz_res(),
            integers=function.sz_iw() + 1,
            reals=function.sz_w() + 1,
        )
