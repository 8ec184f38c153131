"""Columns of numbers as CSV."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from lapopt.arrays import Array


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
