"""Read a tyre property file (`.tir`)."""

import math
import re
from typing import Any

from lapopt.errors import InputError
from lapopt.files import PathLike, read_text

MAX_BYTES = 2_000_000
_VERSIONS = {5: "5.2", 6: "5.2", 21: "5.2", 52: "5.2", 61: "6.1", 62: "6.1"}
_FORMATS = {"pac2002": "5.2", "mf_05": "5.2", "mf_52": "5.2"}
_FORCES = {
    **dict.fromkeys(("newton", "newtons", "n"), 1.0),
    **dict.fromkeys(("knewton", "kilonewton", "kn"), 1e3),
    **dict.fromkeys(("pound_force", "lbf"), 4.4482216152605),
    **dict.fromkeys(("kg_force", "kgf"), 9.80665),
    "kpound_force": 4448.2216152605,
}
_ANGLES = {
    **dict.fromkeys(("radian", "radians", "rad"), 1.0),
    **dict.fromkeys(("degree", "degrees", "deg"), math.pi / 180),
}
# Every other value that the forces need is a pure number or a ratio of pressures.
_MEASURED = {
    "force": (_FORCES, ("fnomin", "fzmin", "fzmax")),
    "angle": (_ANGLES, ("alpmin", "alpmax", "cammin", "cammax")),
}
_SYNONYMS = {"ip": "inflpres", "ip_nom": "nompres", "lkg": "lkyc"}
_SECTION = re.compile(r"\s*\[\s*(\w+)\s*\]")
_ENTRY = re.compile(r"""\s*(\w+)\s*=\s*(?:'([^']*)'|"([^"]*)"|([^$!]*))""")


class TirFile:
    """The `KEY = value` entries, in lower case. Raises InputError with the line."""

    def __init__(self, path: PathLike) -> None:
        self.path, section = path, ""
        self._entries: dict[str, list[tuple[str, int]]] = {}
        for number, line in enumerate(read_text(path, MAX_BYTES).lower().split("\n"), 1):
            if heading := _SECTION.match(line):
                section = heading[1]
            elif (entry := _ENTRY.match(line)) and (value := "".join(entry.groups("")[1:]).strip()):
                key = f"units.{entry[1]}" if section == "units" else entry[1]
                self._entries.setdefault(_SYNONYMS.get(key, key), []).append((value, number))

    def tyre(self, wanted: set[str]) -> dict[str, Any]:
        """The `version`, the `side`, and those `coefficients` that are `wanted`, in SI units."""
        values = {key: self._number(key) for key in self._entries if key in wanted}
        for quantity, (units, keys) in _MEASURED.items():
            factor = units[self._choice(f"units.{quantity}", units)]
            values |= {key: factor * values[key] for key in keys if key in values}
        left = self._choice("tyreside", ("left", "right", "symmetric", "unknown")) != "right"
        mirrored = "use_mode" in self._entries and self._number("use_mode") < 0
        side = "left" if left != mirrored else "right"
        return {"version": self._version(), "side": side, "coefficients": values}

    def _version(self) -> str:
        if "fittyp" in self._entries:
            if (fit := self._number("fittyp")) not in _VERSIONS:
                raise self._error("fittyp", f"must be one of {', '.join(map(str, _VERSIONS))}")
            return _VERSIONS[int(fit)]
        if "property_file_format" not in self._entries:
            cause = "neither FITTYP nor PROPERTY_FILE_FORMAT is given: is this a .tir file?"
            raise InputError(cause, self.path)
        return _FORMATS[self._choice("property_file_format", _FORMATS)]

    def _text(self, key: str) -> str:
        (value, line), *others = self._entries[key]
        for other, number in others:
            if other != value:
                cause = f"{key.upper()} has another value in line {line}"
                raise InputError(cause, self.path, f"line {number}")
        return value

    def _choice(self, key: str, allowed: Any) -> str:
        """The first of `allowed` is the default."""
        value = self._text(key) if key in self._entries else next(iter(allowed))
        if value not in allowed:
            raise self._error(key, f"must be one of {', '.join(allowed)}")
        return value

    def _number(self, key: str) -> float:
        try:
            # Fortran programs write exponents with a D.
            value = float(self._text(key).replace("d", "e").replace("−", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self._error(key, "must be a number, with a decimal point")
        return value

    def _error(self, key: str, cause: str) -> InputError:
        value, line = self._entries[key][0]
        name = key.removeprefix("units.").upper()
        return InputError(f"{name} {cause} (got {value!r:.40})", self.path, f"line {line}")
