"""The tables and charts of setup studies, for the report and for Matplotlib."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from lapopt.arrays import Array
from lapopt.output.comparison import time_gap
from lapopt.output.report.charts import Bars, Chart, Contours, Section, Series, Table

if TYPE_CHECKING:
    from lapopt.lap import Lap

Rows = Sequence[Mapping[str, Any]]
Picture = Chart | Bars | Contours
FORMATS = {
    "lap_time_s": ".3f",
    "lap_time_error_s": ".3f",
    "delta_s": "+.4f",
    "delta_error_s": ".4f",
    "s_per_unit": "+.4g",
    "s_per_percent": "+.4f",
    "apex_m": ".0f",
    "left_s_per_m": ".4f",
    "right_s_per_m": ".4f",
    "min_speed_mps": ".1f",
    "max_speed_mps": ".1f",
}
_LAP_TIME = "lap time (s)"
_MOST_BARS, _MOST_LINES, _MOST_CIRCUITS = 20, 9, 12


def comparison_section(rows: Rows) -> Section:
    names, deltas, errors = _columns(rows[1:], "name", "delta_s", "delta_error_s")
    bars = Bars(
        "Difference from the baseline", "seconds; negative is faster", names, deltas, errors
    )
    text = "Laps on one mesh share most of their error, so each difference has an error of its own."
    return Section("Comparison", [Table("Setups", rows, FORMATS), bars], text)


def gap_chart(laps: Mapping[str, Lap]) -> Chart:
    baseline = next(iter(laps.values()))
    series = [Series(name, *time_gap(lap, baseline)) for name, lap in laps.items()]
    return Chart("Time gap to the baseline", "distance (m)", "gap (s)", series, along_lap=True)


def sensitivity_section(rows: Rows, width: Rows, s: Array, prices: Mapping[str, Array]) -> Section:
    """`prices` holds, for each edge, the seconds per metre of room at each distance `s`."""
    used = [row for row in rows if row["s_per_unit"]] or rows
    top = [row for row in used if row["s_per_percent"]][:_MOST_BARS] or used[:_MOST_BARS]
    label = "seconds per +1%; negative is faster"
    totals = [Series(f"{side} edge", s, np.cumsum(price)) for side, price in prices.items()]
    title = "Time gained by one more metre of road, summed along the lap"
    items: list[Table | Picture] = [
        Bars("What one per cent is worth", label, *_columns(top, "key", "s_per_percent")),
        Chart(title, "distance (m)", "seconds per metre", totals, along_lap=True),
        Table("Worth of width, by corner", width, FORMATS),
        Table("Parameters", used, FORMATS),
    ]
    text = "These are derivatives, for small changes. Parameters with no effect are left out."
    return Section("Sensitivities", items, text)


def tuning_section(
    rows: Rows, laps: Rows, probes: Mapping[str, Sequence[tuple[float, float]]]
) -> Section:
    charts = [_probe_chart(row, np.array(probes[row["key"]]).T, laps) for row in rows]
    if len(rows) > 1:
        series = [_across_range(row, np.array(probes[row["key"]]).T) for row in rows]
        charts.insert(0, Chart("Around the tuned setup", "share of the range", _LAP_TIME, series))
    tables = [Table("Setup", rows), Table("Gain", laps, FORMATS)]
    text = "Each curve moves one value across its range, with the others at their best."
    return Section("Tuning", [*tables, *charts], text)


def sweep_section(rows: Rows, axes: Sequence[str]) -> Section:
    """`axes` are the headings that span the grid. Each circuit has its own charts."""
    circuit = [key for key in axes if key.lower() == "track"]
    varied = [key for key in axes if key not in circuit]
    by_circuit = _groups(rows, circuit if varied else [])
    charts = [
        chart
        for name, group in list(by_circuit.items())[:_MOST_CIRCUITS]
        for chart in _sweep_charts(group, varied or circuit, name)
    ]
    missing = sum(row["lap_time_s"] is None for row in rows)
    text = f"{len(rows)} points" + (f", of which {missing} have no lap." if missing else ".")
    return Section("Sweep", [*charts, Table("Points", rows, FORMATS)], text)


def _probe_chart(row: Mapping[str, Any], curve: Array, laps: Rows) -> Chart:
    best = Series("tuned", [row["tuned"]], [laps[-1]["lap_time_s"]], "points")
    series = [Series("probes", curve[0], curve[1], "line+points"), best]
    return Chart(f"Lap time across {row['key']}", row["key"], _LAP_TIME, series)


def _across_range(row: Mapping[str, Any], curve: Array) -> Series:
    shares = (curve[0] - row["low"]) / (row["high"] - row["low"])
    return Series(
        f"{row['key']} ({row['low']:g} to {row['high']:g})", shares, curve[1], "line+points"
    )


def _sweep_charts(rows: Rows, axes: list[str], circuit: str) -> list[Picture]:
    numeric = [key for key in axes if _is_scale([row[key] for row in rows])]
    ranked = sorted(rows, key=lambda row: row["lap_time_s"] or np.inf)
    if not numeric:
        names = [_words(row, axes) for row in ranked[:_MOST_BARS]]
        return [Bars(_title("Lap times", circuit), _LAP_TIME, names, _times(ranked[:_MOST_BARS]))]
    lines: list[Picture] = [_lines(rows, key, axes, numeric, ranked[0], circuit) for key in numeric]
    has_plane = len(numeric) > 1 and ranked[0]["lap_time_s"]
    return [_contours(rows, numeric[:2], axes, ranked[0], circuit), *lines] if has_plane else lines


def _lines(
    rows: Rows, x: str, axes: list[str], numeric: list[str], best: Mapping[str, Any], circuit: str
) -> Chart:
    """A line for each combination of the other keys or, if too many, of those that are names."""
    others, held = [key for key in axes if key != x], []
    if len(_groups(rows, others)) > _MOST_LINES:
        held = [key for key in others if key in numeric]
    groups = _groups(_through(rows, best, held), [key for key in others if key not in held])
    series = []
    for name, group in groups.items():
        ordered = sorted(group, key=lambda row: row[x])
        values = [row[x] for row in ordered]
        series.append(Series(name or "lap time", values, _times(ordered), "line+points"))
    return Chart(_title("Lap time", circuit, _words(best, held)), x, _LAP_TIME, series)


def _contours(
    rows: Rows, plane: list[str], axes: list[str], best: Mapping[str, Any], circuit: str
) -> Contours:
    held = [key for key in axes if key not in plane]
    cut = _through(rows, best, held)
    (x, i), (y, j) = (np.unique(values, return_inverse=True) for values in _columns(cut, *plane))
    times = np.full((len(y), len(x)), np.nan)
    times[j, i] = _times(cut)
    title = _title("Lap time", circuit, _words(best, held))
    return Contours(title, plane[0], plane[1], _LAP_TIME, x, y, times)


def _is_scale(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values) and len(set(values)) > 1


def _through(rows: Rows, point: Mapping[str, Any], keys: list[str]) -> Rows:
    return [row for row in rows if all(row[key] == point[key] for key in keys)]


def _groups(rows: Rows, keys: list[str]) -> dict[str, list[Mapping[str, Any]]]:
    groups: dict[str, list[Mapping[str, Any]]] = {}
    for row in rows:
        groups.setdefault(_words(row, keys), []).append(row)
    return groups


def _words(row: Mapping[str, Any], keys: Sequence[str]) -> str:
    plain = ("track", "vehicle", "model", "setup")
    shown = {key: format(row[key], ".9g" if type(row[key]) is float else "") for key in keys}
    return ", ".join(text if key in plain else f"{key}={text}" for key, text in shown.items())


def _title(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def _times(rows: Rows) -> Array:
    return np.array([row["lap_time_s"] for row in rows], dtype=float)


def _columns(rows: Rows, *headings: str) -> list[list[Any]]:
    return [[row[heading] for row in rows] for heading in headings]
