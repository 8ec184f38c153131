"""The car as a particle on the road surface, inside a friction ellipse."""

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.joint import TrackJoint
from lapopt.track.road import Road
from lapopt.vehicle.aero import AeroForces
from lapopt.vehicle.car import Car
from lapopt.vehicle.car_model import (
    CarModel,
    available_force,
    drive_and_brake,
    pedal_outputs,
)
from lapopt.vehicle.model import Equations, Output, Symbols, Variable
from lapopt.vehicle.physics import GRAVITY, G, soft_norm, yawed


class PointMass(CarModel):
    """Body axes follow the velocity. The controls are the tyres' two force components."""

    name = "point-mass"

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
        aero = car.aero.forces(ca.vertcat(speed, 0, 0))
        vertical = -speed * road_spin[1] - gravity[2]
        load = car.mass * vertical + aero.front_downforce + aero.rear_downforce

        demand, side = variables["force"], variables["side_force"]
        if self.saturating:
            demand = available_force(car, demand, speed)
        along = demand - car.tyres.rolling_resistance * weight
        needed = _load_needed(car, along, side, load, aero) / road.grip(0, w)
        if self.saturating:
            cut = ca.fmin(1, ca.fmax(load, 0) / needed)
            along, side = cut * along, cut * side

        tyres_and_air = ca.vertcat(along, side, 0) + aero.drag
        applied = yawed(tyres_and_air + car.mass * gravity, yaw)
        # A particle puts no torque on the joint.
        acceleration = yawed(joint.in_surface_force(applied, ca.SX(3, 1)), -yaw) / car.mass
        yaw_rate = acceleration[1] / soft_norm(speed, 0, 1e-3)
        progress, w_rate = joint.coordinate_rates(velocity)

        limits = {"grip": (needed - load) / weight, **car.powertrain.limits(demand * speed)}
        if car.chassis:
            tightest = ca.tan(car.driver.max_steer) / car.chassis.wheelbase
            limits["steering lock"] = (yaw_rate / speed / tightest) ** 2 - 1
        outputs = {
            "ax": Output(tyres_and_air[0] / car.mass, "m/s2"),
            "ay": Output(tyres_and_air[1] / car.mass, "m/s2"),
            "az": Output(vertical, "m/s2"),
            "yaw_rate": Output(yaw_rate, "rad/s"),
            **pedal_outputs(car, demand, speed, _friction(car, load)[0] * load),
            "load": Output(load, "N"),
            "grip_used": Output(needed / load, ""),
        }
        derivatives = {"w": w_rate, "yaw": yaw_rate - road_spin[2], "v": acceleration[0]}
        return Equations(derivatives, progress, limits=limits, outputs=outputs)


def _friction(car: Car, load: Expr) -> tuple[Expr, Expr]:
    """The car's longitudinal and lateral friction, with the load spread as its weight is."""
    share = car.chassis.front_weight if car.chassis else 0.5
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
