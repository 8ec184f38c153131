"""The one longitudinal control, `force`: how it is shared out, what limits it and what it costs."""

import math

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Output
from lapopt.vehicle.physics import G, smooth_max

# For the energy used, the change-over is rounded over this fraction of the car's weight. The
# rounding only ever overstates the drive, so a budget is truly met.
_COAST_BLEND = 0.01


def greatest_drive(car: Car, rim_speed: Expr) -> Expr:
    """The most force that the powertrain gives, N. It may be infinite."""
    powertrain, force = car.powertrain, math.inf
    if powertrain.engine:
        force = powertrain.engine_force(rim_speed, car.tyres.radius)
    elif powertrain.max_power is not None:
        force = powertrain.max_power / ca.fmax(rim_speed, 1e-3)
    return force if powertrain.max_force is None else ca.fmin(force, powertrain.max_force)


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


def powertrain_outputs(car: Car, force: Expr, rim_speed: Expr) -> dict[str, Output]:
    outputs = {}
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
