import errno
import hashlib
import json
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from lapopt import InputError, load_track
from lapopt.track.catalogue import Circuit, catalogue

SQUARE = [[9, 48], [9, 48.002], [9.003, 48.002], [9.003, 48], [9, 48]]
CONTENT = json.dumps({"type": "LineString", "coordinates": SQUARE}).encode()


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The served file of a circuit `square`, on a server of this test's own."""
    file = tmp_path / "www/owner/repo/abc/square.geojson"
    file.parent.mkdir(parents=True)
    file.write_bytes(CONTENT)
    files = (("square.geojson", hashlib.sha256(CONTENT).hexdigest()),)
    circuit = Circuit("square", "owner/repo", "abc", files, "MIT", 11, "anticlockwise")
    monkeypatch.setitem(catalogue(), "square", circuit)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setenv("LAPOPT_CATALOGUE_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_circuit_is_downloaded_once_and_credited(served):
    track = load_track("Square")
    assert (track.name, track.direction) == ("square", "anticlockwise")
    assert track.source == "github.com/owner/repo at abc, licence MIT"
    assert track.notes == ("the width of 11 m is nominal, not measured",)
    served.unlink()
    assert load_track("square", reverse=True).direction == "clockwise"
    assert load_track("square", width=7).summary()["min_width_m"] == pytest.approx(7, abs=0.4)


def test_a_damaged_copy_is_fetched_again(served):
    (local,) = catalogue()["square"].fetch()
    local.write_bytes(b"damaged")
    assert catalogue()["square"].fetch()[0].read_bytes() == CONTENT


def test_two_downloads_at_once_both_succeed(served):
    with ThreadPoolExecutor(2) as pool:
        copies = list(pool.map(Circuit.fetch, [catalogue()["square"]] * 2))
    assert [local.read_bytes() for (local,) in copies] == [CONTENT] * 2


def test_a_full_disk_leaves_no_copy_and_is_not_taken_for_the_network(served, monkeypatch):
    def fill_up(self, url, file, *_):
        Path(file).write_bytes(CONTENT[:9])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("pooch.HTTPDownloader.__call__", fill_up)
    with pytest.raises(InputError, match=r"cannot write .*No space left"):
        load_track("square")
    assert not catalogue()["square"].downloaded


def test_other_content_is_discarded(served):
    served.write_bytes(CONTENT + b" ")
    with pytest.raises(InputError, match="SHA-256"):
        load_track("square")
    assert not catalogue()["square"].downloaded


def test_a_missing_file_gives_the_status(served):
    served.unlink()
    with pytest.raises(InputError, match="status 404"):
        load_track("square")


def test_offline_it_says_what_it_needs(served, monkeypatch):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LAPOPT_CATALOGUE_URL", f"http://127.0.0.1:{unused.getsockname()[1]}")
        with pytest.raises(InputError, match=r"save http.*/abc/square.geojson as .*square.geojson"):
            load_track("square")


def test_the_command_gets_a_real_entry(served, reference_data, tmp_path, cli):
    monaco = catalogue()["monaco"]
    file = tmp_path / "www" / monaco.repository / monaco.commit / monaco.files[0][0]
    file.parent.mkdir(parents=True)
    file.write_bytes((reference_data / "geo" / file.name).read_bytes())
    result = json.loads(cli("track", "get", "monaco", "--json").stdout)
    assert (result["licence"], result["nominal_width_m"]) == ("MIT", 9)
    assert json.loads(cli("track", "list", "--json").stdout)["catalogue"]["monaco"]["downloaded"]
