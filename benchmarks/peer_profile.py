"""Time trajectory-planning-helpers' speed profile. Runs in the peer's own environment.

Standard input holds the limits and then one window per line, as JSON. Each is answered with the
seconds that it took, so that the caller can time its own code in between. The argument
names the clock.
"""

import json
import sys
import time

import numpy as np
from trajectory_planning_helpers.calc_vel_profile import calc_vel_profile


def arrays(line):
    return {k: np.array(x) if isinstance(x, list) else x for k, x in json.loads(line).items()}


if __name__ == "__main__":
    clock, car = getattr(time, sys.argv[1]), arrays(sys.stdin.readline())
    for line in sys.stdin:
        window = arrays(line)
        began = clock()
        calc_vel_profile(closed=False, **car, **window)
        print(clock() - began, flush=True)
