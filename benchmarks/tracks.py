"""Fit and solve every track sample in LAPOPT_REFERENCE_DATA.

    python -m benchmarks.tracks [--model M] [--vehicle V] [NAME]...

On cones and maps, `gap` is the least distance from the car's outline to a boundary cone or a
blocked cell of the original file. On maps, `bays` is its least distance to a stretch of edge that
is no wall: while the car keeps off those, what the fit cut off cannot have cost lap time.
"""

import argparse
import sys
import time
from dataclasses import replace

import numpy as np
import shapely

import lapopt
from benchmarks.harness import reference_data
from benchmarks.track_samples import edge_points, nearest, obstacles, samples
from lapopt.track.plane import direction, frame, leftward

# Farther than this from every blocked cell, an edge is no wall: two cells.
BAY_DEPTH = 0.1


def outlines(lap):
    """The body's rectangle at close intervals. It follows the road if the model has no yaw."""
    s = np.linspace(0, lap.track.length, 4 * len(lap.track.edges.s))
    body, here = lap.problem.vehicle.build(lap.summary["model"]).body, lap.at(s)
    tangent = frame(lap.track.anchor, s).tangent
    forward = direction(np.arctan2(tangent[:, 1], tangent[:, 0]) + here.get("yaw", 0))
    centre, side = np.column_stack([here["x"], here["y"]]), body.half_width * leftward(forward)
    front, rear = centre + body.front * forward, centre - body.rear * forward
    return shapely.convex_hull(
        shapely.multipoints(np.stack([front + side, front - side, rear - side, rear + side], 1))
    )


def clearances(sample, lap):
    """Words for the table, and whether the car touches nothing."""
    walls = obstacles(sample.files[0])
    if walls is None:
        return "", True
    car = outlines(lap)
    gap = nearest(walls, car).min()
    if sample.files[0].parent.name != "maps":
        return f"gap {gap:.4f} m", gap > 0
    edge = shapely.points(np.concatenate(edge_points(lap.track)))
    bays = nearest(shapely.STRtree(car), edge[nearest(walls, edge) > BAY_DEPTH]).min(initial=np.inf)
    return f"gap {gap:.4f} m, bays {bays:.3f} m", gap > 0 and bays > 0.01


def run(sample, model):
    """Print one row, and return whether it meets every target."""
    started = time.process_time()
    track = sample.load()
    fitted, error = time.process_time(), track.residuals.edge.max()
    row = f"{sample.name[:26]:26} {track.injectivity_margin:7.2f} {error:7.3f}"
    row += f" {fitted - started:6.2f}"
    try:
        lap = lapopt.solve(track, sample.vehicle, model=model)
    except lapopt.SolveError as failure:
        print(f"{row}  FAILED: {failure}", flush=True)
        return False
    elapsed, (remark, clear) = time.process_time() - fitted, clearances(sample, lap)
    met = clear and error <= sample.tolerance and lap.summary["status"] == "optimal"
    verdict = "" if met else f" MISSED ({lap.summary['status']})"
    print(f"{row} {elapsed:7.2f} {lap.time:8.3f} {sample.vehicle:16}{remark}{verdict}", flush=True)
    return met


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="parts of the samples' paths")
    parser.add_argument("--model", default="double-track")
    parser.add_argument("--vehicle", help="one car for all, instead of one that fits each")
    arguments = parser.parse_args()
    chosen = [
        replace(sample, vehicle=arguments.vehicle or sample.vehicle)
        for sample in samples(reference_data())
        if any(name in sample.files[0].as_posix() for name in arguments.names or [""])
    ]
    print(f"{'sample':26}  margin  edge m  fit s solve s    lap s")
    met = [run(sample, arguments.model) for sample in chosen]
    print(f"{sum(met)} of {len(met)} meet every target")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
