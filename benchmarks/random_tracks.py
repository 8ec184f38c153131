"""Random closed 3D circuits, for robustness and scaling runs.

    python -m benchmarks.random_tracks     fits seeds 0 to 49 and one circuit of 50 km

A circuit is a tour through scattered points, with its crossings undone and its corners rounded.
"""

import time

import numpy as np

from lapopt.track.fit import fit_survey
from lapopt.track.layout import Layout
from lapopt.track.polyline import chords, turns
from lapopt.track.track import Track

METRES_PER_CORNER = 220
MIN_RADIUS, MAX_RADIUS = 10.0, 400.0
MAX_GRADE, MAX_BANK_DEG = 0.12, 20.0


def random_track(seed: int, length: float | None = None) -> Track:
    """A circuit of 1 to 7 km, or about `length` metres, and 8 to 15 m wide.

    Radii go down to 10 m, grades up to 12% and banks up to 20°.
    """
    return fit_survey(random_layout(seed, length).survey(), f"random_{seed}")


def random_layout(seed: int, length: float | None = None) -> Layout:
    rng = np.random.default_rng(seed)
    # These come first, so that a seed keeps its character at any length.
    drawn, width, hilly, banked = rng.uniform([1050, 9, 0.3, 0.5], [7000, 14, 1.5, 1.5])
    length = length or drawn
    corners = _untangled(_scattered(rng, max(round(length / METRES_PER_CORNER), 6)))
    straights, radii, angles = _rounded(rng, corners, length)
    arcs = radii * np.abs(angles)
    heights = min(hilly, 1) * _hills(rng, np.cumsum(np.column_stack([straights, arcs])))
    widths = np.clip(width + rng.uniform(-1, 1, len(radii)), 8, 15)
    # Only a long bend has room for steep banking to build up.
    steepest = banked * MAX_BANK_DEG
    banks = np.minimum(
        rng.uniform(-0.2, 1, len(radii)) * np.minimum(steepest, arcs / 5), MAX_BANK_DEG
    )
    segments = []
    for i, angle in enumerate(np.degrees(angles)):
        bend = {"left" if angle > 0 else "right": abs(angle), "radius": radii[i], "bank": banks[i]}
        segments.append({"straight": straights[i]})
        segments.append({**bend, "width": widths[i], "height": heights[2 * i + 1]})
    # Start in the middle of the first straight.
    segments[0] = {"straight": straights[0] / 2}
    segments.append({"straight": straights[0] / 2})
    return Layout(
        width=np.median(widths),
        segments=segments,
        closed=True,
        height=heights[-1],
        crown=rng.uniform(0, 0.08),
        transition=120,
    )


def _scattered(rng, count):
    """Points at unit density, in a 2:1 field, no two closer than 0.55."""
    size, points = np.sqrt(count * np.array([2, 0.5])), np.empty((0, 2))
    while len(points) < count:
        candidate = rng.uniform(0, size)
        if (np.linalg.norm(points - candidate, axis=1) > 0.55).all():
            points = np.vstack([points, candidate])
    return points


def _untangled(points):
    """The points in the order of a tour that no reversal of a stretch shortens (2-opt)."""
    improved = True
    while improved:
        improved = False
        for i in range(len(points) - 2):
            a, b, c, d = points[i], points[i + 1], points[i + 2 :], np.roll(points, -1, 0)[i + 2 :]
            gain = np.linalg.norm(a - b) + np.linalg.norm(c - d, axis=1)
            gain -= np.linalg.norm(a - c, axis=1) + np.linalg.norm(b - d, axis=1)
            if gain.max() > 1e-9:
                j = i + 2 + gain.argmax()
                points[i + 1 : j + 1], improved = points[j:i:-1].copy(), True
    return points


def _rounded(rng, corners, length):
    """The straight before each corner, and its radius and angle, for a lap of `length`."""
    sides, angles = np.roll(np.linalg.norm(chords(corners, True), axis=1), 1), turns(corners, True)
    wanted = np.exp(rng.uniform(np.log(0.8 * MIN_RADIUS), np.log(MAX_RADIUS), len(angles)))
    reach, scale = np.tan(np.abs(angles) / 2), length / sides.sum()
    for _ in range(8):
        room = 0.48 * scale * np.minimum(sides, np.roll(sides, -1)) / reach
        radii = np.minimum(np.maximum(wanted, MIN_RADIUS), room)
        straights = scale * sides - radii * reach - np.roll(radii * reach, 1)
        scale *= length / (straights.sum() + radii @ np.abs(angles))
    if radii.min() < MIN_RADIUS:
        return _rounded(rng, np.delete(corners, radii.argmin(), axis=0), length)
    return straights, radii, angles


def _hills(rng, along):
    """Heights at the given distances: waves of 600 m to 2.5 km that fit the lap."""
    waves = np.maximum(np.round(along[-1] / rng.uniform(600, 2500, 4)), 1) * 2 * np.pi / along[-1]
    heights = np.sin(np.outer(along, waves) + rng.uniform(0, 2 * np.pi, 4)) @ (1 / waves)
    keyed, spans = heights[1::2], np.diff(along[1::2], prepend=0)
    spans[0] -= along[0] / 2
    steepest = np.abs((keyed - np.roll(keyed, 1)) / spans).max()
    # The smooth curve between two keyed heights is up to 1.5 times as steep as their chord.
    return heights * MAX_GRADE / (1.5 * steepest)


def main():
    print("seed  length m  margin  grade %  bank °  fit ms")
    for seed, length in [*((seed, None) for seed in range(50)), (0, 50_000)]:
        survey, started = random_layout(seed, length).survey(), time.process_time()
        track = fit_survey(survey)
        elapsed, figures = time.process_time() - started, track.summary()
        print(
            f"{seed:4} {track.length:9.0f} {track.injectivity_margin:7.2f} "
            f"{figures['max_grade_percent']:8.1f} {figures['max_bank_deg']:7.1f} "
            f"{1e3 * elapsed:7.0f}"
        )


if __name__ == "__main__":
    main()
