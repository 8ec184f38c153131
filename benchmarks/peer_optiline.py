"""Solve `electric` with OptiLine-Py and print its lap time. Runs in the peer's own environment."""

import json
import sys

import numpy as np
from OptiLine import opt_mintime, utils

STEPS = {"stepsize_prep": 1.0, "stepsize_reg": 3.0, "stepsize_interp_after_opt": 2.0}
AXLE_TYRE = {"B": 10.0, "C": 2.5, "E": 1.0, "eps": -0.1}
SETTINGS = {
    "stepsize_opts": STEPS,
    "curv_calc_opts": {
        "d_preview_curv": 2.0,
        "d_review_curv": 2.0,
        "d_preview_head": 1.0,
        "d_review_head": 1.0,
    },
    "optim_opts": {
        "width_opt": 3.4,
        "penalty_delta": 10.0,
        "penalty_F": 0.01,
        "mue": 1.0,
        "step_non_reg": 0,
        "limit_energy": False,
        "safe_traj": False,
        "warm_start": False,
    },
    "pwr_params_mintime": {"pwr_behavior": False},
    "veh_params": {"v_max": 70.0, "mass": 1200.0, "dragcoeff": 0.75, "g": 9.81},
    "vehicle_params_mintime": {
        "wheelbase": 3.0,
        "wheelbase_front": 1.6,
        "wheelbase_rear": 1.4,
        "track_width_front": 1.6,
        "track_width_rear": 1.6,
        "cog_z": 0.38,
        "I_z": 1200.0,
        "liftcoeff_front": 0.45,
        "liftcoeff_rear": 0.75,
        "k_brake_front": 0.6,
        "k_drive_front": 0.0,
        "k_roll": 0.5,
        "t_delta": 0.2,
        "t_drive": 0.05,
        "t_brake": 0.05,
        "power_max": 230000.0,
        "f_drive_max": 7000.0,
        "f_brake_max": 20000.0,
        "delta_max": 0.35,
    },
    "tire_params_mintime": {
        "c_roll": 0.013,
        "f_z0": 3000.0,
        **{f"{key}_{axle}": AXLE_TYRE[key] for key in AXLE_TYRE for axle in ("front", "rear")},
    },
}

if __name__ == "__main__":
    survey = np.loadtxt(sys.argv[1], delimiter=",")
    line, normals, _, x, y = utils.prep_track(survey, {"k_reg": 3, "s_reg": 10}, STEPS)
    result = opt_mintime.opt_mintime(line, x, y, normals, SETTINGS)
    print(json.dumps({"lap_time_s": float(np.ravel(result[-1])[0])}))
