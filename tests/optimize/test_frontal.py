"""The frontal solver, called as IPOPT calls it, against dense linear algebra."""

from ctypes import byref, c_int, c_void_p

import numpy as np
import pytest

from lapopt.optimize.frontal import frontal_library


def factorise_and_solve(matrix, order, right, threshold, room=100):
    library = frontal_library()
    if library is None:
        pytest.skip("no C compiler")
    rows, columns = np.nonzero(np.triu(matrix))
    # IPOPT repeats entries, which add up.
    values = np.tile(matrix[rows, columns] / 2, 2)
    rows, columns = (np.tile(index + 1, 2).astype(np.intc) for index in (rows, columns))
    n, nz, order, x = len(matrix), len(values), order.astype(np.intc), right.copy()
    keep, scratch, controls, info = (np.zeros(k, np.intc) for k in (3 * n, 2 * n, 30, 20))
    pivoting, one = np.array([threshold, 0, 0, 0, 0.0]), np.ones(1, np.intc)
    iw, a = np.zeros(2 * nz + room * n, np.intc), np.append(values, np.zeros(room * n))

    def call(name, *arguments):
        pointers = [
            byref(c_int(x)) if isinstance(x, int) else c_void_p(x.ctypes.data) for x in arguments
        ]
        getattr(library, name)(*pointers)

    library.set_order(c_void_p(order.ctypes.data), n)
    call(
        "ma27ad",
        n,
        nz,
        rows,
        columns,
        iw,
        len(iw),
        keep,
        scratch,
        one,
        0,
        controls,
        pivoting,
        info,
        a,
    )
    library.set_order(None, 0)
    factors = a, len(a), iw, len(iw)
    call(
        "ma27bd", n, nz, rows, columns, *factors, keep, one, one, scratch, controls, pivoting, info
    )
    if info[0] == 0:
        call("ma27cd", n, *factors, np.zeros(n), one, x, scratch, one, controls, pivoting)
    return info[0], info[14], x


def saddle(generator, size=160):
    """A cyclic band with an indefinite diagonal, a third of it zero."""
    distance = np.abs(np.subtract.outer(np.arange(size), np.arange(size)))
    near = np.minimum(distance, size - distance) <= 6
    matrix = np.triu(
        generator.normal(size=(size, size)) * near * (generator.random(near.shape) < 0.7)
    )
    multipliers = np.arange(size) % 3 == 0
    matrix[np.ix_(multipliers, multipliers)] = 0
    return matrix + matrix.T


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("threshold", [1e-4, 0.1])
def test_solution_and_inertia(seed, threshold):
    generator = np.random.default_rng(seed)
    matrix = saddle(generator)
    order = generator.permutation(len(matrix)) if seed % 2 else np.arange(len(matrix))
    right = generator.normal(size=len(matrix))
    status, negatives, x = factorise_and_solve(matrix, order, right, threshold, room=200)
    assert (status, negatives) == (0, (np.linalg.eigvalsh(matrix) < 0).sum())
    np.testing.assert_allclose(matrix @ x, right, atol=1e-6)


def test_a_singular_matrix_and_a_lack_of_room_are_reported():
    matrix, order = saddle(np.random.default_rng(0)), np.arange(160)
    assert factorise_and_solve(matrix, order, np.ones(160), 0.1, room=3)[0] in (-3, -4)
    matrix[7], matrix[:, 7] = 0, 0
    assert factorise_and_solve(matrix, order, np.ones(160), 0.1)[0] == -5
