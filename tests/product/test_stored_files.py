"""Files that earlier versions stored open whole; newer and damaged ones are refused.

The fixtures are what a release wrote. Never write them again: add the next version beside them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lapopt
from lapopt.output.export import formats

FIXTURES = Path(__file__).parents[1] / "fixtures"
TRACK, RUN = FIXTURES / "track-v1.npz", FIXTURES / "run-v1"


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(RUN, tmp_path / "run")


def edit_summary(run, **changes):
    file = run / "summary.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def test_a_track_opens_whole():
    track = lapopt.load_track(TRACK)
    assert track.fingerprint == "fb0b3bb5040aeb4ee3f7df2afc3cf813531c9b226d9f15815f483591cafe13e3"
    assert (track.name, track.source, track.notes) == ("indoor", "bundled with lapopt", ("a note",))
    assert (track.geo.longitude, track.geo.latitude) == (9, 48)
    assert track.position(15.0, 0.25)[0] == pytest.approx([12.07067554, 5.10881211, 0.0])
    assert track.summary()["max_edge_error_m"] == pytest.approx(0.001664226)


def test_a_stored_grip_map_still_slows_the_car():
    lap = lapopt.solve(TRACK, "roboracer", "point-mass", margin=0.1)
    assert lap.time > lapopt.load_lap(RUN).time + 10 * lap.error


def test_a_run_opens_whole():
    lap = lapopt.load_lap(RUN)
    table = np.genfromtxt(RUN / "lap.csv", delimiter=",", names=True)
    assert {**lap.summary, "format_version": 1} == json.loads((RUN / "summary.json").read_text())
    assert tuple(lap.columns()) == table.dtype.names
    for name, values in lap.columns().items():
        np.testing.assert_allclose(values, table[name], rtol=1e-5, err_msg=name)
    np.testing.assert_allclose(lap.at(lap["s"])["x"], lap["x"], atol=1e-9)
    assert (lap.problem.vehicle.mass, lap.problem.settings.margin) == (3.6, 0.1)


@pytest.mark.parametrize("name", sorted(set(formats()) - {"geojson", "gpx", "kml"}))
def test_a_run_is_exported(name, tmp_path):
    file = lapopt.load_lap(RUN).export(tmp_path / "line.csv", name, step=0.5)
    assert len(file.read_text().splitlines()) > 100


def test_a_run_is_reported_and_saved_again(tmp_path):
    lap = lapopt.load_lap(RUN)
    assert f"{lap.time:.3f}" in lap.report(tmp_path / "lap.html").read_text(encoding="utf-8")
    assert lapopt.load_lap(lap.save(tmp_path / "again")).summary == lap.summary


def test_a_run_is_repeated_and_starts_another():
    stored, again = lapopt.load_lap(RUN), lapopt.solve(RUN)
    warm = lapopt.solve(RUN, guess=RUN, same_mesh=True)
    assert [again.time, warm.time] == pytest.approx([stored.time] * 2, abs=stored.error)
    assert np.array_equal(warm.layout.mesh.breaks, stored.layout.mesh.breaks)


def test_an_open_lap_keeps_its_problem_when_its_folder_is_replaced(run):
    lap = lapopt.load_lap(run)
    lapopt.solve(run, changes={"vehicle.mass": 4.0}, guess=run).save(run, overwrite=True)
    assert (lap.problem.vehicle.mass, lapopt.load_lap(run).problem.vehicle.mass) == (3.6, 4.0)


def test_a_newer_track_is_refused_whatever_it_holds(tmp_path):
    np.savez(tmp_path / "new.npz", header=json.dumps({"format": "lapopt track", "version": 2}))
    with pytest.raises(lapopt.InputError, match=r"new\.npz: format 2 needs a newer version"):
        lapopt.load_track(tmp_path / "new.npz")


@pytest.mark.parametrize("command", [("export", "run", "--out", "a.csv"), ("solve", "run")])
def test_a_newer_run_is_refused_whatever_it_holds(cli, run, command):
    (run / "summary.json").write_text('{"format_version": 2}')
    (run / "problem.toml").write_text("format_version = 2\nnovelty = 1")
    done = cli(*command)
    assert done.returncode == 2
    assert "format 2 needs a newer version of lapopt" in done.stderr


@pytest.mark.parametrize("name", ["summary.json", "problem.toml", "lap.npz", "track.npz"])
@pytest.mark.parametrize("share", [None, 0, 0.02])
def test_a_missing_or_cut_file_is_named(run, name, share):
    content = (run / name).read_bytes()
    (run / name).unlink()
    if share is not None:
        (run / name).write_bytes(content[: int(share * len(content))])
    with pytest.raises(lapopt.InputError, match=name):
        lapopt.load_lap(run)


def test_a_changed_byte_is_refused_or_harmless(run):
    content, whole = (run / "lap.npz").read_bytes(), lapopt.load_lap(run)
    for place in [*range(0, 300, 11), *range(300, len(content), 5003), *range(-600, 0, 13)]:
        changed = bytearray(content)
        changed[place] ^= 0x11
        (run / "lap.npz").write_bytes(changed)
        try:
            lap = lapopt.load_lap(run)
        except lapopt.InputError:
            continue
        assert all(np.array_equal(lap[name], whole[name]) for name in whole.units)
        assert np.array_equal(lap.trajectory.values, whole.trajectory.values)


@pytest.mark.parametrize(
    "change",
    [{"lap_time_s": 7.0}, {"tolerance_s": np.nan}, {"stages": None}, {"format_version": "1"}],
)
def test_a_summary_that_does_not_fit_is_refused(run, change):
    edit_summary(run, **change)
    with pytest.raises(lapopt.InputError, match=r"summary\.json"):
        lapopt.load_lap(run)


def test_another_runs_track_is_refused(run):
    lapopt.load_track("indoor", reverse=True).save(run / "track.npz", overwrite=True)
    with pytest.raises(lapopt.InputError, match=r"does not lie on track\.npz"):
        lapopt.load_lap(run)
