"""The assembled NLP against finite differences, and compiled kernels against interpreted ones."""

from dataclasses import replace

import casadi as ca
import numpy as np
import pytest
from scipy import sparse

import lapopt
from lapopt.native.batch import BatchFunction
from lapopt.native.compiler import load_library
from lapopt.optimize.edge_rows import edge_rows
from lapopt.optimize.transcription import Transcription


def matrix(structure, values):
    return sparse.csc_array((values, structure.rows, structure.column_starts), structure.shape)


@pytest.mark.parametrize("start", ["flying", "standing"])
def test_exact_derivatives(start):
    lap = lapopt.solve("club", "gt3", start=start, tolerance=0.3)
    task, generator = lap.problem.task(), np.random.default_rng(0)
    transcription = Transcription(
        task, lap.layout, edge_rows(task, lap.layout.mesh, lap.trajectory, 0.01)
    )
    nlp, z = transcription.nlp, transcription.point(replace(lap.trajectory, prices=None)).z
    step, prices = 1e-7 * generator.normal(size=len(z)), generator.normal(size=nlp.linear.shape[0])

    def difference(function):
        return (function(z + step) - function(z - step)) / 2

    def lagrangian_gradient(z):
        return 0.7 * nlp.gradient(z) + prices @ matrix(nlp.jacobian_structure, nlp.jacobian(z))

    upper = matrix(nlp.hessian_structure, nlp.hessian(z, 0.7, prices))
    curvature = (upper + sparse.triu(upper, 1).T) @ step
    slope = matrix(nlp.jacobian_structure, nlp.jacobian(z)) @ step
    assert nlp.gradient(z) @ step == pytest.approx(difference(nlp.objective), rel=1e-4)
    np.testing.assert_allclose(slope, difference(nlp.constraints), rtol=1e-5, atol=1e-11)
    np.testing.assert_allclose(curvature, difference(lagrangian_gradient), rtol=1e-3, atol=1e-9)


@pytest.mark.parametrize("steps", [3, 1500])
def test_compiled_and_interpreted_rows_agree(steps, monkeypatch):
    x, p = ca.SX.sym("x", 2), ca.SX.sym("p")
    y = x[0]
    for _ in range(steps):
        y = ca.sin(y) * p + ca.fmax(x[1], 0.2) / (2 + y**2)
    function = ca.Function("chain", [x, p], [ca.diag(ca.vertcat(y, x[1]))])
    rows = np.random.default_rng(0).normal(size=(45, 2))
    expected = np.array([function(row, 0.3).nonzeros() for row in rows])
    compiled = BatchFunction.of(function)
    monkeypatch.setenv("LAPOPT_CC", "none")
    for batch in (compiled, BatchFunction.of(function)):
        np.testing.assert_allclose(batch(rows, np.array([0.3])), expected, rtol=1e-13)
        assert [list(index) for index in batch.pattern] == [[0, 1], [0, 1]]


def test_a_damaged_cache_entry_is_built_again(tmp_path, monkeypatch):
    from lapopt.native.compiler import cached_library

    monkeypatch.setenv("LAPOPT_CACHE", str(tmp_path))
    source = "EXPORT int answer(void) { return 6 * 7; }"
    if (path := cached_library(source)) is None:
        pytest.skip("no C compiler")
    path.write_bytes(path.read_bytes()[:2000])
    assert load_library(source).answer() == 42


def test_a_broken_compiler_or_cache_falls_back(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("LAPOPT_CACHE", str(tmp_path / "file"))
    assert load_library("EXPORT int one(void) { return 1; }") is None
    monkeypatch.setenv("LAPOPT_CACHE", str(tmp_path))
    monkeypatch.setenv("LAPOPT_CC", "no-such-compiler")
    assert load_library("EXPORT int one(void) { return 1; }") is None
