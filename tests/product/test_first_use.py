"""What a new user tries first."""

import ast
import json
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import lapopt
from lapopt.drive.lap_drive import plan_with_reserve

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def test_the_version(cli):
    done = cli("--version")
    assert (done.returncode, done.stdout) == (0, f"lapopt {lapopt.__version__}\n")


def test_getting_a_bundled_track_downloads_nothing(cli):
    done = cli("track", "get", "Club", "--json")
    assert lapopt.load_track(*json.loads(done.stdout)["files"]).name == "club"


def test_an_fmu_is_exported_without_a_track(cli):
    done = cli("fmu", "export", "--vehicle", "ideal", "--out", "car.fmu", "--json")
    assert (done.returncode, json.loads(done.stdout)["track"]) == (0, "club")


def test_an_fmu_is_exported_from_a_car_and_a_track_name(tmp_path):
    written = lapopt.export_fmu(lapopt.load_vehicle("ideal"), "oval", tmp_path / "car.fmu")
    assert (written["model"], written["track"]) == ("point-mass", "oval")


def imported_packages():
    for file in (ROOT / "lapopt").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.split(".")[0]


def test_the_declared_dependencies_are_the_imported_ones():
    owners = packages_distributions()
    modules = set(imported_packages()) - sys.stdlib_module_names - {"lapopt"}
    used = {name.lower().replace("_", "-") for module in modules for name in owners[module]}
    declared = {re.match(r"[\w-]+", line)[0] for line in PROJECT["dependencies"]}
    assert used - {"distributed", "laspy"} == declared


def test_planning_a_drive_costs_about_as_much_as_the_lap():
    lap = lapopt.solve("autocross")
    plan, _ = plan_with_reserve(lap.problem, 0.95, 0.1, lap)
    assert plan.time > lap.time
    assert plan.summary["iterations"] < 2 * lap.summary["iterations"]


def test_a_track_in_the_place_of_the_problem_points_to_its_option(cli, tmp_path):
    (tmp_path / "survey.csv").write_text("x,y\n0,0")
    done = cli("solve", "survey.csv", "--vehicle", "gt3")
    assert (done.returncode, "--track" in done.stderr) == (2, True)
