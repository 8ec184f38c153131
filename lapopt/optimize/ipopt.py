"""Run IPOPT, through CasADi, on an NLP whose functions are NumPy code."""

import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import casadi as ca
import numpy as np

from lapopt.arrays import Array
from lapopt.optimize.frontal import linear_solver
from lapopt.optimize.separable import Assembly, SeparableNlp

Inputs = dict[str, ca.Sparsity]
Outputs = dict[str, tuple[ca.Sparsity, Callable]]


@dataclass(frozen=True, eq=False)
class Point:
    """Variables, with the multipliers of the rows and of the bounds."""

    z: Array
    rows: Array
    bounds: Array


@dataclass(frozen=True, eq=False)
class Outcome:
    point: Point
    status: str
    iterations: int

    @property
    def converged(self) -> bool:
        return self.status == "Solve_Succeeded"


def run_ipopt(
    nlp: SeparableNlp,
    start: Point,
    options: Mapping[str, Any],
    on_iteration: Callable[[Array], None],
) -> Outcome:
    """Solve from `start`. `on_iteration` sees each iterate.

    An exception in any function of the NLP, and Ctrl-C, stop IPOPT and are raised from here.
    """
    bridge = _Bridge(nlp, on_iteration)
    with (
        linear_solver(nlp.elimination_order(), nlp.linear.shape[0]) as linear,
        _deferred_interrupt(bridge.failures),
    ):
        solver = bridge.solver({"print_level": 0, "sb": "yes", **linear, **options})
        given = {"x0": start.z, "lam_g0": start.rows, "lam_x0": start.bounds}
        given |= dict(zip(("lbx", "ubx", "lbg", "ubg"), nlp.bounds + nlp.row_bounds, strict=True))
        inputs = {name: np.ascontiguousarray(x, float) for name, x in given.items()}
        results = {name: np.zeros(solver.nnz_out(name)) for name in ("x", "lam_g", "lam_x")}
        buffer, evaluate = solver.buffer()
        for name, values in inputs.items():
            buffer.set_arg(solver.index_in(name), values.data)
        for name, values in results.items():
            buffer.set_res(solver.index_out(name), values.data)
        evaluate()
        statistics = buffer.stats()
    bridge.release()
    if bridge.failures:
        raise bridge.failures[0]
    return Outcome(Point(*results.values()), statistics["return_status"], statistics["iter_count"])


@contextmanager
def _deferred_interrupt(failures: list[BaseException]) -> Iterator[None]:
    """Note Ctrl-C instead of raising it inside CasADi, which would print it and carry on."""
    on_main = threading.current_thread() is threading.main_thread()
    if not on_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, lambda *_: failures.append(KeyboardInterrupt()))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


class _Bridge:
    """The NLP's functions as CasADi callbacks, which read and write IPOPT's memory in place."""

    def __init__(self, nlp: SeparableNlp, on_iteration: Callable[[Array], None]) -> None:
        self._nlp, self._on_iteration = nlp, on_iteration
        self._callbacks: list[_Callback] = []
        self.failures: list[BaseException] = []

    def solver(self, ipopt_options: dict[str, Any]) -> ca.Function:
        nlp = self._nlp
        rows, variables = nlp.linear.shape
        x, g, one, none = (ca.Sparsity.dense(n) for n in (variables, rows, 1, 0))
        point = {"x": x, "p": none}
        objective, constraints = (one, nlp.objective), (g, nlp.constraints)
        jacobian = _sparsity(nlp.jacobian_structure), nlp.jacobian
        hessian = _sparsity(nlp.hessian_structure), lambda z, f, g: nlp.hessian(z, f[0], g)
        # CasADi looks these names up in its cache before it would derive the functions itself.
        functions = [
            self._callback("nlp_f", point, {"f": objective}),
            self._callback("nlp_g", point, {"g": (g, nlp.trial_constraints)}),
            self._callback("nlp_grad_f", point, {"f": objective, "grad": (x, nlp.gradient)}),
            self._callback("nlp_jac_g", point, {"g": constraints, "jac": jacobian}),
            self._callback("nlp_hess_l", {**point, "lam_f": one, "lam_g": g}, {"hess": hessian}),
        ]
        unused = dict.fromkeys(ca.nlpsol_out()[1:], none)
        monitor = self._callback(
            "monitor", {"x": x, **unused}, {"stop": (one, lambda z: self._on_iteration(z) or 0)}
        )
        options = {
            "cache": {function.name(): function for function in functions},
            "iteration_callback": monitor,
            "no_nlp_grad": True,
            "calc_lam_p": False,
            "print_time": False,
            "show_eval_warnings": False,
            "ipopt": ipopt_options,
        }
        oracle = self._callback("nlp", point, {"f": objective, "g": constraints})
        return ca.nlpsol("lap", "ipopt", oracle, options)

    def release(self) -> None:
        """Let go of the NLP now: CasADi's references would keep it until a garbage collection."""
        for callback in self._callbacks:
            callback.functions.clear()
        del self._nlp, self._on_iteration

    def _callback(self, name: str, inputs: Inputs, outputs: Outputs) -> "_Callback":
        self._callbacks.append(_Callback(name, inputs, outputs, self.failures))
        return self._callbacks[-1]


class _Callback(ca.Callback):
    def __init__(
        self, name: str, inputs: Inputs, outputs: Outputs, failures: list[BaseException]
    ) -> None:
        super().__init__()
        self._inputs, self._failures = list(inputs.items()), failures
        self._outputs = [(name, sparsity) for name, (sparsity, _) in outputs.items()]
        self._used = [k for k, sparsity in enumerate(inputs.values()) if sparsity.nnz()]
        self.functions = [function for _, function in outputs.values()]
        self.construct(name, {})

    def get_n_in(self) -> int:
        return len(self._inputs)

    def get_n_out(self) -> int:
        return len(self._outputs)

    def get_name_in(self, index: int) -> str:
        return self._inputs[index][0]

    def get_name_out(self, index: int) -> str:
        return self._outputs[index][0]

    def get_sparsity_in(self, index: int) -> ca.Sparsity:
        return self._inputs[index][1]

    def get_sparsity_out(self, index: int) -> ca.Sparsity:
        return self._outputs[index][1]

    def has_eval_buffer(self) -> bool:
        return True

    def eval_buffer(self, arguments: list[memoryview], results: list[memoryview | None]) -> int:
        inputs = [np.frombuffer(arguments[index]) for index in self._used]
        for function, result in zip(self.functions, results, strict=True):
            if result is None or not len(result):
                continue
            try:
                # After a failure, NaN makes IPOPT give up: it is also a request to stop.
                np.frombuffer(result)[:] = np.nan if self._failures else function(*inputs)
            except BaseException as error:  # CasADi would print and swallow it.
                self._failures.append(error)
                np.frombuffer(result)[:] = np.nan
        return 0


def _sparsity(assembly: Assembly) -> ca.Sparsity:
    return ca.Sparsity(*assembly.shape, assembly.column_starts.tolist(), assembly.rows.tolist())
