"""Each kind of unusable archive and wrong mapping has a message of its own."""

import zipfile

import fmpy
import pytest
import tomli_w

import lapopt
from lapopt.cli.study_options import parse_vary
from lapopt.fmi import archive
from lapopt.fmi.units import si_powers
from lapopt.study.numbers import find_number
from lapopt.study.sweeps.plan import Plan
from tests.fmi import puck

CO_SIMULATION = puck.XML2.replace("<ModelExchange", "<CoSimulation")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"xml": CO_SIMULATION}, "Co-Simulation only.*export it for Model Exchange"),
        ({"xml": puck.XML2.replace('"2.0"', '"1.0"')}, "this is FMI 1.0"),
        ({"xml": puck.XML2[:300]}, r"modelDescription\.xml: this is damaged"),
        ({"xml": puck.XML2.replace('min="1"', 'min="one"')}, "damaged"),
        ({"xml": puck.XML2.replace("Derivatives>", "Other>")}, "has 0 continuous states"),
        ({"platform": "vax780"}, "no binary for this platform.*its platforms: vax780"),
        ({"extra": [("resources/../../outside", "")]}, "leads out of it"),
        ({"extra": [("resources/lapopt.toml", "format_version = 2")]}, "needs a newer version"),
        ({"extra": [("resources/lapopt.toml", "= 2")]}, r"lapopt\.toml: this is damaged"),
    ],
)
def test_unusable_archives(tmp_path, options, message):
    with pytest.raises(lapopt.InputError, match=f"bad.fmu: .*{message}"):
        puck.vehicle(puck.write(tmp_path / "bad.fmu", **options))


def test_files_that_are_no_fmus(tmp_path, puck_fmu):
    (tmp_path / "cut.fmu").write_bytes(puck_fmu.read_bytes()[:-40])
    zipfile.ZipFile(tmp_path / "empty.fmu", "w").close()
    messages = {
        "cut": "archive is damaged",
        "empty": "no modelDescription",
        "absent": "cannot read",
    }
    for name, message in messages.items():
        with pytest.raises(lapopt.InputError, match=message):
            lapopt.load_vehicle(tmp_path / f"{name}.fmu")
    with pytest.raises(lapopt.InputError, match=r"needs a mapping.*lapopt fmu check"):
        lapopt.load_vehicle(puck_fmu)


@pytest.mark.parametrize(
    "limit", ["MAX_FILE_BYTES", "MAX_UNPACKED_BYTES", "MAX_XML_BYTES", "MAX_MEMBERS"]
)
def test_oversized_archives(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archive, limit, 1)
    with pytest.raises(lapopt.InputError, match="the limit of"):
        puck.vehicle(puck.write(tmp_path / "big.fmu"))


def test_a_binary_that_does_not_load(tmp_path):
    binary = f"binaries/{fmpy.platform}/puck{fmpy.sharedLibraryExtension}"
    path = puck.write(tmp_path / "bad.fmu", platform="other", extra=[(binary, "text")])
    report = lapopt.check_fmu(path)
    assert report["status"] == "bad_input"
    assert "its binary cannot be loaded" in report["error"]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        (
            {"planar": {"vx": "vv", "yaw_rate": "yaw_rate"}},
            "planar.vx: .*no variable 'vv'. Did you mean 'v'",
        ),
        (
            {"planar": {"vx": "v", "yaw_rate": "ax"}},
            "planar.yaw_rate: 'ax' is in m/s2, and must be in rad/s",
        ),
        ({"planar": {"vx": "", "yaw_rate": "yaw_rate"}}, "planar.vx: .*at least 1"),
        ({"planar": {"vx": "v", "yaw_rate": ""}}, "planar.yaw_rate: .*at least 1"),
        ({"planar": {"vx": "grip", "yaw_rate": "yaw_rate"}}, "'grip' is not a state"),
        ({"planar": {"vx": "v", "vy": "v", "yaw_rate": "yaw_rate"}}, "given for both vx and vy"),
        ({"joint": {"s": "odometer", "w": "v", "speed": "v"}}, "joint: give `position`"),
        ({"controls": {"grip": {"nominal": 1}}}, "controls.grip: 'grip' is not a continuous input"),
        ({"controls": {"push": {}}}, "controls.push: give `lower` and `upper`"),
        ({"controls": {"push": {"lower": 2, "upper": 1}}}, "lower bound 2 is above"),
        ({"controls": {"Fx": {"nominal": 1}}, **puck.ROAD}, "'Fx' is already used in controls.Fx"),
        ({"limits": {"grip": {}}}, "limits.grip: a limit needs"),
        ({"limits": {"fault": {"upper": 1}}}, "is of type Integer"),
        ({"ignore": ["v"]}, "ignore: 'v' is the car's vx"),
        ({"parameters": {"mas": 1.0}}, "parameters.mas: .*Did you mean 'mass'"),
        ({"parameters": {"mass": 0.5}}, "the FMU allows 1 to inf"),
        ({"parameters": {"mass": "1,5"}}, "expected a finite number"),
        ({"parameters": {"fault": 1.5}}, "expected a whole number"),
        ({"parameters": {"weight": 1.0}}, "calculatedParameter, which cannot be set"),
        ({"width": "grip"}, "width: 'grip' is not a parameter"),
        ({"width": -1.0}, "width: this cannot be negative"),
        ({"limit": {}}, "unknown key 'limit'. Did you mean 'limits'"),
        ({"format_version": 2}, "needs a newer version"),
    ],
)
def test_wrong_mappings(tmp_path, puck_fmu, tables, message):
    file = tmp_path / "car.toml"
    file.write_text(tomli_w.dumps({"fmu": str(puck_fmu), **puck.MAPPING, **tables}))
    with pytest.raises(lapopt.InputError, match=f"car.toml: .*{message}"):
        lapopt.load_vehicle(file)


def test_a_state_that_could_never_return_is_named(puck_fmu, ring):
    with pytest.raises(lapopt.InputError, match="ignore: the state 'odometer' affects nothing"):
        lapopt.solve(ring, puck.vehicle(puck_fmu, ignore=[]))


def test_a_joint_with_another_track_is_refused(exported, club):
    """Without its `spline`, the exported FMU is one that holds a track of its own."""
    own_track = lapopt.load_vehicle(exported).changed(
        {"joint.spline": "", "joint.position": ["x", "y", "z"]}
    )
    assert own_track.build().on_track(club).kernel(0).derivatives.method == "adjoint"
    with pytest.raises(lapopt.InputError, match="the FMU's own track is not 'oval'"):
        lapopt.solve("oval", own_track)
    with pytest.raises(lapopt.InputError, match="track_length: the FMU holds another track"):
        lapopt.solve("oval", own_track.changed({"joint.track_length": club.length}))


def test_units_are_read_as_tools_write_them():
    assert si_powers("N.m") == si_powers("kg*m^2/s^2") == si_powers("kg.m2.s-2") == si_powers("Nm")
    assert si_powers("1/s") == {"s": -1}
    assert si_powers("km/h") is si_powers("deg") is None


@pytest.mark.parametrize(
    ("unit", "tables", "message"),
    [
        ("mm", {"width": "threshold"}, "width: .* must be in m"),
        ("mm", {"road": puck.ROAD["road"] | {"cg_height": "threshold"}}, "must be in m"),
        ("t", {"road": puck.ROAD["road"] | {"mass": "threshold"}}, "must be in kg"),
    ],
)
def test_parameters_that_stand_for_numbers_must_be_in_si_units(tmp_path, unit, tables, message):
    xml = puck.XML2.replace('start="1000"', f'start="1000" unit="{unit}"')
    with pytest.raises(lapopt.InputError, match=message):
        puck.vehicle(puck.write(tmp_path / "a.fmu", xml), **tables)


def test_a_change_in_another_letter_case_reaches_the_same_limit(puck_fmu):
    relaxed = puck.vehicle(puck_fmu).changed({"limits.GRIP.upper": 2, "controls.Push.upper": 5})
    assert {name: x.upper for name, x in relaxed.binding.mapping.limits.items()} == {"grip": 2}
    assert relaxed.build().controls[0].upper == 5


def test_parameters_that_differ_only_in_case_stay_apart(tmp_path, ring):
    fmu = puck.write(tmp_path / "a.fmu", puck.XML2.replace('name="threshold"', 'name="Mass"'))
    (tmp_path / "a.toml").write_text(tomli_w.dumps({"fmu": str(fmu), **puck.MAPPING}))
    vehicle = {"base": str(tmp_path / "a.toml"), "Mass": 7}
    problem = lapopt.load_problem(None, {"track": ring, "vehicle": vehicle})
    assert (problem.number("vehicle.mass"), problem.number("vehicle.Mass")) == (100, 7)
    assert [find_number(problem, f"vehicle.{key}").value for key in ("mass", "Mass")] == [100, 7]
    both = parse_vary(["vehicle.mass=90", "vehicle.Mass=8"])
    assert [Plan(problem, both).problem(0).number(key) for key in both] == [90, 8]
    with pytest.raises(lapopt.InputError, match="twice"):
        Plan(problem, {"vehicle.mu": [1], "vehicle.MU": [2]})


def test_an_output_in_another_unit_is_not_taken_for_the_speed(exported, club):
    model = lapopt.load_vehicle(exported).changed({"outputs.v": "ax"}).build().on_track(club)
    units = model.kernel(0).output_units
    assert (units["v"], units["fmu_v"]) == ("m/s", "m/s2")
