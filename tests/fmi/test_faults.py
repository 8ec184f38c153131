"""FMUs that misbehave: each gives the right lap or a clear error."""

import math
import os
import shutil
import signal

import numpy as np
import pytest

import lapopt
from lapopt.fmi.faults import FmuError
from lapopt.track.road import RoadKind, road_table
from tests.fmi import puck
from tests.fmi.puck import Fault

FLAT_LAP = 20.0607


def kernel_of(car, track):
    return car.build().on_track(track).kernel(RoadKind.LEVEL)


def nodes(track, speeds):
    """Rows of (w, yaw, vx, push, side), and of the road."""
    variables = np.tile([0.0, 0.1, 0.0, 300.0, 500.0], (len(speeds), 1))
    variables[:, 2] = speeds
    return variables, road_table(track, np.zeros(len(speeds)))


@pytest.fixture(params=["compiled", "ctypes"])
def either_loop(request, puck_fmu, tmp_path, monkeypatch):
    """The FMI 2 puck, in a worker with or without a compiler."""
    if request.param == "compiled":
        return puck_fmu
    copy = shutil.copy(puck_fmu, tmp_path / "interpreted.fmu")
    monkeypatch.setenv("LAPOPT_CC", "none")
    return copy


def test_only_the_failing_points_give_nan(either_loop, ring):
    given = nodes(ring, [20.0, 50.0, 21.0, 60.0, 22.0])
    expected = kernel_of(puck.vehicle(either_loop), ring).value(*given)
    expected[[1, 3]] = np.nan
    reasons = {Fault.NAN: "NaN", Fault.STATUS: "too fast for the tyre table", Fault.JUMP: "jump"}
    for fault, reason in reasons.items():
        kernel = kernel_of(puck.vehicle(either_loop, fault, 40.0), ring)
        np.testing.assert_array_equal(kernel.value(*given), expected)
        assert reason in kernel.last_fault


def test_an_if_on_a_state_takes_its_branch_at_every_point(either_loop, ring):
    speeds = np.array([30.0, 10.0, 25.0, 19.0, 20.000001])
    kernel = kernel_of(puck.vehicle(either_loop, Fault.SWITCH, 20.0), ring)
    friction = 1 + 1e-3 * np.maximum(speeds - 20, 0) ** 2
    expected = (300**2 + 500**2) / (friction * 981) ** 2 - 1
    np.testing.assert_allclose(kernel.value(*nodes(ring, speeds))[:, -1], expected)
    assert kernel.derivatives.method == "directional"


@pytest.mark.parametrize("fault", [Fault.NAN, Fault.STATUS, Fault.NOISE, Fault.SLOPES_CRASH])
def test_the_lap_is_found_in_spite_of(puck_fmu, ring, fault):
    lap = lapopt.solve(ring, puck.vehicle(puck_fmu, fault, 40.0))
    assert lap.time == pytest.approx(FLAT_LAP, abs=0.01)


def test_an_fmu_that_fails_where_the_lap_must_go_gives_no_lap(puck_fmu, ring):
    with pytest.raises(lapopt.SolveError, match="too fast for the tyre table"):
        lapopt.solve(ring, puck.vehicle(puck_fmu, Fault.STATUS, 25.0))


def test_differences_stay_within_the_bounds(puck_fmu, ring):
    tables = {"states": {"v": {"upper": 25.0}}, "derivatives": "differences"}
    kernel = kernel_of(puck.vehicle(puck_fmu, Fault.CRASH, 25.0, **tables), ring)
    reference, given = kernel_of(puck.vehicle(puck_fmu, **tables), ring), nodes(ring, [25.0])
    np.testing.assert_array_equal(kernel.jacobian(*given), reference.jacobian(*given))
    assert np.isfinite(kernel.hessian(*given, np.ones((1, kernel.rows)))).all()


def test_a_wrong_column_is_differenced(puck_fmu, ring):
    kernel, reference = (kernel_of(puck.vehicle(puck_fmu, x), ring) for x in (Fault.WRONG_SLOPE, 0))
    wrong = kernel.derivatives.describe(kernel.derivatives.wrong["directional"])
    assert sorted(wrong) == ["grip by side", "yaw_rate by side"]
    given = nodes(ring, [10.0, 30.0])
    np.testing.assert_allclose(kernel.jacobian(*given), reference.jacobian(*given), rtol=1e-6)


def test_a_derivative_that_is_wrong_only_on_the_lap_is_caught_there(puck_fmu, ring):
    kernel, reference = (
        kernel_of(puck.vehicle(puck_fmu, x, 31.0), ring) for x in (Fault.WRONG_IN_BAND, 0)
    )
    assert kernel.derivatives.method == "directional"
    given = nodes(ring, [31.0] * 3)
    np.testing.assert_allclose(kernel.jacobian(*given), reference.jacobian(*given), rtol=1e-6)
    assert kernel.derivatives.method == "differences"


def test_a_dependency_that_shows_only_on_the_lap_is_an_error_with_a_remedy(puck_fmu, ring):
    given = nodes(ring, [31.0])
    with pytest.raises(FmuError, match=r'der\(v\) by side .* derivatives = "differences"'):
        kernel_of(puck.vehicle(puck_fmu, Fault.HIDDEN_IN_BAND, 31.0), ring).jacobian(*given)
    kernel = kernel_of(
        puck.vehicle(puck_fmu, Fault.HIDDEN_IN_BAND, 31.0, derivatives="differences"), ring
    )
    entry = list(zip(*kernel.jacobian_pattern, strict=True)).index((3, 4))
    assert kernel.jacobian(*given)[0, entry] == pytest.approx(1e-4 / (31 * math.cos(0.1)), rel=1e-4)


def test_wrong_declared_dependencies_are_not_believed(tmp_path, ring):
    path = puck.write(
        tmp_path / "lies.fmu", puck.XML2.replace('dependencies="1 4 6"', 'dependencies="4 6"')
    )
    assert lapopt.check_fmu(path)["wrong"] == ["dependencies: yaw_rate by v"]
    assert lapopt.solve(ring, puck.vehicle(path)).time == pytest.approx(FLAT_LAP, abs=0.01)


@pytest.mark.parametrize(
    ("fault", "threshold", "message"),
    [
        (Fault.HYSTERESIS, 30.0, "'grip' depends on the order in which points are evaluated"),
        (Fault.CLOCK, 0.0, "'grip' depends on the time"),
        (Fault.NAN, 0.0, "fails at 256 of 256 trial points: it returns NaN"),
        (Fault.TIME_EVENT, 0.0, "has time events"),
        (Fault.REFUSES, 0.0, "cannot be initialised.*no licence"),
        (Fault.CRASH, 20.0, "crashed .*about to crash"),
        (Fault.HANG, 20.0, "hangs: no answer in 0.5 s"),
    ],
)
def test_refusals(puck_fmu, ring, fault, threshold, message):
    timeout = 0.5 if fault == Fault.HANG else 60.0
    # A sound call first, so that the short timeout does not have to cover the worker's start.
    assert np.isfinite(kernel_of(puck.vehicle(puck_fmu), ring).value(*nodes(ring, [9.0]))).all()
    with pytest.raises(FmuError, match=f"puck.fmu: .*{message}"):
        lapopt.solve(ring, puck.vehicle(puck_fmu, fault, threshold, timeout=timeout))


def test_a_crash_at_a_trial_point_gives_nan_and_a_new_worker(puck_fmu, ring):
    kernel = kernel_of(puck.vehicle(puck_fmu, Fault.CRASH, 40.0), ring)
    assert np.isnan(kernel.value(*nodes(ring, [20.0, 50.0]))).all()
    assert np.isfinite(kernel.value(*nodes(ring, [20.0, 30.0]))).all()


def test_a_worker_that_is_killed_is_replaced_with_its_setup(puck_fmu, ring):
    car = puck.vehicle(puck_fmu).changed({"mass": 50.0})
    before = kernel_of(car, ring).value(*nodes(ring, [20.0]))
    os.kill(car.build().worker.process_id, signal.SIGTERM)
    np.testing.assert_array_equal(kernel_of(car, ring).value(*nodes(ring, [20.0])), before)
