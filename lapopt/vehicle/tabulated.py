"""The car as a particle on the road surface, inside the limits of its `[envelope]`."""

import casadi as ca

from lapopt.track.joint import TrackJoint
from lapopt.track.road import Road
from lapopt.vehicle.car import Car
from lapopt.vehicle.car_model import available_force, pedal_outputs
from lapopt.vehicle.model import Equations, Output, Symbols
from lapopt.vehicle.pedals import drive_limits
from lapopt.vehicle.physics import GRAVITY, G, soft_norm, yawed
from lapopt.vehicle.point_mass import PointMass


class TabulatedPointMass(PointMass):
    def motion(self, variables: Symbols, car: Car, road: Road) -> Equations:
        assert car.envelope
        w, yaw, speed = variables["w"], variables["yaw"], variables["v"]
        joint = TrackJoint(road.point, w)
        velocity = yawed(ca.vertcat(speed, 0, 0), yaw)
        road_spin = yawed(joint.angular_velocity(velocity), -yaw)
        gravity = yawed(joint.from_world(GRAVITY), -yaw)
        drag = car.steady_aero(ca.vertcat(speed, 0, 0)).drag[0] / car.mass
        vertical = -speed * road_spin[1] - gravity[2]
        demand, ay = variables["force"], variables["side_force"] / car.mass
        if self.saturating:
            demand = available_force(car, demand, speed)
        ax = demand / car.mass - car.tyres.rolling_resistance * G
        tyres = car.envelope.tyre_limits(speed, vertical, car.tyres.grip_scale * road.grip(0, w))
        needed = tyres.equivalent_lateral(ax, ay)
        limits = {"grip": (needed - tyres.lateral) / G, **drive_limits(car, demand, speed)}
        if car.envelope.engine:
            limits["engine table"] = (ax - car.envelope.engine_limit(speed, vertical)) / G
        if self.saturating:
            cut = ca.fmin(1, ca.fmax(tyres.lateral, 0) / needed)
            ax, ay = cut * ax, cut * ay
        yaw_rate = (ay + gravity[1]) / soft_norm(speed, 0, 1e-3)
        progress, w_rate = joint.coordinate_rates(velocity)
        outputs = {
            "ax": Output(ax + drag, "m/s2"),
            "ay": Output(ay, "m/s2"),
            "az": Output(vertical, "m/s2"),
            "yaw_rate": Output(yaw_rate, "rad/s"),
            **pedal_outputs(car, demand, speed, car.mass * tyres.braking),
            "grip_used": Output(needed / tyres.lateral, ""),
        }
        derivatives = {"w": w_rate, "yaw": yaw_rate - road_spin[2], "v": ax + drag + gravity[0]}
        return Equations(derivatives, progress, limits=limits, outputs=outputs)


MODEL = TabulatedPointMass
