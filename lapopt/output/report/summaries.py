"""The report's tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from lapopt.output.corners import corner_table
from lapopt.output.limits import limit_shares
from lapopt.output.report.charts import Table
from lapopt.output.report.overlay import KMH, Overlay
from lapopt.schema import flattened

_MOST_DIFFERENCES = 12
_SHOWN_ELSEWHERE = ("lap_time_s", "track", "vehicle", "model", "outline.slides")


def lap_table(overlay: Overlay) -> Table:
    rows = [
        {"lap": name, "vehicle": lap.summary["vehicle"], "model": lap.summary["model"]}
        | {"time (s)": lap.time, "± (s)": lap.error}
        | ({"gap (s)": lap.time - overlay.reference.time} if len(overlay.laps) > 1 else {})
        | {"slowest (km/h)": KMH * lap["v"].min(), "fastest (km/h)": KMH * lap["v"].max()}
        for name, lap in overlay.laps.items()
    ]
    speeds = dict.fromkeys(["slowest (km/h)", "fastest (km/h)"], ".1f")
    return Table("", rows, {"time (s)": ".3f", "± (s)": ".3f", "gap (s)": "+.3f", **speeds})


def setup_table(overlay: Overlay) -> Table:
    """The numbers in which setups of one car differ. Different cars get no rows."""
    inputs = [dict(_leaves(lap.problem_table)) for lap in overlay.laps.values()]
    keys = dict.fromkeys(k for own in inputs for k, x in own.items() if isinstance(x, int | float))
    changed = [key for key in keys if len({own.get(key) for own in inputs}) > 1]
    shown = changed if len(changed) <= _MOST_DIFFERENCES else []
    return Table("What differs", _side_by_side(overlay, "input", shown, inputs))


def corner_tables(overlay: Overlay) -> list[Table]:
    """With several laps, first the gaps alone; then the speeds of each lap in each corner."""
    rows, several = corner_table(overlay.laps), len(overlay.laps) > 1
    speeds = {f"{word} (km/h)": f"{word}_speed_mps" for word in ("entry", "min", "exit")}
    details = [
        {"corner": f"{row['corner']}, {row['direction']}", "apex (m)": row["apex_m"]}
        | ({"lap": row["lap"]} if several else {})
        | {"time (s)": row["time_s"], "slows from (m)": row["braking_m"]}
        | {heading: KMH * row[key] for heading, key in speeds.items()}
        for row in rows
    ]
    formats = {"time (s)": ".3f"} | dict.fromkeys(["apex (m)", "slows from (m)", *speeds], ".1f")
    by_corner = Table("Speeds" if several else "", details, formats)
    return [_gap_table(overlay, rows), by_corner] if several else [by_corner]


def _gap_table(overlay: Overlay, rows: list[dict[str, Any]]) -> Table:
    count, base = len(overlay.names), f"{overlay.names[0]} (s)"
    gaps = [f"Δ {name}" for name in overlay.names[1:]]
    table = [
        {"corner": first["corner"], "from (m)": first["start_m"], "to (m)": first["end_m"]}
        | {base: first["time_s"]}
        | {heading: row["delta_s"] for heading, row in zip(gaps, others, strict=True)}
        for first, *others in (rows[k : k + count] for k in range(0, len(rows), count))
    ]
    table.append({"corner": "lap"} | {key: sum(row[key] for row in table) for key in [base, *gaps]})
    formats = {"from (m)": ".0f", "to (m)": ".0f", base: ".3f"} | dict.fromkeys(gaps, "+.3f")
    return Table("Time won and lost", table, formats)


def limit_table(overlay: Overlay) -> Table:
    shares = [limit_shares(lap) for lap in overlay.laps.values()]
    names = list(dict.fromkeys(name for own in shares for name in own))
    rows = _side_by_side(overlay, "limit", names, shares)
    return Table("Share of the lap time", rows, dict.fromkeys(overlay.names, ".1%"))


def solver_tables(overlay: Overlay) -> list[Table]:
    records = [dict(_leaves(lap.summary)) for lap in overlay.laps.values()]
    keys = dict.fromkeys(key for own in records for key in own if key not in _SHOWN_ELSEWHERE)
    stages = [
        {"lap": name, "stage": number, **stage}
        for name, lap in overlay.laps.items()
        for number, stage in enumerate(lap.summary["stages"], 1)
    ]
    results = _side_by_side(overlay, "figure", list(keys), records)
    return [Table("Result and checks", results), Table("Stages", stages, {"seconds": ".2f"})]


def _side_by_side(
    overlay: Overlay, heading: str, keys: list[str], values: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """A row for each key and a column for each lap. The blank keeps a lap's name from clashing."""
    columns = list(zip(overlay.names, values, strict=True))
    return [{f"{heading} ": key} | {name: own.get(key) for name, own in columns} for key in keys]


def _leaves(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The single values of nested tables, under dotted keys."""
    return ((key, x) for key, x in flattened(table).items() if not isinstance(x, list | tuple))
