"""Exports, fixed lines and the report: their accuracy, and how their cost grows with the track."""

import tempfile
from pathlib import Path

import numpy as np

import lapopt
from benchmarks.harness import print_table, timed
from benchmarks.random_tracks import random_track
from lapopt.lines.fitting import fit_line
from lapopt.optimize.edge_rows import pose
from lapopt.output.waypoints import waypoints

LAPS = [
    ("club", "gt3", "double-track"),
    ("grand_prix", "formula1", "point-mass"),
    ("indoor", "roboracer", "double-track"),
]
# The spacing, the noise's σ and the decimals kept.
SPOILED = [(2, 0, 7), (2, 0, 2), (10, 0, 7), (1, 0.05, 7), (4, 0.2, 7)]


def smoothing_row(track, vehicle, model):
    lap = lapopt.solve(track, vehicle, model)
    task, points = lap.problem.task(), waypoints(lap, lap.track.edges.s[1] / 4)
    own, yaw = pose(task, lap.trajectory)
    w = np.interp(task.corridor.s, points.s, points.w)
    clearance = task.corridor.gaps(w, yaw, 1.0).clearance.min()
    lateral = points.curvature * points.v**2, lap.at(points.s)["ay"]
    roughness = np.divide(*(np.abs(np.diff(a)).sum() for a in lateral))
    moved = np.abs(w - own).max()
    return (
        f"{vehicle} on {track}",
        f"{1e3 * moved:.0f}",
        f"{1e3 * clearance:.1f}",
        f"{roughness:.2f}",
    )


def spoiled_row(lap, step, noise, decimals):
    points = waypoints(lap, step).position[:-1]
    points = (points + np.random.default_rng(0).normal(0, noise, points.shape)).round(decimals)
    again = lapopt.solve_on_line(lap.problem, line=points)
    moved = again.summary["line"]["max_moved_m"]
    return step, noise, decimals, f"{moved:.3f}", f"{again.time / lap.time - 1:+.2%}"


def cost_row(length, folder):
    lap = lapopt.solve(random_track(0, length), "gt3", "point-mass")
    points, page = waypoints(lap, 2.0).position, folder / "lap.html"
    jobs = [
        lambda: lap.export(folder / "line.csv", "tum", overwrite=True),
        lambda: lap.report(page, overwrite=True),
        lambda: fit_line(lap.track, points),
        lambda: lapopt.solve_on_line(lap.problem),
    ]
    return length, *(f"{timed(job)[1]:.2f}" for job in jobs), f"{page.stat().st_size / 1e6:.1f}"


def main():
    header = ["lap", "line moved, mm", "least clearance, mm", "variation of v²κ over that of ay"]
    print_table("Smoothing of exports", header, (smoothing_row(*case) for case in LAPS))
    lap = lapopt.solve("club", "gt3", "point-mass")
    header = ["spacing, m", "noise σ, m", "decimals", "moved at most, m", "lap time"]
    print_table("The optimal line, spoiled", header, (spoiled_row(lap, *case) for case in SPOILED))
    header = ["length, m", "export", "report", "fit a line", "minimum-curvature lap", "page, MB"]
    with tempfile.TemporaryDirectory() as name:
        lap.report(Path(name, "imports.html"))
        print_table("CPU seconds", header, (cost_row(size, Path(name)) for size in (2000, 20000)))


if __name__ == "__main__":
    main()
