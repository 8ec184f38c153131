"""The car of SingleTrack.mo: built by OpenModelica, and written again in CasADi."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import casadi as ca
from filelock import FileLock

from lapopt import Equations, Model, Outline, Output, TrackJoint, Variable
from lapopt.files import cache_dir
from lapopt.track.coupling import Body, PlanarMotion, RoadFrame, couple
from lapopt.vehicle.physics import G, yawed

OMC = os.environ.get("LAPOPT_OMC") or shutil.which("omc")
SOURCE = Path(__file__).with_name("SingleTrack.mo")
GRIP_USED = 0.9
MAPPING = {
    "width": 1.9,
    "length": 4.4,
    "ignore": ["x", "y", "psi"],
    "planar": {"vx": "vx", "vy": "vy", "yaw_rate": "r"},
    "road": {
        "force": ["Fx", "Fy", "Fz"],
        "moment": ["", "My", "Mz"],
        "mass": "m",
        "cg_height": "h",
        "inertia": ["Ix", "Iy", "Iz"],
    },
    "controls": {"steer": {"max_rate": 2.0, "nominal": 0.2}, "force": {"nominal": 10000.0}},
    "limits": {
        "front": {"variable": "gripFront", "upper": GRIP_USED, "nominal": 1.0},
        "rear": {"variable": "gripRear", "upper": GRIP_USED, "nominal": 1.0},
        "power": {"variable": "powerShare", "upper": 1.0},
    },
    "outputs": {"downforce": "downforce"},
}


def build(model, derivatives):
    """The FMU of SingleTrack.`model`. A build takes seconds, so it is kept in lapopt's cache."""
    script = f"""
        setCommandLineOptions("-d={"-" if derivatives else ""}disableDirectionalDerivatives");
        loadFile("{SOURCE.as_posix()}");
        buildModelFMU(SingleTrack.{model}, version="2.0", fmuType="me", fileNamePrefix="car",
                      platforms={{"static"}});
        getErrorString();
    """
    key = hashlib.sha256((OMC + script + SOURCE.read_text()).encode()).hexdigest()[:16]
    target = cache_dir("modelica") / f"{model}-{key}.fmu"
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{target}.lock"), tempfile.TemporaryDirectory(dir=target.parent) as folder:
        if not target.exists():
            Path(folder, "build.mos").write_text(script)
            path = os.pathsep.join([str(Path(OMC).parent), os.environ["PATH"]])
            done = subprocess.run(
                [OMC, "build.mos"], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True
            )
            assert Path(folder, "car.fmu").exists(), done.stdout + done.stderr
            Path(folder, "car.fmu").replace(target)
    return target


class Twin(Model):
    """With `stall`, the model Stalling; without, Smooth."""

    name, speed = "single-track", "vx"
    body = wheels = Outline(2.2, 2.2, 0.95)
    states = (
        Variable("w", "m", 1.0),
        Variable("yaw", "rad", 0.2, -1.2, 1.2),
        Variable("vx", "m/s", 30.0, 0.06),
        Variable("vy", "m/s", 1.0),
        Variable("yaw_rate", "rad/s", 1.0),
    )
    controls = (
        Variable("steer", "rad", 0.2, -0.4, 0.4, 2.0),
        Variable("force", "N", 10000.0, -25000.0, 9000.0),
    )
    algebraics = (Variable("path_acceleration", "m/s2", G),)

    def __init__(self, stall=None):
        self.stall, self.parameters = stall, {"m": 1100.0, "mu": 1.3}

    def equations(self, variables, parameters, road):
        w, yaw, vx, vy, r, steer, force, along = variables.values()
        m, mu, (a, b, h) = parameters["m"], parameters["mu"], (1.5, 1.3, 0.35)
        motion = PlanarMotion(0, yaw, vx, vy, r, along * ca.cos(yaw), -along * ca.sin(yaw))
        added = couple(RoadFrame.along(road.point, w), motion, Body(m, (300, 1100, 1300), h), G)

        downforce = 2 * vx**2
        if self.stall:
            downforce = ca.if_else(
                vx > self.stall, 2 * self.stall * (2 * vx - self.stall), downforce
            )
        load = m * G + downforce - added.force[2]
        front_load = (b * load - h * force + added.moment[1]) / (a + b)
        front_grip, rear_grip = mu * front_load, mu * (load - front_load)
        front = ca.tanh(12 * (steer - ca.atan((vy + a * r) / vx)))
        rear = ca.tanh(-12 * ca.atan((vy - b * r) / vx))
        front_side, rear_side = front_grip * front * ca.cos(steer), rear_grip * rear
        ax = (force - front_grip * front * ca.sin(steer) - 0.7 * vx**2 + added.force[0]) / m
        ay = (front_side + rear_side + added.force[1]) / m

        joint, velocity = TrackJoint(road.point, w), yawed(ca.vertcat(vx, vy, 0), yaw)
        progress, w_rate = joint.coordinate_rates(velocity)
        derivatives = {
            "w": w_rate,
            "yaw": r - joint.angular_velocity(velocity)[2],
            "vx": ax + r * vy,
            "vy": ay - r * vx,
            "yaw_rate": (a * front_side - b * rear_side + added.moment[2]) / 1300,
        }
        loop = (along - ax * ca.cos(yaw) + ay * ca.sin(yaw)) / G
        limits = {
            "front": front**2 + (0.45 * force / front_grip) ** 2 - GRIP_USED,
            "rear": rear**2 + (0.55 * force / rear_grip) ** 2 - GRIP_USED,
            "power": force * vx / 250e3 - 1,
        }
        outputs = {"v": Output(ca.hypot(vx, vy), "m/s"), "downforce": Output(downforce, "N")}
        residuals = {"coupling of path_acceleration": loop}
        return Equations(derivatives, progress, residuals, limits, outputs=outputs)
