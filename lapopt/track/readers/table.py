"""Delimited tables as people and spreadsheets save them, with columns found by name."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lapopt.arrays import Array
from lapopt.errors import InputError
from lapopt.files import PathLike, read_text

# The comma comes late, because it is the decimal mark wherever another separator is in use.
SEPARATORS = ("\t", ";", "|", ",", " ")
_NUMBER = re.compile(r"\s*[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*")
# A spreadsheet's #DIV/0! or #N/A is a damaged value, and no comment.
_COMMENT = re.compile(r'[\s,;"]*#(?![A-ZÀ-Ü/0]+[!?]|N/?[AV]\b|#+"?[,;\t])')


def key(name: str) -> str:
    """A column name without case, spaces or punctuation: `X (m)` and `x_m` are the same."""
    return re.sub(r"[\W_]+", "", name.casefold())


@dataclass(frozen=True)
class Table:
    """Rows of text cells, the rows above them (`headers`), and the file's line of each row."""

    path: PathLike
    headers: list[list[str]]
    rows: list[list[str]]
    lines: list[int]
    separator: str = ","

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def width(self) -> int:
        return len(self.rows[0])

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        columns: dict[str, list[int]] = {}
        for header in self.headers:
            keys = [key(cell) for cell in header]
            columns |= {name: [i for i, k in enumerate(keys) if k == name] for name in keys if name}
        return columns

    def has(self, *names: str) -> bool:
        """Whether a column goes by any of these names."""
        return any(key(name) in self._columns for name in names)

    def index(self, *names: str) -> int:
        """The position of the first of `names` that is present. Raises InputError."""
        for name in names:
            found = self._columns.get(key(name), [])
            if len(found) > 1:
                raise InputError(f"{len(found)} columns are named '{name}'", self.path)
            if found:
                return found[0]
        raise InputError(f"no column is named '{names[0]}'; {self.describe()}", self.path)

    def other_names(self, *known: str) -> str:
        """The names, in the header that has the most of `known`, that are not among them."""
        keys = {"", *map(key, known)}
        header = max(self.headers, key=lambda row: len(keys & {*map(key, row)}), default=[])
        return ", ".join(cell.strip("# ") for cell in header if key(cell) not in keys)

    def describe(self) -> str:
        """What the header holds, for messages."""
        if not self.headers:
            return f"there is no header row that names the {self.width} columns"
        return f"the header has {', '.join(cell.strip('# ') for cell in self.headers[-1]):.300}"

    def text(self, *names: str) -> list[str]:
        index = self.index(*names)
        return [row[index].strip() for row in self.rows]

    def column(self, *names: str) -> Array:
        """The finite numbers under the first of `names` that is present. Raises InputError."""
        return self.numbers(self.index(*names), names[0])

    def numbers(self, index: int, label: str | None = None) -> Array:
        """The finite numbers of a column by position. Raises InputError with the line."""
        cells, label = [row[index] for row in self.rows], label or f"column {index + 1}"
        text = "\n".join(cells)
        if "," in text and "." in text:
            rare = min(",.", key=text.count)
            row = next(i for i, cell in enumerate(cells) if rare in cell)
            raise self.error(row, f"{label} mixes points and commas, as in {cells[row]!r:.40}")
        try:
            values = np.array(_plain(text).split("\n"), dtype=float)
        except ValueError:
            values = np.array([np.nan])
        if "_" in text or not np.isfinite(values).all():
            row = next(i for i, cell in enumerate(cells) if not _is_finite_number(cell))
            raise self.error(row, f"{label} must be a number, not {cells[row].strip()!r:.40}")
        return values

    def where(self, keep: Array) -> "Table":
        """The rows for which `keep` is true."""
        chosen = np.flatnonzero(keep)
        rows, lines = [self.rows[i] for i in chosen], [self.lines[i] for i in chosen]
        return replace(self, rows=rows, lines=lines)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(cause, self.path, f"line {self.lines[row]}")


def read_table(path: PathLike) -> Table:
    """Read a table of mostly numbers, separated by commas, semicolons, tabs, bars or spaces.

    Titles, empty rows and `#` comments are skipped, and the header may itself be a comment.
    Raises InputError if there are no rows of numbers or a row has too few or too many cells.
    """
    return parse_table(read_text(path), path)


def parse_table(text: str, path: PathLike) -> Table:
    numbered = enumerate(text.split("\n"), 1)
    lines = {number: line for number, line in numbered if line.strip(' \t,;|"\r\xa0\x1a')}
    separator = _separator([line for line in lines.values() if not _is_comment(line)])
    try:
        cells = {number: _split(line, separator) for number, line in lines.items()}
    except csv.Error as error:
        raise InputError(f"not a table ({error})", path) from error
    body = [number for number, line in lines.items() if not _is_comment(line)]
    start = _first_data_row([cells[number] for number in body])
    if start is None:
        raise InputError("found no rows of numbers", path)
    above = [row for number, row in cells.items() if number < body[start]]
    body = [number for number in body[start:] if cells[number] not in above[-3:]]
    return _rectangular(Table(path, above, [cells[number] for number in body], body, separator))


def _is_finite_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell)) and abs(float(_plain(cell))) < np.inf


def _plain(text: str) -> str:
    return text.replace(",", ".").replace("−", "-")


def _is_comment(line: str) -> bool:
    return _COMMENT.match(line) is not None


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return line.lstrip("# ").split()
    if '"' in line:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def _separator(lines: list[str]) -> str:
    """The separator that finds the most numbers in a sample of the lines."""
    sample = [line[:2000] for line in lines[:: len(lines) // 20 + 1]]

    def numbers_found(separator: str) -> float:
        rows = [_split(line, separator) for line in sample]
        return sum(
            len(cell) for row in rows if len(row) > 1 for cell in row if _NUMBER.fullmatch(cell)
        )

    return max(SEPARATORS, key=numbers_found)


def _count_numbers(row: list[str]) -> int:
    return sum(_NUMBER.fullmatch(cell) is not None for cell in row)


def _first_data_row(rows: list[list[str]]) -> int | None:
    """The first row that has about as many cells, and at least half as many numbers, as most."""
    sample = [row for row in rows[:: len(rows) // 50 + 1] if _count_numbers(row)]
    if not sample:
        return None
    usual = Counter(map(_count_numbers, reversed(sample))).most_common(1)[0][0]
    start = next(i for i, row in enumerate(rows) if 2 * _count_numbers(row) >= usual + (usual == 2))
    # A row with any number, right under a header, is damaged data and no second header.
    above = rows[max(start - 2, 0) : start]
    if [(len(row), _count_numbers(row) > 0) for row in above] == [
        (len(rows[start]), n) for n in (0, 1)
    ]:
        return start - 1
    return start


def _rectangular(table: Table) -> Table:
    """The table with rows of one length, and only the headers that can name its columns."""
    width = Counter(map(len, table.rows)).most_common(1)[0][0]
    used = max(map(_used, table.rows[:: len(table) // 50 + 1]))
    for index, row in enumerate(table.rows):
        if len(row) != width:
            if len(row) < min(used, width) or _used(row) > width:
                raise table.error(index, f"the row has {len(row)} cells, and the others {width}")
            row[:] = _padded(row, width)
    headers = [
        _padded(row, width) for row in table.headers if used <= len(row) and _used(row) <= width
    ]
    return replace(table, headers=headers)


def _used(row: list[str]) -> int:
    """The number of cells up to the last that is not empty."""
    return next((i for i in range(len(row), 0, -1) if row[i - 1].strip()), 0)


def _padded(row: list[str], width: int) -> list[str]:
    return (row + [""] * width)[:width]
