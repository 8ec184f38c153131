"""What the built-in models of a `Car` have in common."""

import copy
import math
from collections.abc import Hashable
from typing import Self

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.road import Road
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Equations, Model, Outline, Symbols, Variable
from lapopt.vehicle.physics import G

_MAX_YAW = 1.2


class CarModel(Model):
    """A model whose parameters are the numbers of a car. Subclasses write `motion`."""

    def __init__(self, car: Car) -> None:
        self.car = car
        self.parameters = car.numbers()
        self.body = self.wheels = Outline(car.length / 2, car.length / 2, car.width / 2)
        self.nominal_speed = 30.0
        if chassis := car.chassis:
            front, rear = chassis.to_front_axle, chassis.to_rear_axle
            overhang = (car.length - chassis.wheelbase) / 2
            if car.length > 0:
                self.body = Outline(front + overhang, rear + overhang, car.width / 2)
            self.wheels = Outline(front, rear, max(chassis.front_track, chassis.rear_track) / 2)
            self.min_turn_radius = chassis.wheelbase / math.tan(car.driver.max_steer)
            self.nominal_speed = math.sqrt(30 * G * chassis.wheelbase)

    def motion(self, variables: Symbols, car: Car, road: Road) -> Equations:
        """`equations`, with the parameters as a car of symbols."""
        raise NotImplementedError

    def equations(self, variables: Symbols, parameters: Symbols, road: Road) -> Equations:
        return self.motion(variables, self.car.with_symbols(parameters), road)

    def structure(self) -> Hashable | None:
        # A subclass from elsewhere may hold more than its car.
        if not type(self).__module__.startswith(f"{__package__}."):
            return None
        blank = self.car.with_symbols(dict.fromkeys(self.parameters, 0.0))
        kinds: Hashable = tuple(map(type, (self, blank.tyres.front, blank.tyres.rear)))
        return kinds, self.saturating, self.names, blank.model_dump_json()

    def cautious(self) -> Self:
        """A better car to begin with: it oversteers a little, and its gear changes are gradual.

        A corner can be locally best both with much side slip and with little. The first is
        usually the faster, and a car that oversteers leads the solver to it.
        """
        own, twin = self.parameters, copy.copy(self)
        rear = [key for key in own if key.startswith("tyres.rear.") and "friction" in key]
        # A tyre file has no such numbers, so its rear axle takes more of the roll instead.
        factors = dict.fromkeys(rear, 0.95) or {"chassis.roll_balance": 0.85}
        changes = {key: x * own[key] for key, x in factors.items() if self.slides}
        changes["tyres.slip_limit"] = min(own["tyres.slip_limit"], 2.0)
        if (key := "powertrain.engine.limiter_band") in own:
            changes[key] = max(own[key], 0.15)
        twin.parameters = {**own, **changes}
        return twin

    def speed_limits(self, car: Car, velocity: Expr) -> dict[str, Expr]:
        """On the speed over the road, since a car that slides is faster than it points."""
        powertrain, tops = car.powertrain, {}
        if self.slides and powertrain.top_speed is not None:
            tops["top speed"] = powertrain.top_speed
        if powertrain.engine:
            tops["rev limit"] = powertrain.engine.top_wheel_spin * car.tyres.radius
        return {name: 5 * (ca.sumsqr(velocity) / top**2 - 1) for name, top in tops.items()}

    def path_states(self) -> tuple[Variable, ...]:
        """The lateral offset, the heading relative to the triad, and the forward speed."""
        nominal, top = self.nominal_speed, self.car.powertrain.top_speed or math.inf
        # Where `speed_limits` holds the top speed, a bound at the same place would be degenerate.
        top *= 1.02 if self.slides else 1.0
        return (
            Variable("w", "m", 1.0),
            Variable("yaw", "rad", 0.2, -_MAX_YAW, _MAX_YAW),
            Variable(self.speed, "m/s", nominal, min(2e-3 * nominal, top / 2), top),
        )

    def force_control(self) -> Variable:
        """The longitudinal force asked of the tyres: drive if positive, brakes if negative."""
        car, weight = self.car, self.car.mass * G
        drive, brake = car.powertrain.max_force, car.brakes.max_force
        rate = (max(drive or 0.0, brake or 0.0) or math.inf) / car.driver.pedal_time
        return Variable("force", "N", weight, -(brake or math.inf), drive or math.inf, rate)

    def steer_control(self) -> Variable:
        limit, rate = self.car.driver.max_steer, self.car.driver.max_steer_rate
        return Variable("steer", "rad", limit / 2, -limit, limit, rate)
