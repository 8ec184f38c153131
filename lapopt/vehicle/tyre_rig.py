"""One tyre on its own, as on a test rig: its forces as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import casadi as ca
import numpy as np
from numpy.typing import ArrayLike

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.vehicle.tyres._base import Tyre

MAX_LOADS = 8
_SWEEP = np.linspace(-2.5, 2.5, 501)


@dataclass(frozen=True, eq=False)
class TyreRig:
    """A tyre mounted on the left of a car, at some `loads` (N) and one `camber` (rad)."""

    name: str
    tyre: Tyre
    loads: tuple[float, ...]
    camber: float = 0.0
    grip_scale: float = 1.0

    def __post_init__(self) -> None:
        if not (0 < len(self.loads) <= MAX_LOADS and all(0 < x < 1e7 for x in self.loads)):
            raise InputError(f"give 1 to {MAX_LOADS} positive loads, in newtons", place="load")
        if not abs(self.camber) < 1:
            raise InputError("must be within ±1 rad (57°)", place="camber")

    def forces(self, slip_ratio: ArrayLike, slip_angle: ArrayLike, load: ArrayLike) -> Array:
        """(Fx, Fy) in N, each with the shape of the arguments broadcast together."""
        inputs = np.array(np.broadcast_arrays(slip_ratio, slip_angle, load), dtype=float)
        return self._forces(inputs.reshape(3, -1)).full().reshape(2, *inputs.shape[1:])

    def sweeps(self) -> tuple[Array, Array]:
        """Slip ratios and slip angles that run well past the peaks on both sides."""
        ratio, angle = np.max([list(map(float, self.tyre.peak_slips(x))) for x in self.loads], 0)
        return min(ratio, 0.4) * _SWEEP, min(angle, 0.4) * _SWEEP

    def summary(self) -> dict[str, Any]:
        return {"tyre": self.name, "loads": [self._figures(load) for load in self.loads]}

    def _figures(self, load: float) -> dict[str, float]:
        """The peaks are the means of both directions."""
        (ratios, angles), step = self.sweeps(), np.array([-1e-4, 1e-4])
        fx, fy = self.forces(ratios, 0, load)[0], self.forces(0, angles, load)[1]
        figures = {
            "load_n": load,
            "friction_x": np.ptp(fx) / 2 / load,
            "friction_y": np.ptp(fy) / 2 / load,
            "peak_slip_ratio": (ratios[fx.argmax()] - ratios[fx.argmin()]) / 2,
            "peak_slip_angle_rad": (angles[fy.argmax()] - angles[fy.argmin()]) / 2,
            "slip_stiffness_n": np.ptp(self.forces(step, 0, load)[0]) / np.ptp(step),
            "cornering_stiffness_n_per_rad": np.ptp(self.forces(0, step, load)[1]) / np.ptp(step),
        }
        return {name: float(value) for name, value in figures.items()}

    @cached_property
    def _forces(self) -> ca.Function:
        inputs = ca.SX.sym("inputs", 3)
        ratio, angle, load = inputs.elements()
        forces = self.tyre.mounted_forces(ratio, angle, load, -self.camber, 1)
        return ca.Function("forces", [inputs], [self.grip_scale * ca.vertcat(*forces)])
