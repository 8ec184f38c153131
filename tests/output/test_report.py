import io
import json
from dataclasses import replace

import numpy as np
import pytest

import lapopt
from lapopt.output.report import Bars, Chart, Contours, Section, Series, Table

NAME = '</script><img src=x onerror="window.run=1"><a href="http://127.0.0.1/">a</a><b>&amp; $\\x$'


def study(lap):
    grid = np.array([[1, 2, 3], [2, np.nan, 4], [3, 4, 6]])
    items = [
        Table(NAME, [{NAME: NAME, "gap": -0.25}, {"gap": None}], {"gap": "+.3f"}),
        Chart(NAME, NAME, NAME, [Series(NAME, [1, 2], [3, 4], "line+points", errors=[0.1, 0.2])]),
        Chart("Speed", "s", "v", [Series(NAME, lap["s"], lap["v"])], along_lap=True),
        Bars(NAME, NAME, [NAME, "other"], [-1, 2], [0.1, 0.1]),
        Contours(NAME, NAME, NAME, NAME, [1, 2, 3], [4, 5, 6], grid),
    ]
    return Section(NAME, items, NAME)


@pytest.fixture(scope="module")
def bare(car):
    """A lap with only the channels that every model has, and one of its own, as an FMU may give."""
    channels = {name: car[name] for name in "stxyzwv"} | {NAME: car["v"]}
    return replace(
        car, channels=channels, units={name: car.units.get(name, NAME) for name in channels}
    )


@pytest.fixture(scope="module")
def page(browser, car, particle, bare, renamed, tmp_path_factory):
    laps = {"base": car, NAME: renamed(particle, vehicle=NAME), "bare": bare}
    path = tmp_path_factory.mktemp("report") / "report.html"
    browser.open(lapopt.write_report(laps, path, NAME, [study(car)]))
    yield browser
    assert browser.errors() == []
    assert browser.requests() == [path.as_uri()]


SPEED = "document.querySelectorAll('#traces .plot')[1]"
MAP = "document.getElementById('map')"


def on_screen(page, plot, x, y):
    return page.value(
        f"""(() => {{
        const {{left, top}} = {plot}.getBoundingClientRect(), {{xaxis, yaxis}} = {plot}._fullLayout;
        return [left + xaxis._offset + xaxis.d2p({x}), top + yaxis._offset + yaxis.d2p({y})];
        }})()"""
    )


def centre(page, element):
    box = page.value(f"{element}.getBoundingClientRect().toJSON()")
    return [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]


def choose(page, select, value):
    page.value(
        f"{{const list = document.getElementById('{select}'); list.value = {json.dumps(value)};"
        "list.dispatchEvent(new Event('change'))}"
    )


def test_pointing_at_a_trace_moves_the_dot_on_the_map(page, car):
    page.value("document.getElementById('lap').scrollIntoView()")
    page.mouse(*on_screen(page, SPEED, 800, 120))
    there = car.at(800.0)
    dot = centre(page, f"{MAP}.querySelector('.dot')")
    assert dot == pytest.approx(on_screen(page, MAP, there["x"], there["y"]), abs=4)
    cells = page.value("[...document.querySelectorAll('#readout td')].map((c) => c.textContent)")
    assert (float(cells[2]), cells[4]) == (pytest.approx(3.6 * there["v"], abs=0.5), "power")


def test_pointing_at_the_map_moves_the_cursor_of_every_trace(page, car):
    page.value("document.getElementById('lap').scrollIntoView()")
    there = car.at(450.0)
    page.mouse(*on_screen(page, MAP, there["x"], there["y"]))
    count = page.value("document.querySelectorAll('.along').length")
    assert count == 9
    for plot in (f"document.querySelectorAll('.along')[{k}]" for k in range(count)):
        rule = centre(page, f"{plot}.querySelector('.rule')")
        assert rule[0] == pytest.approx(on_screen(page, plot, 450, 0)[0], abs=4)


def test_zooming_one_trace_zooms_all(page):
    ranges = "[...document.querySelectorAll('.along')].map((plot) => plot._fullLayout.xaxis.range)"
    page.value(f"Plotly.relayout({SPEED}, {{'xaxis.range': [500, 700]}}).then(() => 0)")
    page.wait_for(f"{ranges}.every(([first, last]) => first == 500 && last == 700)")
    page.value(f"{SPEED}.querySelector('.modebar-btn[data-title^=Reset]').click()")
    page.wait_for(f"{ranges}.every(([first, last]) => first == 0 && last > 1000)")


def test_the_map_takes_any_channel_and_lap(page, particle):
    choose(page, "lap-choice", NAME)
    choose(page, "channel-choice", "load")
    shades = page.value(f"{MAP}.data[0].marker.color")
    assert max(shades) == pytest.approx(particle["load"].max(), rel=0.02)
    shown = "document.querySelectorAll('#traces .plot')[5].data.filter((trace) => trace.visible)"
    assert page.value(f"{shown}.map((trace) => trace.name)") == ["whole car"]
    choose(page, "channel-choice", "")
    assert len(set(page.value(f"{MAP}.data[0].marker.color"))) > 3
    choose(page, "lap-choice", "base")


def test_the_3d_view_draws(page):
    page.value("document.getElementById('scene').scrollIntoView()")
    page.wait_for("document.querySelector('#scene canvas')")


def test_names_stay_text(page):
    choose(page, "lap-choice", "bare")
    choose(page, "channel-choice", NAME)
    choose(page, "extra-choice", NAME)
    for selector in ("title", "h1", "h2", "td", ".legendtext", ".ytick text", ".cbtitle text"):
        texts = page.value(
            f"[...document.querySelectorAll('{selector}')].map((e) => e.textContent)"
        )
        assert NAME in [text.strip() for text in texts], selector
    assert page.value("document.querySelectorAll('img, b, svg a, a[href^=http]').length") == 0
    assert page.value("window.run") is None
    choose(page, "lap-choice", "base")


def test_matplotlib_draws_the_same_figures(car, particle, bare):
    figures = lapopt.figures({"base": car, NAME: particle})
    assert set(figures) == {"map", "traces", "limits", "gap", "gg", "3d"}
    assert figures["gap"].axes[0].lines[1].get_ydata()[-1] == pytest.approx(
        particle.time - car.time
    )
    assert set(lapopt.figures(bare, NAME)) == {"map", "traces", "limits", "3d"}
    for figure in [*figures.values(), *(item.figure() for item in study(car).items[1:])]:
        figure.savefig(io.BytesIO(), format="raw", dpi=30)


def test_a_doubtful_lap_is_flagged(particle, renamed, tmp_path):
    lap = renamed(particle, status="tolerance_not_met", min_clearance_m=-0.3)
    text = lap.report(tmp_path / "lap.html").read_text(encoding="utf-8")
    assert "did not meet its tolerance" in text and "0.300 m beyond the edge" in text


def test_bad_requests_are_refused(particle, ring, tmp_path):
    for laps, name, cause in [
        ([particle, ring], "a.html", "differ in track"),
        ([particle] * 25, "a.html", "not 25"),
        ([], "a.html", "not 0"),
        (particle, "a.pdf", "must end in .html"),
    ]:
        with pytest.raises(lapopt.InputError, match=cause):
            lapopt.write_report(laps, tmp_path / name)
    assert not list(tmp_path.iterdir())


def test_the_command_names_laps_after_their_folders(particle, standing, cli, tmp_path):
    particle.save(tmp_path / "flying")
    standing.save(tmp_path / "grid")
    result = json.loads(cli("report", "flying", "grid", "--out", "both.html", "--json").stdout)
    assert [lap["name"] for lap in result["laps"]] == ["flying", "grid"]
    assert "Δ grid" in (tmp_path / "both.html").read_text(encoding="utf-8")
    assert "already exists" in cli("report", "grid", "--out", "both.html").stderr
