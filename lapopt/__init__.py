"""Minimum-lap-time optimisation on 3D circuits."""

from importlib import import_module
from typing import Any

from lapopt.errors import InputError, LapoptError, SolveError

__version__ = "0.1.0"

# Public names load on first use, so that `import lapopt` and `lapopt --help` are instant.
_HOMES = {
    "Car": "vehicle.car",
    "Envelope": "vehicle.envelope",
    "Equations": "vehicle.model",
    "Lap": "lap",
    "Model": "vehicle.model",
    "Outline": "vehicle.model",
    "Output": "vehicle.model",
    "Problem": "problem",
    "Variable": "vehicle.model",
    "integrate": "drive.simulator",
    "check_fmu": "fmi.check",
    "export_fmu": "fmi.export.writer",
    "track_parameters": "fmi.spline_parameters",
    "load_lap": "run_folder",
    "load_problem": "problem",
    "load_tyre": "garage",
    "load_vehicle": "garage",
    "race": "drive.racing",
    "simulate": "drive.lap_drive",
    "plot_envelope": "output.vehicle_plots",
    "plot_tyre": "output.vehicle_plots",
    "solve": "solving",
    "compare": "study.comparison",
    "load_sweep": "study.sweeps.result",
    "sensitivity": "study.sensitivities",
    "sweep": "study.sweeps.sweeping",
    "tune": "study.tuning",
    "solve_on_line": "lines",
    "corner_table": "output.corners",
    "figures": "output.report",
    "find_corners": "output.corners",
    "time_gap": "output.comparison",
    "write_report": "output.report",
    "Track": "track.track",
    "TrackJoint": "track.joint",
    "load_track": "track.load",
    "track_from_centreline": "track.fit",
    "track_from_edges": "track.fit",
}

__all__ = ["InputError", "LapoptError", "SolveError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lapopt' has no attribute '{name}'")
    return getattr(import_module(f"lapopt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
