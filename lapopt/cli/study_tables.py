"""A study's rows as text for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

_MOST_PRINTED = 200


def deltas_by_corner(rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """A row for each corner: the baseline's time, and each setup's difference."""
    corners: dict[str, dict[str, Any]] = {}
    for row in rows:
        if row["corner"] in corners:
            corners[row["corner"]][row["lap"]] = f"{row['delta_s']:+.4f}"
        else:
            place = {key: row[key] for key in ("corner", "direction", "apex_m")}
            corners[row["corner"]] = place | {"time_s": f"{row['time_s']:.3f}"}
    return list(corners.values())


def table(rows: Sequence[Mapping[str, Any]]) -> str:
    """Aligned columns. Empty ones are left out."""
    from lapopt.output.study_plots import FORMATS

    def cell(heading: str, value: Any) -> str:
        if isinstance(value, float):
            return format(value, FORMATS.get(heading, ".6g"))
        return "" if value is None else str(value)

    columns = [[key, *(cell(key, row[key]) for row in rows[:_MOST_PRINTED])] for key in rows[0]]
    padded = [[x.ljust(max(map(len, each))) for x in each] for each in columns if any(each[1:])]
    more = [f"and {len(rows) - _MOST_PRINTED} more"] if rows[_MOST_PRINTED:] else []
    return "\n".join([*("  ".join(line).rstrip() for line in zip(*padded, strict=True)), *more])
