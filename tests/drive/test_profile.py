"""The online speed profile, against closed forms and optimal control."""

import numpy as np
import pytest

import lapopt
from benchmarks import driving_cases as cases
from lapopt import drive
from lapopt.track.fit import track_from_centreline

G = 9.81


@pytest.fixture(scope="module")
def ideal():
    return lapopt.Envelope.of(lapopt.load_vehicle("ideal"))


@pytest.mark.parametrize(("bank", "speed"), [(0, 31.3209), (20, 45.8668), (-20, 21.3880)])
def test_banked_circles(ring, ideal, bank, speed):
    assert drive.SpeedProfiler(ring(bank), ideal).lap().speed == pytest.approx(speed, rel=5e-4)


def test_a_start_from_rest_and_a_stop(straight, ideal):
    limit = np.where(straight.distance < 399.5, np.inf, 0)
    profile = drive.SpeedProfiler(straight, ideal).profile(0.0, 0.0, 400.0, 0.5, limit)
    nearer_end = np.minimum(profile.distance, 400 - profile.distance)
    assert profile.speed**2 == pytest.approx(G * nearer_end, abs=G)
    assert profile.time[200] == pytest.approx(np.sqrt(800 / G), rel=1e-3)


def test_grip_scales_the_tyres_and_not_the_engine(straight, club):
    profiler = drive.SpeedProfiler(straight, club.envelope)
    fast, slow = (
        [profiler.profile(0.0, v, 5.0, grip).acceleration[0] for grip in (1, 0.6)]
        for v in (50.0, 5.0)
    )
    assert fast[1] == pytest.approx(fast[0])
    assert slow[1] < 0.8 * slow[0]


def test_a_crest_on_a_straight_is_an_apex(ideal):
    x = np.linspace(0, 800, 801)
    hill = 4 * np.exp(-(((x - 400) / 40) ** 2))
    line = drive.Line.on_track(track_from_centreline(x, 0 * x, 5, 5, z=hill))
    profile = drive.SpeedProfiler(line, ideal).profile(0.0, 40.0, 800.0)
    assert profile.apexes == pytest.approx([400], abs=2)
    assert np.interp(400.2, profile.distance, profile.speed) == pytest.approx(
        np.sqrt(200 * G), rel=0.02
    )


def test_every_bend_has_an_apex_and_so_has_a_wet_patch(club, ring, ideal):
    apexes = club.profiler.lap().apexes
    bends = apexes[np.diff(apexes, prepend=-100) > 25]
    assert np.sign(club.line.sample(club.line.rate[:, 2], bends)).tolist() == [1, 1, -1, 1, 1]
    line = ring(0)
    grip = 1 - 0.5 * np.exp(-(((line.distance - 30) / 10) ** 2))
    profile = drive.SpeedProfiler(line, ideal).profile(line.length - 100, 20.0, 300.0, grip)
    assert np.abs(profile.apexes - line.length - 30).min() < 1


def test_entered_too_fast_it_brakes_hardest_and_says_so(straight, ideal):
    limit = np.where(straight.distance < 50, np.inf, 10)
    profiler = drive.SpeedProfiler(straight, ideal)
    profile = profiler.profile(0.0, 50.0, 300.0, speed_limit=limit)
    assert profile.too_fast
    assert profile.speed[:120] ** 2 == pytest.approx(2500 - 2 * G * profile.distance[:120], abs=1)
    assert profile.speed[130:] == pytest.approx(10)
    assert not profiler.profile(0.0, 30.0, 300.0, speed_limit=limit).too_fast


def test_by_default_it_looks_past_the_stopping_distance(straight, ideal):
    profiler, limit = drive.SpeedProfiler(straight, ideal), np.where(straight.distance < 700, 99, 0)
    assert profiler.profile(0.0, 40.0, speed_limit=limit).distance[-1] == pytest.approx(600)
    # With a tenth of the grip, the stop takes 815 m.
    assert profiler.profile(0.0, 40.0, grip=0.1, speed_limit=limit).too_fast


@pytest.mark.parametrize("seed", range(20))
def test_it_never_leaves_the_envelope(club, seed):
    random, line = np.random.default_rng(seed), club.line
    grip = np.repeat(random.uniform(0.4, 1.2, 30), 50)[: len(line.distance)]
    profile = club.profiler.profile(line.step * random.integers(-500, 5000), 8.0, 600.0, grip)
    assert not profile.too_fast
    assert cases.envelope_excess(line, club.envelope, profile, grip) <= 0


def test_it_matches_optimal_control_on_the_same_line():
    time, optimum, excess = cases.profile_against_optimum("club", "formula1")
    assert time == pytest.approx(optimum, rel=2e-3)
    assert excess <= 0


def test_the_same_answers_come_without_a_compiler(club, monkeypatch):
    def answers():
        line, place = club.line, drive.Place(700.0, 0.5, 0.0, 30.0)
        plan = drive.Planner(line, club.envelope).plan(
            0.0, place, [drive.Obstacle.steady(790, 0, 4, 2)]
        )
        state = drive.RoadCoupler(line, drive.Body(800, (1, 2, 3), 0.3)).step(
            drive.PlanarState(9, 1, 0, 30, 0, 0, 0, 0)
        )
        grip = np.linspace(0.5, 1, len(line.distance))
        profile = drive.SpeedProfiler(line, club.envelope).profile(-90.3, 60.0, 400.0, grip, 45.0)
        return np.concatenate([plan.speed, plan.offset, state, profile.speed, profile.distance])

    compiled = answers()
    monkeypatch.setenv("LAPOPT_CC", "none")
    assert answers() == pytest.approx(compiled, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        {"speed": -1.0},
        {"distance": np.nan},
        {"horizon": 1e12},
        {"grip": 0.0},
        {"grip": np.nan},
        {"grip": [1, 1]},
        {"speed_limit": -1},
    ],
)
def test_bad_values_are_refused(club, change):
    with pytest.raises(lapopt.InputError, match=next(iter(change))):
        club.profiler.profile(**{"distance": 0.0, "speed": 10.0, **change})
