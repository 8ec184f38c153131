"""What a problem's names refer to, and values that make no sense."""

import shutil

import pytest

import lapopt
from lapopt.cli.problem_options import parse_changes
from lapopt.drive.scenario import load_scenario, problem_of
from lapopt.files import bundled


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("vehicle=5", "expected a name"),
        ("mass=12", "vehicle.mass"),
        ("track=[1]", "expected a track's name"),
        ("track.source=3", "unknown key 'source'"),
        ("sections.0.start=1", "empty"),
        pytest.param("a." * 2000 + "b=1", "at most 32 parts", id="deep"),
        pytest.param("margin=" + "9" * 5000, "margin", id="long"),
    ],
)
def test_a_senseless_change_is_refused(change, message):
    with pytest.raises(lapopt.InputError, match=message):
        lapopt.load_problem("club", parse_changes([change]))


def test_an_impossible_path_is_bad_input(cli):
    done = cli("solve", "club", "--track", "x" * 300)
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)


def test_a_missing_file_is_never_replaced_by_a_namesake(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lapopt.InputError, match="no such problem file"):
        lapopt.load_problem("oval.toml")
    shutil.copy(bundled("tracks")["indoor"], "mine.toml")
    (file := tmp_path / "other/problem.toml").parent.mkdir()
    file.write_text('track = "mine.toml"\nvehicle = "roboracer"')
    with pytest.raises(lapopt.InputError, match="no such file"):
        lapopt.load_problem(file)
    shutil.copy(bundled("tracks")["oval"], "other/mine.toml")
    assert lapopt.load_problem(file).track.length > 1000
    assert lapopt.load_problem(file, {"track.file": "mine.toml"}).track.length < 100


def test_a_file_named_in_a_change_of_a_scenario_counts_from_here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(bundled("tracks")["indoor"], "road.toml")
    shutil.copy(bundled("vehicles")["roboracer"], "car.toml")
    problem = problem_of(*load_scenario("obstacle", {"track": "road.toml", "vehicle": "car.toml"}))
    assert (problem.track.name, problem.vehicle.name) == ("road", "car")


def test_a_key_in_two_letter_cases_is_refused(tmp_path):
    (file := tmp_path / "a.toml").write_text('track="club"\nvehicle="gt3"\nmargin=1\nMargin=0')
    with pytest.raises(lapopt.InputError, match="twice"):
        lapopt.load_problem(file)


def test_deep_tables_are_refused(tmp_path):
    (file := tmp_path / "a.toml").write_text('track = "club"\n[vehicle' + ".a" * 2000 + "]")
    with pytest.raises(lapopt.InputError, match="nested more than 32 deep"):
        lapopt.load_problem(file)
