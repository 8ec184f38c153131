"""Rows of names and numbers as CSV and JSON."""

import csv
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

Row: TypeAlias = dict[str, Any]


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    """None is an empty cell. Text is quoted, so that no other separator can split it."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(map(_inert, rows[0]))
        writer.writerows([_inert(row[heading]) for heading in rows[0]] for row in rows)


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which marks it as text."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
