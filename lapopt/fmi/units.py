"""Unit strings such as `m/s2` or `N.m`, as powers of the SI base units."""

import re
from collections import Counter

_DERIVED = {
    "N": {"kg": 1, "m": 1, "s": -2},
    "Nm": {"kg": 1, "m": 2, "s": -2},
    "J": {"kg": 1, "m": 2, "s": -2},
    "W": {"kg": 1, "m": 2, "s": -3},
    "Pa": {"kg": 1, "m": -1, "s": -2},
    "Hz": {"s": -1},
}
BASES = ("kg", "m", "s", "A", "K", "mol", "cd", "rad")
_UNITS = {base: {base: 1} for base in BASES} | _DERIVED


def si_powers(unit: str) -> dict[str, int] | None:
    """None unless the unit is a coherent SI unit, which needs no factor."""
    powers: Counter[str] = Counter()
    for position, part in enumerate(unit.replace("²", "2").split("/")):
        for factor in re.findall(r"[^ .*·()]+", part):
            match = re.fullmatch(r"([A-Za-z]+)\^?(-?\d+)?", factor)
            if match and match[1] in _UNITS:
                exponent = int(match[2] or 1) * (-1 if position else 1)
                powers.update({base: k * exponent for base, k in _UNITS[match[1]].items()})
            elif factor != "1":
                return None
    return {base: power for base, power in powers.items() if power}
