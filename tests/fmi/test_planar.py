"""A planar FMU on the track, against closed forms."""

import json
import math

import numpy as np
import pytest
import tomli_w

import lapopt
from lapopt.fmi.probes import driving_points
from lapopt.track.fit import track_from_centreline
from lapopt.track.road import road_kind
from tests.fmi import puck

FLAT_LAP = 2 * math.pi * 100 / math.sqrt(9.81 * 100)


@pytest.mark.parametrize(("bank", "lap_time"), [(0, 20.0607), (20, 13.6988), (-20, 29.3771)])
def test_banked_circle(puck_fmu, bank, lap_time):
    """v² = gR (sin φ + μ cos φ)/(cos φ − μ sin φ), and the FMU knows nothing of φ."""
    lap = lapopt.solve(puck.ring(bank), puck.vehicle(puck_fmu, **puck.ROAD))
    assert lap.time == pytest.approx(lap_time, abs=0.01)
    np.testing.assert_allclose(lap["ay"], lap["az"], rtol=2e-3)


def test_fmi3_with_arrays(tmp_path):
    path = puck.write(tmp_path / "arrays.fmu", puck.XML3)
    lap = lapopt.solve(puck.ring(20), {"fmu": path, **puck.ARRAY_MAPPING})
    assert lap.time == pytest.approx(13.6988, abs=0.01)


def test_it_agrees_with_the_point_mass_on_a_3d_circuit(puck_fmu, club):
    built_in = lapopt.solve(club, "ideal")
    lap = lapopt.solve(club, puck.vehicle(puck_fmu, **puck.ROAD))
    assert abs(lap.time - built_in.time) < lap.error + built_in.error


def test_standing_start(puck_fmu):
    straight = track_from_centreline(np.array([0.0, 200.0]), np.zeros(2), 2.0, 2.0)
    car = puck.vehicle(puck_fmu)
    assert lapopt.solve(straight, car).time == pytest.approx(math.sqrt(400 / 9.81), abs=0.005)


def test_a_grip_map_reaches_the_fmu_or_is_refused(puck_fmu, ring):
    wet = lapopt.load_track(ring, grip=[{"start": 0.0, "end": 1e4, "factor": 0.64}])
    lap = lapopt.solve(wet, puck.vehicle(puck_fmu, grip="factor"))
    assert lap.time == pytest.approx(FLAT_LAP / 0.8, abs=0.015)
    with pytest.raises(lapopt.InputError, match="has a grip map"):
        lapopt.solve(wet, puck.vehicle(puck_fmu))
    assert lapopt.solve(ring, puck.vehicle(puck_fmu)).time == pytest.approx(FLAT_LAP, abs=0.01)


def test_a_3d_road_needs_inputs_for_its_forces(puck_fmu, club):
    with pytest.raises(lapopt.InputError, match="road: 'club' is not level"):
        lapopt.solve(club, puck.vehicle(puck_fmu))


def test_setups_share_a_worker_and_do_not_leak_into_each_other(puck_fmu, ring):
    car = puck.vehicle(puck_fmu)
    slippery = car.changed({"MU": 0.25})
    assert slippery.numbers()["mu"] == 0.25
    assert lapopt.solve(ring, slippery).time == pytest.approx(2 * FLAT_LAP, abs=0.02)
    process = car.build().worker.process_id
    assert lapopt.solve(ring, car).time == pytest.approx(FLAT_LAP, abs=0.01)
    assert slippery.build().worker.process_id == process


def test_mapping_numbers_follow_the_fmus_parameters(puck_fmu):
    car = puck.vehicle(puck_fmu, width="mu", length="weight").changed({"mass": 2.0, "mu": 3.0})
    assert car.build().body == lapopt.Outline(9.81, 9.81, 1.5)
    assert car.changed({"controls.push.upper": 7.0}).build().controls[0].upper == 7


@pytest.mark.parametrize("dropped", [None, "outline"])
def test_exporting_a_stored_run_never_runs_its_fmu(puck_fmu, ring, tmp_path, monkeypatch, dropped):
    """Only the FMU's code can tell `weight`."""
    small = {"mass": 1.0, "controls.push.nominal": 10.0, "controls.side.nominal": 10.0}
    run = lapopt.solve(ring, puck.vehicle(puck_fmu, length="weight").changed(small)).save(tmp_path)
    summary = json.loads((run / "summary.json").read_text())
    (run / "summary.json").write_text(
        json.dumps({k: x for k, x in summary.items() if k != dropped})
    )
    monkeypatch.setattr("lapopt.fmi.model.worker_for", lambda _: pytest.fail("the FMU was run"))
    assert len(lapopt.load_lap(run).export(tmp_path / "line.csv").read_text().splitlines()) > 100


def test_a_budget_and_a_lower_limit(puck_fmu, ring):
    """At a constant speed v the lap takes L/v, and ∫ grip dt = (v²/gR)² L/v."""
    tables = {"budgets": {"wear": {"variable": "grip", "total": FLAT_LAP / 8}}}
    tables["limits"] = {"grip": {"lower": -1.0, "upper": 1.0}}
    assert lapopt.solve(ring, puck.vehicle(puck_fmu, **tables)).time == pytest.approx(
        2 * FLAT_LAP, abs=0.02
    )


def test_design_variables_have_the_derivatives_of_changed_setups(puck_fmu, club):
    car, kind = puck.vehicle(puck_fmu, **puck.ROAD), road_kind(club)
    design = [
        lapopt.Variable("mass", "", 100.0, 50.0, 110.0, 0),
        lapopt.Variable("mu", "", 1.0, 0.5, 2.0, 0),
    ]
    model = car.build().with_design_variables(design).on_track(club)
    kernel, columns = model.kernel(kind), [model.index("mass"), model.index("mu")]
    variables, road = (x[:20] for x in driving_points(model, club))
    variables[:, columns] = 105.0, 1.2
    plain = car.changed({"mass": 105.0, "mu": 1.2}).build().on_track(club).kernel(kind)
    rows = kernel.value(variables, road)
    np.testing.assert_allclose(rows, plain.value(np.delete(variables, columns, axis=1), road))

    weights, sizes = np.ones(rows.shape), np.array([x.nominal for x in model.variables])

    def gradient(at):
        return kernel.jacobian(at, road) @ np.eye(len(sizes))[kernel.jacobian_pattern[1]] * sizes

    hessian, (i, j) = np.zeros((20, len(sizes), len(sizes))), kernel.hessian_pattern
    hessian[:, i, j] = hessian[:, j, i] = (
        kernel.hessian(variables, road, weights) * sizes[i] * sizes[j]
    )
    for column in columns:
        step = 1e-3 * sizes * (np.arange(len(sizes)) == column)
        slope = (kernel.value(variables + step, road) - kernel.value(variables - step, road)) / 2e-3
        np.testing.assert_allclose(gradient(variables)[:, column], slope.sum(axis=1), atol=1e-4)
        bend = (gradient(variables + step) - gradient(variables - step)) / 2e-3
        np.testing.assert_allclose(hessian[:, column], bend, atol=5e-3)


def test_the_draft_with_its_gaps_filled_solves_a_lap(cli, tmp_path, ring):
    puck.write(tmp_path / "puck.fmu")
    report = json.loads(cli("fmu", "check", "puck.fmu", "--out", "cars/puck.toml", "--json").stdout)
    assert (report["status"], report["directional_derivatives"]) == ("ok", "right")
    file = tmp_path / "cars" / "puck.toml"
    with pytest.raises(lapopt.InputError, match="width: this key is required"):
        lapopt.load_vehicle(file)
    gaps = {
        "# width = ?": "width = 0",
        "# length = ?": "length = 0",
        '# cg_height = "?"': "cg_height = 0",
        "= {}  # lower = ?, upper = ?, max_rate = ?": "= { nominal = 1000 }",
        "factor = { nominal = 1000 }": "",
        '# grip = { variable = "?",': "grip = {",
    }
    text = file.read_text()
    for gap, filling in gaps.items():
        text = text.replace(gap, filling)
    file.write_text(text)
    assert lapopt.solve(ring, file).time == pytest.approx(FLAT_LAP, abs=0.01)
    assert cli("fmu", "check", "puck.fmu", "--out", file).returncode == 2
    assert file.read_text() == text


def test_without_a_compiler_or_a_clean_standard_output(cli, puck_fmu, ring, tmp_path):
    parameters = {"fault": int(puck.Fault.CHATTER)}
    table = {"fmu": str(puck_fmu), **puck.MAPPING, "parameters": parameters}
    (tmp_path / "puck.toml").write_text(tomli_w.dumps(table))
    ring.save(tmp_path / "ring.npz")
    done = cli(
        "solve",
        "--track",
        "ring.npz",
        "--vehicle",
        "puck.toml",
        "--json",
        env={"LAPOPT_CC": "none"},
    )
    assert json.loads(done.stdout)["lap_time_s"] == pytest.approx(FLAT_LAP, abs=0.01)
