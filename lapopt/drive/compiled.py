"""CasADi functions for online loops: compiled where a compiler exists, or else interpreted."""

import ctypes
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.native.compiler import load_library

# The C library's own versions would take most of a short loop's time. These loops take the floor
# of nothing negative, and need only positive powers, to six digits.
_SHORTCUTS = """
#include <math.h>
#define floor(a) ((double)(long long)(a))
#define pow(a, b) ((a) == 0 ? 0 : (a) == 1 ? 1 : (double)powf(a, b))
"""
_CALL = """
EXPORT void run(const double* in, double* out) { body(&in, &out, 0, 0, 0); }
"""
_SWEEP = """
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
__attribute__((target_clones("fma", "default")))
#endif
__attribute__((flatten)) static void sweep(long long count, const double* restrict rows,
    const double* restrict shared, const double* restrict table, double* restrict states) {
  for (; count > 0; --count, rows += ROW, states += STATE * LANES) {
    double choice[1 + STATE], *chosen = choice, first[SHARED];
    for (int k = 0; k < SHARED; ++k) first[k] = shared[k * LANES];
    choose((const double*[]){states, rows, first}, &chosen, 0, 0, 0);
    if (LANES == 1 && choice[0] < 0) {
      for (int k = 0; k < STATE; ++k) states[STATE + k] = choice[1 + k];
      continue;
    }
    const unsigned long long place = (long long)choice[0];
    const double* entry = table + (place < ENTRIES ? place * ENTRY : 0);
    if (!rows || !states || !entry) return; /* Spares the body its own checks. */
    for (int lane = 0; lane < LANES; ++lane) {
      double before[STATE], own[SHARED], after[STATE], *result = after;
      UNROLL for (int k = 0; k < STATE; ++k) before[k] = states[k * LANES + lane];
      UNROLL for (int k = 0; k < SHARED; ++k) own[k] = shared[k * LANES + lane];
      body((const double*[]){before, rows, own, entry}, &result, 0, 0, 0);
      UNROLL for (int k = 0; k < STATE; ++k) states[(STATE + k) * LANES + lane] = after[k];
    }
  }
}
EXPORT void run(int count, double* rows, double* shared, double* table, double* states) {
  sweep(count, rows, shared, table, states);
}
"""
_FLAGS = ("-O3", "-fvisibility=hidden")
# These make fmin and fmax single instructions. Sweeps are given finite numbers only.
_SWEEP_FLAGS = (*_FLAGS, "-fno-trapping-math", "-ffinite-math-only", "-fno-signed-zeros")


class Call:
    """`run()` turns the array `inputs` into the array `outputs`, and allocates nothing."""

    def __init__(self, symbols: Expr, result: Expr) -> None:
        function = _function("body", [symbols], result)
        self.inputs, self.outputs = np.zeros(symbols.numel()), np.zeros(result.numel())
        self.run: Callable[[], Any]
        if compiled := _compile([function], _CALL, _FLAGS):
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
    """Depends on the first three."""
    result: Expr
    shortcut: Expr = None
    """In a single lane, the next state where `index` is negative. It cannot depend on `entry`."""


class Sweep:
    """Runs a recurrence along rows of numbers, looking up an entry of `table` at each.

    With several `lanes` it runs that many side by side, which the compiler turns into vector
    instructions. `shared` and the states then have a last axis for the lane, and the index must be
    the same in every lane.
    """

    def __init__(self, recurrence: Recurrence, table: Array, lanes: int = 1) -> None:
        state, row, shared, entry, index, result, shortcut = recurrence
        choice = ca.vertcat(index, state if shortcut is None else shortcut)
        self._choose = _function("choose", [state, row, shared], choice)
        self._body = _function("body", [state, row, shared, entry], result)
        self._table, self._lanes = np.array(table, dtype=float, order="C"), lanes
        self._shape = (state.numel(), lanes) if lanes > 1 else (state.numel(),)
        sizes = zip(("STATE", "ROW", "SHARED", "ENTRY"), recurrence, strict=False)
        macros = {name: x.numel() for name, x in sizes}
        macros |= {"LANES": lanes, "ENTRIES": len(table), "UNROLL": '_Pragma("GCC unroll 64")'}
        loop = "".join(f"#define {name} {x}\n" for name, x in macros.items()) + _SWEEP
        self._run = _compile([self._choose, self._body], loop, _SWEEP_FLAGS)
        self._unrolled = lru_cache(16)(lambda count: self._step.mapaccum(count))

    def __call__(self, first: Any, rows: Array, shared: Array) -> Array:
        """The state after each of the rows, from the state `first`."""
        rows, states = np.ascontiguousarray(rows), np.empty((len(rows) + 1, *self._shape))
        states[0] = first
        if self._run:
            self._run(len(rows), *map(_address, (rows, shared, self._table, states)))
        elif self._lanes == 1:
            states[1:] = self._interpret(states[0], rows, shared)
        else:
            for lane in range(self._lanes):
                states[1:, :, lane] = self._interpret(states[0, :, lane], rows, shared[:, lane])
        return states[1:]

    def _interpret(self, first: Array, rows: Array, shared: Array) -> Array:
        states = np.empty((len(rows), len(first)))
        inputs = [first.copy(), rows, np.tile(shared, len(rows))]
        _buffer, run = _bind(self._unrolled(len(rows)), inputs, states)
        run()
        return states

    @cached_property
    def _step(self) -> ca.Function:
        """What the C loop's body does. An interpolant is how CasADi reads a table in place."""
        grid, options = [np.arange(len(self._table))], {"lookup_mode": ["exact"]}
        table = ca.interpolant("table", "linear", grid, self._table.ravel(), options)
        inputs = self._choose.mx_in()
        choice = self._choose(*inputs)
        result = self._body(*inputs, table(ca.fmax(choice[0], 0)))
        return ca.Function("step", inputs, [ca.if_else(choice[0] < 0, choice[1:], result)])


def _function(name: str, inputs: list[Expr], result: Expr) -> ca.Function:
    return ca.Function(name, inputs, [ca.cse(ca.densify(result))])


def _compile(functions: list[ca.Function], loop: str, flags: tuple[str, ...]) -> Any:
    def source() -> str:
        generator = ca.CodeGenerator("online", {"with_export": False})
        for function in functions:
            generator.add(function)
        return _SHORTCUTS + generator.dump() + loop

    content = "".join([*(f.serialize() for f in functions), ca.__version__, _SHORTCUTS, loop])
    library = load_library(content, source, flags)
    return library and library.run


def _bind(function: ca.Function, inputs: list[Array], output: Array) -> tuple[Any, Any]:
    buffer, run = function.buffer()
    for index, values in enumerate(inputs):
        buffer.set_arg(index, values.reshape(-1).data)
    buffer.set_res(0, output.reshape(-1).data)
    return buffer, run


def _address(values: Any) -> Any:
    """Several times faster than `values.ctypes`, and it refuses an array with gaps."""
    return ctypes.byref(ctypes.c_char.from_buffer(values))
