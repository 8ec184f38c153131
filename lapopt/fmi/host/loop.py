"""The inner loop over a batch: compiled where a compiler exists, and otherwise through ctypes."""

import ctypes
import math
from collections.abc import Callable
from ctypes import c_double, c_size_t, c_void_p
from functools import cache
from pathlib import Path

from lapopt.fmi.host.instance import MOST_EVENT_ITERATIONS
from lapopt.native.compiler import load_library

MOVE, SETTLE, READ, DIRECTIONAL, ADJOINT = 1, 2, 4, 8, 16
BAD_STATUS, NOT_FINITE, UNSETTLED, JUMPED = 1, 2, 3, 4
_WARNING, _BYTES = 1, 8

# Each field of `Job` that is a function, with its name in FMI 2 and in FMI 3.
FUNCTIONS = {
    "set_states": ("SetContinuousStates", "SetContinuousStates"),
    "get_states": ("GetContinuousStates", "GetContinuousStates"),
    "set": ("SetReal", "SetFloat64"),
    "get": ("GetReal", "GetFloat64"),
    "enter_event": ("EnterEventMode", "EnterEventMode"),
    "update": ("NewDiscreteStates", "UpdateDiscreteStates"),
    "leave_event": ("EnterContinuousTimeMode", "EnterContinuousTimeMode"),
    "directional": ("GetDirectionalDerivative", "GetDirectionalDerivative"),
    "adjoint": ("GetAdjointDerivative", "GetAdjointDerivative"),
}
_ARRAYS = ("inputs", "read", "varied", "actions", "points", "seeds", "results", "scratch")
_SIZES: tuple[str, ...] = ("version", "states", "knowns", "unknowns", "n_inputs", "n_read")
_SIZES += ("n_varied", "period", "rows", "seed_width", "seeds_per_point", "seeds_per_step")
_SIZES += ("width", "fault")


class Job(ctypes.Structure):
    """`Job` of loop.c."""

    _fields_ = [(name, c_void_p) for name in ("instance", *FUNCTIONS, *_ARRAYS)] + [
        (name, c_size_t) for name in _SIZES
    ]


@cache
def loop() -> Callable[[Job, int], int]:
    """A function that runs a job from a row on, and returns the row that failed or their number."""
    library = load_library(Path(__file__).with_suffix(".c").read_text(encoding="utf-8"))
    if library is None:
        return lambda job, first: PythonLoop(job).run(first)
    library.run.argtypes, library.run.restype = [ctypes.POINTER(Job), c_size_t], c_size_t
    return library.run


class PythonLoop:
    """The same calls as loop.c makes, about ten times more slowly."""

    def __init__(self, job: Job) -> None:
        self._job, self._is_fmi3 = job, job.version == 3
        self._flags = (ctypes.c_int * 8)()

    def run(self, first: int) -> int:
        job = self._job
        actions = ctypes.string_at(job.actions, job.period)
        for row in range(first, job.rows):
            action = actions[row % job.period] | (MOVE | SETTLE | READ if row == first else 0)
            job.fault = self._step(row, action)
            if job.fault:
                return row
        return job.rows

    def _step(self, row: int, action: int) -> int:
        job, derived = self._job, action & (DIRECTIONAL | ADJOINT)
        point = job.points + _BYTES * row * job.knowns
        result = job.results + _BYTES * row * job.width
        seed = row // job.period * job.seeds_per_point + row % job.period * job.seeds_per_step
        target = job.scratch if derived else result
        return (
            (action & MOVE and self._move(point))
            or (action & SETTLE and self._settle(point))
            or (
                action & READ
                and self._transfer(job.get, job.read, job.n_read, target, job.unknowns)
            )
            or (derived and self._derive(action, job.seeds + _BYTES * seed, result))
            or (0 if math.isfinite(sum(_numbers(result, job.width))) else NOT_FINITE)
        )

    def _call(self, function: int, *arguments: int) -> int:
        status = _callable(function, len(arguments))(self._job.instance, *arguments)
        return BAD_STATUS if status > _WARNING else 0

    def _transfer(self, function: int, references: int, count: int, values: int, size: int) -> int:
        return count and self._call(function, references, count, values, *[size] * self._is_fmi3)

    def _move(self, point: int) -> int:
        job = self._job
        inputs, size = point + _BYTES * job.states, job.knowns - job.states
        return self._call(job.set_states, point, job.states) or self._transfer(
            job.set, job.inputs, job.n_inputs, inputs, size
        )

    def _settle(self, point: int) -> int:
        # FMI 2 fills a structure of five ints and a double, and FMI 3 the same places one by one.
        job, flags, jumped = self._job, self._flags, False
        places = [ctypes.addressof(flags) + offset for offset in (0, 4, 8, 12, 16, 24)]
        if self._call(job.enter_event):
            return BAD_STATUS
        for _ in range(MOST_EVENT_ITERATIONS):
            if self._call(job.update, *places[: 6 if self._is_fmi3 else 1]):
                return BAD_STATUS
            jumped = jumped or bool(flags[3])
            if flags[1] or not flags[0]:
                break
        if flags[0] or flags[1]:
            return UNSETTLED
        return self._call(job.leave_event) or (jumped and self._kept_states(point))

    def _kept_states(self, point: int) -> int:
        job = self._job
        if self._call(job.get_states, job.scratch, job.states):
            return BAD_STATUS
        return 0 if _numbers(job.scratch, job.states) == _numbers(point, job.states) else JUMPED

    def _derive(self, action: int, seed: int, result: int) -> int:
        job = self._job
        buffers = (seed, job.seed_width, result, job.width) if self._is_fmi3 else (seed, result)
        function = job.adjoint if action & ADJOINT else job.directional
        return self._call(function, job.read, job.n_read, job.varied, job.n_varied, *buffers)


@cache
def _callable(address: int, arguments: int) -> Callable[..., int]:
    """Every argument in this loop is a pointer or a size, and so has the width of a pointer."""
    return ctypes.CFUNCTYPE(ctypes.c_int, *[c_void_p] * (1 + arguments))(address)


def _numbers(address: int, count: int) -> list[float]:
    return (c_double * count).from_address(address)[:]
