"""Cars, roads and a way to evaluate a model, which the vehicle tests share."""

from functools import cache
from pathlib import Path

import casadi as ca
import numpy as np

import lapopt
from lapopt.track.fit import fit_survey, track_from_centreline
from lapopt.track.layout import Layout
from lapopt.track.road import road_table
from lapopt.vehicle.graph import ModelGraph

G = 9.81
MODELS = ("point-mass", "double-track", "multibody")
WHEELS = ("fl", "fr", "rl", "rr")
SLICK = Path(__file__).with_name("slick_61.tir")


def car(name="formula1", **changes):
    """A bundled car. A double underscore in a key stands for a dot."""
    return lapopt.load_vehicle(name).changed({k.replace("__", "."): x for k, x in changes.items()})


@cache
def straight(grade=0.0, crest_radius=np.inf, length=200.0):
    x = np.linspace(0, length, 201)
    z = grade * x - (x - length / 2) ** 2 / (2 * crest_radius)
    return track_from_centreline(x, 0 * x, 5.0, 5.0, z=z, closed=False)


@cache
def circle(radius, bank=0.0, width=3.0):
    """Anticlockwise, and banked into the turn."""
    angle = np.linspace(0, 2 * np.pi, 240, endpoint=False)
    x, y = radius * np.cos(angle), radius * np.sin(angle)
    return track_from_centreline(x, y, width / 2, width / 2, bank=-bank, closed=True)


@cache
def twisted(mirror=1):
    """A wide open bend whose curvature, height and bank all vary."""
    s = np.linspace(0, 240, 481)
    heading = np.cumsum(1 / 90 + np.sin(s / 35) / 200) * s[1]
    x, y = np.cumsum(np.cos(heading)) * s[1], mirror * np.cumsum(np.sin(heading)) * s[1]
    z, bank = 2.5 * np.sin(s / 40), mirror * (-0.2 + 0.15 * np.sin(s / 30))
    return track_from_centreline(x, y, 12.0, 12.0, z=z, bank=bank, closed=False, anchor="centre")


@cache
def short_circuit():
    """A level circuit of 480 m."""
    segments = [
        {"straight": 120},
        {"left": 150, "radius": 22},
        {"straight": "auto"},
        {"left": 60, "radius": 45},
        {"straight": "auto"},
        {"left": "auto", "radius": 16},
    ]
    return fit_survey(Layout(width=10, segments=segments).survey())


class Probe:
    """A model's equations as numbers, by name. A derivative's name ends in an apostrophe."""

    def __init__(self, model, track, kind=0):
        self.model, self.track = model, track
        graph = ModelGraph(model, kind)
        equations = graph.equations
        named = {
            "s'": equations.progress,
            **{f"{name}'": rate for name, rate in equations.derivatives.items()},
            **{name: output.value for name, output in equations.outputs.items()},
            **equations.residuals,
            **{f"limit {name}": limit for name, limit in equations.limits.items()},
        }
        self._names, self._residuals = list(named), list(equations.residuals)
        self._function = graph.function("probe", ca.vertcat(*named.values()))

    def __call__(self, s=50.0, v=None, **values):
        """At a speed `v` or a whole state, with the algebraic variables solved for."""
        values = (self.model.rolling(v) if v is not None else {}) | values
        z = np.array([values.get(name, 0.0) for name in self.model.names])
        road = road_table(self.track, np.array([s]))[0]
        free = np.arange(len(z))[len(z) - len(self._residuals) :]
        for _ in range(12 if len(free) else 0):
            base = self._misfit(z, road)
            slopes = [
                (self._misfit(z + 1e-7 * row, road) - base) / 1e-7 for row in np.eye(len(z))[free]
            ]
            z[free] -= np.linalg.solve(np.transpose(slopes), base)
        return dict(zip(self.model.names, z, strict=True)) | self._results(z, road)

    def _results(self, z, road):
        values = self._function(z, road, list(self.model.parameters.values())).full().ravel()
        return dict(zip(self._names, values, strict=True))

    def _misfit(self, z, road):
        results = self._results(z, road)
        return np.array([results[name] for name in self._residuals])


def total_load(channels):
    if "load" in channels:
        return channels["load"]
    return sum(channels[f"load_{wheel}"] for wheel in WHEELS)


def rolling_mass(vehicle, model):
    """The mass, with that of the spinning wheels where the model has them."""
    if model != "multibody":
        return vehicle.mass
    inertia = vehicle.suspension.front.wheel_inertia + vehicle.suspension.rear.wheel_inertia
    return vehicle.mass + 2 * inertia / vehicle.tyres.radius**2
