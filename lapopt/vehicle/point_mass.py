"""The car as a particle on the road surface, inside a friction ellipse or its `[envelope]`."""

from typing import NamedTuple

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.joint import TrackJoint
from lapopt.track.road import Road
from lapopt.vehicle.aero import AeroForces
from lapopt.vehicle.car import Car
from lapopt.vehicle.car_model import CarModel
from lapopt.vehicle.model import Equations, Output, Symbols, Variable
from lapopt.vehicle.pedals import (
    available_force,
    drive_and_brake,
    drive_limits,
    energy_budgets,
    less_friction,
    pedal_outputs,
)
from lapopt.vehicle.physics import GRAVITY, G, soft_norm, yawed

# The share of its weight that stays on the road over a crest.
_LEAST_LOAD = 0.005


class _Grip(NamedTuple):
    """The tyres hold while `needed` is at most `available`. Both are forces, N."""

    needed: Expr
    available: Expr
    braking: Expr


class PointMass(CarModel):
    """Body axes follow the velocity. The controls are the tyres' two force components."""

    name = "point-mass"
    slides = False

    def __init__(self, car: Car) -> None:
        super().__init__(car)
        self.states = self.path_states()
        self.controls = (self.force_control(), Variable("side_force", "N", car.mass * G))

    def motion(self, variables: Symbols, car: Car, road: Road) -> Equations:
        w, yaw, speed = variables["w"], variables["yaw"], variables["v"]
        joint, weight = TrackJoint(road.point, w), car.mass * G
        velocity = yawed(ca.vertcat(speed, 0, 0), yaw)
        road_spin = yawed(joint.angular_velocity(velocity), -yaw)
        gravity = yawed(joint.from_world(GRAVITY), -yaw)
        forward = ca.vertcat(speed, 0, 0)
        aero = car.steady_aero(
            car.aero.airspeed(forward, lambda x: yawed(joint.from_world(x), -yaw))
        )
        vertical = -speed * road_spin[1] - gravity[2]
        load = car.mass * vertical + aero.front_downforce + aero.rear_downforce

        demand, side = variables["force"], variables["side_force"]
        rolling, limits = car.tyres.rolling_resistance * weight, {}
        if self.saturating:
            demand = available_force(car, demand, speed)
        if car.envelope and car.envelope.engine:
            most = car.mass * car.envelope.engine_limit(speed, vertical) + rolling
            demand = ca.fmin(demand, most) if self.saturating else demand
            limits["engine table"] = (demand - most) / weight
        along = less_friction(demand, rolling, speed if self.saturating else None)
        surface = road.grip(0, w)
        if car.envelope:
            grip = _tabulated_grip(car, along, side, speed, vertical, surface)
        else:
            needed = _load_needed(car, along, side, load, aero) / surface
            grip = _Grip(needed, load, _friction(car, load)[0] * load)
        if self.saturating:
            cut = ca.fmin(1, ca.fmax(grip.available, 0) / grip.needed)
            along, side = cut * along, cut * side

        tyres_and_air = ca.vertcat(along, side, 0) + aero.drag
        applied = yawed(tyres_and_air + car.mass * gravity, yaw)
        # A particle puts no torque on the joint.
        acceleration = yawed(joint.in_surface_force(applied, ca.SX(3, 1)), -yaw) / car.mass
        never_zero = soft_norm(speed, 0, 1e-3)
        yaw_rate = acceleration[1] / never_zero
        progress, w_rate = joint.coordinate_rates(velocity)

        # Squared, since Newton's method hops for ever across the tip of the cone on a crest.
        scale = 2 * weight * soft_norm(grip.available, 0, 0.2 * weight)
        limits["grip"] = (grip.needed**2 - grip.available**2) / scale
        limits["load"] = _LEAST_LOAD - grip.available / weight
        limits |= drive_limits(car, demand, speed) | self.speed_limits(car, speed)
        if car.chassis:
            tightest = ca.tan(car.driver.max_steer) / car.chassis.wheelbase
            limits["steering lock"] = (yaw_rate / never_zero / tightest) ** 2 - 1
        outputs = {
            "ax": Output(tyres_and_air[0] / car.mass, "m/s2"),
            "ay": Output(tyres_and_air[1] / car.mass, "m/s2"),
            "az": Output(vertical, "m/s2"),
            "yaw_rate": Output(yaw_rate, "rad/s"),
            **pedal_outputs(car, demand, speed, grip.braking),
            "load": Output(load, "N"),
            "grip_used": Output(grip.needed / grip.available, ""),
        }
        derivatives = {"w": w_rate, "yaw": yaw_rate - road_spin[2], "v": acceleration[0]}
        budgets = energy_budgets(car, demand, speed)
        return Equations(derivatives, progress, {}, limits, budgets, outputs)


def _tabulated_grip(
    car: Car, along: Expr, side: Expr, speed: Expr, vertical: Expr, surface: Expr
) -> _Grip:
    assert car.envelope
    tyres = car.envelope.tyre_limits(speed, vertical, car.tyres.grip_scale * surface)
    needed = tyres.equivalent_lateral(along / car.mass, side / car.mass)
    return _Grip(car.mass * needed, car.mass * tyres.lateral, car.mass * tyres.braking)


def _friction(car: Car, load: Expr) -> tuple[Expr, Expr]:
    """The car's longitudinal and lateral friction, with the load spread as its weight is."""
    share = car.front_weight
    front = ca.vertcat(*car.tyres.front.peak_friction(share * load / 2))
    rear = ca.vertcat(*car.tyres.rear.peak_friction((1 - share) * load / 2))
    friction = car.tyres.grip_scale * (share * front + (1 - share) * rear)
    return friction[0], friction[1]


def _load_needed(car: Car, along: Expr, side: Expr, load: Expr, aero: AeroForces) -> Expr:
    """The least normal load at which the tyres can give these forces."""
    friction_x, friction_y = _friction(car, load)
    if car.chassis and car.powertrain.drive != "all":
        drive, brake = drive_and_brake(car, along)
        along = brake + drive * load / _driven_axle_load(car, drive, load, aero)
    return soft_norm(along / friction_x, side / friction_y, 1e-3 * G * car.mass)


def _driven_axle_load(car: Car, drive: Expr, load: Expr, aero: AeroForces) -> Expr:
    assert car.chassis
    inertial = load - aero.front_downforce - aero.rear_downforce
    transfer = drive * car.chassis.cg_height / car.chassis.wheelbase
    front = car.chassis.front_weight * inertial + aero.front_downforce - transfer
    return soft_norm(front if car.powertrain.drive == "front" else load - front, 0, 0.1 * car.mass)


MODEL = PointMass
