from math import factorial

import numpy as np
import pytest
from scipy import sparse
from scipy.interpolate import make_interp_spline
from scipy.optimize import lsq_linear

from lapopt.track.banded import bounded_minimum, difference_matrix
from lapopt.track.smoothing import Basis
from lapopt.track.spline import Spline


@pytest.mark.parametrize("uniform", [True, False])
def test_values_and_taylor_terms_match_scipy(uniform):
    rng = np.random.default_rng(0)
    knots = np.linspace(0, 20, 21) if uniform else np.cumsum([0, *rng.uniform(0.3, 2, 20)])
    values = rng.normal(size=(20, 3))
    oracle = make_interp_spline(knots, [*values, values[0]], 5, bc_type="periodic")
    spline = Spline(knots, np.array([oracle(knots[:-1], k) / factorial(k) for k in range(6)]), True)
    s = rng.uniform(-30, 60, 200)
    assert spline.uniform is uniform
    for k in range(6):
        assert spline(s, k) == pytest.approx(oracle(s, k), abs=1e-8)
        assert spline.taylor(s)[:, :, k] == pytest.approx(oracle(s, k) / factorial(k), abs=1e-8)


def test_an_open_spline_continues_along_its_end_tangents():
    s = np.linspace(0, 10, 200)
    parabola = Basis(10, 12, False).fit(s, s[:, None] ** 2)
    assert parabola([-1, 4, 12])[:, 0] == pytest.approx([0, 16, 100 + 2 * 20], abs=1e-7)


def test_the_surface_has_four_continuous_derivatives_also_at_the_seam(club):
    for k in range(5):
        before, after = (club.surface(club.surface.knots + step, k) for step in (-1e-8, 1e-8))
        assert np.abs(after - before).max() < 1e-7 * np.abs(club.surface(club.edges.s, k)).max()


def test_smoothing_halves_a_wave_of_its_own_length():
    s = np.linspace(0, 20 * np.pi, 2000, endpoint=False)
    smooth = Basis(20 * np.pi, 400, True).fit(s, np.sin(s / 2)[:, None], smoothing=2)
    assert smooth(s)[:, 0] == pytest.approx(np.sin(s / 2) / 2, abs=2e-3)


@pytest.mark.parametrize("periodic", [True, False])
def test_bounded_minimum_matches_a_dense_solver(periodic):
    rng = np.random.default_rng(1)
    matrix = sparse.vstack([difference_matrix(30, 2, periodic), 0.1 * sparse.eye_array(30)]).tocsr()
    target, (low, high) = rng.normal(size=matrix.shape[0]), rng.uniform(0.1, 1, (2, 30))
    x = bounded_minimum(matrix.T @ matrix, -matrix.T @ target, -low, high, periodic, 1e-12)
    assert x == pytest.approx(
        lsq_linear(matrix.toarray(), target, (-low, high), "bvls").x, abs=1e-6
    )
