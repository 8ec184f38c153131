"""Stretches and warm starts change how fast a lap is found, and not the lap."""

from dataclasses import replace

import numpy as np
import pytest

import lapopt
from benchmarks.random_tracks import random_track
from lapopt.optimize import separable, solver
from lapopt.optimize.stage import STRETCHES
from lapopt.optimize.stretches import stretches_to_solve


@pytest.fixture(scope="module")
def lap():
    return lapopt.solve(random_track(1, 10_000), "gt3")


def test_the_lap_is_that_of_a_solve_in_one_piece(lap, monkeypatch):
    assert STRETCHES in [stage["status"] for stage in lap.summary["stages"]]
    monkeypatch.setattr(solver, "stretches_to_solve", lambda *_: [])
    whole = lapopt.solve(lap.problem)
    assert lap.time == pytest.approx(whole.time, abs=lap.error)
    assert lap.summary["iterations"] < whole.summary["iterations"]


def test_stretches_cover_a_circuit_and_lap_over_its_start(lap):
    task, mesh = lap.problem.task(), lap.layout.mesh
    finer = mesh.split(2)
    stretches = stretches_to_solve(task, finer, mesh)
    covered = np.bincount(np.concatenate(stretches) % finer.intervals)
    assert len(covered) == finer.intervals
    assert (covered.min(), covered[0]) == (1, 2)
    open_run = stretches_to_solve(task, replace(finer, periodic=False), mesh)
    assert open_run[-1].stop == finer.intervals


def test_a_repair_solves_only_the_stretches_that_it_changes(lap):
    task, mesh = lap.problem.task(), lap.layout.mesh
    assert stretches_to_solve(task, mesh, mesh) == []
    repaired = mesh.split(1 + (np.arange(mesh.intervals) == 50))
    assert [50 in stretch for stretch in stretches_to_solve(task, repaired, mesh)] == [True]


def test_restrained_multipliers_reach_the_same_lap_sooner(lap, monkeypatch):
    grippier = lap.problem.changed({"vehicle.tyres.grip_scale": 1.02})
    restrained = lapopt.solve(grippier, guess=lap)
    monkeypatch.setattr(separable, "_MULTIPLIER_STEP", np.inf)
    free = lapopt.solve(grippier, guess=lap)
    assert restrained.time == pytest.approx(free.time, abs=0.1 * lap.error)
    assert restrained.summary["iterations"] < free.summary["iterations"]
