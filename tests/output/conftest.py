import base64
import json
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

import lapopt
from lapopt.track.fit import track_from_centreline


@pytest.fixture(scope="session")
def club():
    return lapopt.load_track("club")


@pytest.fixture(scope="session")
def particle(club):
    return lapopt.solve(club, "gt3", "point-mass")


@pytest.fixture(scope="session")
def car(club):
    return lapopt.solve(club, "gt3", "double-track")


@pytest.fixture(scope="session")
def standing(club):
    return lapopt.solve(club, "gt3", "point-mass", start="standing")


class Browser:
    """One tab of headless Chromium, driven over its DevTools pipe, so that no port is opened."""

    FLAGS = (
        "--headless --disable-gpu --enable-unsafe-swiftshader --disable-quic --no-first-run "
        "--disable-background-networking --disable-component-update --disable-sync "
        "--remote-debugging-pipe --window-size=1440,1300"
    )

    def __init__(self, program, profile):
        flags = [*self.FLAGS.split(), f"--user-data-dir={profile}"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
        # Chromium reads commands from descriptor 3 and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program, *flags]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events, self._unread, self._session = [], b"", {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def call(self, method, **parameters):
        message = {"id": 1, "method": method, "params": parameters, **self._session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self._receive()):
            self.events.append(answer)
        assert "result" in answer, answer
        return answer["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self.process.stdout.read1(1 << 20)
            assert chunk, "Chromium has stopped"
            self._unread += chunk
        text, _, self._unread = self._unread.partition(b"\0")
        return json.loads(text)

    def value(self, script):
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait_for(self, condition):
        for _ in range(1200):
            if self.value(f"Boolean({condition})"):
                return
            assert not self.errors()
            self.value("new Promise((done) => setTimeout(done, 100))")
        raise AssertionError(f"never true: {condition}")

    def open(self, page):
        self.events.clear()
        self.call("Page.navigate", url=page.as_uri())
        self.wait_for(f"location.href == '{page.as_uri()}' && document.body?.dataset.ready")

    def mouse(self, x, y, kind="mouseMoved", **more):
        self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, **more)
        self.value("new Promise(requestAnimationFrame)")

    def _seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def errors(self):
        return [
            *self._seen("Runtime.exceptionThrown"),
            *(call for call in self._seen("Runtime.consoleAPICalled") if call["type"] == "error"),
            *(log for log in self._seen("Log.entryAdded") if log["entry"]["level"] == "error"),
        ]

    def requests(self):
        urls = [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]
        return [url for url in urls if not url.startswith("data:")]

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def close(self):
        # Chromium quits when its pipe closes.
        self.process.communicate(timeout=60)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program or os.name != "posix":
        pytest.skip("needs chromium on PATH, and a POSIX shell")
    tab = Browser(program, tmp_path_factory.mktemp("profile"))
    yield tab
    tab.close()


@pytest.fixture(scope="session")
def ring():
    """The ideal car on a level left-hand circle. It hugs the inner edge, of radius 48 m."""
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    track = track_from_centreline(50 * np.cos(angle), 50 * np.sin(angle), 2, 2, closed=True)
    return lapopt.solve(track, "ideal")


@pytest.fixture(scope="session")
def renamed():
    """A lap with other entries in its summary."""
    return lambda lap, **entries: replace(lap, summary={**lap.summary, **entries})
