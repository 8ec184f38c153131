"""Studies take an FMU as they take any car. On the ring, the lap time is T₀/√μ."""

import json
import shutil

import pytest
import tomli_w

import lapopt
from lapopt.study.sweeps.plan import Plan
from tests.fmi import puck

FLAT_LAP = 20.0607


@pytest.fixture
def study(cli, tmp_path, puck_fmu, ring):
    ring.save(tmp_path / "ring.npz")
    (tmp_path / "puck.toml").write_text(tomli_w.dumps({"fmu": str(puck_fmu), **puck.MAPPING}))

    def run(command, *options):
        done = cli(command, "--track", "ring.npz", "--vehicle", "puck.toml", *options, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_sensitivities(study):
    found = study("sensitivity")["sensitivities"]
    assert found["vehicle.mu"] == pytest.approx(-FLAT_LAP / 2, rel=1e-3)
    assert found["vehicle.mass"] == pytest.approx(0, abs=1e-4)


def test_a_sweep_in_other_processes(study):
    laps = study("sweep", "--vary", "vehicle.mu=0.64:1.44:2", "--jobs", "2")["laps"]
    expected = [FLAT_LAP / 0.8, FLAT_LAP / 1.2]
    assert [lap["lap_time_s"] for lap in laps] == pytest.approx(expected, abs=0.01)


def test_tuning(study):
    tuned = study("tune", "--free", "vehicle.mu=0.5:1.44")
    assert tuned["lap_time_s"] == pytest.approx(FLAT_LAP / 1.2, abs=0.01)


def test_a_sweep_knows_an_fmu_by_its_content_and_not_by_its_place(tmp_path, puck_fmu, ring):
    def digest(fmu):
        problem = lapopt.load_problem(None, {"track": ring, "vehicle": puck.vehicle(fmu)})
        return Plan(problem, {"vehicle.mu": [1, 2]}).digest

    moved = digest(shutil.copy(puck_fmu, tmp_path))
    rebuilt = digest(puck.write(tmp_path / puck_fmu.name, extra=[("more", "")]))
    assert digest(puck_fmu) == moved != rebuilt
