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


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[track]\nfile = "club"\nvehicle = "gt3"', r"track\.vehicle: .* above the first"),
        ('track = "club"\n[vehicle]\nbase = "gt3"\nMargin = 1', r"vehicle\.Margin: .* above"),
        ('track = "club"\nvehicle = "C:\\Users\\me\\car.toml"', "single quotes"),
        ('track = "club"\nvehicle = "cars\\my.toml"', "single quotes"),
        ('track = "club"\nvehicle = "cars\\new.toml"', "single quotes"),
        ('track = "maps\\test.csv"\nvehicle = "gt3"', "single quotes"),
        ('track = "club"\n[vehicle]\nbase = "gt3"\ntyres.both.file = "a\\f.tir"', "single quotes"),
        ('track = "club"\ntrack = "oval"', "given twice"),
        ('track = "club"\n[vehicle]\nbase = "gt3"\naero = 3', "aero: expected a table"),
    ],
)
def test_the_usual_slips_in_toml_name_their_cause(tmp_path, text, message):
    (file := tmp_path / "a.toml").write_text(text)
    with pytest.raises(lapopt.InputError, match=message):
        lapopt.load_problem(file)


def test_a_file_of_another_kind_is_not_taken_for_bad_toml(tmp_path):
    (file := tmp_path / "survey.csv").write_text("x,y\n0,0")
    with pytest.raises(lapopt.InputError, match=r"a \.csv file does not belong here"):
        lapopt.load_problem(file, {"vehicle": "gt3"})


def test_a_number_without_its_leading_zero_is_a_number():
    assert parse_changes(["margin=.5", "track=.5.csv"]) == {"margin": 0.5, "track": ".5.csv"}
