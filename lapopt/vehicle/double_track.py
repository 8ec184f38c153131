"""A rigid chassis on the TrackJoint, with four tyres and quasi-steady loads."""

from dataclasses import dataclass

import casadi as ca

from lapopt.arrays import Expr
from lapopt.track.joint import TrackJoint
from lapopt.track.road import Road
from lapopt.vehicle.aero import AeroForces
from lapopt.vehicle.car import Car
from lapopt.vehicle.car_model import CarModel
from lapopt.vehicle.massless_wheels import Axle, Contact, needs_slip_ratios
from lapopt.vehicle.model import Equations, Output, Symbols, Variable
from lapopt.vehicle.pedals import (
    available_force,
    drive_limits,
    driven_speed,
    energy_budgets,
    pedal_outputs,
)
from lapopt.vehicle.physics import GRAVITY, WHEELS, G, yawed
from lapopt.vehicle.slip import axle_of


@dataclass(frozen=True)
class _Kinematics:
    """The motion in body axes, whose origin is on the road under the centre of gravity."""

    velocity: Expr
    spin: Expr
    tilt_acceleration: Expr
    """The rate of `spin` without its yaw part."""
    acceleration: Expr
    """Of the centre of gravity."""
    path_rates: dict[str, Expr]
    progress: Expr


class DoubleTrack(CarModel):
    """The chassis yaws on the triad. The wrench that the joint carries is the four wheel loads.

    The origin's accelerations are algebraic variables, because they set the loads, which set the
    tyre forces, which set the accelerations. The joint's closure determines them.
    """

    name = "double-track"
    speed = "vx"

    def __init__(self, car: Car) -> None:
        super().__init__(car)
        self.states = (
            *self.path_states(),
            Variable("vy", "m/s", 0.1 * self.nominal_speed),
            Variable("yaw_rate", "rad/s", 1.5 * G / self.nominal_speed),
        )
        self.controls = (self.steer_control(), self.force_control())
        slipping = [wheel for wheel in WHEELS if needs_slip_ratios(car, axle_of(wheel))]
        self.algebraics = (
            Variable("origin_ax", "m/s2", G),
            Variable("origin_ay", "m/s2", G),
            *(Variable(f"slip_ratio_{wheel}", "", 0.1, -1.0, 1.0) for wheel in slipping),
        )

    def applied_wrench(self, variables: Symbols) -> tuple[Expr, Expr]:
        """A further force and torque at the centre of gravity in body axes, for subclasses."""
        return ca.DM.zeros(3), ca.DM.zeros(3)

    def motion(self, variables: Symbols, car: Car, road: Road) -> Equations:
        assert car.chassis
        chassis, yaw = car.chassis, variables["yaw"]
        joint = TrackJoint(road.point, variables["w"])
        body = _kinematics(joint, variables, chassis.cg_height)
        airspeed = car.aero.airspeed(body.velocity, lambda x: yawed(joint.from_world(x), -yaw))
        aero = car.steady_aero(airspeed)
        gravity = yawed(joint.from_world(GRAVITY), -yaw)
        force, torque = _road_wrench(car, body, gravity, aero, self.applied_wrench(variables))
        loads = chassis.wheel_loads(force[2], torque)

        axles = self._axles(variables, car, road, body, loads)
        drive_speed = driven_speed(car, axles[0].rim_speeds + axles[1].rim_speeds)
        demand = variables["force"]
        if self.saturating:
            demand = available_force(car, demand, drive_speed)
        for axle in axles:
            axle.apply(demand)
        tyre_force = sum(axle.force for axle in axles)
        yaw_torque = sum(axle.yaw_torque for axle in axles) - torque[2]
        carried = yawed(force - tyre_force, yaw), yawed(ca.vertcat(torque[:2], 0), yaw)
        unbalanced = yawed(joint.in_surface_force(*carried), -yaw) / car.mass

        # `unbalanced` is zero at a solution. With it, the states follow the tyres off one too.
        vx, vy, yaw_rate = variables["vx"], variables["vy"], variables["yaw_rate"]
        derivatives = {
            **body.path_rates,
            "vx": variables["origin_ax"] - unbalanced[0] + yaw_rate * vy,
            "vy": variables["origin_ay"] - unbalanced[1] - yaw_rate * vx,
            "yaw_rate": yaw_torque / chassis.yaw_inertia,
        }
        residuals = {"closure x": unbalanced[0] / G, "closure y": unbalanced[1] / G}
        limits = drive_limits(car, demand, drive_speed) | self.speed_limits(car, body.velocity)
        felt = body.acceleration - gravity
        outputs = {
            "v": Output(ca.norm_2(body.velocity), "m/s"),
            **{f"a{axis}": Output(felt[k], "m/s2") for k, axis in enumerate("xyz")},
            "side_slip": Output(ca.atan2(vy, vx), "rad"),
            **pedal_outputs(car, demand, drive_speed, sum(axle.capacity for axle in axles)),
        }
        for axle in axles:
            residuals |= axle.residuals
            limits |= axle.limits
            outputs |= axle.outputs
        budgets = energy_budgets(car, demand, drive_speed)
        return Equations(derivatives, body.progress, residuals, limits, budgets, outputs)

    def _axles(
        self,
        variables: Symbols,
        car: Car,
        road: Road,
        body: _Kinematics,
        loads: list[Expr],
    ) -> list[Axle]:
        assert car.chassis
        contacts = []
        for wheel, (x, y), load in zip(WHEELS, car.chassis.contact_points, loads, strict=True):
            offset = yawed(ca.vertcat(x, y), variables["yaw"])
            velocity = body.velocity[:2] + body.spin[2] * ca.vertcat(-y, x)
            grip = car.tyres.grip_scale * road.grip(offset[0], variables["w"] + offset[1])
            slip_ratio = variables.get(f"slip_ratio_{wheel}")
            contacts.append(Contact(wheel, x, y, velocity, load, grip, slip_ratio))
        return [
            Axle(car, "front", contacts[:2], variables["steer"], self.saturating),
            Axle(car, "rear", contacts[2:], 0.0, self.saturating),
        ]


def _kinematics(joint: TrackJoint, variables: Symbols, cg_height: Expr) -> _Kinematics:
    yaw, yaw_rate = variables["yaw"], variables["yaw_rate"]
    velocity = ca.vertcat(variables["vx"], variables["vy"], 0)
    on_triad = yawed(velocity, yaw)
    triad_spin = joint.angular_velocity(on_triad)
    tilt = yawed(triad_spin, -yaw)[:2]
    spin, relative_yaw_rate = ca.vertcat(tilt, yaw_rate), yaw_rate - triad_spin[2]

    in_plane = ca.vertcat(variables["origin_ax"], variables["origin_ay"])
    velocity_rate = yawed(in_plane, yaw) - triad_spin[2] * ca.vertcat(-on_triad[1], on_triad[0])
    triad_rate = yawed(joint.angular_acceleration(on_triad, velocity_rate), -yaw)
    tilt_rate = ca.vertcat(triad_rate[:2] + relative_yaw_rate * ca.vertcat(tilt[1], -tilt[0]), 0)

    up = ca.vertcat(0, 0, cg_height)
    origin = ca.vertcat(in_plane, ca.cross(spin, velocity)[2])
    acceleration = origin + ca.cross(tilt_rate, up) + ca.cross(spin, ca.cross(spin, up))
    progress, w_rate = joint.coordinate_rates(on_triad)
    rates = {"w": w_rate, "yaw": relative_yaw_rate}
    return _Kinematics(velocity, spin, tilt_rate, acceleration, rates, progress)


def _road_wrench(
    car: Car, body: _Kinematics, gravity: Expr, aero: AeroForces, applied: tuple[Expr, Expr]
) -> tuple[Expr, Expr]:
    """The force, and the torque about the origin, that the road must supply (yaw inertia aside)."""
    assert car.chassis
    chassis = car.chassis
    at_cg = car.mass * (body.acceleration - gravity) - aero.drag - applied[0]
    torque = (
        chassis.inertia * body.tilt_acceleration
        + ca.cross(body.spin, chassis.inertia * body.spin)
        + ca.cross(ca.vertcat(0, 0, chassis.cg_height), at_cg)
        - ca.vertcat(0, chassis.aero_pitch(aero), 0)
        - applied[1]
    )
    return at_cg + ca.vertcat(0, 0, aero.front_downforce + aero.rear_downforce), torque


MODEL = DoubleTrack
