import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import lapopt
from benchmarks.studies import club
from lapopt.study.sweeps.plan import MAX_POINTS, Plan, equations_digest
from lapopt.study.sweeps.store import Store

STORED = Path(__file__).parents[1] / "fixtures" / "sweep-v1"
MASSES = {"vehicle.mass": [1150, 1200, 1250]}


def times(sweep):
    return np.array([point["lap_time_s"] for point in sweep.points], dtype=float)


def statuses(sweep):
    return [point["status"] for point in sweep.points]


def test_twenty_masses_a_kilogram_apart_are_monotonic_and_smooth():
    sweep = lapopt.sweep(club(), vary={"vehicle.mass": np.arange(1190, 1210)}, jobs=1)
    steps = np.diff(times(sweep))
    assert steps.min() > 0
    assert np.ptp(steps) < 0.1 * steps.mean()


def test_a_grid_of_cars_circuits_and_setups_agrees_with_single_solves(quick, tmp_path):
    vary = {"track": ["club", "oval"], "vehicle": ["electric", "gt3"]}
    setups = {"dry": {}, "wet": {"vehicle.tyres.grip_scale": 0.9}}
    sweep = lapopt.sweep(quick, vary=vary, setups=setups, out=tmp_path, jobs=1)
    assert sweep.to_frame()["setup"].tolist() == ["dry"] * 4 + ["wet"] * 4
    for index in (1, 6):
        lap, alone = (
            sweep.lap(index),
            lapopt.solve(quick, changes=sweep.points[index]["parameters"]),
        )
        assert lap["t"][-1] == pytest.approx(times(sweep)[index])
        assert lap.time == pytest.approx(alone.time, abs=lap.error + alone.error)
    assert lapopt.load_lap(tmp_path / "fastest").time == times(sweep).min()


def test_common_changes_reach_every_car(cli, tmp_path):
    options = "--track", "indoor", "--vary", "vehicle=ideal,roboracer", "--model", "point-mass"
    done = cli(
        "sweep", *options, "--set", "vehicle.tyres.grip_scale=0.8", "--jobs", 1, "--out", "a"
    )
    assert done.returncode == 0
    for run in ("fastest", "slowest"):
        assert lapopt.load_lap(tmp_path / "a" / run).problem.vehicle.tyres.grip_scale == 0.8


def test_failed_points_are_marked_and_the_rest_go_on(quick):
    # The sweep begins at its centre, which has no lap.
    sweep = lapopt.sweep(quick, vary={"vehicle.width": [-1, 1, 2, 30, 60]}, jobs=1)
    assert statuses(sweep) == ["bad_input", "optimal", "optimal", "failed", "failed"]
    assert np.isnan(times(sweep)).tolist() == [True, False, False, True, True]
    assert "too wide" in sweep.points[3]["error"]
    with pytest.raises(lapopt.InputError, match="no lap"):
        sweep.lap(3)


def test_a_sweep_without_any_lap_exits_with_3_and_keeps_its_table(cli, tmp_path):
    grid = "--vary", "vehicle.width=30:40:2", "--vary", "margin=0,1", "--vary", "vehicle=kart,gt3"
    done = cli("sweep", "--track", "club", *grid, "--jobs", 1, "--out", "out")
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)
    assert statuses(lapopt.load_sweep(tmp_path / "out")) == ["failed"] * 8


def test_a_model_that_raises_or_kills_its_worker_costs_only_its_point(knob_car):
    def misbehave(knob):
        print("this must not reach the parent as an answer")
        if knob == 3:
            os._exit(1)
        return 1 / (knob - 2)

    car = knob_car(lambda knob: 1 + knob / 10, misbehave)
    sweep = lapopt.sweep("indoor", car, vary={"vehicle.knob": range(5)}, jobs=2)
    assert statuses(sweep) == ["optimal", "optimal", "crashed", "crashed", "optimal"]
    assert "ZeroDivisionError" in sweep.points[2]["error"]
    assert times(sweep)[4] / times(sweep)[0] == pytest.approx(1.4**-0.5, rel=5e-4)


def test_only_what_is_missing_or_damaged_is_solved_again(quick, tmp_path):
    def run():
        counts = []
        sweep = lapopt.sweep(
            quick, vary=MASSES, out=tmp_path, jobs=1, progress=lambda done, *_: counts.append(done)
        )
        return sweep.rows(), counts[0]

    rows, _ = run()
    (tmp_path / "sweep.csv").write_text("with my own notes")
    assert run() == (rows, 3)
    assert (tmp_path / "sweep.csv").read_text() == "with my own notes"
    (tmp_path / "points/00000.json").write_text('{"status": "opt')
    (tmp_path / "points/00001.npz").write_bytes(b"")
    assert run() == (rows, 1)


def test_a_changed_input_is_never_answered_from_old_results(tmp_path):
    car, out = tmp_path / "car.toml", tmp_path / "out"

    def run(grip, **where):
        car.write_text(f'base = "ideal"\ntyres.grip_scale = {grip}')
        return lapopt.sweep("indoor", car, vary={"margin": [0.1]}, **where)

    first = run(1.0, out=out)
    with pytest.raises(lapopt.InputError, match="other inputs"):
        run(0.81, out=out)
    assert lapopt.load_sweep(out).rows() == first.rows()
    assert times(run(0.81, out=out, overwrite=True)) == pytest.approx(times(first) / 0.9, rel=1e-3)
    assert run(1.0, within=tmp_path).folder != run(0.81, within=tmp_path).folder


def test_the_digest_covers_the_road_the_settings_and_a_users_equations(quick, knob_car):
    def digest(changes):
        return Plan(quick.changed(changes), MASSES).digest

    def own(shape):
        return {"vehicle": knob_car(shape), "model": None}

    changes = [{}, {"track.reverse": True}, {"tolerance": 0.01}, {"model": "double-track"}]
    changes += [own(lambda knob: 1 + knob), own(lambda knob: 1 - knob)]
    assert len({digest(each) for each in changes}) == len(changes)
    assert digest(own(lambda knob: 1 + knob)) == digest(changes[-2])


def test_a_users_files_and_a_running_sweep_are_left_alone(quick, tmp_path):
    (tmp_path / "sweep.csv").write_text("mine")
    with pytest.raises(lapopt.InputError, match="already exists"):
        lapopt.sweep(quick, vary=MASSES, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["sweep.csv"]
    busy = shutil.copytree(STORED, tmp_path / "busy")
    with Store(busy).locked(), pytest.raises(lapopt.InputError, match="another sweep is running"):
        lapopt.sweep(quick, vary=MASSES, out=busy, overwrite=True)
    assert lapopt.load_sweep(busy).rows() == lapopt.load_sweep(STORED).rows()


@pytest.mark.parametrize(
    ("vary", "cause"),
    [
        ({}, "nothing is varied"),
        ({"vehicle.mas": [1, 2]}, "Did you mean 'mass'"),
        ({"vehicle": ["gt3", "formla1"]}, "Did you mean 'formula1'"),
        ({"vehicle.mass": 1200}, "list of values"),
        ({"vehicle.mass": [1200, np.nan]}, "finite"),
        ({"vehicle.mass": [1], "VEHICLE.mass": [2]}, "twice"),
        ({"vehicle.mass": range(10**12)}, f"at most {MAX_POINTS:,}"),
    ],
)
def test_a_mistake_is_refused_before_any_solve(quick, vary, cause):
    with pytest.raises(lapopt.InputError, match=cause):
        lapopt.sweep(quick, vary=vary)


def test_all_but_a_few_points_start_from_an_interpolation_of_earlier_ones(quick):
    plan = Plan(quick, {"vehicle.mass": np.geomspace(900, 1500, 9), "margin": range(7)})
    places = np.array([list(point.values()) for point in plan.parameters])
    pairs = 0
    for index, place in enumerate(places):
        sources = plan.sources(index, failed=())
        assert all(plan.ranks[source] < plan.ranks[index] for source in sources)
        assert not sources.keys() & plan.sources(index, failed=sources).keys()
        if len(sources) == 2:
            pairs += 1
            assert list(sources.values()) @ places[list(sources)] == pytest.approx(place)
    assert pairs == len(places) - 9


def test_a_sweep_stored_in_format_1_opens_whole(tmp_path):
    sweep = lapopt.load_sweep(STORED)
    assert statuses(sweep) == ["optimal", "optimal", "failed"] * 2
    assert sweep.points[1]["parameters"] == {"vehicle.mass": 1100, "vehicle.width": 2}
    sweep.save(tmp_path)
    assert (tmp_path / "sweep.csv").read_text() == (STORED / "sweep.csv").read_text()
    assert len(sweep.figures()) == 3


@pytest.mark.parametrize(
    ("content", "cause"), [('{"format_version": 99}', "newer version"), ("[1, 2", "damaged")]
)
def test_a_newer_or_damaged_sweep_is_refused(quick, tmp_path, content, cause):
    (tmp_path / "points").mkdir()
    (tmp_path / "points/plan.json").write_text(content)
    with pytest.raises(lapopt.InputError, match=cause):
        lapopt.load_sweep(tmp_path)
    with pytest.raises(lapopt.InputError, match=cause):
        lapopt.sweep(quick, vary=MASSES, out=tmp_path)


def test_a_sweep_never_resumes_with_other_equations(quick, tmp_path, monkeypatch):
    def run(**options):
        counts = []
        vary, progress = {"vehicle.mass": [1200]}, lambda done, *_: counts.append(done)
        lapopt.sweep(quick, vary=vary, within=tmp_path, progress=progress, **options)
        return counts

    assert (run(), run()) == ([0, 1], [1])
    monkeypatch.setattr("lapopt.study.sweeps.sweeping.equations_digest", lambda: "edited")
    with pytest.raises(lapopt.InputError, match="other equations"):
        run()
    assert run(overwrite=True) == [0, 1]


def test_a_varied_tyre_file_is_read_once(quick, tmp_path):
    tyre = shutil.copy(Path(__file__).parents[1] / "vehicle" / "slick_61.tir", tmp_path)
    plan = Plan(quick, {"vehicle.tyres.both.file": [tyre], **MASSES})
    Path(tyre).unlink()
    assert plan.problem(2).vehicle.tyres.rear.coefficients["fnomin"] == 4000


def test_a_first_release_sweep_of_a_tyre_file_does_not_resume(quick, tmp_path, monkeypatch):
    """That release stored no hash of its equations, and its tyres stopped gaining at FZMAX."""
    tyre = Path(__file__).parents[1] / "vehicle" / "slick_61.tir"
    problem = quick.changed({"vehicle.tyres.both.file": str(tyre)})
    with monkeypatch.context() as earlier:
        unknown = {"tyres": {axle: {"overridden"} for axle in ("front", "rear")}}
        earlier.setattr("lapopt.study.sweeps.sweeping.equations_digest", lambda: None)
        earlier.setattr(
            type(problem.vehicle),
            "to_table",
            lambda car: car.model_dump(exclude_none=True, exclude=unknown),
        )
        lapopt.sweep(problem, vary={"vehicle.mass": [1200]}, out=tmp_path)
    with pytest.raises(lapopt.InputError, match="--overwrite"):
        lapopt.sweep(problem, vary={"vehicle.mass": [1200]}, out=tmp_path)


def test_the_equations_are_the_modules_and_not_an_editors_lock(tmp_path, monkeypatch):
    monkeypatch.setattr("lapopt.vehicle.__file__", str(tmp_path / "__init__.py"))
    digests = []
    for name in ("mine.py", ".#mine.py", "other.py"):
        (tmp_path / name).write_text("friction = 1")
        digests.append(equations_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]
