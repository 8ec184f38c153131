"""Evaluate an FMU at many points and around them, and carry on past those where it fails."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from lapopt.arrays import Array
from lapopt.fmi.faults import FmuError
from lapopt.fmi.host import loop
from lapopt.fmi.host.instance import Instance
from lapopt.fmi.host.messages import Ports

_CALLS_PER_CHUNK = 4096
# Each failure costs a reset. A batch with more than these is of no use to anyone.
_MOST_FAILED_POINTS = 200
_FAULTS = {
    loop.BAD_STATUS: "it returns an error status",
    loop.NOT_FINITE: "it returns NaN or infinity",
    loop.UNSETTLED: "its event iteration does not end, or it asks to terminate",
    loop.JUMPED: "an event makes a continuous state jump",
}


class Sampler:
    """A point is visited in steps. The first settles its events; the others keep its branches.

    `alive` is called before each run of FMU calls, which is how a hang is told from a long batch.
    """

    def __init__(self, instance: Instance, ports: Ports, alive: Callable[[], None]) -> None:
        self.ports, self.instance, self._alive = ports, instance, alive
        self.seconds, self.fault, self._failed_points = 0.0, "", 0
        self._loop = loop.loop()
        self._arrays: dict[str, Array] = {
            name: np.array(getattr(ports, name), np.uint32) for name in ("inputs", "read", "varied")
        }
        self._arrays["scratch"] = np.zeros(ports.states + ports.unknowns)
        self._job = loop.Job(
            **{key: instance.address(x[instance.version - 2]) for key, x in loop.FUNCTIONS.items()},
            **{key: values.ctypes.data for key, values in self._arrays.items()},
            **{key: getattr(ports, key) for key in ("states", "knowns", "unknowns")},
            **{f"n_{key}": len(getattr(ports, key)) for key in ("inputs", "read", "varied")},
            version=instance.version,
        )

    def begin(self) -> None:
        """Start the record of one request."""
        self.seconds, self.fault, self._failed_points = 0.0, "", 0

    def read(self) -> list[float]:
        self._alive()
        return self.instance.read(self.ports.read, self.ports.unknowns)

    def set_time(self, time: float) -> None:
        self._alive()
        self.instance.handle()
        self.instance.fmu.setTime(time)

    def chunks(self, points: int, steps: int) -> Iterator[slice]:
        """Runs of points that are small enough for their results to stay in the CPU's cache."""
        size = max(1, _CALLS_PER_CHUNK // steps)
        return (slice(first, first + size) for first in range(0, points, size))

    def values(self, visits: Array) -> Array:
        """The unknowns at `visits` (points × steps × knowns)."""
        actions = np.full(visits.shape[1], loop.MOVE | loop.READ)
        return self._run(visits, actions, visits, self.ports.unknowns)

    def directional(self, visits: Array, seeds: Array, moves: Array) -> Array:
        """∂unknowns/∂knowns · seed, with a row of `seeds` for each step.

        `moves` marks the steps that differ from the one before.
        """
        actions = self._offered("directional", np.where(moves, loop.MOVE | loop.READ, 0))
        varied = seeds[None, :, self.ports.varied_columns]
        return self._run(visits, loop.DIRECTIONAL | actions, varied, self.ports.unknowns)

    def adjoint(self, visits: Array, seeds: Array, moves: Array) -> Array:
        """seed · ∂unknowns/∂(the varied knowns). `seeds` broadcasts over points and steps."""
        actions = self._offered("adjoint", np.where(moves, loop.MOVE, 0))
        return self._run(visits, loop.ADJOINT | actions, seeds, len(self.ports.varied_columns))

    def among_varied(self, columns: Array) -> Array:
        """Where these knowns are in the result of `adjoint`."""
        return np.searchsorted(self.ports.varied_columns, columns)

    def _offered(self, function: str, actions: Array) -> Array:
        if not getattr(self._job, function):
            raise FmuError(f"the FMU declares {function} derivatives, but its binary has none")
        return actions

    def _run(self, visits: Array, actions: Array, seeds: Array, width: int) -> Array:
        job, (points, steps) = self._job, visits.shape[:2]
        actions = actions.astype(np.uint8)
        actions[0] |= loop.MOVE | loop.SETTLE
        visits, seeds = np.ascontiguousarray(visits, float), np.ascontiguousarray(seeds, float)
        results = np.empty((points * steps, width))
        job.points, job.seeds = visits.ctypes.data, seeds.ctypes.data
        job.actions, job.results = actions.ctypes.data, results.ctypes.data
        job.period, job.rows, job.width, job.seed_width = steps, len(results), width, seeds.shape[2]
        job.seeds_per_point = seeds[0].size * (len(seeds) > 1)
        job.seeds_per_step = seeds.shape[2] * (seeds.shape[1] > 1)
        row = 0
        while row < job.rows and self._failed_points < _MOST_FAILED_POINTS:
            failed = row = self._advance(row)
            if failed < job.rows:
                row = self._recover(failed)
                results[failed:row] = np.nan
        results[row:] = np.nan
        return results.reshape(points, steps, width)

    def _advance(self, row: int) -> int:
        self._alive()
        self._job.instance = self.instance.handle()
        began = time.process_time()
        row = self._loop(self._job, row)
        self.seconds += time.process_time() - began
        return row

    def _recover(self, row: int) -> int:
        """The row to go on from. Even a NaN spoils the instance, whose solvers start from it."""
        self.instance.spoil()
        self.fault = _FAULTS[self._job.fault]
        if row % self._job.period:
            return row + 1
        self._failed_points += 1
        return row + self._job.period
