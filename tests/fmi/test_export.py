"""An exported FMU in fmpy, against the symbolic model."""

import zipfile
from contextlib import contextmanager

import casadi as ca
import fmpy
import numpy as np
import pytest
from fmpy.validation import validate_fmu

import lapopt
from lapopt.fmi.export.source import Source
from lapopt.fmi.probes import driving_points
from lapopt.track.road import road_table
from lapopt.vehicle.graph import ModelGraph

PATCH = [{"start": 5.0, "end": 60.0, "factor": 0.6, "across": [0.3, 1.0]}]


class Probe:
    """An instance in fmpy, addressed by names."""

    def __init__(self, fmu, description):
        self.fmu, self.description = fmu, description
        self._references = {x.name: x.valueReference for x in description.modelVariables}

    def references(self, names):
        return [self._references[name] for name in names]

    def at(self, knowns, values, unknowns):
        self.fmu.setFloat64(self.references(knowns), list(values))
        return np.array(self.fmu.getFloat64(self.references(unknowns)))


@contextmanager
def instance(path, folder, **start):
    description = fmpy.read_model_description(path)
    fmu = fmpy.instantiate_fmu(fmpy.extract(path, folder), description, "ModelExchange")
    fmpy.simulation.apply_start_values(fmu, description, start)
    fmu.enterInitializationMode()
    fmu.exitInitializationMode()
    fmu.enterContinuousTimeMode()
    yield Probe(fmu, description)
    fmu.freeInstance()


def test_passes_validation_and_has_units_and_sources(exported):
    assert validate_fmu(str(exported)) == []
    description = fmpy.read_model_description(exported)
    variables = {x.name: x for x in description.modelVariables}
    assert (variables["der(yaw_rate)"].unit, variables["load_fl"].unit) == ("rad/s2", "N")
    assert {variables[name].variability for name in ("mass", "track.c1")} == {"tunable"}
    newton = next(unit.baseUnit for unit in description.unitDefinitions if unit.name == "N")
    assert (newton.kg, newton.m, newton.s) == (1, 1, -2)
    (source,) = description.buildConfigurations[0].sourceFileSets[0].sourceFiles
    assert b"fmi3GetAdjointDerivative" in zipfile.ZipFile(exported).read(f"sources/{source}")


@pytest.mark.parametrize(
    ("name", "options", "before_end"),
    [("club", {}, 20.0), ("oval", {"grip": PATCH, "start": 300.0}, 20.0), ("hill_climb", {}, 10.0)],
)
def test_simulates_like_the_symbolic_model(exported, formula1, name, options, before_end):
    """Across the seam or off the end, with another mass and on a track set by parameters."""
    track, car = lapopt.load_track(name, **options), formula1.changed({"mass": 700.0})
    start = {"s": track.length - before_end, "w": 0.0, "vx": 25.0}
    controls = {"steer": 0.015, "force": 3000.0}
    values = {**start, **controls, "mass": 700.0}
    values |= {} if name == "club" else lapopt.track_parameters(track)
    result = fmpy.simulate_fmu(
        str(exported),
        stop_time=1.5,
        output_interval=0.05,
        relative_tolerance=1e-9,
        start_values=values,
    )
    history = lapopt.integrate(car.build(), track, 1.5, start, controls, step=0.05, tolerance=1e-9)
    for channel in ("s", "w", "yaw", "vx", "vy", "yaw_rate", "x", "y", "z", "load_fl", "origin_ay"):
        size = np.abs(history[channel]).max()
        np.testing.assert_allclose(
            result[channel], history[channel], atol=2e-5 * size, err_msg=channel
        )


def test_algebraic_variables_are_solved_far_beyond_the_limits(exported, formula1, club, tmp_path):
    """Slides, locked wheels and standstill: the FMU's answer zeroes the symbolic residuals."""
    model, generator, count = formula1.build().for_simulation(), np.random.default_rng(0), 3000
    speed = generator.uniform(0, 80, count) * (generator.random(count) > 0.05)
    spreads = [2.0, 0.3, 0.0, 0.15 * speed, 0.5, 0.2, 12_000.0]
    free = np.column_stack([generator.normal(size=count) * spread for spread in spreads])
    free[:, 2], s = speed, generator.uniform(0, club.length, count)
    knowns, solved = ["s", *model.names[:7]], model.names[7:]
    with instance(exported, tmp_path) as probe:
        found = np.array([probe.at(knowns, point, solved) for point in np.column_stack([s, free])])
    graph = ModelGraph(model)
    residuals = graph.function("residuals", graph.residuals)
    parameters = ca.DM(list(model.parameters.values()))
    errors = residuals(np.hstack([free, found]).T, road_table(club, s).T, parameters)
    assert np.abs(errors.full()).max() < 1e-8


@pytest.mark.parametrize("for_optimiser", [False, True])
def test_derivatives_match_differences(exported, formula1, tmp_path, for_optimiser):
    track, model = lapopt.load_track("club", grip=PATCH), formula1.build()
    variables, _ = driving_points(model, track)
    knowns = ["s", *model.names[:7], *(f"trial.{name}" for name in model.names[7:])]
    sizes = np.array([1.0, *(x.nominal for x in model.variables)])
    start = lapopt.track_parameters(track) | {"for_optimiser": for_optimiser}
    with instance(exported, tmp_path, **start) as probe:
        structure = probe.description.derivatives + probe.description.outputs
        unknowns = [x.variable.name for x in structure]
        declared = np.array(
            [[k in [v.name for v in x.dependencies] for k in knowns] for x in structure]
        )
        rows, columns = probe.references(unknowns), probe.references(knowns)
        for point in np.column_stack([np.linspace(3.3, 8.3, 6), 0.7 * variables[:6]]):
            steps = np.diag(1e-6 * sizes)
            slopes = [
                probe.at(knowns, point + h, unknowns) - probe.at(knowns, point - h, unknowns)
                for h in steps
            ]
            expected = np.column_stack(slopes) / 2e-6
            scale = np.abs(expected).max(axis=1, keepdims=True) + 1e-3
            probe.at(knowns, point, [])
            # The states' derivatives by all but s are what the reverse sweep serves.
            swept = probe.fmu.getAdjointDerivative(
                rows[:6], columns[1:], [1.0] * 6, len(columns) - 1
            )
            forward = [
                probe.fmu.getDirectionalDerivative(rows, columns, seed, len(rows))
                for seed in np.diag(sizes)
            ]
            backward = [
                probe.fmu.getAdjointDerivative(rows, columns, seed, len(columns))
                for seed in np.eye(len(rows))
            ]
            np.testing.assert_allclose(np.transpose(forward) / scale, expected / scale, atol=1e-5)
            np.testing.assert_allclose(backward * sizes / scale, expected / scale, atol=1e-5)
            np.testing.assert_allclose(
                swept, np.sum(backward[:6], axis=0)[1:], rtol=1e-8, atol=1e-10
            )
            assert not np.transpose(forward)[~declared].any()


def test_one_binary_serves_every_setup_and_track(exported, formula1, tmp_path):
    path = tmp_path / "heavy.fmu"
    lapopt.export_fmu(formula1.changed({"mass": 800.0}).build(), lapopt.load_track("oval"), path)
    first, second = (zipfile.ZipFile(x) for x in (exported, path))
    (binary,) = (name for name in first.namelist() if name.startswith("binaries/"))
    assert first.read(binary) == second.read(binary)
    with instance(path, tmp_path / "unpacked") as probe:
        assert probe.at([], [], ["mass"]) == 800


def test_a_track_beyond_the_capacity_is_refused(club):
    with pytest.raises(lapopt.InputError, match=r"track\.capacity: the track needs"):
        lapopt.track_parameters(club, capacity=10)


def test_refusals(exported, formula1, club, tmp_path, monkeypatch):
    model = formula1.build("point-mass")
    with pytest.raises(lapopt.InputError, match="already exists"):
        lapopt.export_fmu(model, club, exported)
    with pytest.raises(lapopt.InputError, match="not an FMU"):
        lapopt.export_fmu(lapopt.load_vehicle(exported).build(), club, tmp_path / "again.fmu")
    monkeypatch.setenv("LAPOPT_CC", "none")
    with pytest.raises(lapopt.InputError, match=r"lapopt\[compiler\]"):
        lapopt.export_fmu(model, club, tmp_path / "car.fmu")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(("name", "kind"), [("gt3", "multibody"), ("electric", "double-track")])
def test_other_models_describe_themselves(club, tmp_path, monkeypatch, name, kind):
    """Compiling takes long, so benchmarks/fmu.py is where the multibody FMU runs."""
    monkeypatch.setattr(Source, "text", "")
    monkeypatch.setattr(Source, "binary", lambda _: b"")
    model = lapopt.load_vehicle(name).build(kind)
    lapopt.export_fmu(model, club, tmp_path / "car.fmu")
    assert validate_fmu(str(tmp_path / "car.fmu")) == []
    black_box = lapopt.load_vehicle(tmp_path / "car.fmu").build()
    assert black_box.variables == model.variables
    assert black_box.rolling(17.0) == pytest.approx(model.rolling(17.0))


@pytest.mark.parametrize(("force", "speed"), [(2000.0, 2 * 2000 / 660), (-2000.0, 0.0)])
def test_a_point_mass_is_simulated_from_rest(formula1, club, tmp_path, force, speed):
    lapopt.export_fmu(formula1.build("point-mass"), club, path := tmp_path / "car.fmu")
    result = fmpy.simulate_fmu(path, stop_time=2.0, start_values={"v": 0.0, "force": force})
    assert [name for name in result.dtype.names if not np.isfinite(result[name]).all()] == []
    assert result["v"][-1] == pytest.approx(speed, rel=0.01, abs=1e-3)
