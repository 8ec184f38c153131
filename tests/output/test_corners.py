import numpy as np
import pytest

import lapopt
from lapopt.output.limits import edge_contacts, limit_shares, limiting
from lapopt.track.fit import track_from_centreline


def test_the_corners_are_those_of_the_layout(particle):
    corners = lapopt.find_corners(particle)
    angles = np.degrees([corner.angle for corner in corners])
    assert [corner.name for corner in corners] == ["T1", "T2", "T3", "T4", "T5"]
    assert angles == pytest.approx([110, 70, -60, 140, 100], abs=25)
    assert angles.sum() == pytest.approx(360, abs=10)


def test_every_car_and_start_has_the_same_apexes(particle, car, standing):
    apexes = [[c.apex for c in lapopt.find_corners(lap)] for lap in (particle, car, standing)]
    assert apexes[1] == apexes[0]
    assert apexes[2] == pytest.approx([0, *apexes[0]], abs=2)


def test_a_section_begins_at_the_speed_peak(car):
    hairpin = lapopt.find_corners(car)[3]
    before, here, after = car.at(hairpin.start + np.array([-10, 0, 10]))["v"]
    assert before < here > after


def test_a_circle_is_one_corner_and_a_straight_none(ring):
    (corner,) = lapopt.find_corners(ring)
    assert corner.angle == pytest.approx(2 * np.pi, rel=0.02)
    assert lapopt.corner_table(ring)[0]["time_s"] == pytest.approx(ring.time)
    drag = lapopt.solve(track_from_centreline([0, 200], [0, 0], 4, 4), "ideal")
    (row,) = lapopt.corner_table(drag)
    assert (row["direction"], row["time_s"]) == ("straight", pytest.approx(drag.time))


@pytest.mark.parametrize("order", [1, -1])
def test_corner_times_add_up_to_the_lap_times(particle, car, standing, order):
    laps = dict([("a", car), ("b", particle), ("c", standing)][::order])
    rows, base = lapopt.corner_table(laps), next(iter(laps.values()))
    for name, lap in laps.items():
        own = [row for row in rows if row["lap"] == name]
        assert sum(row["time_s"] for row in own) == pytest.approx(lap.time)
        assert sum(row["delta_s"] for row in own) == pytest.approx(lap.time - base.time)


def test_the_gap_runs_from_zero_to_the_difference(particle, car):
    _, gap = lapopt.time_gap(car, particle)
    assert gap[[0, -1]] == pytest.approx([0, car.time - particle.time])
    assert not lapopt.time_gap(car, car)[1].any()


def test_two_fits_of_one_circuit_are_compared_by_place(ring):
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    wider = track_from_centreline(50 * np.cos(angle), 50 * np.sin(angle), 5, 5, closed=True)
    other = lapopt.solve(wider, "ideal")
    s, gap = lapopt.time_gap(other, ring)
    assert gap == pytest.approx((other.time - ring.time) * s / s[-1], abs=2e-3)


def test_laps_of_different_circuits_are_refused(particle, ring):
    with pytest.raises(lapopt.InputError, match="differ in track"):
        lapopt.time_gap(ring, particle)


def test_on_a_circle_only_grip_and_the_inner_edge_limit(ring):
    assert limit_shares(ring) == {"cornering grip": pytest.approx(1)}
    contacts = ring.track.position(*edge_contacts(ring))
    assert np.hypot(*contacts[:, :2].T) == pytest.approx(48, abs=0.01)


def test_limits_agree_with_the_channels(car, particle):
    for lap in (car, particle):
        names = limiting(lap)
        assert np.median(lap["power"][names == "power"]) > 0.9 * lap["power"].max()
        assert np.percentile(lap["throttle"][names == "power"], 10) > 0.95
        assert np.mean(names[lap["throttle"] > 0.995] == "power") > 0.85
        assert np.percentile(lap["ax"][names == "braking grip"], 90) < -8
        assert limit_shares(lap)["in transition"] < 0.15


def test_a_speed_cap_is_named(ring):
    capped = lapopt.solve(ring.problem, changes={"vehicle.powertrain.top_speed": 15})
    assert limit_shares(capped) == {"top speed": pytest.approx(1)}
