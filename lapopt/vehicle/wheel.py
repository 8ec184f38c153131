"""One corner of the multibody car: an upright that slides on the chassis, a wheel and its tyre."""

from dataclasses import dataclass
from functools import cached_property

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.lookup import hinge
from lapopt.vehicle.model import Symbols
from lapopt.vehicle.physics import WHEELS, G
from lapopt.vehicle.slip import axle_of, side_of
from lapopt.vehicle.suspension import AxleSuspension

# A tyre that touches down reaches its full vertical rate at this share of its static load.
_TOUCH_DOWN = 0.6


@dataclass(frozen=True)
class Corner:
    """Geometry in body axes, from the centre of gravity of the car at rest.

    With travel q the wheel's centre is at `home` + q `slide`, and the upright turns by the camber
    and toe gains. The slide's slopes give the roll centre, the anti-dive and the anti-squat.
    """

    car: Car
    name: str

    @property
    def axle(self) -> str:
        return axle_of(self.name)

    @property
    def side(self) -> int:
        return side_of(self.name)

    @property
    def opposite(self) -> str:
        return self.name[0] + ("r" if self.side > 0 else "l")

    @property
    def suspension(self) -> AxleSuspension:
        return getattr(self.car.suspension, self.axle)

    @cached_property
    def home(self) -> Expr:
        assert self.car.chassis
        x, y = self.car.chassis.contact_points[WHEELS.index(self.name)]
        return ca.vertcat(x, y, self.car.tyres.radius - self.car.chassis.cg_height)

    @cached_property
    def slide(self) -> Expr:
        car, own = self.car, self.suspension
        assert car.chassis and car.suspension
        anti = car.suspension.anti_dive if self.axle == "front" else -car.suspension.anti_squat
        # The roll centre fixes how the contact point moves, and the camber gain swings that too.
        sideways = own.roll_centre_height / self.home[1]
        sideways += self.side * own.camber_gain * car.tyres.radius
        return ca.vertcat(anti * car.chassis.cg_height / car.chassis.wheelbase, sideways, 1)

    @property
    def preload(self) -> Expr:
        """The spring's force at rest, N."""
        return self.car.static_load(self.axle) - self.suspension.unsprung_mass * G

    def ground_speed(self, velocity: Expr, turning: Expr) -> Expr:
        """The chassis's forward speed on this side. It is linear, so it serves for rates too."""
        return velocity[0] - turning[2] * self.home[1]

    def orientation(self, travel: Expr, steer: Expr) -> tuple[Expr, Expr]:
        """The wheel's axis, which points left, and the upright's rotation per unit of travel."""
        own, side = self.suspension, self.side
        heading = self._steered(steer) - side * (own.toe + own.toe_gain * travel)
        lean = -side * (own.camber + own.camber_gain * travel)
        cos, sin = ca.cos(heading), ca.sin(heading)
        axis = ca.vertcat(-sin * ca.cos(lean), cos * ca.cos(lean), ca.sin(lean))
        return axis, -side * ca.vertcat(own.camber_gain * cos, own.camber_gain * sin, own.toe_gain)

    def _steered(self, steer: Expr) -> Expr:
        """With full Ackermann, both front axes meet on the line of the rear axle."""
        assert self.car.chassis and self.car.suspension
        if self.axle == "rear":
            return 0.0
        offset = self.car.suspension.ackermann * self.home[1] / self.car.chassis.wheelbase
        return ca.atan2(ca.sin(steer), ca.cos(steer) - offset * ca.sin(steer))


class Wheel:
    """A corner in motion. Vectors are in body axes."""

    def __init__(self, corner: Corner, variables: Symbols, velocity: Expr, turning: Expr) -> None:
        self.corner, name = corner, corner.name
        self.travel, self.travel_rate = (
            variables[f"travel_{name}"],
            variables[f"travel_rate_{name}"],
        )
        self.rim_speed = variables[f"slip_speed_{name}"] + corner.ground_speed(velocity, turning)
        self.spin = self.rim_speed / corner.car.tyres.radius
        self.centre = corner.home + self.travel * corner.slide
        sliding, carried = self.travel_rate * corner.slide, ca.cross(turning, self.centre)
        self.velocity = velocity + carried + sliding
        self.bias_acceleration = ca.cross(turning, carried + 2 * sliding)
        """Centripetal and Coriolis: the part that holds no derivative of a speed."""
        self.axis, self.twist = corner.orientation(self.travel, variables["steer"])
        self.turning = turning + self.travel_rate * self.twist
        """The upright's angular velocity."""
        opposite = variables[f"travel_{corner.opposite}"]
        self.strut = corner.preload + corner.suspension.force(
            self.travel, self.travel_rate, opposite
        )


class Footprint:
    """Where a wheel meets the road: on the road's normal through its centre, `radius` below it.

    A tyre's belt does not stretch, so it rolls, and takes torque, at `tyres.radius` under any load.
    """

    def __init__(self, wheel: Wheel, normal: Expr, radius: Expr, creep_speed: Expr) -> None:
        corner, own = wheel.corner, wheel.corner.suspension
        self.normal, self._radius, self._belt = normal, radius, corner.car.tyres.radius
        self.deflection = corner.car.tyres.radius - radius
        """Beyond that at rest, m."""
        static = corner.car.static_load(corner.axle)
        pressing = own.tyre_rate * self.deflection - own.tyre_damping * ca.dot(
            wheel.velocity, normal
        )
        # The floor keeps ratios to the load defined while the wheel is in the air.
        self.load = hinge(static + pressing, _TOUCH_DOWN * static) + 1e-12 * static
        self.lift = -self.deflection - static / own.tyre_rate
        """The gap under the wheel, m."""
        lean = ca.dot(wheel.axis, normal)
        upright = ca.sqrt(1 - lean**2)
        self.inclination, self.rolling_radius = ca.asin(lean), self._belt * upright
        self.left = (wheel.axis - lean * normal) / upright
        self.forward = ca.cross(self.left, normal)
        along = ca.dot(wheel.velocity, self.forward)
        across = ca.dot(wheel.velocity, self.left) + radius * ca.dot(wheel.turning, self.forward)
        speed = ca.sqrt(creep_speed**2 + hinge(along**2 - creep_speed**2, creep_speed**2))
        self.slip_ratio = (wheel.spin * self.rolling_radius - along) / speed
        self.slip_angle = -ca.atan(across / speed)

    def wrench(self, fx: Expr, fy: Expr, load: Expr) -> tuple[Expr, Expr]:
        """The road's force, and its torque about the wheel's centre."""
        force = fx * self.forward + fy * self.left + load * self.normal
        return force, (self._radius * fy) * self.forward - (self._belt * fx) * self.left
