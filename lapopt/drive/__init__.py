"""Driving in time: simulation, road coupler, tracker, online speed profile and local planner."""

from importlib import import_module
from typing import Any

# As in `lapopt`, the names load on first use.
_HOMES = {
    "Body": "coupler",
    "CarState": "tracker",
    "ClosedLoop": "closed_loop",
    "CoupledCar": "plants",
    "Handling": "handling",
    "JointCar": "plants",
    "Line": "line",
    "Obstacle": "obstacles",
    "Place": "planner",
    "PlanarDoubleTrack": "plants",
    "PlanarState": "coupler",
    "Planner": "planner",
    "Planning": "planner",
    "RoadCoupler": "coupler",
    "Simulator": "simulator",
    "SpeedProfiler": "profile",
    "Tracker": "tracker",
    "Trajectory": "trajectory",
    "Tuning": "tracker",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'lapopt.drive' has no attribute '{name}'")
    return getattr(import_module(f"lapopt.drive.{_HOMES[name]}"), name)
