"""Tracks and a model whose laps are known in closed form."""

import casadi as ca
import numpy as np

from lapopt import Equations, Model, TrackJoint, Variable
from lapopt.track.fit import track_from_centreline

G = 9.81


def circle(radius, half_width, bank=0.0):
    """A left-hand circle, banked into the turn by `bank`."""
    angle = np.linspace(0, 2 * np.pi, 400, endpoint=False)
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    return track_from_centreline(x, y, half_width, half_width, bank=-bank, closed=True)


def straight(length, half_width=5.0, grade=0.0):
    x = np.linspace(0, length, 101)
    return track_from_centreline(x, 0 * x, half_width, half_width, z=grade * x, closed=False)


def bean(count=300):
    """The centre line of a hilly, banked circuit of 800 m that turns both ways."""
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    radius = 110 + 35 * np.cos(2 * angle) + 18 * np.sin(3 * angle)
    return {
        "x": radius * np.cos(angle),
        "y": radius * np.sin(angle),
        "z": 3 * np.sin(angle + 1),
        "bank": 0.1 * np.sin(2 * angle),
        "right": 4 + np.cos(angle),
        "left": 4.5 + 0 * angle,
    }


class Rocket(Model):
    """A user's model: bounded thrust against quadratic drag, along the road."""

    name = "rocket"
    states = (Variable("w", "m", 1.0), Variable("v", "m/s", 20.0, lower=0.01))
    controls = (Variable("thrust", "m/s2", 5.0, 0.0, 5.0),)

    def __init__(self, drag=0.004, impulse=None):
        self.parameters = {"drag": drag} | ({"impulse": impulse} if impulse else {})

    def equations(self, variables, parameters, road):
        v, thrust = variables["v"], variables["thrust"]
        progress, w_rate = TrackJoint(road.point, variables["w"]).coordinate_rates(ca.vertcat(v, 0))
        budgets = {"fuel": thrust / parameters["impulse"]} if "impulse" in parameters else {}
        rates = {"w": w_rate, "v": thrust - parameters["drag"] * v**2}
        return Equations(rates, progress, budgets=budgets)


def rocket_time(length, start_speed, drag=0.004, thrust=5.0):
    top = np.sqrt(thrust / drag)
    end_speed = np.sqrt(top**2 - (top**2 - start_speed**2) * np.exp(-2 * drag * length))
    return (np.arctanh(end_speed / top) - np.arctanh(start_speed / top)) / (drag * top)
