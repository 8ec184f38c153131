"""An exported FMU, optimised as a black box, against the model that it came from."""

import json
import pickle
import shutil

import numpy as np
import pytest

import lapopt
from lapopt.fmi.probes import driving_points
from lapopt.track.road import road_kind
from tests.fmi.single_track import Twin


@pytest.fixture(scope="module")
def symbolic_lap(formula1, club):
    return lapopt.solve(club, formula1)


def kernels(exported, car, track, changes):
    model, black_box = (x.changed(changes).build() for x in (car, lapopt.load_vehicle(exported)))
    assert black_box.variables == model.variables
    assert (black_box.body.half_width, black_box.body.front) == (
        model.body.half_width,
        model.body.front,
    )
    return model, black_box.on_track(track).kernel(road_kind(track)), model.kernel(road_kind(track))


def test_kernel_and_bounds_follow_a_changed_setup(exported, formula1, club, assert_same_kernels):
    changes = {"mass": 720.0, "width": 1.9, "brakes.max_force": 9000.0, "tyres.both.shape": 1.7}
    model, kernel, reference = kernels(exported, formula1, club, changes)
    variables, road = driving_points(model, club)
    assert_same_kernels(
        kernel, reference, variables, road, np.array([x.nominal for x in model.variables])
    )
    assert (kernel.limits, kernel.output_units) == (reference.limits, reference.output_units)
    np.testing.assert_allclose(
        kernel.outputs(variables, road), reference.outputs(variables, road), atol=1e-9
    )
    assert kernel.derivatives.method == "adjoint"


def test_from_scratch_it_finds_the_symbolic_lap(exported, club, symbolic_lap):
    lap = lapopt.solve(club, exported)
    assert lap.summary["status"] == "optimal"
    assert lap.time == pytest.approx(symbolic_lap.time, abs=0.01)
    assert lap.units == symbolic_lap.units


@pytest.mark.parametrize("name", ["club", "figure_eight"])
def test_same_lap_on_one_mesh_on_two_circuits(exported, formula1, symbolic_lap, name):
    track = lapopt.load_track(name)
    reference = symbolic_lap if name == "club" else lapopt.solve(track, formula1)
    # The guess is another setup's lap, so that the FMU has a way to go.
    guess = lapopt.solve(track, formula1, changes={"vehicle.mass": 700.0}, guess=reference)
    lap, twin = (
        lapopt.solve(track, car, guess=guess, same_mesh=True) for car in (exported, formula1)
    )
    np.testing.assert_array_equal(lap.layout.mesh.breaks, twin.layout.mesh.breaks)
    assert lap.time == pytest.approx(twin.time, abs=1e-3)
    assert guess.time - lap.time > 0.05


def test_simulates_through_the_worker_like_the_model(exported, formula1, club):
    arguments = club, 0.3, {"v": 25.0}, {"steer": 0.05, "force": 5000.0}
    found, expected = (
        lapopt.integrate(x.build(), *arguments, step=0.1)
        for x in (lapopt.load_vehicle(exported), formula1)
    )
    for name in ("s", "w", "yaw_rate", "slip_ratio_rl"):
        np.testing.assert_allclose(found[name], expected[name], atol=1e-3)


def test_a_structural_change_is_refused(exported):
    with pytest.raises(lapopt.InputError, match=r"powertrain\.drive: .*export the FMU again"):
        lapopt.load_vehicle(exported).changed({"powertrain.drive": "front"})
    with pytest.raises(lapopt.InputError, match="no 'multibody'"):
        lapopt.load_vehicle(exported).build("multibody")


def test_a_pickle_needs_no_file(exported, tmp_path):
    copy = shutil.copy(exported, tmp_path / "gone.fmu")
    data = pickle.dumps(lapopt.load_vehicle(copy).changed({"mass": 650.0}))
    copy.unlink()
    history = lapopt.integrate(pickle.loads(data).build(), None, 0.01, {"v": 1.0})
    assert sum(history[f"load_{x}"][0] for x in ("fl", "fr", "rl", "rr")) == pytest.approx(
        650 * 9.81, rel=1e-3
    )


def test_commands_export_check_solve_and_repeat(cli, tmp_path):
    export = cli(
        "fmu", "export", "--track", "club", "--vehicle", "ideal", "--out", "car.fmu", "--json"
    )
    assert json.loads(export.stdout)["model"] == "point-mass"
    report = json.loads(cli("fmu", "check", "car.fmu", "--json").stdout)
    assert {
        report[key] for key in ("directional_derivatives", "adjoint_derivatives", "dependencies")
    } == {"right"}

    done = cli(
        "solve",
        "--track",
        "club",
        "--vehicle",
        "car.fmu",
        "--set",
        "vehicle.tyres.grip_scale=0.8",
        "--out",
        "run",
        "--json",
    )
    expected = lapopt.solve("club", "ideal", changes={"vehicle.tyres.grip_scale": 0.8})
    assert json.loads(done.stdout)["lap_time_s"] == pytest.approx(expected.time, abs=0.01)

    (tmp_path / "car.fmu").write_bytes(b"rebuilt")
    stored = lapopt.load_lap(tmp_path / "run")
    assert lapopt.solve(stored.problem, guess=stored).time == pytest.approx(stored.time, abs=1e-3)
    (tmp_path / "run" / "vehicle.fmu").unlink()
    with pytest.raises(lapopt.InputError, match="has changed since this run"):
        lapopt.load_problem(tmp_path / "run")


def test_a_users_own_model_makes_the_round_trip_without_a_compiler(
    club, tmp_path, monkeypatch, assert_same_kernels
):
    """Only the export needs one. The import then calls the FMU through ctypes."""
    lapopt.export_fmu(Twin(stall=22.0), club, tmp_path / "own.fmu")
    monkeypatch.setenv("LAPOPT_CC", "none")
    twin = lapopt.load_vehicle(Twin(stall=22.0))
    model, kernel, reference = kernels(tmp_path / "own.fmu", twin, club, {"mu": 1.1})
    nominals = np.array([x.nominal for x in model.variables])
    assert_same_kernels(kernel, reference, *driving_points(model, club), nominals)
    assert kernel.derivatives.method == "adjoint"
