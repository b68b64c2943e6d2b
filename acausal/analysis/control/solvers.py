"""Hands a `Program` to IPOPT or, on request, to FATROP.

FATROP is no default: where its factorisation overflows, as for an unstable state that no control
reaches, it repeats it for ever, and nothing can interrupt that.
"""

import contextlib
import sys
import threading
from typing import Any, Literal, NamedTuple

import casadi
import numpy as np
from casadi import MX

from acausal.analysis.control.program import Program
from acausal.simulation.simulator import building

SOLVERS = "ipopt", "fatrop"
Start = Literal["cold", "warm", "next step"]
"""From a guess; from near the answer; from the last step's answer and multipliers, to less accuracy."""

_QUIET = {"print_time": False, "show_eval_warnings": False, "calc_lam_p": False}
_IPOPT = {
    "print_level": 0,
    "sb": "yes",
    "tol": 1e-6,
    "max_iter": 300,
    # The program is scaled already, and banded.
    "mumps_permuting_scaling": 0,
    "mumps_scaling": 0,
    "mumps_pivot_order": 6,
    "mumps_mem_percent": 100,
    "min_refinement_steps": 0,
}
_NEAR = {"bound_push": 1e-4, "bound_frac": 1e-4}
_PUSHES = "bound_push", "bound_frac", "slack_bound_push", "slack_bound_frac", "mult_bound_push"
_STARTS: dict[Start, dict[str, Any]] = {
    "cold": {"mu_strategy": "adaptive"},
    "warm": {"mu_strategy": "adaptive", "mu_max": 1e-4, "mu_min": 1e-8, **_NEAR},
    "next step": {
        "warm_start_init_point": "yes",
        **{f"warm_start_{name}": 1e-6 for name in _PUSHES},
        "mu_init": 1e-5,
        "tol": 1e-4,
        "constr_viol_tol": 1e-6,
        "max_iter": 25,
    },
}


class Vectors(NamedTuple):
    """A solver's arguments, in its own order."""

    x: np.ndarray
    p: np.ndarray
    lbx: np.ndarray
    ubx: np.ndarray
    lbg: np.ndarray
    ubg: np.ndarray
    lam_x: np.ndarray
    lam_g: np.ndarray


class Answer(NamedTuple):
    x: np.ndarray
    f: np.ndarray
    g: np.ndarray
    lam_x: np.ndarray
    lam_g: np.ndarray
    success: bool
    iterations: int
    solver: str


def solve(program: Program, vectors: Vectors, name: str, start: Start) -> Answer:
    if (name, start) not in program.solvers:
        with building:
            options = _QUIET | (_for_ipopt if name == "ipopt" else _for_fatrop)(program, start)
            program.solvers[name, start] = casadi.nlpsol("program", name, program.nlp, options).buffer()
    buffer, run = program.solvers[name, start]
    nv, ng = program.columns[-1], program.rows[-1]
    x, f, g, lam_x, lam_g = results = [np.zeros(size) for size in (nv, 1, ng, nv, ng)]
    for i, vector in enumerate(vectors):
        buffer.set_arg(i, vector.data)
    for i, vector in enumerate(results):
        buffer.set_res(i, vector.data)
    try:
        with _Muted() if name == "fatrop" else contextlib.nullcontext():
            run()
    except RuntimeError as error:
        if "KeyboardInterrupt" in str(error):
            raise KeyboardInterrupt from None
        return Answer(vectors.x.copy(), f, g, lam_x, lam_g, False, 0, name)
    stats = buffer.stats()
    if stats["return_status"] == "NonIpopt_Exception_Thrown":  # IPOPT swallows Ctrl-C.
        raise KeyboardInterrupt
    success = stats["success"] and all(np.isfinite(result).all() for result in results)
    return Answer(x, f, g, lam_x, lam_g, success, stats["iter_count"], name)


def _for_ipopt(program: Program, start: Start) -> dict[str, Any]:
    functions = program.functions
    return {
        "cache": {name: functions[name] for name in ("nlp_f", "nlp_g")},
        **{name: functions[name] for name in ("grad_f", "jac_g", "hess_lag")},
        "no_nlp_grad": True,
        "ipopt": _IPOPT | _STARTS[start],
    }


def _for_fatrop(program: Program, start: Start) -> dict[str, Any]:
    functions = program.functions
    x, p, weight, lam = inputs = functions["hess_lag"].mx_in()
    slopes, (g, jacobian) = functions["grad_f"](x, p)[1], functions["jac_g"](x, p)
    gradient, hessian = weight * slopes + jacobian.T @ lam, functions["hess_lag"](*inputs)
    # It also loops once numbers run away, and in its restoration phase, where the cost has no weight.
    # An exception gets out of those in time.
    size = casadi.sumsqr(casadi.vertcat(x, lam, gradient)) + casadi.sumsqr(hessian)
    checked = gradient.attachAssert(casadi.logic_and(size < 1e22, weight), "lost")
    made = {
        "nlp_grad": (inputs, [*program.nlp(x, p), MX(x.numel(), 1), MX(p.numel(), 1)]),  # Only for f and g.
        "nlp_grad_f": ([x, p], [slopes]),
        "nlp_jac_g": ([x, p], [g, jacobian]),
        "nlp_hess_l": (inputs, [checked, casadi.triu2symm(hessian)]),
    }
    states = program.each([stage.states for stage in program.stages])
    return {
        "cache": {name: functions[name] for name in ("nlp_f", "nlp_g")}
        | {name: casadi.Function(name, *pair) for name, pair in made.items()},
        "structure_detection": "manual",
        "N": len(states) - 1,
        "nx": states.tolist(),
        "nu": (program.each(program.widths) - states).tolist(),
        "ng": program.each([stage.rows.numel() for stage in program.stages]).tolist(),
        "fatrop": {"print_level": 0, "tol": 1e-6, "max_iter": 100, "mu_init": 0.1}
        | ({} if start == "cold" else _NEAR | {"mu_init": 1e-3}),
    }


class _Muted:
    """Drops what the main thread writes to stderr, where CasADi dumps the inputs of a call that raises."""

    def __enter__(self) -> None:
        self._stream, self._active = sys.stderr, threading.current_thread() is threading.main_thread()
        if self._active:
            sys.stderr = self

    def __exit__(self, *exception: object) -> None:
        if self._active and sys.stderr is self:
            sys.stderr = self._stream

    def write(self, text: str) -> int:
        return (
            len(text) if threading.current_thread() is threading.main_thread() else self._stream.write(text)
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
