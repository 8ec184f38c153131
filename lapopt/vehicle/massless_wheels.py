"""An axle whose wheels have no inertia, so that each tyre's force balances the wheel's torque."""

from dataclasses import dataclass

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Output
from lapopt.vehicle.physics import G, soft_norm, yawed
from lapopt.vehicle.tyres.circle import CircleTyre

# Slip is undefined at rest, so the rolling speed never falls below this, m/s.
_CREEP_SPEED = 0.05
# A wheel keeps this fraction of its static load: at zero its slip would be undetermined.
_LEAST_LOAD = 0.02


def needs_slip_ratios(car: Car, axle: str) -> bool:
    """False where the longitudinal force can be commanded, which saves a variable per wheel."""
    return not isinstance(getattr(car.tyres, axle), CircleTyre) or car.powertrain.is_coupled(axle)


@dataclass(frozen=True)
class Contact:
    """Where one wheel meets the road. Position and velocity are in body axes."""

    wheel: str
    x: Expr
    y: Expr
    velocity: Expr
    load: Expr
    grip: Expr
    slip_ratio: Expr | None


class Axle:
    """The wrench of two tyres on the chassis, with their residuals, limits and outputs."""

    def __init__(
        self,
        car: Car,
        name: str,
        contacts: list[Contact],
        steer: Expr,
        demand: Expr,
        saturating: bool,
    ) -> None:
        assert car.chassis
        share = car.chassis.front_weight if name == "front" else 1 - car.chassis.front_weight
        self._static_load = share * car.mass * G / 2
        self._tyre, self._slip_limit = getattr(car.tyres, name), car.tyres.slip_limit
        self._saturating = saturating
        self.residuals: dict[str, Expr] = {}
        self.limits: dict[str, Expr] = {}
        self.outputs: dict[str, Output] = {}
        self.force, self.yaw_torque, self.capacity = ca.SX(3, 1), 0.0, 0.0

        velocities = [yawed(contact.velocity, -steer) for contact in contacts]
        speeds = [soft_norm(velocity[0], 0, _CREEP_SPEED) for velocity in velocities]
        angles = [-ca.atan(v[1] / speed) for v, speed in zip(velocities, speeds, strict=True)]
        rims = [
            speed if contact.slip_ratio is None else speed * (1 + contact.slip_ratio)
            for contact, speed in zip(contacts, speeds, strict=True)
        ]
        self.rim_speed = (rims[0] + rims[1]) / 2
        each, transfer = demand / 2 - car.tyres.rolling_resistance * self._static_load, 0.0
        if car.powertrain.is_coupled(name):
            radius = car.tyres.radius
            transfer = car.powertrain.transfer_torque(rims[0] / radius, rims[1] / radius) / radius
        for contact, angle, side in zip(contacts, angles, (-1, 1), strict=True):
            self._add_wheel(contact, angle, each + side * transfer, steer)
        if contacts[0].slip_ratio is None:
            peak = self._tyre.peak_slips(self._static_load)[1] * self._slip_limit
            self.limits[f"slip angle {name}"] = ((angles[0] + angles[1]) / 2 / peak) ** 2 - 1

    def _add_wheel(self, contact: Contact, slip_angle: Expr, demand: Expr, steer: Expr) -> None:
        load = contact.load
        if self._saturating:
            load = ca.fmax(load, 1e-3 * _LEAST_LOAD * self._static_load)
        tyre_forces = self._commanded if contact.slip_ratio is None else self._slipping
        fx, fy, used = tyre_forces(contact, slip_angle, load, demand)
        force = yawed(ca.vertcat(fx, fy, 0), steer)
        self.force += force
        self.yaw_torque += contact.x * force[1] - contact.y * force[0]
        self.capacity += contact.grip * self._tyre.peak_friction(load)[0] * load
        self.outputs |= {
            f"load_{contact.wheel}": Output(load, "N"),
            f"fx_{contact.wheel}": Output(fx, "N"),
            f"fy_{contact.wheel}": Output(fy, "N"),
            f"slip_angle_{contact.wheel}": Output(slip_angle, "rad"),
            f"grip_used_{contact.wheel}": Output(used, ""),
        }

    def _commanded(self, contact: Contact, slip_angle: Expr, load: Expr, fx: Expr) -> list[Expr]:
        fy = contact.grip * self._tyre.side_force(slip_angle, load)
        radius = contact.grip * self._tyre.friction * load
        needed = soft_norm(fx, fy, _LEAST_LOAD * self._static_load)
        self.limits[f"grip {contact.wheel}"] = (needed - radius) / self._static_load
        cut = ca.fmin(1, radius / needed) if self._saturating else 1.0
        return [cut * fx, cut * fy, cut * needed / radius]

    def _slipping(self, contact: Contact, slip_angle: Expr, load: Expr, demand: Expr) -> list[Expr]:
        fx, fy = (contact.grip * f for f in self._tyre.forces(contact.slip_ratio, slip_angle, load))
        peak_ratio, peak_angle = (self._slip_limit * x for x in self._tyre.peak_slips(load))
        ratio = contact.slip_ratio / peak_ratio
        shed = 0.0
        if self._saturating:
            # Ideal traction control and ABS: torque that would spin or lock the wheel is shed.
            shed = 10 * (load + self._static_load) * (ratio - ca.fmax(-1, ca.fmin(1, ratio)))
        self.residuals[f"torque {contact.wheel}"] = (fx + shed - demand) / self._static_load
        self.limits[f"slip {contact.wheel}"] = ratio**2 + (slip_angle / peak_angle) ** 2 - 1
        self.limits[f"load {contact.wheel}"] = _LEAST_LOAD - contact.load / self._static_load
        friction_x, friction_y = self._tyre.peak_friction(load)
        return [fx, fy, ca.hypot(fx / friction_x, fy / friction_y) / (contact.grip * load)]
