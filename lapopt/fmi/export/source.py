"""The C source of an exported FMU, and its binary."""

import hashlib
import re
import sys
from functools import cached_property
from pathlib import Path

import casadi as ca
import fmpy

from lapopt.errors import InputError
from lapopt.fmi.export.functions import Variant
from lapopt.fmi.spline_parameters import CHANNELS
from lapopt.native.compiler import cached_library, compilers
from lapopt.track.road import ROAD_SIZE
from lapopt.vehicle.model import Model

START_FILE = "start.bin"
_HEADERS = Path(fmpy.__file__).parent / "c-code"
_FLAGS = ("-O1", "-fvisibility=hidden", f"-I{_HEADERS}")
_SINGLES = ("FOR_OPTIMISER", "CAPACITY", "CLOSED", "SEGMENTS", "GRIP_ROWS", "LENGTH", "STARTS")


class Source:
    """Holds both forms of the model: `exact` for an optimiser, and `saturating` for a simulator."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.exact, self.saturating = Variant(model), Variant(model.for_simulation())
        if [x.name for x in self.exact.rows] != [x.name for x in self.saturating.rows]:
            raise InputError("`for_simulation` must keep the limits and outputs", place=model.name)
        first_row = 2 + len(model.variables) + len(model.parameters)
        self.references = {"TIME": 0, "KNOWNS": 1, "PARAMETERS": 2 + len(model.variables)}
        self.references |= {"ROWS": first_row}
        self.references |= {x: first_row + len(self.exact.rows) + k for k, x in enumerate(_SINGLES)}
        self._template = "\n".join(map(_beside, ("track.c", "car.c", "interface.c")))

    @cached_property
    def token(self) -> str:
        """Identifies the binary without deriving anything."""
        equations = self.exact.values.serialize() + self.saturating.values.serialize()
        recipe = _beside("functions.py")
        content = equations + self._definitions() + self._template + recipe + ca.__version__
        return hashlib.sha256(content.encode()).hexdigest()[:32]

    @cached_property
    def text(self) -> str:
        token = f'#define TOKEN "{self.token}"\n#define START_FILE "{START_FILE}"\n'
        return self._equations() + token + self._definitions() + self._template + self._refusals()

    def binary(self) -> bytes:
        """Raises InputError if there is no working C compiler."""
        if not compilers():
            raise InputError(
                "exporting an FMU needs a C compiler, and none was found; "
                '`pip install "lapopt[compiler]"` brings one'
            )
        if (library := cached_library(self.token, lambda: self.text, _FLAGS)) is None:
            raise InputError(
                f"the C compiler could not build the FMU for {sys.platform}, or the cache is not "
                'writable; `pip install "lapopt[compiler]"` brings another compiler'
            )
        return library.read_bytes()

    def _definitions(self) -> str:
        model = self.model
        sizes = {
            "N_STATES": len(model.states),
            "N_CONTROLS": len(model.controls),
            "N_ALGEBRAICS": len(model.algebraics),
            "N_PARAMETERS": len(model.parameters),
            "N_CORE_ROWS": len(self.exact.core),
            "N_ROWS": len(self.exact.rows),
            "N_CHANNELS": len(CHANNELS),
            "ROAD_SIZE": ROAD_SIZE,
            **{f"VR_{name}": reference for name, reference in self.references.items()},
        }
        return "".join(f"#define {name} {value}\n" for name, value in sizes.items())

    def _equations(self) -> str:
        exact, saturating = self.exact, self.saturating
        functions = {
            "exact": [exact.values, exact.jacobian(), exact.adjoint()],
            "saturating": [saturating.values, saturating.jacobian(), saturating.newton()],
        }
        generator, added = ca.CodeGenerator("equations", {"with_export": False}), []
        for form, group in functions.items():
            for function in group:
                inputs = function.sx_in()
                added.append(
                    ca.Function(f"{form}_{function.name()}", inputs, function.call(inputs))
                )
                generator.add(added[-1])
        # Every argument is always given, and thousands of tests for that slow the compiler down.
        text = re.sub(r"arg\[\d\]\? (arg\[\d\]\[\d+\]) : 0", r"\1", generator.dump())
        return text.replace("if (res[0]!=0) ", "") + _work_sizes(added)

    def _refusals(self) -> str:
        """Importers look up every function of the standard, so those that do not apply exist."""
        header = (_HEADERS / "fmi3FunctionTypes.h").read_text(encoding="utf-8")
        declared = re.findall(
            r"typedef (fmi3Status|fmi3Instance) (\w+?)TYPE\s*\(([^;]*)\);", header
        )
        missing = [_refusal(*x) for x in declared if f" {x[1]}(" not in self._template]
        return "\n/* ---- Functions that do not apply ---- */\n" + "".join(missing)


def _work_sizes(functions: list[ca.Function]) -> str:
    """A call of another function, such as a look-up table, needs CasADi's work arrays."""
    sizes = {x: max(getattr(f, f"sz_{x}")() for f in functions) for x in ("arg", "res", "iw", "w")}
    return "".join(f"#define SZ_{name.upper()} {size + 1}\n" for name, size in sizes.items())


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _refusal(kind: str, name: str, arguments: str) -> str:
    result = f'fail(instance, "this FMU has no {name}")' if kind == "fmi3Status" else "NULL"
    return f"\n{kind} {name}({' '.join(arguments.split())}) {{\n  return {result};\n}}\n"
