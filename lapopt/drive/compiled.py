"""CasADi recurrences for online loops: compiled where a compiler exists, or else interpreted."""

import ctypes
from collections.abc import Callable
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import casadi as ca
import numpy as np

from lapopt.arrays import Array, Expr
from lapopt.native.compiler import load_library

# Powers take most of a short loop's time, and six digits of them are enough.
_PREAMBLE = """
#include <math.h>
#define pow(a, b) ((double)powf(a, b))
#define UNROLL _Pragma("GCC unroll 64")
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define HOT __attribute__((target_clones("avx512f", "fma", "default"), flatten)) static
#else
#define HOT __attribute__((flatten)) static
#endif
"""
_STEP = """
HOT void step(const double* row, const double* shared, const double* table, double* state) {
  double choice[1 + STATE], *chosen = choice, after[STATE], *result = after;
  choose((const double*[]){state, row, shared}, &chosen, 0, 0, 0);
  const double* entry = table + (choice[0] > 0 && choice[0] < ENTRIES ? (int)choice[0] * ENTRY : 0);
  body((const double*[]){state, row, shared, entry}, &result, 0, 0, 0);
  for (int k = 0; k < STATE; ++k) state[k] = after[k];
}
EXPORT void run(double* row) {
  double *state = row + ROW, *shared = state + STATE;
  step(row, shared, shared + SHARED, state);
}
"""
_SWEEP = """
HOT void sweep(long long count, const double* restrict rows, const double* restrict shared,
    const double* restrict table, double* restrict states) {
  double now[STATE * LANES];
  for (int k = 0; k < STATE * LANES; ++k) now[k] = states[k];
  if (DIRECTION < 0) rows += (count - 1) * ROW;
  for (; count > 0 && rows; --count, rows += DIRECTION * ROW) {
    double choice[1 + STATE], *chosen = choice, first[SHARED];
    for (int k = 0; k < SHARED; ++k) first[k] = shared[k * LANES];
    choose((const double*[]){now, rows, first}, &chosen, 0, 0, 0);
    states += STATE * LANES;
    if (LANES == 1 && choice[0] < 0) {
      UNROLL for (int k = 0; k < STATE; ++k) states[k] = now[k] = choice[1 + k];
      continue;
    }
    const unsigned long long place = (long long)choice[0];
    const double* entry = table + (place < ENTRIES ? place * ENTRY : 0);
    if (!entry) return; /* Like the test of `rows`, this spares the body its own checks. */
    for (int lane = 0; lane < LANES; ++lane) {
      double before[STATE], own[SHARED], after[STATE], *result = after;
      UNROLL for (int k = 0; k < STATE; ++k) before[k] = now[k * LANES + lane];
      UNROLL for (int k = 0; k < SHARED; ++k) own[k] = shared[k * LANES + lane];
      body((const double*[]){before, rows, own, entry}, &result, 0, 0, 0);
      UNROLL for (int k = 0; k < STATE; ++k)
        states[k * LANES + lane] = now[k * LANES + lane] = after[k];
    }
  }
}
EXPORT void run(double* table, int count, double* rows, double* shared, double* states) {
  sweep(count, rows, shared, table, states);
}
"""
_FLAGS = ("-O3", "-fvisibility=hidden", "-fno-trapping-math")
# These make fmin and fmax single instructions, as sweeps are given finite numbers only, and keep
# a single lane's state in plain registers.
_SWEEP_FLAGS = (*_FLAGS, "-ffinite-math-only", "-fno-signed-zeros", "-fno-tree-slp-vectorize")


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


class _Kernel:
    """A recurrence with its table, as C or as a CasADi function."""

    def __init__(self, recurrence: Recurrence, table: Array) -> None:
        state, row, shared, entry, index, result, shortcut = recurrence
        choice = ca.vertcat(index, state if shortcut is None else shortcut)
        self._choose = _function("choose", [state, row, shared], choice)
        self._body = _function("body", [state, row, shared, entry], result)
        self.table = np.array(table, dtype=float, order="C")
        symbols = {"STATE": state, "ROW": row, "SHARED": shared, "ENTRY": entry}
        self._sizes = {name: x.numel() for name, x in symbols.items()} | {"ENTRIES": len(table)}

    def compiled(self, loop: str, flags: tuple[str, ...], **macros: int) -> Any:
        """The function `run` of the C code `loop`, or None without a compiler."""
        functions, macros = (self._choose, self._body), self._sizes | macros
        loop = "".join(f"#define {name} ({x})\n" for name, x in macros.items()) + loop

        def source() -> str:
            generator = ca.CodeGenerator("online", {"with_export": False})
            for function in functions:
                generator.add(function)
            return _PREAMBLE + generator.dump() + loop

        content = "".join([*(f.serialize() for f in functions), ca.__version__, _PREAMBLE, loop])
        library = load_library(content, source, flags)
        return library and library.run

    @cached_property
    def interpreted(self) -> ca.Function:
        """One step. An interpolant is how CasADi reads a table in place."""
        grid, options = [np.arange(len(self.table))], {"lookup_mode": ["exact"]}
        table = ca.interpolant("table", "linear", grid, self.table.ravel(), options)
        inputs = self._choose.mx_in()
        choice = self._choose(*inputs)
        result = self._body(*inputs, table(ca.fmax(choice[0], 0)))
        return ca.Function("step", inputs, [ca.if_else(choice[0] < 0, choice[1:], result)])


class Stepper:
    """`run()` takes the array `state` one step on, for the array `row`. It allocates nothing."""

    def __init__(self, recurrence: Recurrence, table: Array, shared: Array) -> None:
        kernel, sizes = (
            _Kernel(recurrence, table),
            [recurrence.row.numel(), recurrence.state.numel()],
        )
        # Each argument of a call costs time, so there is one for everything.
        memory = np.concatenate([np.zeros(sum(sizes)), shared, table.ravel()])
        self.row, self.state, _ = np.split(memory, np.cumsum(sizes))
        self.run: Callable[[], Any] = self._interpret
        if compiled := kernel.compiled(_STEP, _FLAGS):
            self.run = partial(compiled, address(memory))
        else:
            self._function, self._shared = kernel.interpreted, shared

    def _interpret(self) -> None:
        inputs = self.state.copy(), self.row, self._shared
        _evaluate(self._function, inputs, self.state)


class Sweep:
    """Runs a recurrence along rows of numbers, looking up an entry of `table` at each.

    With several `lanes` it runs that many side by side, which the compiler turns into vector
    instructions. `shared` and the states then have a last axis for the lane, and the index must be
    the same in every lane. With `backwards` it starts at the last row.
    """

    def __init__(
        self, recurrence: Recurrence, table: Array, lanes: int = 1, backwards: bool = False
    ) -> None:
        kernel, size = _Kernel(recurrence, table), recurrence.state.numel()
        self._lanes, self._shape = lanes, (size, lanes) if lanes > 1 else (size,)
        self._direction = -1 if backwards else 1
        run = kernel.compiled(_SWEEP, _SWEEP_FLAGS, LANES=lanes, DIRECTION=self._direction)
        self._run = run and partial(run, address(kernel.table))
        self._unrolled = lru_cache(16)(lambda count: kernel.interpreted.mapaccum(count))

    def __call__(self, first: Any, rows: Array, shared: Array) -> Array:
        """The state after each of the rows, from the state `first`."""
        rows, states = np.ascontiguousarray(rows), np.empty((len(rows) + 1, *self._shape))
        states[0] = first
        if self._run:
            self._run(len(rows), address(rows), address(shared), address(states))
        elif self._lanes == 1:
            states[1:] = self._interpret(states[0], rows, shared)
        else:
            for lane in range(self._lanes):
                states[1:, :, lane] = self._interpret(states[0, :, lane], rows, shared[:, lane])
        return states[1:] if self._direction > 0 else states[:0:-1]

    def _interpret(self, first: Array, rows: Array, shared: Array) -> Array:
        states = np.empty((len(rows), len(first)))
        inputs = first.copy(), rows[:: self._direction].copy(), np.tile(shared, len(rows))
        _evaluate(self._unrolled(len(rows)), inputs, states)
        return states


def address(values: Any) -> Any:
    """Several times faster than `values.ctypes`, and it refuses an array with gaps."""
    return ctypes.byref(ctypes.c_char.from_buffer(values))


def _function(name: str, inputs: list[Expr], result: Expr) -> ca.Function:
    return ca.Function(name, inputs, [ca.cse(ca.densify(result))])


def _evaluate(function: ca.Function, inputs: tuple[Array, ...], output: Array) -> None:
    buffer, run = function.buffer()
    for index, values in enumerate(inputs):
        buffer.set_arg(index, values.reshape(-1).data)
    buffer.set_res(0, output.reshape(-1).data)
    run()
