import numpy as np
import pytest

import lapopt
from tests.fmi import puck


@pytest.fixture(scope="session")
def club():
    return lapopt.load_track("club")


@pytest.fixture(scope="session")
def ring():
    return puck.ring()


@pytest.fixture(scope="session")
def puck_fmu(tmp_path_factory):
    return puck.write(tmp_path_factory.mktemp("puck") / "puck.fmu")


@pytest.fixture(scope="session")
def formula1():
    return lapopt.load_vehicle("formula1")


@pytest.fixture(scope="session")
def exported(tmp_path_factory, formula1, club):
    """The double-track Formula One car, which has six algebraic variables."""
    path = tmp_path_factory.mktemp("exported") / "formula1.fmu"
    lapopt.export_fmu(formula1.build("double-track"), club, path)
    return path


@pytest.fixture(scope="session")
def assert_same_kernels():
    """Compare two kernels' values and derivatives, each relative to its largest at a point."""

    def compare(kernel, reference, variables, road, nominals, hessian_tolerance=2e-3):
        def dense(source, name, *weights):
            nonzeros, (i, j) = (
                getattr(source, name)(variables, road, *weights),
                getattr(source, f"{name}_pattern"),
            )
            matrices = np.zeros((len(variables), max(rows.shape[1], len(nominals)), len(nominals)))
            matrices[:, i, j] = nonzeros * nominals[j] * (nominals[i] if weights else 1)
            return matrices

        rows = reference.value(variables, road)
        np.testing.assert_allclose(kernel.value(variables, road), rows, rtol=1e-9, atol=1e-11)
        weights = np.random.default_rng(0).normal(size=rows.shape) / np.abs(rows).mean(axis=0)
        for name, more, tolerance in (
            ("jacobian", (), 1e-6),
            ("hessian", (weights,), hessian_tolerance),
        ):
            found, expected = dense(kernel, name, *more), dense(reference, name, *more)
            errors = np.abs(found - expected).max(axis=(1, 2)) / np.abs(expected).max(axis=(1, 2))
            assert errors.max() < tolerance, name

    return compare
