import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def reference_data():
    """The folder of third-party circuits, tyres and laps."""
    folder = os.environ.get("LAPOPT_REFERENCE_DATA")
    if not folder:
        pytest.skip("LAPOPT_REFERENCE_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture
def cli(tmp_path):
    """Run `lapopt` in a scratch folder and return the finished process."""

    def run(*arguments, env=None):
        return subprocess.run(
            [sys.executable, "-m", "lapopt", *map(str, arguments)],
            cwd=tmp_path,
            env={**os.environ, **(env or {})},
            capture_output=True,
            encoding="utf-8",
            timeout=600,
        )

    return run


def pytest_sessionfinish(session):
    """With LAPOPT_FORBID_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("LAPOPT_FORBID_SKIPS") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
