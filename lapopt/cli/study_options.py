"""The syntax of --setup, --vary and --free."""

import math
import re
from typing import Any

from lapopt.cli.problem_options import parse_changes, parse_value, split_assignment
from lapopt.errors import InputError

_BEFORE_KEY = re.compile(r"\s*[\w.\[\]]+\s*=")
_RANGE = re.compile(r"\s*[-+.,\d][^/\\]*:[^/\\]*")
_COMMA_HINT = "decimals need a point"


def parse_setup(text: str) -> dict[str, Any]:
    """KEY=VALUE[,KEY=VALUE]... A comma that no key follows belongs to the value."""
    assignments: list[str] = []
    for part in _split(text.strip().removesuffix(",")):
        if assignments and not _BEFORE_KEY.match(part):
            assignments[-1] += f",{part}"
        else:
            assignments.append(part)
    pairs = _by_key(assignments, "--setup")
    return {key: parse_value(value) for key, value in pairs.items()}


def parse_common(texts: list[str] | None) -> dict[str, Any]:
    """Those of --set that must also reach a setup's own vehicle or track."""
    return {key: value for key, value in parse_changes(texts).items() if "." in key}


def parse_vary(texts: list[str]) -> dict[str, list[Any]]:
    """Each is KEY=FIRST:LAST:COUNT or KEY=VALUE,VALUE,..."""
    return {
        key: _evenly_spaced(key, text) if _RANGE.fullmatch(text) else _listed(key, text)
        for key, text in _by_key(texts, "--vary").items()
    }


def parse_free(texts: list[str]) -> dict[str, tuple[float, float]]:
    ranges = {key: _numbers(key, x, "LOW:HIGH") for key, x in _by_key(texts, "--free").items()}
    return {key: (low, high) for key, (low, high) in ranges.items()}


def _by_key(texts: list[str], option: str) -> dict[str, str]:
    from lapopt.study.setups import refuse_repeats

    pairs = [split_assignment(text, option) for text in texts]
    keys = [key for key, _ in pairs]
    refuse_repeats(keys, option, exact=[key for key in keys if key.startswith("vehicle.")])
    return dict(pairs)


def _evenly_spaced(key: str, text: str) -> list[float]:
    from lapopt.study.sweeps.plan import MAX_POINTS

    first, last, count = _numbers(key, text, "FIRST:LAST:COUNT")
    if not (count.is_integer() and (1 if first == last else 2) <= count <= MAX_POINTS):
        cause = f"COUNT is the number of points, from 2 to {MAX_POINTS:,}, but got {count:g}"
        raise InputError(cause, place=key)
    # Rounding keeps 0.3 from becoming 0.30000000000000004.
    digits = 12 - math.floor(math.log10(max(abs(first), abs(last)) or 1))
    step = (last - first) / max(count - 1, 1)
    return [round(first + index * step, digits) + 0.0 for index in range(int(count))]


def _numbers(key: str, text: str, form: str) -> list[float]:
    try:
        numbers = [float(part) for part in text.split(":")]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(":")) or not all(map(math.isfinite, numbers)):
        hint = f"; {_COMMA_HINT}" if "," in text else ""
        raise InputError(f"expected {form} in plain numbers, but got '{text}'{hint}", place=key)
    return numbers


def _listed(key: str, text: str) -> list[Any]:
    values = [parse_value(part) for part in _split(text) if part.strip()]
    if len(set(map(repr, values))) < len(values):
        raise InputError(f"a value is listed twice in '{text}'; {_COMMA_HINT}", place=key)
    return values


def _split(text: str) -> list[str]:
    """At the commas outside brackets and double quotes."""
    parts, depth, quoted = [""], 0, False
    for letter in text:
        quoted ^= letter == '"'
        depth += 0 if quoted else (letter in "[{") - (letter in "]}")
        if letter == "," and depth <= 0 and not quoted:
            parts.append("")
        else:
            parts[-1] += letter
    return parts
