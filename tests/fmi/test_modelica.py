"""FMUs that OpenModelica built, against the same equations in CasADi."""

import tomllib

import numpy as np
import pytest

import lapopt
from lapopt.fmi.probes import driving_points
from lapopt.track.road import road_kind
from tests.fmi.single_track import MAPPING, OMC, Twin, build

pytestmark = pytest.mark.skipif(
    not OMC, reason="OpenModelica's omc is not on PATH or in LAPOPT_OMC"
)

# The model, whether the FMU is built with derivatives, and the twin's speed of stall.
CARS = {"directional": ("Smooth", True, None), "differences": ("Stalling", False, 22.0)}


def cars(method):
    model, derivatives, stall = CARS[method]
    return lapopt.load_vehicle({"fmu": build(model, derivatives), **MAPPING}), Twin(stall)


@pytest.mark.parametrize("method", CARS)
def test_kernel_matches_the_twin_after_a_change_of_setup(club, assert_same_kernels, method):
    changes = {"m": 1200.0, "mu": 1.1}
    car, twin = (lapopt.load_vehicle(x).changed(changes).build() for x in cars(method))
    variables, road = driving_points(twin, club)
    kernel, reference = (x.on_track(club).kernel(road_kind(club)) for x in (car, twin))
    assert kernel.derivatives.method == method
    assert car.names == twin.names
    assert_same_kernels(
        kernel, reference, variables, road, np.array([x.nominal for x in twin.variables])
    )


@pytest.mark.parametrize("method", CARS)
def test_a_full_3d_circuit_agrees_with_the_twin(club, method):
    car, twin = cars(method)
    lap = lapopt.solve(club, car)
    again = lapopt.solve(club, twin, guess=lap, same_mesh=True)
    assert lap.summary["status"] == "optimal"
    assert again.layout.mesh is lap.layout.mesh
    assert lap.time == pytest.approx(again.time, abs=1e-3)
    np.testing.assert_allclose(lap["downforce"], again["downforce"], rtol=0.01)
    assert lap["vx"].min() < 22 < lap["vx"].max()


def test_check_drafts_the_mapping():
    report = lapopt.check_fmu(build("Smooth", True))
    draft = tomllib.loads(report["mapping"])
    assert (report["directional_derivatives"], report["dependencies"]) == ("right", "right")
    assert (draft["planar"], draft["road"]) == (MAPPING["planar"], MAPPING["road"])
    assert {key: x["max_rate"] for key, x in draft["controls"].items()} == {
        "steer": 2,
        "force": 340e3,
    }
    assert sorted(draft["ignore"]) == sorted(MAPPING["ignore"])
    assert lapopt.check_fmu(build("Stalling", False))["directional_derivatives"] == "not offered"


def test_a_state_that_matters_cannot_be_ignored(club):
    tables = {"ignore": ["x", "y", "psi", "vy"], "planar": {"vx": "vx", "yaw_rate": "r"}}
    with pytest.raises(lapopt.InputError, match="'vy' cannot be ignored"):
        lapopt.solve(club, {"fmu": build("Smooth", True), **MAPPING, **tables})
