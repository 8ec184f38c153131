"""Small FMUs of puck.c, with their mapping."""

import re
import zipfile
from enum import IntEnum
from pathlib import Path

import fmpy
import numpy as np
from fmpy.fmi2 import FMU2Model
from fmpy.fmi3 import FMU3Model

import lapopt
from lapopt.native.compiler import cached_library
from lapopt.track.fit import track_from_centreline

Fault = IntEnum(
    "Fault",
    "NAN STATUS CRASH HANG HYSTERESIS WRONG_SLOPE WRONG_IN_BAND CLOCK TIME_EVENT JUMP CHATTER "
    "NOISE SWITCH HIDDEN_IN_BAND REFUSES SLOPES_CRASH",
)
# Each real's name, causality and attributes, in the order of its value reference.
REALS = [
    ("v", "local", 'start="10" unit="m/s"'),
    ("odometer", "local", 'start="0"'),
    *((name, "input", 'start="0" unit="N"') for name in ("push", "side", "Fx", "Fy", "Fz")),
    ("factor", "input", 'start="1"'),
    ("der(v)", "local", 'derivative="1"'),
    ("der(odometer)", "local", 'derivative="2"'),
    ("yaw_rate", "output", 'unit="rad/s"'),
    ("grip", "output", ""),
    ("ax", "output", 'unit="m/s2"'),
    ("mass", "parameter", 'start="100" min="1"'),
    ("mu", "parameter", 'start="1"'),
    ("threshold", "parameter", 'start="1000"'),
    ("weight", "calculatedParameter", ""),
]
MAPPING = {
    "width": 0.0,
    "length": 0.0,
    "ignore": ["odometer"],
    "planar": {"vx": "v", "yaw_rate": "yaw_rate"},
    "controls": {"push": {"nominal": 1000.0}, "side": {"nominal": 1000.0}},
    "limits": {"grip": {"upper": 1.0}},
}
ROAD = {"road": {"force": ["Fx", "Fy", "Fz"], "mass": "mass", "cg_height": 0.0}}
ARRAY_MAPPING = MAPPING | {
    "ignore": ["x[2]"],
    "planar": {"vx": "x[1]", "yaw_rate": "yaw_rate"},
    "controls": {x: {"variable": f"u[{k}]", "nominal": 1e3} for k, x in ((1, "push"), (2, "side"))},
    "road": ROAD["road"] | {"force": ["F[1]", "F[2]", "F[3]"]},
}


def _variables(template, first):
    lines = []
    for reference, (name, causality, attributes) in list(enumerate(REALS))[first:]:
        role = f'causality="{causality}"' + ' variability="fixed"' * ("arameter" in causality)
        lines += [template.format(f'name="{name}" valueReference="{reference}" {role}', attributes)]
    return "\n".join(lines)


XML2 = f"""<fmiModelDescription fmiVersion="2.0" modelName="Puck" guid="1"
  numberOfEventIndicators="1">
<ModelExchange modelIdentifier="puck" providesDirectionalDerivative="true"/>
<ModelVariables>
{_variables("<ScalarVariable {}><Real {}/></ScalarVariable>", 0)}
<ScalarVariable name="fault" valueReference="0" causality="parameter" variability="fixed">
  <Integer start="0"/></ScalarVariable>
</ModelVariables>
<ModelStructure>
<Outputs><Unknown index="11" dependencies="1 4 6"/>
  <Unknown index="12"/><Unknown index="13"/></Outputs>
<Derivatives><Unknown index="9" dependencies="3 5"/>
  <Unknown index="10" dependencies="1"/></Derivatives>
</ModelStructure></fmiModelDescription>"""

XML3 = f"""<fmiModelDescription fmiVersion="3.0" modelName="Puck" instantiationToken="1">
<ModelExchange modelIdentifier="puck" providesDirectionalDerivatives="true"/>
<ModelVariables>
<Float64 name="x" valueReference="0" initial="exact" start="10 0"><Dimension start="2"/></Float64>
<Float64 name="u" valueReference="2" causality="input" start="0"><Dimension start="2"/></Float64>
<Float64 name="F" valueReference="4" causality="input" start="0"><Dimension start="3"/></Float64>
<Float64 name="der(x)" valueReference="8" derivative="0"><Dimension start="2"/></Float64>
{_variables("<Float64 {} {}/>", 10)}
<Int32 name="fault" valueReference="99" causality="parameter" variability="fixed" start="0"/>
</ModelVariables>
<ModelStructure>
<Output valueReference="10"/><Output valueReference="11"/><Output valueReference="12"/>
<ContinuousStateDerivative valueReference="8"/>
</ModelStructure></fmiModelDescription>"""


def _unused_functions(source, version):
    """fmpy wants every function of the standard to exist."""
    kind, prefix = (FMU2Model, "fmi2") if version == 2 else (FMU3Model, "fmi3")
    branches = re.search(r"#ifdef FMI3\n#define FMI(.*)#else(.*)#endif(.*)", source, re.DOTALL)
    written = branches[1 if version == 3 else 2] + branches[3]
    names = [x.removeprefix(prefix) for x in dir(kind) if x.startswith(prefix)]
    missing = [x for x in names if f"FMI({x})" not in written and f"{prefix}{x}(" not in written]
    return "".join(f"FMI({name})() {{ return 3; }}\n" for name in missing)


def write(path, xml=XML2, platform=None, extra=()):
    is_fmi3 = 'fmiVersion="3' in xml
    source = "#define FMI3\n" * is_fmi3 + Path(__file__).with_suffix(".c").read_text()
    source += _unused_functions(source, 3 if is_fmi3 else 2)
    platform = platform or (fmpy.platform_tuple if is_fmi3 else fmpy.platform)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("modelDescription.xml", xml)
        archive.write(
            cached_library(source), f"binaries/{platform}/puck{fmpy.sharedLibraryExtension}"
        )
        for name, content in extra:
            archive.writestr(name, content)
    return path


def vehicle(path, fault=0, threshold=1000.0, **tables):
    parameters = {"fault": int(fault), "threshold": threshold}
    return lapopt.load_vehicle({"fmu": str(path), **MAPPING, "parameters": parameters, **tables})


def ring(bank_degrees=0.0):
    """A left-hand circle whose inner edge has a radius of 100 m, banked into the turn."""
    angle = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    x, y = 102 * np.cos(angle), 102 * np.sin(angle)
    return track_from_centreline(x, y, 2.0, 2.0, bank=-np.radians(bank_degrees), closed=True)
