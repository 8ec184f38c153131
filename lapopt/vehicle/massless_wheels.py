"""An axle whose wheels have no inertia, so that each tyre's force balances the wheel's torque."""

from dataclasses import dataclass

import casadi as ca

from lapopt.arrays import Expr
from lapopt.vehicle.car import Car
from lapopt.vehicle.model import Output
from lapopt.vehicle.pedals import wheel_demands
from lapopt.vehicle.physics import soft_norm, yawed
from lapopt.vehicle.slip import SlippingTyre, tyre_outputs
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
        saturating: bool,
    ) -> None:
        self._car, self._tyre, self._static_load = (
            car,
            getattr(car.tyres, name),
            car.static_load(name),
        )
        self._name, self._contacts, self._steer = name, contacts, steer
        self._saturating = saturating
        self.residuals: dict[str, Expr] = {}
        self.limits: dict[str, Expr] = {}
        self.outputs: dict[str, Output] = {}
        self.force, self.yaw_torque, self.capacity = ca.SX(3, 1), 0.0, 0.0

        velocities = [yawed(contact.velocity, -steer) for contact in contacts]
        speeds = [soft_norm(velocity[0], 0, _CREEP_SPEED) for velocity in velocities]
        self._signed = [velocity[0] for velocity in velocities] if saturating else None
        self._angles = [-ca.atan(v[1] / speed) for v, speed in zip(velocities, speeds, strict=True)]
        self.rim_speeds = [
            speed if contact.slip_ratio is None else speed * (1 + contact.slip_ratio)
            for contact, speed in zip(contacts, speeds, strict=True)
        ]

    def apply(self, demand: Expr) -> None:
        """Give the axle its share of the car's longitudinal force."""
        car, name, contacts, angles = self._car, self._name, self._contacts, self._angles
        demands = wheel_demands(car, name, demand, self.rim_speeds, self._signed)
        for contact, angle, own_demand in zip(contacts, angles, demands, strict=True):
            self._add_wheel(contact, angle, own_demand)
        if contacts[0].slip_ratio is None:
            peak = self._tyre.peak_slips(self._static_load)[1] * car.tyres.slip_limit
            self.limits[f"slip angle {name}"] = ((angles[0] + angles[1]) / 2 / peak) ** 2 - 1

    def _add_wheel(self, contact: Contact, slip_angle: Expr, demand: Expr) -> None:
        load = contact.load
        if self._saturating:
            load = ca.fmax(load, 1e-3 * _LEAST_LOAD * self._static_load)
        tyre_forces = self._commanded if contact.slip_ratio is None else self._slipping
        force = yawed(ca.vertcat(*tyre_forces(contact, slip_angle, load, demand), 0), self._steer)
        self.force += force
        self.yaw_torque += contact.x * force[1] - contact.y * force[0]
        self.capacity += contact.grip * self._tyre.peak_friction(load)[0] * load

    def _commanded(self, contact: Contact, slip_angle: Expr, load: Expr, fx: Expr) -> list[Expr]:
        fy = contact.grip * self._tyre.side_force(slip_angle, load)
        radius = contact.grip * self._tyre.friction * load
        needed = soft_norm(fx, fy, _LEAST_LOAD * self._static_load)
        self.limits[f"grip {contact.wheel}"] = (needed - radius) / self._static_load
        cut = ca.fmin(1, radius / needed) if self._saturating else 1.0
        fx, fy, used = cut * fx, cut * fy, cut * needed / radius
        self.outputs |= tyre_outputs(contact.wheel, fx, fy, load, slip_angle, used)
        return [fx, fy]

    def _slipping(self, contact: Contact, slip_angle: Expr, load: Expr, demand: Expr) -> list[Expr]:
        slips = contact.slip_ratio, slip_angle
        tyre = SlippingTyre(self._car, contact.wheel, slips, load, contact.grip)
        shed = tyre.shed if self._saturating else 0.0
        self.residuals[f"torque {contact.wheel}"] = (tyre.fx + shed - demand) / self._static_load
        self.limits[f"slip {contact.wheel}"] = tyre.excess
        self.limits[f"wheelspin {contact.wheel}"] = tyre.runaway
        self.limits[f"load {contact.wheel}"] = _LEAST_LOAD - contact.load / self._static_load
        self.outputs |= tyre.outputs
        return [tyre.fx, tyre.fy]
