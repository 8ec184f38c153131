"""What a car costs to optimise as an FMU, against the same equations in CasADi.

    python -m benchmarks.fmu [TRACK] [CASE ...]

Times are the CPU time of this process and of the FMU's worker, with compiled code in the cache.
The Modelica cases need OpenModelica's `omc` on the path, or in LAPOPT_OMC.
"""

import sys
import tempfile
import time
from pathlib import Path

import psutil

import lapopt
from benchmarks.harness import timed
from lapopt.fmi.worker import worker_for
from tests.fmi import single_track

# Each case's greatest allowed ratio of times, where it has one.
TARGETS = {"multibody": 3, "double-track": None, "modelica": None, "modelica-differences": 5}


def cars(case, folder):
    """The symbolic car and the FMU."""
    if case.startswith("modelica"):
        derivatives = case == "modelica"
        fmu = single_track.build("Smooth" if derivatives else "Stalling", derivatives)
        return single_track.Twin(None if derivatives else 22.0), {
            "fmu": fmu,
            **single_track.MAPPING,
        }
    model = lapopt.load_vehicle("formula1").build(case)
    lapopt.export_fmu(model, lapopt.load_track("club"), folder / f"{case}.fmu")
    return model, folder / f"{case}.fmu"


def cpu_time():
    children = psutil.Process().children()
    return time.process_time() + sum(sum(child.cpu_times()[:2]) for child in children)


def solved(track, vehicle):
    # This compiles or loads the kernels, and starts the worker.
    kernel = lapopt.load_problem(None, {"track": track, "vehicle": vehicle}).task().kernel
    assert kernel.jacobian_pattern and kernel.hessian_pattern
    return timed(lapopt.solve, track, vehicle, clock=cpu_time)


def describe(lap, seconds):
    counts = "{iterations} iterations, {nodes} nodes".format_map(lap.summary)
    return f"{lap.time:.4f} s lap in {seconds:.2f} s ({counts})"


def main(track_name="grand_prix", *cases):
    track, missed = lapopt.load_track(track_name), False
    with tempfile.TemporaryDirectory() as folder:
        for case in cases or TARGETS:
            if case.startswith("modelica") and not single_track.OMC:
                print(f"{case}: skipped, since there is no omc")
                continue
            symbolic, source = cars(case, Path(folder))
            vehicle = lapopt.load_vehicle(source)
            (twin, base), (lap, seconds) = solved(track, symbolic), solved(track, vehicle)
            share = worker_for(vehicle.archive).seconds_in_fmu / seconds
            target = TARGETS[case]
            missed |= bool(target) and seconds / base > target
            print(f"{case} on {track.name}")
            print(f"  symbolic  {describe(twin, base)}")
            print(f"  FMU       {describe(lap, seconds)}, {share:.0%} of it inside the FMU")
            print(f"  ratio     {seconds / base:.2f}" + (f" (at most {target})" if target else ""))
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
