"""A sprung chassis on the TrackJoint, with four suspensions and four spinning wheels."""

import casadi as ca
import numpy as np

from lapopt.arrays import Expr
from lapopt.errors import InputError
from lapopt.track.joint import TrackJoint
from lapopt.track.road import Road
from lapopt.vehicle.aero import AeroForces
from lapopt.vehicle.car import Car
from lapopt.vehicle.car_model import CarModel
from lapopt.vehicle.model import Equations, Output, Symbols, Variable
from lapopt.vehicle.mount import Mount
from lapopt.vehicle.pedals import (
    available_force,
    drive_limits,
    driven_speed,
    energy_budgets,
    pedal_outputs,
    wheel_demands,
)
from lapopt.vehicle.physics import GRAVITY, WHEELS, G
from lapopt.vehicle.rigid_bodies import Wrench, accelerations, sprung_inertia
from lapopt.vehicle.sections import AXLES
from lapopt.vehicle.slip import SlippingTyre
from lapopt.vehicle.wheel import Corner, Footprint, Wheel

_MAX_TILT = 0.6
# A wheel may leave the road by this share of its radius.
_MOST_LIFT = 0.1
# Near rest, slips are taken relative to this many √(g × wheelbase), or wheels would be too stiff.
_CREEP = 0.5


class Multibody(CarModel):
    """Fourteen degrees of freedom: (s, w), heave, yaw, pitch, roll, four travels and four spins.

    The speeds are the chassis's velocity and angular velocity in body axes. Heave and the three
    angles are free, so the joint carries no normal force and no torque. Its closure then says that
    it carries no force in the surface either: the six balances of `accelerations` are those six
    statements. A wheel's state is its rim's speed less the chassis's, which is small and so keeps
    the optimiser's steps short. Coordinates count from the car at rest on a level road.
    """

    name = "multibody"
    speed = "vx"

    def __init__(self, car: Car) -> None:
        super().__init__(car)
        _check_masses(car)
        assert car.chassis
        speed, size = self.nominal_speed, car.chassis.wheelbase
        self.states = (
            *self.path_states(),
            Variable("vy", "m/s", 0.1 * speed),
            Variable("yaw_rate", "rad/s", 1.5 * G / speed),
            Variable("heave", "m", 0.01 * size),
            *(Variable(name, "rad", 0.02, -_MAX_TILT, _MAX_TILT) for name in ("pitch", "roll")),
            Variable("vz", "m/s", 0.1 * speed),
            *(Variable(name, "rad/s", 0.2 * speed / size) for name in ("pitch_rate", "roll_rate")),
            *(Variable(f"travel_{wheel}", "m", 0.01 * size) for wheel in WHEELS),
            # As large as a light wheel's momentum must be to weigh like the body's.
            *(Variable(f"travel_rate_{wheel}", "m/s", speed) for wheel in WHEELS),
            *(Variable(f"slip_speed_{wheel}", "m/s", 0.1 * speed) for wheel in WHEELS),
        )
        self.controls = (self.steer_control(), self.force_control())

    def motion(self, variables: Symbols, car: Car, road: Road) -> Equations:
        assert car.chassis
        mount = Mount(TrackJoint(road.point, variables["w"]), variables, car.chassis.cg_height)
        wheels = [Wheel(Corner(car, x), variables, mount.velocity, mount.turning) for x in WHEELS]
        creep_speed = _CREEP * ca.sqrt(G * car.chassis.wheelbase)
        feet = [Footprint(x, *mount.road_under(x.centre), creep_speed) for x in wheels]
        tyres = [
            _tyre(wheel, foot, road, variables["w"], mount.on_triad(wheel.centre))
            for wheel, foot in zip(wheels, feet, strict=True)
        ]
        rims = [wheel.rim_speed for wheel in wheels]
        drive_speed, demand = driven_speed(car, rims), variables["force"]
        if self.saturating:
            demand = available_force(car, demand, drive_speed)
        demands = []
        for axle, own in (("front", rims[:2]), ("rear", rims[2:])):
            demands += wheel_demands(car, axle, demand, own, own if self.saturating else None)
        spin_rates, on_wheels = zip(*map(self._spun, wheels, feet, tyres, demands), strict=True)

        heights = _ride_heights(wheels, feet)
        aero = car.aero.forces(car.aero.airspeed(mount.velocity, mount.from_world), heights)
        felt, turning_rate, travel_accelerations = accelerations(
            car, mount.turning, _aero_wrench(car, aero), wheels, list(on_wheels)
        )
        velocity_rate = felt + mount.from_world(GRAVITY) - ca.cross(mount.turning, mount.velocity)
        slip_rates = [
            car.tyres.radius * rate - wheel.corner.ground_speed(velocity_rate, turning_rate)
            for wheel, rate in zip(wheels, spin_rates, strict=True)
        ]
        derivatives = {
            **mount.rates,
            **{f"v{axis}": velocity_rate[k] for k, axis in enumerate("xyz")},
            **{f"{x}_rate": turning_rate[k] for k, x in enumerate(("roll", "pitch", "yaw"))},
            **_by_wheel("travel", [wheel.travel_rate for wheel in wheels]),
            **_by_wheel("travel_rate", travel_accelerations),
            **_by_wheel("slip_speed", slip_rates),
        }
        limits = drive_limits(car, demand, drive_speed)
        limits |= self.speed_limits(car, mount.triad_velocity)
        outputs = {
            **_chassis_outputs(mount, felt, heights, aero),
            **pedal_outputs(car, demand, drive_speed, sum(tyre.capacity for tyre in tyres)),
        }
        for wheel, foot, tyre in zip(wheels, feet, tyres, strict=True):
            limits |= _wheel_limits(wheel.corner, foot, tyre)
            outputs |= tyre.outputs | _wheel_outputs(wheel, foot)
        budgets = energy_budgets(car, demand, drive_speed)
        return Equations(derivatives, mount.progress, {}, limits, budgets, outputs)

    def _spun(
        self, wheel: Wheel, foot: Footprint, tyre: SlippingTyre, demand: Expr
    ) -> tuple[Expr, Wrench]:
        """The spin's rate, and the road's wrench less what the spinning wheel itself takes."""
        inertia = wheel.corner.suspension.wheel_inertia
        torque = wheel.corner.car.tyres.radius * (demand - tyre.shed if self.saturating else demand)
        net_torque = torque - tyre.fx * foot.rolling_radius
        force, moment = foot.wrench(tyre.fx, tyre.fy, foot.load)
        gyroscopic = inertia * wheel.spin * ca.cross(wheel.turning, wheel.axis)
        return net_torque / inertia, Wrench(force, moment - net_torque * wheel.axis - gyroscopic)


def _check_masses(car: Car) -> None:
    sprung = sprung_inertia(car, [Corner(car, wheel) for wheel in WHEELS]).full()
    if np.linalg.eigvalsh(sprung).min() <= 0:
        cause = "the unsprung masses leave the body no mass or inertia; `mass` and the inertias"
        raise InputError(f"{cause} of [chassis] are those of the whole car", place="suspension")


def _by_wheel(name: str, values: list[Expr]) -> dict[str, Expr]:
    return {f"{name}_{wheel}": value for wheel, value in zip(WHEELS, values, strict=True)}


def _tyre(wheel: Wheel, foot: Footprint, road: Road, w: Expr, at: Expr) -> SlippingTyre:
    car, slips = wheel.corner.car, (foot.slip_ratio, foot.slip_angle)
    grip = car.tyres.grip_scale * road.grip(at[0], w + at[1])
    return SlippingTyre(car, wheel.corner.name, slips, foot.load, grip, foot.inclination)


def _wheel_limits(corner: Corner, foot: Footprint, tyre: SlippingTyre) -> dict[str, Expr]:
    return {
        f"slip {corner.name}": tyre.excess,
        f"wheelspin {corner.name}": tyre.runaway,
        f"lift {corner.name}": foot.lift / (_MOST_LIFT * corner.car.tyres.radius) - 1,
    }


def _ride_heights(wheels: list[Wheel], feet: list[Footprint]) -> list[Expr]:
    each = [
        wheel.corner.suspension.ride_height - wheel.travel - foot.deflection
        for wheel, foot in zip(wheels, feet, strict=True)
    ]
    return [(each[0] + each[1]) / 2, (each[2] + each[3]) / 2]


def _aero_wrench(car: Car, aero: AeroForces) -> Wrench:
    assert car.chassis
    force = aero.drag - ca.vertcat(0, 0, aero.front_downforce + aero.rear_downforce)
    return Wrench(force, ca.vertcat(0, car.chassis.aero_pitch(aero), 0))


def _chassis_outputs(
    mount: Mount, felt: Expr, heights: list[Expr], aero: AeroForces
) -> dict[str, Output]:
    return {
        "v": Output(ca.norm_2(mount.triad_velocity), "m/s"),
        **{f"a{axis}": Output(felt[k], "m/s2") for k, axis in enumerate("xyz")},
        "side_slip": Output(ca.atan2(mount.velocity[1], mount.velocity[0]), "rad"),
        **{f"ride_height_{axle}": Output(x, "m") for axle, x in zip(AXLES, heights, strict=True)},
        "downforce": Output(aero.front_downforce + aero.rear_downforce, "N"),
    }


def _wheel_outputs(wheel: Wheel, foot: Footprint) -> dict[str, Output]:
    corner = wheel.corner
    return {
        f"spin_{corner.name}": Output(wheel.spin, "rad/s"),
        f"slip_ratio_{corner.name}": Output(foot.slip_ratio, ""),
        f"camber_{corner.name}": Output(-corner.side * foot.inclination, "rad"),
    }


MODEL = Multibody
