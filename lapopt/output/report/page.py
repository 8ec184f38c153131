"""One HTML file that holds its data, its scripts and its style."""

from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from lapopt import __version__
from lapopt.errors import InputError
from lapopt.files import PathLike, atomic_path, refuse_existing
from lapopt.output.comparison import Laps, cautions, named
from lapopt.output.report import summaries, views
from lapopt.output.report.charts import Bars, Chart, Contours, Section, Table, colour
from lapopt.output.report.on_screen import numbers, plot_of
from lapopt.output.report.overlay import Overlay

_HERE = Path(__file__).parent


def write_report(
    laps: Laps,
    path: PathLike,
    title: str | None = None,
    sections: Sequence[Section] = (),
    overwrite: bool = False,
) -> Path:
    """Write a page that works offline, about one lap or several of one circuit.

    `laps` may be a dict by name, and the first is the baseline. `sections` are a study's own
    tables and charts; with those, there need be no laps. Raises InputError.
    """
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise InputError("a report's name must end in .html", path)
    refuse_existing(path, overwrite)
    overlay = Overlay(laps) if named(laps) or not sections else None
    text = _render(overlay, title, sections)
    with atomic_path(path, overwrite) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="replace")
    return Path(path)


def _render(overlay: Overlay | None, title: str | None, sections: Sequence[Section]) -> str:
    from jinja2 import Environment, FileSystemLoader, StrictUndefined
    from plotly.offline import get_plotlyjs

    plots: list[dict[str, Any]] = []

    def register(drawing: Chart | Bars | Contours) -> int:
        plots.append(plot_of(drawing))
        return len(plots) - 1

    environment = Environment(
        loader=FileSystemLoader(_HERE), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.globals |= {"register": register, "cells": _cells, "colour": colour}
    environment.tests["table"] = lambda item: isinstance(item, Table)
    return environment.get_template("page.html").render(
        title=title or (_default_title(overlay) if overlay else "Study"),
        sections=sections,
        laps=overlay and _lap_parts(overlay),
        plots=plots,
        plotly=get_plotlyjs(),
        version=__version__,
    )


def _default_title(overlay: Overlay) -> str:
    vehicles = dict.fromkeys(lap.summary["vehicle"] for lap in overlay.laps.values())
    return f"{', '.join(vehicles)} on {overlay.reference.track.name}"


def _lap_parts(overlay: Overlay) -> dict[str, Any]:
    labels = {name: overlay.label(name) for name in overlay.units if name not in ("s", "x", "y")}
    extra = "ay" if "ay" in labels else "w"
    return {
        "names": overlay.names,
        "labels": dict(sorted(labels.items(), key=lambda item: item[1])),
        "track": overlay.reference.track,
        "warnings": [
            f"{name} {text}." for name, lap in overlay.laps.items() for text in cautions(lap)
        ],
        "table": summaries.lap_table(overlay),
        "setups": summaries.setup_table(overlay),
        "corners": summaries.corner_tables(overlay),
        "limits": summaries.limit_table(overlay),
        "solver": summaries.solver_tables(overlay),
        "map": views.track_map(overlay),
        "traces": views.traces(overlay),
        "extra": extra,
        "extra_trace": views.trace(overlay, extra),
        "gg": views.g_g(overlay),
        "scene": views.scene(overlay),
        "data": _cursor_data(overlay),
    }


def _cursor_data(overlay: Overlay) -> dict[str, Any]:
    """What the page's script needs to move the cursor and to recolour the map."""
    code = {name: index for index, name in enumerate(overlay.limit_colours)}
    return {
        "s": numbers(overlay.s),
        "corners": [vars(corner) for corner in overlay.corners],
        "limits": list(overlay.limit_colours.items()),
        "laps": [
            {
                "colour": colour(k),
                "channels": {name: numbers(x) for name, x in own.items() if name != "s"},
                "limits": [code[name] for name in overlay.limits[k]],
            }
            for k, own in enumerate(overlay.channels)
        ],
    }


def _cells(table: Table) -> tuple[dict[str, str], list[list[tuple[str, str]]]]:
    """Each heading with its CSS class, and the rows as (text, class)."""
    headings = dict.fromkeys(key for row in table.rows for key in row)
    classes = {
        key: "number" if any(_is_number(row.get(key)) for row in table.rows) else ""
        for key in headings
    }
    formats = table.formats or {}
    return classes, [
        [_cell(row, key, formats, classes[key]) for key in headings] for row in table.rows
    ]


def _cell(
    row: Mapping[str, Any], key: str, formats: Mapping[str, str], kind: str
) -> tuple[str, str]:
    value = row.get(key)
    if value is None or value != value:
        return "–", kind
    if not _is_number(value):
        return str(value), kind
    spec = formats.get(key, "d" if isinstance(value, int) else ".5g")
    text = format(value, spec)
    # A signed column is a difference of time, where less is better.
    if spec.startswith("+") and text.strip("+-0.%"):
        kind += " loss" if value > 0 else " gain"
    return text.replace("-", "−"), kind


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)
