import numpy as np
import pytest
import shapely
import yaml
from PIL import Image

from benchmarks.track_samples import blocked_cells, edge_points, nearest, road_pieces
from lapopt import InputError, load_track
from lapopt.track import load

FREE, UNKNOWN, WALL = 254, 205, 0
# Cell centres of a map of 14 m by 12 m whose lower left corner is (10, 20), top row first.
X, Y = np.meshgrid(10.025 + 0.05 * np.arange(280), 31.975 - 0.05 * np.arange(240))
RADIUS = np.hypot(X - 16, Y - 25)


def ring():
    return np.where((RADIUS > 2.5) & (RADIUS < 4.5), FREE, WALL)


@pytest.fixture
def save(tmp_path):
    def save_map(cells, image="map.png", **changes):
        Image.fromarray(cells.astype(np.uint8)).save(tmp_path / image)
        meta = {"image": image, "resolution": 0.05, "origin": [10, 20, 0], "negate": 0}
        meta |= {"free_thresh": 0.196, "occupied_thresh": 0.65, **changes}
        (tmp_path / "map.yaml").write_text(yaml.safe_dump(meta))
        return tmp_path / "map.yaml"

    return save_map


def assert_is_the_ring(track, centre=(16, 25)):
    outer, inner = (np.hypot(*(edge - centre).T) for edge in edge_points(track))
    assert (outer, inner) == (pytest.approx(4.5, abs=0.06), pytest.approx(2.5, abs=0.06))


def fit(path):
    return load_track(path, direction="clockwise")


def test_origin_negate_and_yaw_are_honoured(save):
    assert_is_the_ring(fit(save(ring())))
    assert_is_the_ring(fit(save(255 - ring(), "map.pgm", negate=1)))
    assert_is_the_ring(fit(save(ring(), origin=[10, 20, np.pi / 2])), centre=(5, 26))


def test_fitting_a_map_under_its_own_name_leaves_its_picture(save, cli, tmp_path):
    save(ring())
    picture = (tmp_path / "map.png").read_bytes()
    fit_map = "track", "fit", "map.yaml", "--direction", "clockwise", "--out", "map.npz"
    assert [cli(*fit_map).returncode, cli(*fit_map, "--overwrite").returncode] == [0, 0]
    assert (tmp_path / "map.png").read_bytes() == picture


def test_the_lane_need_not_be_the_largest_free_region(save):
    drawing = np.where((np.abs(RADIUS - 2.4) < 0.1) | (np.abs(RADIUS - 4.6) < 0.1), WALL, FREE)
    assert_is_the_ring(fit(save(drawing)))
    with pytest.raises(InputError, match="gap"):
        fit(save(np.where((np.abs(Y - 25) < 0.2) & (X > 19), FREE, drawing)))


def test_unknown_cells_are_walls_but_a_blind_spot_is_not(save):
    cells = np.where(RADIUS > 4.5, UNKNOWN, ring())
    cells[np.hypot(X - 19.5, Y - 25) < 0.06] = UNKNOWN
    assert_is_the_ring(fit(save(cells)))


@pytest.mark.parametrize("seed", range(6))
def test_the_corridor_lies_in_free_space_among_bays_and_speckles(save, seed):
    rng, cells = np.random.default_rng(seed), ring()
    if seed % 2:  # A hall with one thin wall in it.
        hall = (np.abs(X - 17) < 6) & (np.abs(Y - 25) < rng.uniform(1.8, 3))
        cells = np.where(hall & ~((np.abs(X - 17) < 3.5) & (np.abs(Y - 25) < 0.08)), FREE, WALL)
    cells[(np.abs(X - 16) < 0.6) & (Y > 27) & (Y < 31)] = FREE
    cells.flat[rng.choice(np.flatnonzero(cells == FREE), 5)] = WALL
    track = fit(path := save(cells))
    assert track.injectivity_margin > 1.15
    assert nearest(shapely.STRtree(blocked_cells(path)), road_pieces(track)).min() > 0


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"resolution": "fine"}, "resolution"), ({"origin": 3}, "origin"), ({}, "no free lane")],
)
def test_bad_maps_are_refused(save, changes, message):
    with pytest.raises(InputError, match=message):
        fit(save(np.where(X < 16, ring(), WALL), **changes))


def test_the_direction_is_asked_for_and_the_fit_is_cached_by_content(save, monkeypatch):
    first = fit(path := save(ring()))
    with pytest.raises(InputError, match="--direction"):
        load_track(path)
    with monkeypatch.context() as patch:
        patch.setattr(load, "fit_survey", None)
        assert fit(path).fingerprint == first.fingerprint
        assert load_track(path, direction="anticlockwise").direction == "anticlockwise"
    assert fit(save(np.where(RADIUS < 4, ring(), WALL))).length < first.length - 2
