import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import find_peaks

import lapopt
from lapopt import Envelope
from lapopt.errors import InputError
from lapopt.vehicle.point_mass import PointMass
from tests.vehicle.bench import SLICK, G, car, circle, short_circuit

LEVEL = 10


def write_ggv(folder):
    (folder / "ggv.csv").write_text(
        "# v_mps,ax_max_mps2,ay_max_mps2\n0,12,10\n60,18,16\n", encoding="utf-8"
    )
    (folder / "machines.csv").write_text(
        "# v_mps,ax_max_machines_mps2\n0,6\n20,6\n60,2\n", encoding="utf-8"
    )
    return folder / "ggv.csv", folder / "machines.csv"


def test_the_ideal_car_has_a_circle_that_grows_with_the_load():
    envelope = Envelope.of(car("ideal", tyres__grip_scale=0.8))
    assert envelope.verticals[LEVEL] == pytest.approx(G)
    for table in (envelope.braking, envelope.traction, envelope.lateral):
        assert table == pytest.approx(np.tile(0.8 * envelope.verticals, (len(table), 1)), abs=1e-3)
    assert envelope.exponent == pytest.approx(2, abs=1e-3)


def test_limits_with_load_transfer_match_the_closed_forms():
    envelope = Envelope.of(car("electric", tyres__both__load_sensitivity=0.0))
    for row in (40, 100):
        speed, lever = envelope.speeds[row], 0.38 / 3.0
        front, rear = G * 1.4 / 3 + 0.45 * speed**2 / 1200, G * 1.6 / 3 + 0.75 * speed**2 / 1200
        braking = min(front / (0.6 - lever), rear / (0.4 + lever))
        assert envelope.traction[row, LEVEL] == pytest.approx(rear / (1 - lever), rel=2e-3)
        assert envelope.braking[row, LEVEL] == pytest.approx(braking, rel=2e-3)
        assert envelope.lateral[row, LEVEL] == pytest.approx(front * 3 / 1.4, rel=2e-3)
        assert envelope.drag[row] == pytest.approx(0.75 * speed**2 / 1200)
        assert envelope.engine[row, LEVEL] == pytest.approx(
            min(7e3, 230e3 / speed) / 1200 - 0.013 * G
        )


def test_the_point_mass_obeys_exactly_its_envelope():
    from scipy.interpolate import interpn

    envelope = Envelope.of(car("gt3"))
    lap = lapopt.solve("club", envelope.car)
    grid, places = (envelope.speeds, envelope.verticals), np.column_stack([lap["v"], lap["az"]])
    names = ("braking", "traction", "lateral", "exponent", "engine")
    braking, traction, lateral, p, engine = (
        interpn(grid, getattr(envelope, x), places) for x in names
    )
    along = lap["ax"] + np.interp(lap["v"], envelope.speeds, envelope.drag)
    used = (
        (np.abs(along) / np.where(along > 0, traction, braking)) ** p
        + (np.abs(lap["ay"]) / lateral) ** p
    ) ** (1 / p)
    assert np.median(np.maximum(used, along / engine)) == pytest.approx(1, abs=3e-3)
    assert lap.time == pytest.approx(lapopt.solve("club", "gt3", "double-track").time, rel=0.02)


def test_a_ggv_file_gives_the_cornering_speed(tmp_path):
    envelope = Envelope.read(*write_ggv(tmp_path))
    at_40 = np.abs(envelope.speeds - 40).argmin()
    assert envelope.engine[at_40, LEVEL] == pytest.approx(8 - envelope.speeds[at_40] / 10)
    lap = lapopt.solve(circle(90.0), envelope.car)
    radius = np.hypot(lap["x"], lap["y"]).mean()
    assert lap["v"].mean() == pytest.approx(np.roots([1 / radius, -0.1, -10]).max(), rel=2e-3)


def test_tables_answer_to_the_grip_scale_and_the_power(tmp_path):
    full = Envelope.read(*write_ggv(tmp_path))
    less = Envelope.of(full.car.changed({"tyres.grip_scale": 0.5}))
    assert less.lateral == pytest.approx(0.5 * full.lateral)
    assert less.engine == pytest.approx(full.engine)
    weak = Envelope.of(full.car.changed({"powertrain.max_power": 30e3}))
    assert weak.engine[-1, LEVEL] == pytest.approx(30 / 60)
    assert lapopt.load_vehicle(full.car.to_table()) == full.car
    with pytest.raises(InputError, match="runs only as point-mass"):
        lapopt.solve(short_circuit(), full.car, "double-track")


def test_bad_tables_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"v_list\.npy: cannot read"):
        Envelope.read(tmp_path)
    for name in ("v_list", "g_list", "ax_min"):
        np.save(tmp_path / name, np.arange(1.0, 5.0))
    with pytest.raises(InputError, match=r"ax_min\.npy: expected 4 × 4"):
        Envelope.read(tmp_path)
    np.save(tmp_path / "ax_min", np.array([None]))
    with pytest.raises(InputError, match="not a NumPy array of numbers"):
        Envelope.read(tmp_path)
    with pytest.raises(InputError, match="no column is named 'ax_max_mps2'"):
        Envelope.read(write_ggv(tmp_path)[1])


class Smooth(PointMass):
    """Minimises the time plus 0.01 ∫ (jerk/ṡ)² ds, as the code of Rowold and others does."""

    def __init__(self, vehicle):
        super().__init__(vehicle)
        self.states += self.controls
        self.controls = tuple(lapopt.Variable(name, "m/s3", 30.0) for name in ("jx", "jy"))

    def motion(self, variables, vehicle, road):
        plain, jx, jy = super().motion(variables, vehicle, road), variables["jx"], variables["jy"]
        rates = plain.derivatives | {"force": vehicle.mass * jx, "side_force": vehicle.mass * jy}
        # A clock that runs fast by the penalty leaves the motion over distance as it is.
        clock = 1 + 0.01 * (jx**2 + jy**2) / plain.progress
        return replace(
            plain,
            derivatives={name: rate / clock for name, rate in rates.items()},
            progress=plain.progress / clock,
            outputs=plain.outputs | {"pace": lapopt.Output(1 / plain.progress, "s/m")},
        )


@pytest.fixture
def envelope(reference_data):
    changes = {
        "tyres.grip_scale": 0.9,
        "envelope.engine_scale": 0.9,
        "width": 1.93,
        "powertrain.top_speed": 90.0,
    }
    return Envelope.read(reference_data / "envelopes" / "dallara_av21", changes=changes)


def test_mount_panorama_reference(reference_data, envelope):
    assert not envelope.lateral[:, 0].any()
    track = reference_data / "centrelines" / "mount_panorama_ribbon.csv"
    lap = lapopt.solve(track, envelope.car, limits="centre", margin=0.5, tolerance=0.2)
    smooth = lapopt.solve(
        track, Smooth(envelope.car), limits="centre", margin=0.5, tolerance=0.2, guess=lap
    )
    time = np.trapezoid(smooth["pace"], smooth["s"])
    assert time == pytest.approx(125.65, rel=7e-3)
    assert lap.time < time


def test_on_the_published_line_of_mount_panorama_the_apex_speeds_agree(reference_data, envelope):
    """The jerk penalty rounds off the braking, and leaves the slowest points to the envelope."""
    track = reference_data / "centrelines" / "mount_panorama_ribbon.csv"
    published = reference_data / "exports" / "mount_panorama_reference_lap.csv"
    s, v, n = np.loadtxt(published, delimiter=",", skiprows=1, usecols=(1, 2, 3)).T
    ribbon = np.loadtxt(track, delimiter=",", skiprows=1)
    ribbon[:, 4] = np.unwrap(ribbon[:, 4])
    x, y, _, heading, slope, bank = (np.interp(s, ribbon[:, 0], x) for x in ribbon.T[1:7])
    line = (
        x + 1j * y + n * np.exp(1j * heading) * (np.sin(slope) * np.sin(bank) + 1j * np.cos(bank))
    )
    lap = lapopt.solve_on_line(track, envelope.car, line=np.c_[line.real, line.imag], tolerance=0.2)
    apexes = find_peaks(-v, prominence=10)[0]
    ours = [lap["v"][np.abs(lap["x"] + 1j * lap["y"] - line[k]) < 15].min() for k in apexes]
    assert len(apexes) >= 6
    assert ours == pytest.approx(v[apexes], rel=0.005)


def test_commands_print_and_draw(cli, tmp_path):
    result = cli(
        "envelope", "ideal", "--set", "vehicle.tyres.grip_scale=2", "--out", "e.png", "--json"
    )
    assert json.loads(result.stdout)["lateral_mps2"][0] == pytest.approx(2 * G, rel=1e-4)
    result = cli("tyre", SLICK, "--load", "4400", "--out", "t.png")
    assert "friction_y" in result.stdout
    assert all((tmp_path / name).read_bytes().startswith(b"\x89PNG") for name in ("e.png", "t.png"))
    refused = cli("tyre", "gt3", "--axle", "middle")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert "front, rear" in refused.stderr
