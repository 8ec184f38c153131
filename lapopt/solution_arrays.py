"""A solver's layout and trajectory as the arrays of an NPZ file, for runs and for sweeps."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.layout import Layout
from lapopt.optimize.mesh import Mesh
from lapopt.optimize.scheme import SCHEMES
from lapopt.optimize.trajectory import Prices, Trajectory

PRICES = {f"{field.name}_prices": field.name for field in fields(Prices)}


def to_arrays(layout: Layout, trajectory: Trajectory, **more_header: Any) -> dict[str, Any]:
    mesh = layout.mesh
    header = {
        **more_header,
        "variables": trajectory.names,
        "states": trajectory.states,
        "scheme": mesh.scheme.name,
        "periodic": mesh.periodic,
        "from_rest": mesh.from_rest,
        "barrier": layout.barrier,
        "pad": layout.pad,
    }
    return {
        "header": np.array(json.dumps(header)),
        "breaks": mesh.breaks,
        "pace": layout.pace,
        "smoothing": layout.smoothing,
        "values": trajectory.values,
        **{key: getattr(trajectory.prices, name) for key, name in PRICES.items()},
    }


def from_arrays(arrays: Mapping[str, Array]) -> tuple[Layout, Trajectory]:
    header = json.loads(str(arrays["header"]))
    scheme, names = SCHEMES[header["scheme"]], tuple(header["variables"])
    mesh = Mesh(arrays["breaks"], scheme, header["periodic"], header["from_rest"])
    prices = Prices(*(arrays[key].astype(float) for key in PRICES))
    return (
        Layout(mesh, arrays["pace"], arrays["smoothing"], header["barrier"], header["pad"]),
        Trajectory(mesh, arrays["values"], names, header["states"], prices),
    )
