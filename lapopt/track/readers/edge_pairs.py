"""Facing points of both edges: right_bound_x … left_bound_z."""

import numpy as np

from lapopt.track.readers import Request
from lapopt.track.survey import Survey, survey_edge_pairs

NAME = "CSV"
OPTIONS = ("closed", "columns")


def _names(side: str, axis: str) -> tuple[str, ...]:
    stems = (f"{side}_bound_{axis}", f"{side}_{axis}", f"{axis}_{side}")
    return (*stems, *(f"{stem}_m" for stem in stems))


def recognises(request: Request) -> bool:
    return request.has_column(*_names("left", "x"), *_names("right", "x"))


def read(request: Request) -> Survey:
    table = request.table
    has_heights = table.has(*_names("left", "z"), *_names("right", "z"))
    axes = "xyz" if request.options.get("heights", True) and has_heights else "xy"
    left, right = (
        np.column_stack([table.column(*_names(side, axis)) for axis in axes])
        for side in ("left", "right")
    )
    return survey_edge_pairs(left, right, request.closed)
