"""CasADi functions for online loops: compiled where a compiler exists, or else interpreted."""

import ctypes
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.native.compiler import load_library

# The C library's fmin and fmax are calls, which cost more than the rest of a short loop.
_INLINE = """
#include <math.h>
#define fmin(a, b) ((a) < (b) ? (a) : (b))
#define fmax(a, b) ((a) > (b) ? (a) : (b))
"""
_CALL = """
EXPORT void run(const double* in, double* out) { body(&in, &out, 0, 0, 0); }
"""
_SWEEP = """
EXPORT void run(long long count, const double* rows, const double* shared, const double* table,
                double* states) {{
  for (long long k = 0; k < count; ++k) {{
    const double* arg[4] = {{states + k * {state}, rows + k * {row}, shared, table}};
    double index, *res = &index;
    choose(arg, &res, 0, 0, 0);
    if (index >= 0) arg[3] += (long long)index * {entry};
    res = states + (k + 1) * {state};
    body(arg, &res, 0, 0, 0);
  }}
}}
"""


class Call:
    """`run()` turns the array `inputs` into the array `outputs`, and allocates nothing."""

    def __init__(self, symbols: Expr, result: Expr) -> None:
        function = _function("body", [symbols], result)
        self.inputs, self.outputs = np.zeros(symbols.numel()), np.zeros(result.numel())
        self.run: Callable[[], Any]
        if compiled := _compile([function], _CALL):
            self.run = partial(compiled, _address(self.inputs), _address(self.outputs))
        else:
            self._buffer, self.run = _bind(function, [self.inputs], self.outputs)


class Recurrence(NamedTuple):
    """state ← `result`, which depends on the first four, all symbols."""

    state: Expr
    row: Expr
    shared: Expr
    entry: Expr
    """The row `index` of a table."""
    index: Expr
    """Depends on the first three. It must never point past the table's end."""
    result: Expr


class Sweep:
    """Runs a recurrence along rows of numbers, looking up an entry of `table` at each."""

    def __init__(self, recurrence: Recurrence, table: Array) -> None:
        state, row, shared, entry, index, result = recurrence
        self._choose = _function("choose", [state, row, shared], index)
        self._body = _function("body", [state, row, shared, entry], result)
        self._table, self._width = np.ascontiguousarray(table, dtype=float), state.numel()
        self._table_address = _address(self._table)
        loop = _SWEEP.format(state=self._width, row=row.numel(), entry=entry.numel())
        self._run = _compile([self._choose, self._body], loop)
        self._unrolled = lru_cache(16)(lambda count: self._step.mapaccum(count))

    def __call__(self, first: Any, rows: Array, shared: Array) -> Array:
        """The state after each of the rows, from the state `first`."""
        rows, count = np.ascontiguousarray(rows, dtype=float), len(rows)
        states = np.empty((count + 1, self._width))
        states[0] = first
        if self._run:
            given = _address(rows), _address(shared), self._table_address
            self._run(ctypes.c_longlong(count), *given, _address(states))
        else:
            inputs = [states[0], rows, np.tile(shared, count)]
            _buffer, run = _bind(self._unrolled(count), inputs, states[1:])
            run()
        return states[1:]

    @cached_property
    def _step(self) -> ca.Function:
        """What the C loop's body does. An interpolant is how CasADi reads a table in place."""
        grid, options = [np.arange(len(self._table))], {"lookup_mode": ["exact"]}
        table = ca.interpolant("table", "linear", grid, self._table.ravel(), options)
        inputs = self._choose.mx_in()
        return ca.Function("step", inputs, [self._body(*inputs, table(self._choose(*inputs)))])


def _function(name: str, inputs: list[Expr], result: Expr) -> ca.Function:
    return ca.Function(name, inputs, [ca.cse(ca.densify(result))])


def _compile(functions: list[ca.Function], loop: str) -> Any:
    def source() -> str:
        generator = ca.CodeGenerator("online", {"with_export": False})
        for function in functions:
            generator.add(function)
        return _INLINE + generator.dump() + loop

    content = "".join([*(f.serialize() for f in functions), ca.__version__, _INLINE, loop])
    library = load_library(content, source, ("-O2", "-fvisibility=hidden"))
    return library and library.run


def _bind(function: ca.Function, inputs: list[Array], output: Array) -> tuple[Any, Any]:
    buffer, run = function.buffer()
    for index, values in enumerate(inputs):
        buffer.set_arg(index, memoryview(values.reshape(-1)))
    buffer.set_res(0, memoryview(output.reshape(-1)))
    return buffer, run


def _address(values: Array) -> ctypes.c_void_p:
    return ctypes.c_void_p(values.ctypes.data)
