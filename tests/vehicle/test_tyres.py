import math
import pickle
import re
from collections import defaultdict
from math import atan, cos, exp, sin
from types import SimpleNamespace

import casadi as ca
import numpy as np
import pytest

import lapopt
from lapopt.errors import InputError
from tests.vehicle.bench import MODELS, SLICK, Probe, car, short_circuit, straight

TEXT = SLICK.read_text(encoding="utf-8")


def published_forces(path, kappa, alpha, gamma, fz):
    """Pacejka's equations 4.E1 to 4.E67, or PAC2002's, term by term and in the file's own axes."""
    p = defaultdict(float, PKY4=2.0, LKYC=1.0, INFLPRES=1.0, NOMPRES=1.0)
    entries = re.findall(r"^(\w+)\s*=\s*([-+.\deE]+)", path.read_text(encoding="utf-8"), re.M)
    p.update({key: float(value) for key, value in entries})
    new = p["FITTYP"] == 61
    fz0 = p["FNOMIN"] * p["LFZO"]
    dfz, dpi = (fz - fz0) / fz0, (p["INFLPRES"] - p["NOMPRES"]) / p["NOMPRES"]
    a, g = math.tan(alpha), sin(gamma) if new else gamma

    def angle(b, c, e, x):
        return c * atan(b * x - min(e, 1) * (b * x - atan(b * x)))

    x = SimpleNamespace(
        slip=kappa + (p["PHX1"] + p["PHX2"] * dfz) * p["LHX"], c=p["PCX1"] * p["LCX"]
    )
    x.d = (p["PDX1"] + p["PDX2"] * dfz) * (1 + p["PPX3"] * dpi + p["PPX4"] * dpi**2)
    x.d *= (1 - p["PDX3"] * gamma**2) * p["LMUX"] * fz
    x.e = (p["PEX1"] + p["PEX2"] * dfz + p["PEX3"] * dfz**2) * p["LEX"]
    x.e *= 1 - p["PEX4"] * np.sign(x.slip)
    x.k = fz * (p["PKX1"] + p["PKX2"] * dfz) * exp(p["PKX3"] * dfz) * p["LKX"]
    x.k *= 1 + p["PPX1"] * dpi + p["PPX2"] * dpi**2
    fx = x.d * sin(angle(x.k / (x.c * x.d), x.c, x.e, x.slip))
    fx += fz * (p["PVX1"] + p["PVX2"] * dfz) * p["LVX"] * p["LMUX"]

    y = SimpleNamespace(c=p["PCY1"] * p["LCY"])
    y.d = (p["PDY1"] + p["PDY2"] * dfz) * (1 + p["PPY3"] * dpi + p["PPY4"] * dpi**2)
    y.d *= (1 - p["PDY3"] * g**2) * p["LMUY"] * fz
    y.k = p["PKY1"] * fz0 * (1 + p["PPY1"] * dpi) * (1 - p["PKY3"] * abs(g)) * p["LKY"]
    y.k *= sin(p["PKY4"] * atan(fz / fz0 / (p["PKY2"] + p["PKY5"] * g**2) / (1 + p["PPY2"] * dpi)))
    svyg = fz * (p["PVY3"] + p["PVY4"] * dfz) * g * p["LKYC"] * p["LMUY"]
    kyg0 = fz * (p["PKY6"] + p["PKY7"] * dfz) * (1 + p["PPY5"] * dpi) * p["LKYC"]
    y.slip = a + (p["PHY1"] + p["PHY2"] * dfz) * p["LHY"]
    y.slip += (kyg0 * g - svyg) / y.k if new else p["PHY3"] * g
    y.e = (p["PEY1"] + p["PEY2"] * dfz) * p["LEY"]
    y.e *= 1 + p["PEY5"] * g**2 - (p["PEY3"] + p["PEY4"] * g) * np.sign(y.slip)
    fy = y.d * sin(angle(y.k / (y.c * y.d), y.c, y.e, y.slip))
    fy += fz * (p["PVY1"] + p["PVY2"] * dfz) * p["LVY"] * p["LMUY"] + svyg

    b = (p["RBX1"] + p["RBX3"] * g**2) * cos(atan(p["RBX2"] * kappa)) * p["LXAL"]
    shape, shift = (b, p["RCX1"], p["REX1"] + p["REX2"] * dfz), p["RHX1"]
    fx *= cos(angle(*shape, a + shift)) / cos(angle(*shape, shift))
    b = (p["RBY1"] + p["RBY4"] * g**2) * cos(atan(p["RBY2"] * (a - p["RBY3"]))) * p["LYKA"]
    shape, shift = (b, p["RCY1"], p["REY1"] + p["REY2"] * dfz), p["RHY1"] + p["RHY2"] * dfz
    fy *= cos(angle(*shape, kappa + shift)) / cos(angle(*shape, shift))
    dvyk = y.d * (p["RVY1"] + p["RVY2"] * dfz + p["RVY3"] * g) * cos(atan(p["RVY4"] * a))
    return fx, fy + dvyk * sin(p["RVY5"] * atan(p["RVY6"] * kappa)) * p["LVYKA"]


def assert_follows_the_published_equations(path):
    rng, nominal = np.random.default_rng(0), lapopt.load_tyre(path).tyre.nominal_load
    for gamma in (0.0, 0.06, -0.1):
        rig = lapopt.load_tyre(path, camber=-gamma)
        for kappa, alpha, share in rng.uniform([-0.3, -0.3, 0.3], [0.3, 0.3, 2.0], (25, 3)):
            expected = published_forces(path, kappa, alpha, gamma, share * nominal)
            assert rig.forces(kappa, -alpha, share * nominal) == pytest.approx(expected, rel=1e-9)


def edited(tmp_path, *replacements, text=TEXT):
    for old, new in replacements:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "edited.tir").write_text(text, encoding="utf-8")
    return tmp_path / "edited.tir"


def test_version_61_follows_the_published_equations():
    assert_follows_the_published_equations(SLICK)


@pytest.mark.parametrize("name", ["chrono_185_80R14.tir", "chrono_generic_pac2002.tir"])
def test_pac2002_follows_the_published_equations(reference_data, name):
    assert_follows_the_published_equations(reference_data / "tyres" / name)


def assert_is_an_ellipse(path):
    rig, load = lapopt.load_tyre(path), 4000.0
    slips = np.linspace(-0.45, 0.45, 181)
    fx, fy = rig.forces(slips[:, None], slips, load)
    x, y = ((f - (f.max() + f.min()) / 2) / (np.ptp(f) / 2) for f in (fx, fy))
    assert np.hypot(x, y).max() == pytest.approx(1, abs=1e-3)
    assert np.minimum(x, y).max() == pytest.approx(math.sqrt(0.5), abs=0.02)
    for slip in (-0.2, 0.05):
        assert rig.forces(slip, 0, load)[0] == pytest.approx(
            published_forces(path, slip, 0, 0, load)[0], rel=3e-3
        )
        assert rig.forces(0, -slip, load)[1] == pytest.approx(
            published_forces(path, 0, slip, 0, load)[1], rel=3e-3
        )


def test_without_combined_slip_terms_the_limit_is_an_ellipse(tmp_path):
    assert_is_an_ellipse(edited(tmp_path, text=re.sub(r"^R\w+ =.*", "", TEXT, flags=re.M)))


def test_the_sedan_file_gets_an_ellipse(reference_data):
    assert_is_an_ellipse(reference_data / "tyres" / "chrono_sedan_pac2002.tir")


def test_units_case_and_line_ends_do_not_matter(tmp_path):
    kilonewtons = [
        ("'Newton'", "'kNewton'"),
        ("= 4000", "= 4"),
        ("= 200\n", "= 0.2\n"),
        ("= 12000", "= 12"),
    ]
    degrees = [
        ("'radians'", '"deg"'),
        ("0.5\nALPMAX = 0.5", f"{math.degrees(0.5)}\nALPMAX = {math.degrees(0.5)}"),
    ]
    path = edited(
        tmp_path, *kilonewtons, *degrees, ("PDX1 = 1.62", "\tpdx1=0.162D1 ! peak"), ("\n", "\r\n")
    )
    cases = [0.05, 0.0, 0.1], [0.1, 0.7, 0.0], [4000.0, 100.0, 15000.0]
    assert lapopt.load_tyre(path).forces(*cases) == pytest.approx(
        lapopt.load_tyre(SLICK).forces(*cases)
    )


@pytest.mark.parametrize(
    "change", [("'Left'", "'RIGHT'"), ("[DIMENSION]", "USE_MODE = -4\n[DIMENSION]")]
)
def test_the_other_side_is_the_mirror_image(tmp_path, change):
    fx, fy = lapopt.load_tyre(SLICK, camber=0.05).forces(0.03, 0.06, 3000.0)
    mirrored = lapopt.load_tyre(edited(tmp_path, change), camber=-0.05)
    assert mirrored.forces(0.03, -0.06, 3000.0) == pytest.approx([fx, -fy])


def test_valid_ranges_are_honoured():
    rig = lapopt.load_tyre(SLICK)
    assert list(map(float, rig.tyre.peak_slips(40e3))) == pytest.approx(
        list(map(float, rig.tyre.peak_slips(13e3)))
    )
    assert rig.forces(0.05, 0.05, 100.0) == pytest.approx(2 * rig.forces(0.05, 0.05, 50.0))
    assert rig.forces(1.5, 0.9, 4e3) == pytest.approx(rig.forces(3.0, 0.6, 4e3))


@pytest.mark.parametrize("source", [SLICK, "formula1", "electric"])
def test_stated_peaks_are_those_of_the_curves(source):
    rig = lapopt.load_tyre(source)
    for figures in rig.summary()["loads"]:
        slips = [figures["peak_slip_ratio"], figures["peak_slip_angle_rad"]]
        assert list(map(float, rig.tyre.peak_slips(figures["load_n"]))) == pytest.approx(
            slips, rel=0.05
        )
        friction = float(rig.tyre.peak_friction(figures["load_n"])[1])
        assert friction == pytest.approx(figures["friction_y"], rel=0.04)


@pytest.mark.parametrize("source", [SLICK, "gt3", "electric"])
def test_second_derivatives_exist_at_zero_slip(source):
    x = ca.SX.sym("x", 4)
    forces = lapopt.load_tyre(source).tyre.mounted_forces(*x.elements(), -1)
    hessian = ca.Function("hessian", [x], [ca.hessian(sum(forces), x)[0]])
    for load in (3000.0, 0.0):
        assert np.isfinite(hessian([0, 0, load, 0]).full()).all()


@pytest.mark.parametrize("source", [SLICK, "gt3"])
def test_negative_camber_pushes_a_left_tyre_to_the_right(source):
    upright, leaning = (lapopt.load_tyre(source, camber=x).forces(0, 0, 4e3)[1] for x in (0, -0.05))
    assert leaning < upright - 100


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("PDX1 = 1.62", "PDX1 = 1,62"), r"line \d+: PDX1 must be a number, with a decimal point"),
        (("PDX1 = 1.62", "PDX1 = nan"), "PDX1 must be a number"),
        (("PDX1 = 1.62", "PDX1 = 1.62\nPDX1 = 1.5"), "PDX1 has another value in line"),
        (("PKY2 = 1.7", ""), "needs PKY2"),
        (("FITTYP = 61", "FITTYP = 70"), "FITTYP must be one of"),
        (("FITTYP = 61", "PROPERTY_FILE_FORMAT = 'PAC89'"), "must be one of pac2002"),
        (("FITTYP = 61", ""), "is this a .tir file"),
        (("'Newton'", "'stone'"), "FORCE must be one of"),
        (("LMUY = 0.94", "LMUY = 0"), "must be positive"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, change, message):
    with pytest.raises(InputError, match=f"edited.tir.*{message}"):
        lapopt.load_tyre(edited(tmp_path, change))


def test_a_car_keeps_its_tyre_file_inside(tmp_path):
    path = edited(tmp_path)
    text = 'base = "gt3"\n[tyres.both]\nfile = "edited.tir"\n[tyres.rear.overrides]\nLMUY = 0.47\n'
    (tmp_path / "car.toml").write_text(text, encoding="utf-8")
    vehicle = lapopt.load_vehicle(tmp_path / "car.toml")
    path.unlink()
    assert lapopt.load_vehicle(vehicle.to_table()) == pickle.loads(pickle.dumps(vehicle)) == vehicle
    front, rear = (
        lapopt.load_tyre(vehicle, axle, [4e3]).summary()["loads"][0] for axle in ("front", "rear")
    )
    assert rear["friction_y"] == pytest.approx(front["friction_y"] / 2, rel=0.02)
    restored = vehicle.changed({"tyres.rear.coefficients.lmuy": 0.94})
    assert restored.tyres.rear == restored.tyres.front
    assert not any("coefficients" in key for key in vehicle.numbers())


@pytest.mark.parametrize("model", MODELS)
def test_a_car_on_asymmetric_tyres_runs_straight(model):
    state = Probe(car("gt3", tyres__both__file=str(SLICK)).build(model), straight())(
        v=30.0, force=2e3
    )
    assert state["ay"] == pytest.approx(0, abs=1e-9)


def test_a_lap_on_a_tyre_file_answers_to_the_grip_scale():
    lap = lapopt.solve(short_circuit(), car("gt3", tyres__both__file=str(SLICK)))
    slower = lapopt.solve(lap.problem, changes={"vehicle.tyres.grip_scale": 0.9}, guess=lap)
    # With grip as the only limit, the time would go as its inverse root.
    assert 1.03 < slower.time / lap.time < 0.9**-0.5 + 0.005


def test_overrides_stay_when_a_setup_changes_the_file(tmp_path):
    """Or a tyre that is scaled to asphalt would be compared with one that is not."""
    other = tmp_path / "other.tir"
    other.write_text(re.sub(r"PDY1 *=.*", "PDY1 = 2", TEXT), encoding="utf-8")

    def on(file):
        tyres = {"both": {"file": str(file), "overrides": {"LMUY": 0.6}}}
        return lapopt.load_vehicle({"base": "gt3", "tyres": tyres})

    stored = lapopt.load_vehicle(on(SLICK).to_table())
    assert stored.changed({"tyres.both.file": str(other)}) == on(other) != stored
    assert on(other).tyres.front.coefficients["lmuy"] == 0.6


@pytest.mark.parametrize(("name", "value"), [("fzmax", 1.5), ("lmux", 1e308)])
def test_senseless_overrides_are_refused(name, value):
    with pytest.raises(InputError, match=f"(?i){name}"):
        car("gt3", tyres__both__file=str(SLICK), tyres__both__overrides={name: value})


def test_peak_forces_keep_their_slope_above_the_loads_of_the_rig():
    def peaks(fzmax, load):
        vehicle = car("gt3", tyres__both__file=str(SLICK), tyres__both__overrides={"fzmax": fzmax})
        return load * np.array(list(map(float, vehicle.tyres.front.peak_friction(load))))

    slope = (peaks(12e3, 4100.0) - peaks(12e3, 3900.0)) / 200
    assert peaks(4e3, 7e3) == pytest.approx(peaks(12e3, 4e3) + 3e3 * slope, rel=1e-3)
