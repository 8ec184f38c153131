"""The one longitudinal control, `force`: how it is shared out, what limits it and what it costs."""

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Output
from lapopt.vehicle.physics import G, smooth_max, smooth_step

# The change-over from drive to brakes is blended over this fraction of the car's weight.
_PEDAL_BLEND = 0.03
# For the energy used, the change-over is rounded over this fraction of the car's weight. The
# rounding only ever overstates the drive, so a budget is truly met.
_COAST_BLEND = 0.01
# Friction fades out below this speed, m/s, which is less than any that the optimiser allows.
_AT_REST = 0.01


def drive_and_brake(car: Car, force: Expr) -> tuple[Expr, Expr]:
    """`force` as its drive part and its (negative) brake part. One pedal works at a time."""
    drive = force * smooth_step(force, _PEDAL_BLEND * G * car.mass)
    return drive, force - drive


def less_friction(demand: Expr, resistance: Expr, speed: Expr | None) -> Expr:
    """`demand` − `resistance`, N. Given a `speed`, that and the brakes oppose it and stop at rest.

    An optimised car always moves forwards, and needs none.
    """
    if speed is None:
        return demand - resistance
    direction = ca.fmax(-1, ca.fmin(1, speed / _AT_REST))
    return demand - resistance + (1 - direction) * (resistance - ca.fmin(demand, 0))


def wheel_demands(
    car: Car, axle: str, force: Expr, rim_speeds: list[Expr], signed: list[Expr] | None = None
) -> list[Expr]:
    """The torques on an axle's left and right wheel over their radius, N.

    `signed` holds their speeds for `less_friction`.
    """
    powertrain, radius = car.powertrain, car.tyres.radius
    drive, brake = drive_and_brake(car, force)
    own_drive, own = powertrain.front_drive * drive, car.brakes.balance * brake
    own += own_drive
    if axle == "rear":
        own_drive, own = drive - own_drive, force - own
    half, rolling = own / 2, car.tyres.rolling_resistance * car.static_load(axle)
    each = [less_friction(half, rolling, speed) for speed in signed or (None, None)]
    if not powertrain.is_coupled(axle):
        return each
    left, right = (speed / radius for speed in rim_speeds)
    moved = powertrain.transfer_torque(left, right, own_drive * radius) / radius
    return [each[0] - moved, each[1] + moved]


def driven_speed(car: Car, rim_speeds: list[Expr]) -> Expr:
    """From those of WHEELS, the rim speed that, times the drive force, is the power."""
    front, rear = (rim_speeds[0] + rim_speeds[1]) / 2, (rim_speeds[2] + rim_speeds[3]) / 2
    return car.powertrain.front_drive * front + (1 - car.powertrain.front_drive) * rear


def available_force(car: Car, force: Expr, rim_speed: Expr) -> Expr:
    """`force`, cut back to what the powertrain and the brakes can give."""
    if (most := greatest_drive(car, rim_speed)) is not None:
        force = ca.fmin(force, most)
    return force if car.brakes.max_force is None else ca.fmax(force, -car.brakes.max_force)


def greatest_drive(car: Car, rim_speed: Expr) -> Expr | None:
    """The most force that the powertrain gives, N. None if it has no limit."""
    powertrain = car.powertrain
    limits = [] if powertrain.max_force is None else [powertrain.max_force]
    if powertrain.engine:
        limits.append(powertrain.engine_force(rim_speed, car.tyres.radius))
    elif powertrain.max_power is not None:
        limits.append(powertrain.max_power / ca.fmax(rim_speed, 1e-3))
    return ca.mmin(ca.vertcat(*limits)) if limits else None


def drive_limits(car: Car, force: Expr, rim_speed: Expr) -> dict[str, Expr]:
    """The powertrain's limits on `force`, besides the control's own bounds."""
    powertrain = car.powertrain
    if powertrain.engine:
        most = powertrain.engine_force(rim_speed, car.tyres.radius)
        return {"engine": (force - most) / (G * car.mass)}
    if powertrain.max_power is None:
        return {}
    return {"power": force * rim_speed / powertrain.max_power - 1}


def energy_budgets(car: Car, force: Expr, rim_speed: Expr) -> dict[str, Expr]:
    if car.energy is None or car.energy.per_lap is None:
        return {}
    return {"energy": _energy_rate(car, force, rim_speed) / car.energy.per_lap}


def pedal_outputs(car: Car, force: Expr, rim_speed: Expr, grip: Expr) -> dict[str, Output]:
    """Throttle and brake are fractions of what is available, or without a limit, of `grip` (N)."""
    most_drive, most_brake = (
        grip if limit is None else ca.fmax(limit, 1e-6)
        for limit in (greatest_drive(car, rim_speed), car.brakes.max_force)
    )
    outputs = {
        "throttle": Output(ca.fmax(force, 0) / most_drive, ""),
        "brake": Output(ca.fmax(-force, 0) / most_brake, ""),
        "power": Output(force * rim_speed, "W"),
    }
    if car.powertrain.engine:
        gear, speed = car.powertrain.engine.best_gear(rim_speed / car.tyres.radius)
        outputs |= {"gear": Output(gear, ""), "engine_speed": Output(speed, "rad/s")}
    if car.energy:
        outputs["energy_rate"] = Output(_energy_rate(car, force, rim_speed), "W")
    return outputs


def _energy_rate(car: Car, force: Expr, rim_speed: Expr) -> Expr:
    assert car.energy
    drive, balance = smooth_max(force, 0, _COAST_BLEND * G * car.mass), car.brakes.balance
    driven = {"front": balance, "rear": 1 - balance, "all": 1.0}[car.powertrain.drive]
    return car.energy.rate(drive * rim_speed, driven * (force - drive) * rim_speed)
