"""Time simulation, against closed forms, conservation and an independent integrator."""

import casadi as ca
import numpy as np
import pytest
from scipy.linalg import expm

import lapopt
from lapopt import Equations, Model, Variable
from lapopt.track.fit import track_from_centreline
from lapopt.vehicle.kernel import SymbolicKernel

G = 9.81


@pytest.fixture(scope="module")
def particle():
    return lapopt.load_vehicle("ideal").build()


def banked_circle(bank):
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    return track_from_centreline(
        100 * np.cos(angle), 100 * np.sin(angle), 30, 30, bank=-bank, closed=True, anchor="centre"
    )


def test_a_standing_start_follows_the_closed_form(particle):
    run = lapopt.integrate(particle, None, 3.0, controls={"force": 4000.0})
    assert run["s"] == pytest.approx(2 * run["t"] ** 2, abs=1e-6)


def test_a_car_at_the_neutral_speed_circles_across_the_seam(particle):
    bank = np.radians(20)
    track = banked_circle(bank)
    radius = np.hypot(*track.position(0.0)[0, :2])
    speed = np.sqrt(G * radius * np.tan(bank))
    run = lapopt.integrate(particle, track, 80.0, {"v": speed}, step=0.5)
    angle = np.unwrap(np.arctan2(run["y"], run["x"]))
    assert radius * (angle[-1] - angle[0]) == pytest.approx(80 * speed, rel=1e-6)
    assert run["s"][-1] > 2 * track.length
    assert np.abs(run["w"]).max() < 1e-3


def test_a_frictionless_particle_keeps_its_energy(particle):
    run = lapopt.integrate(particle, banked_circle(0.4), 60.0, {"v": 22, "yaw": 0.1}, step=0.2)
    assert np.ptp(run["z"]) > 5
    assert np.ptp(run["v"] ** 2 / 2 + G * run["z"]) < 1e-4


class Stiff(Model):
    """A slow oscillator, followed within a microsecond by `fast`, and the root of z³ + z = v."""

    states = tuple(Variable(name, "", 1.0) for name in ("w", "rate", "fast", "v"))
    controls = (Variable("push", "", 1.0),)
    algebraics = (Variable("root", "", 1.0),)
    matrix = np.array([[0, 1, 0], [0, -0.2, -9], [1e6, 0, -1e6]])

    def equations(self, x, parameters, road):
        linear = ca.DM(self.matrix) @ ca.vertcat(x["w"], x["rate"], x["fast"])
        rates = dict(zip(("w", "rate", "fast"), linear.elements(), strict=True))
        residual = x["root"] ** 3 + x["root"] - x["v"]
        return Equations({**rates, "v": x["push"]}, x["v"], {"root": residual})


class BlackBox(Model):
    states, controls, algebraics = Stiff.states, Stiff.controls, Stiff.algebraics

    def kernel(self, level):
        return SymbolicKernel(Stiff(), level)


@pytest.mark.parametrize("model", [Stiff(), BlackBox()])
def test_stiff_and_algebraic_parts_are_solved(model):
    run = lapopt.integrate(model, None, 4.0, {"w": 1, "v": 2}, lambda t, _: {"push": t}, step=0.1)
    assert run["w"][-1] == pytest.approx(expm(4 * Stiff.matrix)[0, 0], abs=1e-6)
    assert run["v"] == pytest.approx(2 + run["t"] ** 2 / 2)
    assert run["root"] ** 3 + run["root"] == pytest.approx(run["v"], abs=1e-5)


def test_wheels_pass_their_peak_and_the_car_stops_no_faster_than_grip_allows():
    car = lapopt.load_vehicle("gt3").changed({"tyres.grip_scale": 0.5})

    def pedal(time, _):
        return {"force": -30e3 * np.sin(np.pi * time / 2) ** 2}

    run = lapopt.integrate(car.build(), None, 2.0, {"v": 30}, pedal, tolerance=1e-4)
    assert run["slip_ratio_fl"].min() < -0.1
    assert abs(run["slip_ratio_fl"][-1]) < 0.01
    assert -1.1 * G < run["ax"].min() < -0.7 * G


def test_a_start_with_more_force_than_the_tyres_can_take():
    model = lapopt.load_vehicle("formula1").build()
    run = lapopt.integrate(model, None, 0.1, {"v": 25}, {"steer": 0.05, "force": 20e3})
    assert 0.5 * G < run["ax"][0] < 2 * G


def test_unknown_names_are_refused(particle):
    with pytest.raises(lapopt.InputError, match="Did you mean 'force'"):
        lapopt.integrate(particle, None, 1.0, {"v": 1}, lambda *_: {"forse": 1.0})


def test_a_model_that_blows_up_is_reported():
    class Runaway(Stiff):
        def equations(self, x, parameters, road):
            equations = super().equations(x, parameters, road)
            equations.derivatives["v"] = x["v"] ** 2
            return equations

    with pytest.raises(lapopt.SolveError, match=r"breaks down after 0\.9"):
        lapopt.integrate(Runaway(), None, 2.0, {"v": 1.01}, step=0.1)
