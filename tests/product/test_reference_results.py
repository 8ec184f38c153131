"""results/reference stays true. After a deliberate change: `python -m benchmarks.reference`."""

import json

import pytest

from benchmarks.reference import EXACT, FOLDER, stable_summary
from lapopt.files import bundled


def test_there_is_one_for_each_problem():
    assert {path.stem for path in FOLDER.glob("*.json")} == set(bundled("problems"))


@pytest.mark.parametrize("name", bundled("problems"))
def test_the_summary_holds(name):
    stored, found = json.loads((FOLDER / f"{name}.json").read_text()), stable_summary(name)
    assert (stored["status"], found.keys()) == ("optimal", stored.keys())
    assert [found[key] for key in EXACT] == [stored[key] for key in EXACT]
    assert found["lap_time_s"] == pytest.approx(
        stored["lap_time_s"], abs=stored["lap_time_error_s"]
    )
    for key in ("min_clearance_m", "injectivity_margin"):
        assert found[key] == pytest.approx(stored[key], abs=0.02)
