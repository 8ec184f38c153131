import json
import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import lapopt

QUICK = ("solve", "--track", "club", "--vehicle", "gt3", "--model", "point-mass")
KEYS = {"status", "lap_time_s", "lap_time_error_s", "iterations", "nodes", "solve_time_s"}
KEYS |= {"min_clearance_m", "injectivity_margin", "closed"}


def test_a_run_folder_holds_the_result_and_repeats_it(cli, tmp_path):
    done = cli(*QUICK, "--set", "vehicle.mass=1400", "--set", "margin=0.5", "--out", "a", "--json")
    summary = json.loads(done.stdout)
    assert (done.returncode, summary["status"]) == (0, "optimal")
    assert "stage 1" in done.stderr
    assert set(json.loads((tmp_path / "a/summary.json").read_text())) >= KEYS
    assert (tmp_path / "a/lap.csv").read_text().startswith("s_m,t_s,x_m,y_m,z_m,w_m,v_mps,")
    table = np.loadtxt(tmp_path / "a/lap.csv", delimiter=",", skiprows=1)
    assert table[-1, 1] == pytest.approx(summary["lap_time_s"], abs=1e-8)
    np.testing.assert_allclose(table[0, 2:7], table[-1, 2:7], atol=1e-6)
    assert (tmp_path / "a/lap.png").read_bytes().startswith(b"\x89PNG")
    (tmp_path / "a").rename(tmp_path / "moved")
    again = json.loads(cli("solve", "moved/problem.toml", "--json").stdout)
    assert again["lap_time_s"] == pytest.approx(summary["lap_time_s"], abs=1e-9)
    assert lapopt.load_lap(tmp_path / "moved").problem.vehicle.mass == 1400


def test_nothing_is_replaced_unasked(cli, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/notes.txt").write_text("mine")
    assert cli(*QUICK, "--out", "run").returncode == 0
    first = (tmp_path / "run/summary.json").read_text()
    refused = cli(*QUICK, "--out", "run", "--set", "margin=1")
    assert (refused.returncode, (tmp_path / "run/summary.json").read_text()) == (2, first)
    assert cli(*QUICK, "--out", "run", "--set", "margin=1", "--overwrite").returncode == 0
    assert (tmp_path / "run/summary.json").read_text() != first
    assert (tmp_path / "run/notes.txt").read_text() == "mine"
    assert len({json.loads(cli(*QUICK, "--json").stdout)["out"] for _ in range(2)}) == 2


def test_the_same_answer_with_no_compiler(cli):
    arguments = ("solve", "--track", "club", "--vehicle", "electric", "--json")
    compiled = json.loads(cli(*arguments).stdout)
    interpreted = json.loads(cli(*arguments, env={"LAPOPT_CC": "none"}).stdout)
    assert interpreted["lap_time_s"] == pytest.approx(
        compiled["lap_time_s"], abs=compiled["lap_time_error_s"] / 20
    )


def test_a_failed_solve_leaves_no_result(cli, tmp_path):
    done = cli(*QUICK, "--set", "max_iterations=3", "--out", "run", "--json")
    failure = json.loads(done.stdout)
    assert (done.returncode, failure["status"]) == (3, "failed")
    assert failure["constraint"] in done.stderr
    assert f"s = {failure['distance_m']:.1f} m" in done.stderr
    assert {path.name for path in (tmp_path / "run").iterdir()} == {
        "failure.json",
        "last_iterate.csv",
    }
    with pytest.raises(lapopt.InputError, match="this solve failed"):
        lapopt.load_lap(tmp_path / "run")
    assert cli(*QUICK, "--out", "run").returncode == 0
    assert not (tmp_path / "run/failure.json").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('track = "club"', "no vehicle is given"),
        ('track = "club"\nvehicle = "gt3"\nmargin = 0,5', "line 3"),
        ('track = "club"\nvehicle = "gt3"\nlimit = "body"', "Did you mean 'limits'"),
        ('track = "club"\n[vehicle]\nbase = "gt3"\nmass = -1', "mass"),
        ('track = 5\nvehicle = "gt3"', "track"),
        ('track = "club"\nvehicle = 5', "vehicle"),
    ],
)
def test_a_bad_problem_file_is_named_with_the_cause(cli, tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    done = cli("solve", "bad.toml")
    assert (done.returncode, done.stdout) == (2, "")
    assert "bad.toml" in done.stderr
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize("arguments", [("solve", "--tolerance", "x"), ("solve", "--nonsense")])
def test_a_usage_error_is_json_too(cli, arguments):
    done = cli(*arguments, "--json")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (2, "bad_input")
    assert arguments[1] in json.loads(done.stdout)["error"]


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_stops_cleanly(tmp_path):
    process = subprocess.Popen(
        [sys.executable, "-m", "lapopt", "solve", "grand_prix", "--tolerance", "1e-4"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    while "stage 2" not in process.stderr.readline():
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    out, error = process.communicate(timeout=60)
    assert (process.returncode, out, list(tmp_path.iterdir())) == (130, "", [])
    assert "Traceback" not in error
    assert "stage 3" not in error


def test_help_and_import_load_nothing_heavy():
    code = "import sys, lapopt.cli.main as m; m.build_app(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "casadi", "scipy", "pydantic", "matplotlib"} & set(loaded.stdout.split())
