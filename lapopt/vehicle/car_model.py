"""What the built-in models of a `Car` have in common."""

import math

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.road import Road
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Equations, Model, Outline, Output, Symbols, Variable
from lapopt.vehicle.physics import G, smooth_step

_MAX_YAW = 1.2
# The change-over from drive to brakes is blended over this fraction of the car's weight.
_PEDAL_BLEND = 0.03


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

    def path_states(self) -> tuple[Variable, ...]:
        """The lateral offset, the heading relative to the triad, and the forward speed."""
        nominal, top = self.nominal_speed, self.car.powertrain.top_speed or math.inf
        return (
            Variable("w", "m", 1.0),
            Variable("yaw", "rad", 0.2, -_MAX_YAW, _MAX_YAW),
            Variable(self.speed, "m/s", nominal, min(2e-3 * nominal, top / 2), top),
        )

    def force_control(self) -> Variable:
        """The longitudinal force asked of the tyres: drive if positive, brakes if negative."""
        car, weight = self.car, self.car.mass * G
        drive, brake = car.powertrain.max_force or math.inf, car.brakes.max_force or math.inf
        rate = max(drive, brake) / car.driver.pedal_time
        return Variable("force", "N", weight, -brake, drive, rate)

    def steer_control(self) -> Variable:
        limit, rate = self.car.driver.max_steer, self.car.driver.max_steer_rate
        return Variable("steer", "rad", limit / 2, -limit, limit, rate)


def drive_and_brake(car: Car, force: Expr) -> tuple[Expr, Expr]:
    """`force` as its drive part and its (negative) brake part. One pedal works at a time."""
    drive = force * smooth_step(force, _PEDAL_BLEND * G * car.mass)
    return drive, force - drive


def axle_forces(car: Car, force: Expr) -> tuple[Expr, Expr]:
    """The front and the rear axle's parts of the longitudinal force."""
    drive, brake = drive_and_brake(car, force)
    front = car.powertrain.front_drive * drive + car.brakes.balance * brake
    return front, force - front


def pedal_outputs(car: Car, force: Expr, speed: Expr, full_braking: Expr) -> dict[str, Output]:
    """Throttle and brake as fractions of what is available; `full_braking` serves if unlimited."""
    powertrain, drive = car.powertrain, ca.fmax(force, 0)
    shares = [] if powertrain.max_force is None else [drive / powertrain.max_force]
    shares += [] if powertrain.max_power is None else [drive * speed / powertrain.max_power]
    most_brake = full_braking if car.brakes.max_force is None else car.brakes.max_force
    return {
        "throttle": Output(ca.mmax(ca.vertcat(*shares)) if shares else drive / full_braking, ""),
        "brake": Output(ca.fmax(-force, 0) / most_brake, ""),
        "power": Output(force * speed, "W"),
    }


def available_force(car: Car, force: Expr, speed: Expr) -> Expr:
    """`force`, cut back to what the powertrain and the brakes can give."""
    if car.powertrain.max_force is not None:
        force = ca.fmin(force, car.powertrain.max_force)
    if car.powertrain.max_power is not None:
        force = ca.fmin(force, car.powertrain.max_power / ca.fmax(speed, 1e-3))
    return force if car.brakes.max_force is None else ca.fmax(force, -car.brakes.max_force)
