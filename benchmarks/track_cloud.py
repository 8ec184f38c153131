"""Fit the heights of a synthetic point cloud: accuracy, time and memory.

    python -m benchmarks.track_cloud [MILLIONS]...     by default 0.5 and 5

The road is the bundled figure of eight in plan, with a height given here in closed form: a
bridge 7 m over the crossing, banking of up to 8° and a crown of 8 cm. The points have 1 cm of
noise. One in twenty is an outlier: a parked car, a wall, a footbridge or a stray return.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import lapopt
from lapopt.track.plane import frame, project

NOISE, OUTLIERS, HALF_WIDTH = 0.01, 0.05, 5.5


class TrueRoad:
    """Heights in terms of the centre line, which the fit never sees."""

    def __init__(self):
        self.centre = lapopt.load_track("figure_eight", heights=False, anchor="centre")

    def height(self, s, w):
        turn = 2 * np.pi * s / self.centre.length
        slope = np.tan(np.radians(8)) * np.sin(3 * turn)
        return 3.5 - 3.6 * np.cos(turn - 0.4) + w * slope - 0.08 * (w / HALF_WIDTH) ** 2

    def points(self, s, w):
        return np.column_stack([frame(self.centre.anchor, s).offset(w), self.height(s, w)])

    def scan(self, count, seed=0):
        """Blocks of measured points, which reach half a metre past the edges."""
        rng = np.random.default_rng(seed)
        for size in np.diff(np.append(np.arange(0, count, 250_000), count)):
            s, w = rng.uniform([0, -6], [self.centre.length, 6], (size, 2)).T
            points = self.points(s, w)
            points[:, 2] += rng.normal(0, NOISE, size) + self._clutter(s, w, rng)
            yield points

    def _clutter(self, s, w, rng):
        car = (s % 100 < 4.5) & (np.abs(w - 3) < 1)
        footbridge = np.abs(s - 300) < 3
        wall = np.abs(w) > 5.9
        stray = rng.random(len(s)) < OUTLIERS - (car | footbridge | wall).mean()
        return 1.3 * car + 6 * footbridge + rng.uniform(0, 1, len(s)) * (wall + 3 * stray)

    def errors(self, track):
        """The RMS height error in metres, and the largest bank error in degrees."""
        s = np.linspace(0, self.centre.length, 600, endpoint=False)
        errors = [self._error(track, s, w) for w in np.linspace(-HALF_WIDTH, HALF_WIDTH, 7)]
        bank = np.degrees(np.abs(errors[-1] - errors[0]).max() / (2 * HALF_WIDTH))
        return np.sqrt(np.mean(np.square(errors))), bank

    def _error(self, track, s, w):
        true = self.points(s, np.full(len(s), w))
        place = project(track.anchor, true[:, :2], s * track.length / self.centre.length, 5)
        return track.position(*place)[:, 2] - true[:, 2]


def write_las(path, blocks):
    import laspy

    header = laspy.LasHeader(point_format=0)
    header.scales = np.full(3, 1e-3)
    with laspy.open(path, "w", header=header) as writer:
        for block in blocks:
            record = laspy.ScaleAwarePointRecord.zeros(len(block), header=header)
            record.x, record.y, record.z = block.T
            writer.write_points(record)


def measure(cloud):
    """Run in a process of its own, so that the peak memory is that of the fit."""
    import resource

    started = time.process_time()
    track = lapopt.load_track("figure_eight", cloud)
    elapsed = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )
    height, bank = TrueRoad().errors(track)
    print(f"{elapsed:6.2f} s {peak:5.0f} MB  height {1e3 * height:.2f} mm RMS  bank {bank:.3f}°")


def main():
    for millions in map(float, sys.argv[1:] or ["0.5", "5"]):
        with tempfile.TemporaryDirectory() as folder:
            cloud = Path(folder) / "cloud.las"
            write_las(cloud, TrueRoad().scan(int(millions * 1e6)))
            print(f"{millions:4g} million points:", end=" ", flush=True)
            script = "import sys, benchmarks.track_cloud as b; b.measure(sys.argv[1])"
            environment = {**os.environ, "LAPOPT_CACHE": folder}
            subprocess.run([sys.executable, "-c", script, cloud], env=environment, check=True)


if __name__ == "__main__":
    main()
