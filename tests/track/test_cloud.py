import laspy
import numpy as np
import pytest
from pyproj import CRS, Transformer

from benchmarks.track_cloud import TrueRoad, write_las
from lapopt import InputError, load_track
from lapopt.track.cloud import with_cloud_heights
from lapopt.track.readers.points import read_points


@pytest.fixture(scope="module")
def road():
    return TrueRoad()


@pytest.fixture(scope="module")
def points(road):
    return next(road.scan(150_000))


def test_a_cluttered_cloud_gives_height_bank_and_crown(road, points, tmp_path):
    write_las(tmp_path / "scan.laz", [points])
    height, bank = road.errors(load_track("figure_eight", tmp_path / "scan.laz"))
    assert height < 0.003
    assert bank < 0.1


def test_an_aerial_scan_sees_nothing_under_the_bridge(road, points):
    hidden = (np.abs(points[:, 0] - 50) < 7) & (np.abs(points[:, 1]) < 7) & (points[:, 2] < 3)
    assert hidden.sum() > 1000
    height, _ = road.errors(with_cloud_heights(load_track("figure_eight"), [points[~hidden]]))
    assert height < 0.003


def test_a_cloud_must_cover_the_road(points):
    track = load_track("figure_eight")
    with pytest.raises(InputError, match=r"s = \d+.*no points on the next"):
        with_cloud_heights(track, [points[points[:, 1] > -100]])
    with pytest.raises(InputError, match="share coordinates"):
        with_cloud_heights(track, [points + 5e5])


@pytest.mark.parametrize(
    "text",
    [
        "1.5 2 3 99\n4 5 6.5 99\n",
        "A scan\n\nZ;X;Y\n3;1,5;2\n;;\n6,5;4;5",
        "//X,Y,Z\r\n1.5,2,3\r\n4,5,6.5",
    ],
)
def test_text_clouds_in_their_usual_forms(write, text):
    assert np.vstack(list(read_points(write("a.xyz", text)))).tolist() == [[1.5, 2, 3], [4, 5, 6.5]]


@pytest.mark.parametrize(("name", "text"), [("a.xyz", "1 2 3\n4 five 6\n7 8 9"), ("a.las", "LASF")])
def test_damaged_clouds_are_refused(write, name, text):
    with pytest.raises(InputError, match=name):
        load_track("club", write(name, text))


def test_a_las_file_meets_geographic_edges_through_its_coordinate_system(write, tmp_path):
    line = write("a.geojson", '{"type": "LineString", "coordinates": [[9.5, 48], [9.5, 48.002]]}')
    lon, lat = np.random.default_rng(0).uniform([9.4999, 48], [9.5001, 48.002], (5000, 2)).T
    header = laspy.LasHeader(point_format=6, version="1.4")
    header.add_crs(CRS.from_epsg(32632))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y = Transformer.from_crs(4326, 32632, always_xy=True).transform(lon, lat)
    cloud.z = 300 + 5000 * (lat - 48)
    cloud.write(tmp_path / "a.las")
    track = load_track(line, tmp_path / "a.las", width=10)
    assert track.position([0, track.length])[:, 2] == pytest.approx([300, 310], abs=0.01)
