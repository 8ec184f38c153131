import csv
import json

import pytest

import lapopt
from benchmarks.studies import club

SETUPS = {
    "a kilogram": {"vehicle.mass": 1201},
    "wing": {"vehicle.aero.downforce_area": 2.5},
    "the same": {"vehicle.mass": 1200},
    "wing again": {"vehicle.aero.downforce_area": 2.5},
}


@pytest.fixture(scope="module")
def usual():
    return lapopt.compare(club(), setups=SETUPS)


def test_differences_agree_with_a_far_tighter_solve_within_their_errors(usual):
    setups = {name: SETUPS[name] for name in ("a kilogram", "wing")}
    tight = lapopt.compare(club(), setups=setups, tolerance=1e-3)
    for name in setups:
        assert abs(usual.deltas[name] - tight.deltas[name]) <= usual.delta_errors[name]
    assert usual.delta_errors["a kilogram"] < min(2e-3, usual.deltas["a kilogram"] / 2)
    assert usual.delta_errors["wing"] < usual.baseline.error


def test_identical_setups_give_zero(usual):
    assert usual.deltas["the same"] == usual.delta_errors["the same"] == 0
    assert usual.deltas["wing"] == usual.deltas["wing again"]


def test_the_corners_and_the_running_gap_add_up_to_the_difference(usual):
    corners = sum(row["delta_s"] for row in usual.corners() if row["lap"] == "wing")
    gap = [row["gap_s"] for row in usual.gaps() if row["lap"] == "wing"]
    assert [corners, gap[-1] - gap[0]] == pytest.approx([usual.deltas["wing"]] * 2, abs=1e-5)


def test_whole_cars_and_models_share_a_mesh_and_keep_their_own_optimum(quick):
    setups = [{"vehicle": "kart"}, {"model": "double-track"}, {"vehicle.tyres.grip_scale": 0.6}]
    laps = lapopt.compare(quick, setups=setups).laps.values()
    assert len({id(lap.layout.mesh) for lap in laps}) == 1
    for lap in laps:
        alone = lapopt.solve(lap.problem)
        assert lap.time == pytest.approx(alone.time, abs=lap.error + alone.error)


def test_laps_that_cannot_share_a_mesh_carry_both_errors(quick, tmp_path):
    result = lapopt.compare(
        quick, setups={"oval": {"track": "oval"}, "rest": {"start": "standing"}}
    )
    for name in ("oval", "rest"):
        assert result.delta_errors[name] == result.baseline.error + result.laps[name].error
    result.save(tmp_path)
    assert {row["lap"] for row in result.corners()} == {"baseline", "rest"}


@pytest.mark.parametrize(
    ("changes", "error"),
    [({"vehicle.width": 30}, lapopt.SolveError), ({"vehicle.mas": 1}, lapopt.InputError)],
)
def test_a_failure_names_its_setup(quick, changes, error):
    with pytest.raises(error, match=r"^odd one: "):
        lapopt.compare(quick, setups={"odd one": changes})


def test_the_command_keeps_names_as_text_and_replaces_nothing(cli, tmp_path):
    name = "=1+1<img src=x>"
    command = ["compare", "--track", "club", "--vehicle", "electric", "--model", "point-mass"]
    command += ["--setup", f"name={name},vehicle.mass=1250", "--out", "out", "--json"]
    baseline, setup = json.loads(cli(*command).stdout)["laps"]
    assert (baseline["delta_s"], setup["name"]) == (0, name)
    assert setup["delta_s"] == setup["lap_time_s"] - baseline["lap_time_s"] > setup["delta_error_s"]
    assert lapopt.load_lap(tmp_path / "out/setup-1").time == setup["lap_time_s"]
    for table in ("compare", "corners", "gaps"):
        with (tmp_path / f"out/{table}.csv").open(encoding="utf-8", newline="") as file:
            cells = {cell for row in csv.reader(file) for cell in row}
        assert f"'{name}" in cells
        assert name not in cells
    assert "<img src=x>" not in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert cli(*command).returncode == 2
