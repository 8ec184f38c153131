"""Tables as CSV: columns of numbers, or rows of names and numbers."""

import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from lapopt.arrays import Array

Row: TypeAlias = dict[str, Any]


def column_name(name: str, unit: str) -> str:
    """`v` in m/s is `v_mps`. Only letters, digits and `_` remain, so no spreadsheet runs it."""
    suffix = re.sub(r"\W", "", unit.replace("/", "p"))
    return re.sub(r"\W", "_", name) + (f"_{suffix}" if suffix else "")


def write_columns(path: Path, columns: Mapping[str, Array]) -> None:
    """Positions and times get digits enough for millimetres on a map grid; the rest get six."""
    formats = ["%.11g" if name.endswith(("_m", "_s", "_deg")) else "%.6g" for name in columns]
    line, rows = ",".join(formats) + "\n", np.column_stack(list(columns.values())).tolist()
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(column_name(name, "") for name in columns) + "\n")
        file.writelines(line % tuple(row) for row in rows)


def write_rows(path: Path, rows: Sequence[Row]) -> None:
    """None is an empty cell. Text is quoted, so that no other separator can split it."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerow(map(_inert, rows[0]))
        writer.writerows([_inert(row[heading]) for heading in rows[0]] for row in rows)


def _inert(cell: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets an apostrophe, which marks it as text."""
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{cell}" if is_formula else cell
