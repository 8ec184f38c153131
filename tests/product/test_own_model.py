"""A user's model with a look-up table, which CasADi calls and does not inline."""

from pathlib import Path

import casadi as ca
import pytest

import lapopt
from lapopt import Equations, TrackJoint, Variable
from lapopt.native.compiler import compilers
from lapopt.vehicle import tyres

SPEEDS = [0, 10, 20, 30, 40]


class Puck(lapopt.Model):
    name = "puck"
    states = (
        Variable("w", "m", 1.0),
        Variable("v", "m/s", 5.0, lower=0.5),
        Variable("v_side", "m/s", 1.0),
    )
    controls = (Variable("push", "m/s2", 10.0), Variable("push_side", "m/s2", 10.0))
    parameters = {"friction": 1.0}  # noqa: RUF012

    def grip(self, v):
        return 9 + 0.2 * v

    def equations(self, x, p, road):
        joint, velocity = TrackJoint(road.point, x["w"]), ca.vertcat(x["v"], x["v_side"], 0)
        free = -ca.cross(joint.angular_velocity(velocity), velocity)
        progress, w_rate = joint.coordinate_rates(velocity)
        effort = ca.sqrt(x["push"] ** 2 + x["push_side"] ** 2 + 1e-4)
        return Equations(
            derivatives={"w": w_rate, "v": free[0] + x["push"], "v_side": free[1] + x["push_side"]},
            progress=progress,
            limits={"grip": (effort - p["friction"] * self.grip(x["v"])) / 9.81},
        )


class TabledPuck(Puck):
    def grip(self, v):
        return ca.interpolant("grip", "bspline", [SPEEDS], [Puck().grip(x) for x in SPEEDS])(v)


@pytest.fixture(scope="module")
def lap():
    return lapopt.solve("indoor", Puck())


def test_a_table_gives_the_lap_of_its_formula(lap):
    assert lapopt.solve("indoor", TabledPuck()).time == pytest.approx(lap.time, abs=1e-6)


@pytest.mark.skipif(not compilers(), reason="no C compiler")
def test_so_does_its_fmu(lap, tmp_path):
    lapopt.export_fmu(TabledPuck(), lap.track, tmp_path / "puck.fmu")
    assert lapopt.solve(lap.track, tmp_path / "puck.fmu").time == pytest.approx(
        lap.time, abs=lap.error
    )


def test_a_lap_reads_like_a_dictionary(lap):
    assert list(dict(lap)) == list(lap) == list(lap.units)
    assert lap["v_mps"] is lap["v"]
    with pytest.raises(lapopt.InputError, match="Did you mean 'v'"):
        lap["speed"]


def test_a_parameter_must_be_a_number(lap):
    with pytest.raises(lapopt.InputError, match=r"vehicle\.friction: expected a number"):
        lap.problem.changed({"vehicle.friction": "high"})


def test_the_manuals_tyre_model_is_one_new_file(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/own-model.md").read_text(encoding="utf-8")
    source = page.partition("# file: saturating.py\n")[2].partition("```")[0]
    (tmp_path / "saturating.py").write_text(source)
    (tmp_path / "unfinished.py").write_text(source.replace("peak_slips", "other"))
    monkeypatch.setattr(tyres, "__path__", [*tyres.__path__, str(tmp_path)])

    def kart(model):
        return lapopt.load_vehicle(
            {"base": "kart", "tyres": {"both": {"model": model, "friction": 1.4}}}
        )

    assert kart("saturating").numbers()["tyres.rear.stiffness"] == 20
    lap = lapopt.solve("autocross", kart("saturating"), "double-track")
    assert 0.85 < abs(lap["ay"]).max() / (1.4 * 9.81) < 1.05
    with pytest.raises(lapopt.InputError, match="needs a class TYRE with peak_slips"):
        kart("unfinished")
