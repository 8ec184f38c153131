"""A tyre that slips: its forces, and the limits that keep it near their peak."""

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Output

# A tyre's force is flat about its peak, so a little more slip between nodes is no fault.
_RUNAWAY_WEIGHT = 0.25


class SlippingTyre:
    """One of WHEELS. `grip` scales its friction, and `inclination` leans it to the right."""

    def __init__(
        self,
        car: Car,
        wheel: str,
        slips: tuple[Expr, Expr],
        load: Expr,
        grip: Expr,
        inclination: Expr = 0.0,
    ) -> None:
        axle, side = axle_of(wheel), side_of(wheel)
        tyre, static_load = getattr(car.tyres, axle), car.static_load(axle)
        forces = tyre.mounted_forces(*slips, load, inclination, side)
        self.fx, self.fy = (grip * force for force in forces)
        peaks = tyre.peak_slips(load)
        ratio, angle = (x / (car.tyres.slip_limit * y) for x, y in zip(slips, peaks, strict=True))
        self.excess = ratio**2 + angle**2 - 1
        """Positive beyond `tyres.slip_limit` times the slip at the peak."""
        reach = ca.fmax(1, car.tyres.slip_limit / 2) * peaks[0]
        spinning = slips[0] / (reach * ca.sqrt(1 + (slips[1] / peaks[1]) ** 2))
        self.runaway = _RUNAWAY_WEIGHT * (spinning**2 - 1)
        """Positive where more slip gives less force, so that the wheel would lock or spin up."""
        self.shed = 5 * (load + static_load) * (spinning - ca.fmax(-1, ca.fmin(1, spinning)))
        """The demand that ideal traction control and ABS take back there."""
        friction_x, friction_y = tyre.peak_friction(load)
        self.capacity = grip * friction_x * load
        used = ca.hypot(self.fx / friction_x, self.fy / friction_y) / (grip * load)
        self.outputs = tyre_outputs(wheel, self.fx, self.fy, load, slips[1], used)


def tyre_outputs(
    wheel: str, fx: Expr, fy: Expr, load: Expr, slip_angle: Expr, used: Expr
) -> dict[str, Output]:
    return {
        f"load_{wheel}": Output(load, "N"),
        f"fx_{wheel}": Output(fx, "N"),
        f"fy_{wheel}": Output(fy, "N"),
        f"slip_angle_{wheel}": Output(slip_angle, "rad"),
        f"grip_used_{wheel}": Output(used, ""),
    }


def axle_of(wheel: str) -> str:
    return "front" if wheel.startswith("f") else "rear"


def side_of(wheel: str) -> int:
    return 1 if wheel.endswith("l") else -1
