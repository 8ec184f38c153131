"""Seeded damage to a file of each format: a valid track or an InputError, and nothing else."""

import json
import random
import re
import zipfile

import numpy as np
import pytest
import yaml
from PIL import Image

from benchmarks.track_cloud import write_las
from lapopt import InputError, load_track
from lapopt.files import bundled

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
ODDITIES = ["", "nan", "1e999", "-1", "0", "1e7", "abc", "1,5", "[]", "null", '"', "\x00", "1e-300"]


def ring(radius, degrees=False):
    angle = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    points = radius * np.column_stack([np.cos(angle), np.sin(angle), np.sin(angle) / 50])
    return (points / [1e5, 1e5, 1] + [9, 20, 0] if degrees else points).round(7).tolist()


def lines(rows, pattern="{},{},{}", head=""):
    return head + "\n".join(pattern.format(*row) for row in rows)


def placemark(radius):
    text = lines(ring(radius, True))
    return f"<Placemark><LineString><coordinates>{text}</coordinates></LineString></Placemark>"


def listed(rows):
    return [{"position": row, "class": "blue"} for row in rows]


FILES = {
    "centre.csv": (lines(ring(40), "{},{},{},4,4", "x,y,z,right,left\n"), {}),
    "pairs.csv": (
        lines(
            np.hstack([ring(36), ring(44)]), "{0},{1},{3},{4}", "left_x,left_y,right_x,right_y\n"
        ),
        {},
    ),
    "ribbon.csv": (
        lines(
            np.column_stack([ring(40), np.radians(np.arange(90, 450, 15))]),
            "{},{},{},{},0,0.1,-4,4",
            "x_m,y_m,z_m,theta_rad,mu_rad,phi_rad,w_tr_right_m,w_tr_left_m\n",
        ),
        {},
    ),
    "log.csv": (lines(ring(40, True) * 2, head="lon,lat,alt\n"), {"width": 8}),
    "cones.csv": (lines(ring(10), "blue,{},{}") + lines(ring(14), "yellow,{},{}", "\n"), {}),
    "pacsim.yaml": (
        yaml.safe_dump({"track": {"left": listed(ring(10)), "right": listed(ring(14))}}),
        {},
    ),
    "map.yaml": (
        "image: map.png\nresolution: 0.1\norigin: [1, 2, 0]\nnegate: 0\n"
        "free_thresh: 0.2\noccupied_thresh: 0.6\n",
        {"direction": "clockwise"},
    ),
    "edges.kml": (f"<kml>{placemark(36)}{placemark(44)}</kml>", {}),
    "line.geojson": (
        json.dumps({"type": "LineString", "coordinates": ring(40, True)}, indent=0),
        {"width": 8},
    ),
    "lap.gpx": (
        lines(ring(40, True), '<trkpt lon="{}" lat="{}"/>', "<gpx>") + "</gpx>",
        {"width": 8},
    ),
    "layout.toml": (bundled("tracks")["indoor"].read_text(), {}),
}


def damaged(text, rng):
    rows, at = text.split("\n"), rng.randrange(len(text))
    row, number = rng.randrange(len(rows)), rng.choice(list(re.finditer(r"-?\d[\d.e-]*", text)))
    return rng.choice(
        [
            text[:at],
            text[:at] + text[at + 1 :],
            "\n".join(rows[:row] + rows[row + rng.randint(1, 5) :]),
            "\n".join([*rows[:row], rng.choice(rows), *rows[row:]]),
            *(
                text[: number.start()] + rng.choice(ODDITIES) + text[number.end() :]
                for _ in range(3)
            ),
        ]
    )


@pytest.mark.parametrize("name", FILES)
def test_damage_gives_a_valid_track_or_a_clear_error(write, tmp_path, name):
    radius = np.hypot(*np.ogrid[-40:40, -40:40])
    Image.fromarray((np.abs(radius - 27) < 8).astype(np.uint8) * 255).save(tmp_path / "map.png")
    text, options = FILES[name]
    assert load_track(write(name, text), **options).closed
    for seed in range(40):
        try:
            summary = load_track(
                write(name, damaged(text, random.Random(seed))), **options
            ).summary()
        except InputError as error:
            assert error.file is not None
        else:
            assert json.loads(json.dumps(summary, allow_nan=False))["injectivity_margin"] > 1


@pytest.mark.parametrize("name", ["a.npz", "a.kmz", "map.png", "a.las", "a.laz", "a.xyz"])
def test_cut_or_garbled_bytes_give_a_track_or_a_clear_error(write, tmp_path, name):
    path, radius = tmp_path / name, np.hypot(*np.ogrid[-40:40, -40:40])
    strip = load_track(write("strip.csv", "x,y,width\n0,0,8\n40,0,8"))
    strip.save(tmp_path / "a.npz")
    with zipfile.ZipFile(tmp_path / "a.kmz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("doc.kml", FILES["edges.kml"][0])
    Image.fromarray((np.abs(radius - 27) < 8).astype(np.uint8) * 255).save(tmp_path / "map.png")
    cloud = np.random.default_rng(0).uniform([0, -4, 0], [40, 4, 0.01], (400, 3))
    np.savetxt(tmp_path / "a.xyz", cloud, "%.3f")
    for packed in ("a.las", "a.laz"):
        write_las(tmp_path / packed, [cloud])
    files = {".npz": [path], ".kmz": [path], ".png": [write("map.yaml", FILES["map.yaml"][0])]}
    files = files.get(path.suffix, [tmp_path / "a.npz", path])
    options, whole = FILES["map.yaml"][1] if name == "map.png" else {}, path.read_bytes()
    assert load_track(*files, **options).injectivity_margin > 1
    for rng in map(random.Random, range(20)):
        at = int(rng.random() ** 3 * len(whole))
        path.write_bytes(whole[:at] + rng.choice([b"", rng.randbytes(1) + whole[at + 1 :]]))
        try:
            assert np.isfinite(load_track(*files, **options).surface.coefficients).all()
        except InputError as error:
            assert error.file is not None
