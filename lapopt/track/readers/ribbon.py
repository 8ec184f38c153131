"""A ribbon: a spine with the attitude Rz(θ) Ry(μ) Rx(φ), and signed widths along the surface."""

import numpy as np

from lapopt.track.readers import Request
from lapopt.track.survey import Survey, survey_edge_pairs

NAME = "CSV"
OPTIONS = ("closed", "columns")


def recognises(request: Request) -> bool:
    return request.has_column("phi_rad")


def read(request: Request) -> Survey:
    table = request.table
    spine = np.column_stack([table.column(name) for name in ("x_m", "y_m", "z_m")])
    theta, mu, phi = (table.column(name) for name in ("theta_rad", "mu_rad", "phi_rad"))
    lean = np.sin(mu) * np.sin(phi)
    lateral = np.column_stack(
        [
            np.cos(theta) * lean - np.sin(theta) * np.cos(phi),
            np.sin(theta) * lean + np.cos(theta) * np.cos(phi),
            np.cos(mu) * np.sin(phi),
        ]
    )
    left, right = table.column("w_tr_left_m"), table.column("w_tr_right_m")
    if np.median(right) > 0:
        raise table.error(int(np.argmax(right > 0)), "a ribbon's w_tr_right_m must be negative")
    axes = slice(3 if request.options.get("heights", True) else 2)
    edges = ((spine + width[:, None] * lateral)[:, axes] for width in (left, right))
    return survey_edge_pairs(next(edges), next(edges), request.closed)
