"""A first mapping for an FMU, guessed from its variables' names."""

import math
import re
from collections.abc import Iterable

import tomli_w

from lapopt.fmi.description import Description, Scalar

_ROLES = {
    "vx": "vx|u|vlong|vlon|velx|v|speed",
    "vy": "vy|vlat|vely|v",
    "yaw_rate": "yawrate|r|dpsi|psidot|omegaz|wz|omega",
    "s": "s",
    "w": "w|n|ey",
    "yaw": "yaw|xi|chi|epsi|psi",
}
_ROAD = "(?:road|ext|external)?"
_WRENCH = [f"{_ROAD}(?:{k}){_ROAD}{a}{_ROAD}" for k in ("f|force", "m|moment") for a in "xyz"]
_BODY = {"mass": "m|mass", "cg_height": "h|hcg|hcog|cgheight|cogheight"}
_INERTIA = [f"[ij]{axis}{axis}?" for axis in "xyz"]
_MOST_OUTPUTS = 100
_STEERING = "(?:steer(?:ing)?(?:wheel)?(?:angle)?|delta(?:f|front)?|swa)"
# To cross a control's whole range. With no limit on its rate, a solve can take many times as long.
_STEERING_SECONDS, _PEDAL_SECONDS = 0.4, 0.1


def guess_roles(description: Description) -> dict[str, Scalar]:
    """The variables whose names suggest a part in [planar] or [joint]."""
    roles: dict[str, Scalar] = {}
    for role, pattern in _ROLES.items():
        outputs = description.with_causality("output") if role in ("vy", "yaw_rate") else []
        taken = {x.key for x in roles.values()}
        if found := _named(
            pattern, (x for x in description.states + outputs if x.key not in taken)
        ):
            roles[role] = found
    return roles


def draft(description: Description, fmu: str, inert: list[Scalar], outputs: list[Scalar]) -> str:
    """TOML text. What cannot be guessed is commented out, so loading it asks for that key."""
    roles = guess_roles(description)
    inputs = [x for x in description.with_causality("input") if x.whole.variability == "continuous"]
    has_joint = "s" in roles and "w" in roles
    wrench = [] if has_joint else [_named(pattern, inputs) for pattern in _WRENCH]
    wrench = wrench if all(wrench[:3]) else []
    parts = ("s", "w", "yaw", "vx") if has_joint else ("vx", "vy", "yaw_rate")
    placed = {x.key for x in [*inert, *(roles[k] for k in parts if k in roles)]}
    lines = [
        "# Drafted from the names of the FMU's variables. Check each line, and fill in each `?`.",
        f"fmu = {_quoted(fmu)}",
        "# width = ?   # of the body, m",
        "# length = ?",
        f"ignore = {_names(inert)}  # states that affect nothing",
        *(_joint(roles) if has_joint else _planar(roles) + _road(description, wrench)),
        "\n[controls]  # the inputs that the optimiser chooses; max_rate (per s) is a guess",
        *(_control(x) for x in inputs if x not in wrench),
        "\n[states]  # bounds, sizes, and `rolling` for a state that follows the speed",
        *(f"{_key(x)} = {{}}" for x in description.states if x.key not in placed),
        "\n[limits]  # what keeps the tyres and the engine within reality",
        '# grip = { variable = "?", upper = 1.0 }',
        "\n[outputs]  # further channels of the lap",
        *(f"{_key(x)} = {_quoted(x.name)}" for x in outputs[:_MOST_OUTPUTS] if x.key not in placed),
        "\n[parameters]  # values other than the FMU's own, also of inputs or states to hold",
    ]
    return "\n".join(lines) + "\n"


def _planar(roles: dict[str, Scalar]) -> list[str]:
    lines = [_line(role, roles.get(role)) for role in ("vx", "vy", "yaw_rate")]
    return ["\n[planar]  # velocities in body axes, at the centre of gravity", *lines]


def _joint(roles: dict[str, Scalar]) -> list[str]:
    return [
        "\n[joint]",
        *(_line(role, roles.get(role)) for role in ("s", "w", "yaw")),
        _line("speed", roles.get("vx")),
        '# position = ["?", "?"]  # x and y of the car, to check that the FMU has the same track',
    ]


def _road(description: Description, wrench: list[Scalar | None]) -> list[str]:
    if not wrench:
        return [
            "\n# No inputs for the road's force were found. Without [road], tracks must be level."
        ]
    parameters = description.with_causality("parameter")
    inertia = [_named(pattern, parameters) for pattern in _INERTIA]
    return [
        "\n[road]  # inputs for the wrench that a 3D road adds, in body axes",
        f"force = {_names(wrench[:3])}",
        f"moment = {_names(wrench[3:])}",
        *(_line(key, _named(pattern, parameters)) for key, pattern in _BODY.items()),
        f"inertia = {_names(inertia)}" if all(inertia) else "# inertia = [?, ?, ?]",
    ]


def _control(scalar: Scalar) -> str:
    lower, upper = scalar.number("min", -math.inf), scalar.number("max", math.inf)
    if math.isfinite(upper - lower):
        seconds = _STEERING_SECONDS if _named(_STEERING, [scalar]) else _PEDAL_SECONDS
        rate = f", max_rate = {(upper - lower) / seconds:.3g}" if upper > lower else ""
        return f"{_key(scalar)} = {{ lower = {lower!r}, upper = {upper!r}{rate} }}"
    return f"{_key(scalar)} = {{}}  # lower = ?, upper = ?, max_rate = ?"


def _named(pattern: str, scalars: Iterable[Scalar]) -> Scalar | None:
    """The best match by the last part of the name. Earlier alternatives are better."""
    words = {re.sub(r"[\W_]", "", x.name.rpartition(".")[2]).lower(): x for x in scalars}
    choices = [pattern] if "(" in pattern else pattern.split("|")
    return next((x for p in choices for word, x in words.items() if re.fullmatch(p, word)), None)


def _line(key: str, scalar: Scalar | None) -> str:
    return f"{key} = {_quoted(scalar.name)}" if scalar else f'# {key} = "?"'


def _names(scalars: Iterable[Scalar | None]) -> str:
    return f"[{', '.join(_quoted(x.name if x else '') for x in scalars)}]"


def _key(scalar: Scalar) -> str:
    return tomli_w.dumps({scalar.name: 0}).removesuffix(" = 0\n")


def _quoted(text: str) -> str:
    return tomli_w.dumps({"x": text}).removeprefix("x = ").removesuffix("\n")
