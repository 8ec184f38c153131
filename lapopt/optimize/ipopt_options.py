"""IPOPT's options for a stage."""

from typing import Any

from lapopt.optimize.ipopt import Point
from lapopt.optimize.transcription import Transcription

COLD_START_OPTIONS = {"constr_mult_init_max": 0.0, "bound_mult_init_val": 0.1}
_LEAST_PUSH, _MOST_PUSH = 1e-4, 0.03


def common_options(barrier: float, final_barrier: float) -> dict[str, Any]:
    return {
        "mu_init": max(barrier, final_barrier),
        "mu_target": final_barrier,
        "barrier_tol_factor": 30.0,
        "tol": 30 * final_barrier,
        "compl_inf_tol": final_barrier,
        "constr_viol_tol": 10 * final_barrier,
        "acceptable_iter": 0,
        # Everything is scaled already, from the car's own sizes.
        "nlp_scaling_method": "none",
        # Second-order corrections let through the long steps that do the harm.
        "max_soc": 0,
        # So does the watchdog, which takes a full step after ten short ones.
        "watchdog_shortened_iter_trigger": 0,
        # A tighter cap on the sum of all misses makes a very stiff car crawl.
        "theta_max_fact": 100.0,
        # By default an indefinite Hessian's shift overshoots, and takes many steps to fade.
        "first_hessian_perturbation": 1e-2,
        "perturb_inc_fact_first": 4.0,
        "perturb_inc_fact": 4.0,
        # A step that is right to seven digits needs no second solve.
        "min_refinement_steps": 0,
        "residual_ratio_max": 1e-7,
    }


def warm_start_options(transcription: Transcription, start: Point) -> dict[str, Any]:
    """The further the start is from an optimum, the further it is pushed off its limits.

    A limit that must bind or let go would otherwise cut every step of the whole lap short.
    """
    nlp = transcription.nlp
    unspent = nlp.barrier_bias(start.z, start.rows, start.bounds, transcription.road_limits)
    violation = float(nlp.excess(start.z).clip(0, 1e6).sum())
    mismatch = (violation + unspent) / len(nlp.road)
    push = min(max(mismatch / 2, _LEAST_PUSH), _MOST_PUSH)
    return {
        # Near feasibility the filter would cut steps to a crawl. `trial_constraints` guards them.
        "accept_after_max_steps": 2,
        "warm_start_init_point": "yes",
        **{f"warm_start_{part}bound_push": push for part in ("", "slack_", "mult_")},
        **{f"warm_start_{part}bound_frac": 0.1 for part in ("", "slack_")},
    }
