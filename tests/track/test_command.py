import json
import subprocess
import sys

import pytest


def test_fit_saves_a_track_and_a_picture_that_info_reads(cli, tmp_path):
    arguments = "track", "fit", "club", "--reverse", "--section", "100:400", "--out", "a.npz"
    fitted = json.loads(cli(*arguments, "--json").stdout)
    assert (fitted["length_m"], fitted["closed"]) == (pytest.approx(300), False)
    assert fitted.keys() >= {
        "injectivity_margin",
        "max_edge_error_m",
        "max_bank_deg",
        "height_range_m",
    }
    assert (tmp_path / "a.fit.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(cli("track", "info", "a.npz", "--json").stdout) == fitted
    again = cli(*arguments)
    assert (again.returncode, "already exists" in again.stderr) == (2, True)


def test_a_csv_loads_without_the_heavy_libraries(write):
    path = write("a.csv", "x,y,z,right,left\n0,0,0,4,4\n50,0,1,4,4\n100,9,0,4,4")
    script = "import sys, lapopt; lapopt.load_track(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, path], text=True).split()
    heavy = {
        "pandas",
        "pydantic",
        "pyproj",
        "yaml",
        "scipy.interpolate",
        "scipy.optimize",
        "scipy.spatial",
    }
    assert not heavy.intersection(loaded)
