"""The multibody car in world axes, from positions alone and without the joint or CasADi."""

import numpy as np
from scipy.spatial.transform import Rotation

from lapopt.track.plane import project
from tests.vehicle.bench import WHEELS, G

UP = np.array([0.0, 0.0, 1.0])


def unit(vector):
    return vector / np.linalg.norm(vector)


def road_frame(track, s, w, step=0.01):
    """The point, and the triad by finite differences of the surface."""
    here, ahead, behind, left, right = track.position(
        s + step * np.array([0, 1, -1, 0, 0]), w + step * np.array([0, 0, 0, 1, -1])
    )
    forward, normal = unit(ahead - behind), unit(np.cross(ahead - behind, left - right))
    return here, np.column_stack([forward, np.cross(normal, forward), normal])


class World:
    def __init__(self, car, track):
        self.car, self.track, chassis = car, track, car.chassis
        self.parts = [car.suspension.front] * 2 + [car.suspension.rear] * 2
        self.sides = np.array([1, -1, 1, -1])
        height = car.tyres.radius - chassis.cg_height
        self.homes = np.array([(x, y, height) for x, y in chassis.contact_points])
        self.unsprung = np.array([part.unsprung_mass for part in self.parts])
        self.sprung = car.mass - self.unsprung.sum()
        self.centre = -self.unsprung @ self.homes / self.sprung
        self.inertia = np.diag([chassis.roll_inertia, chassis.pitch_inertia, chassis.yaw_inertia])
        for mass, at in (*zip(self.unsprung, self.homes, strict=True), (self.sprung, self.centre)):
            self.inertia -= mass * (at @ at * np.eye(3) - np.outer(at, at))
        shares = np.repeat([chassis.front_weight, 1 - chassis.front_weight], 2)
        self.static_loads = shares * car.mass * G / 2

    def pose(self, state):
        """The body origin and the body axes."""
        point, triad = road_frame(self.track, state["s"], state["w"])
        turn = Rotation.from_euler("ZYX", [state["yaw"], state["pitch"], state["roll"]])
        height = self.car.chassis.cg_height + state["heave"]
        return point + height * triad[:, 2], triad @ turn.as_matrix()

    def wheel(self, state, k):
        """A wheel's centre, and its upright's axes."""
        car, part, side = self.car, self.parts[k], self.sides[k]
        travel, (origin, axes) = state[f"travel_{WHEELS[k]}"], self.pose(state)
        anti = car.suspension.anti_dive if k < 2 else -car.suspension.anti_squat
        outwards = (
            part.roll_centre_height / abs(self.homes[k, 1]) + part.camber_gain * car.tyres.radius
        )
        slide = np.array([anti * car.chassis.cg_height / car.chassis.wheelbase, side * outwards, 1])
        heading = -side * (part.toe + part.toe_gain * travel)
        if k < 2:
            turn_radius = car.chassis.wheelbase / np.tan(state["steer"])
            inwards = car.suspension.ackermann * self.homes[k, 1]
            heading += np.arctan(car.chassis.wheelbase / (turn_radius - inwards))
        upright = Rotation.from_euler(
            "ZX", [heading, -side * (part.camber + part.camber_gain * travel)]
        )
        return origin + axes @ (self.homes[k] + travel * slide), axes @ upright.as_matrix()

    def under(self, state, centre):
        """The nearest point of the road, and the normal there."""
        s, point = np.array([state["s"]]), centre
        for _ in range(4):
            s, w = project(
                self.track.anchor, point[None, :2], s, 1e-1 if point is not centre else 2.0
            )
            foot, triad = road_frame(self.track, s[0], w[0])
            point = centre - ((centre - foot) @ triad[:, 2]) * triad[:, 2]
        return point, triad[:, 2]


def rate(quantity, flow, state, step=5e-4):
    """d(quantity)/dt, where `flow` gives the derivatives as a Probe does."""
    slopes = flow(state)
    ahead, behind = (
        quantity({name: x + h * slopes.get(f"{name}'", 0.0) for name, x in state.items()})
        for h in (step, -step)
    )
    return (ahead - behind) / (2 * step)


def angular(axes, axes_rate):
    skew = axes_rate @ axes.T
    return np.array([skew[2, 1] - skew[1, 2], skew[0, 2] - skew[2, 0], skew[1, 0] - skew[0, 1]]) / 2
