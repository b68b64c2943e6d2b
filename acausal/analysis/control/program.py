"""A nonlinear program made of a chain of stages, for FATROP or IPOPT.

Each kind of stage is differentiated once. The whole program's derivatives are those of its stages laid
end to end, so building takes little more time for many intervals than for few.
"""

import functools
import sys
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import casadi
import numpy as np
from casadi import MX, SX

from acausal.assembly.numeric import evaluate
from acausal.language.expressions import column
from acausal.simulation.simulator import building

_FATROP = {"print_level": 0, "tol": 1e-6, "max_iter": 100, "mu_init": 0.1}
_IPOPT = {
    "print_level": 0,
    "sb": "yes",
    "tol": 1e-6,
    "max_iter": 300,
    "mu_strategy": "adaptive",
    # The program is scaled already, and banded.
    "mumps_permuting_scaling": 0,
    "mumps_scaling": 0,
    "mumps_pivot_order": 6,
    "mumps_mem_percent": 100,
    "min_refinement_steps": 0,
}
_WARM = {"mu_init": 1e-3, "bound_push": 1e-4, "bound_frac": 1e-4}


@dataclass(frozen=True, eq=False)
class Stage:
    """`variables` begin with the `states` that the stage before hands on, and `handed` go to the next."""

    variables: SX
    states: int
    data: SX
    shared: SX
    handed: SX
    rows: SX
    cost: SX

    def _function(self, name: str, outputs: list[SX], *extra: SX) -> casadi.Function:
        return casadi.Function(
            f"stage_{name}", [self.variables, self.data, self.shared, *extra], outputs, {"cse": True}
        )

    @functools.cached_property
    def functions(self) -> dict[str, casadi.Function]:
        v, g, cost = self.variables, column([-self.handed, self.rows]), casadi.densify(self.cost)
        weight, multipliers = SX.sym("weight"), SX.sym("multiplier", g.numel())
        # The rows of ones belong to the stage before. With them, the columns are whole.
        jacobian = casadi.vertcat(SX.eye(v.numel())[: self.states, :], casadi.jacobian(g, v))
        hessian, gradient = casadi.hessian(casadi.dot(column([weight, multipliers]), column([cost, g])), v)
        hessian = casadi.triu2symm(casadi.triu(hessian))
        return {
            "f": self._function("f", [cost]),
            "g": self._function("g", [g]),
            "grad": self._function("grad", [casadi.densify(casadi.gradient(cost, v))]),
            "jac": self._function("jac", [g, jacobian]),
            "hess": self._function("hess", [casadi.densify(gradient), hessian], weight, multipliers),
        }

    @property
    def height(self) -> int:
        return self.handed.numel() + self.rows.numel()


class Vectors(NamedTuple):
    """A solver's arguments, in its own order."""

    x: np.ndarray
    p: np.ndarray
    lbx: np.ndarray
    ubx: np.ndarray
    lbg: np.ndarray
    ubg: np.ndarray


class Answer(NamedTuple):
    x: np.ndarray
    f: np.ndarray
    g: np.ndarray
    lam_x: np.ndarray
    lam_g: np.ndarray
    success: bool
    iterations: int
    solver: str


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


class Program:
    """Each of `stages` stands `counts` times in a row. `p` is what they share, then each one's data."""

    def __init__(self, stages: Sequence[Stage], counts: Sequence[int]) -> None:
        self.stages, self.counts = stages, counts
        self.widths, self.heights = [s.variables.numel() for s in stages], [s.height for s in stages]
        self.columns, self.rows, self.data = (
            np.r_[0, np.cumsum(np.multiply(sizes, counts))].tolist()
            for sizes in (self.widths, self.heights, [stage.data.numel() for stage in stages])
        )
        self.shared = stages[0].shared.numel()
        self._solvers: dict[tuple, tuple] = {}
        self._functions = self._assemble()

    def _assemble(self) -> dict[str, casadi.Function]:
        nv, ng = self.columns[-1], self.rows[-1]
        x, p = MX.sym("x", nv), MX.sym("p", self.shared + self.data[-1])
        weight, lam = MX.sym("lam_f"), MX.sym("lam_g", ng)
        shared, *data = casadi.vertsplit(p, [0, *(self.shared + k for k in self.data)])
        blocks = zip(casadi.vertsplit(x, self.columns), data, casadi.vertsplit(lam, self.rows), strict=True)
        outputs: dict[str, list] = {name: [] for name in self.stages[0].functions}
        for stage, count, (v, d, m) in zip(self.stages, self.counts, blocks, strict=True):
            v, d, m = (casadi.reshape(e, e.numel() // count, count) for e in (v, d, m))
            for name, function in stage.functions.items():
                arguments = [v, d, shared, weight, m][: function.n_in()]
                same = [False, False, True, True, False][: function.n_in()]
                mapped = function.map(count, same, [False] * function.n_out()) if count > 1 else function
                # A call that is zero all through comes back without its pattern.
                results = enumerate(mapped.call(arguments))
                outputs[name].append([e if e.nnz() else MX.zeros(mapped.sparsity_out(i)) for i, e in results])

        def joined(name: str, output: int = 0) -> MX:
            parts = (results[output] for results in outputs[name])
            return casadi.vcat([casadi.sparsity_cast(e, casadi.Sparsity.dense(e.nnz())) for e in parts])

        heights, states = self._each(self.heights), self._each([stage.states for stage in self.stages])
        first_rows, first_columns = np.cumsum(heights) - heights, np.r_[0, np.cumsum(self._each(self.widths))]
        within = np.arange(states.sum()) - np.repeat(np.cumsum(states) - states, states)
        links = casadi.Sparsity.triplet(
            ng,
            nv,
            (np.repeat(np.roll(first_rows, 1), states) + within).tolist(),
            (np.repeat(first_columns[:-1], states) + within).tolist(),
        )
        link = MX(casadi.DM(links, 1.0))
        jacobian = casadi.sparsity_cast(joined("jac", 1), self._pattern("jac", first_rows, ng))
        hessian = casadi.sparsity_cast(joined("hess", 1), self._pattern("hess", first_columns, nv))
        f, g = casadi.sum1(joined("f")), casadi.mac(link, x, joined("g"))
        rows, gradient = casadi.mac(link, x, joined("jac")), casadi.mac(link.T, lam, joined("hess"))
        # FATROP's factorisation can loop for ever once numbers run away, and in its restoration phase,
        # where the cost has no weight. Only an exception gets out of it in time.
        sound = casadi.logic_and(
            casadi.sumsqr(casadi.vertcat(x, lam, gradient, joined("hess", 1))) < 1e22, weight
        )
        made = {
            "nlp": ([x, p], [f, g]),
            "nlp_f": ([x, p], [f]),
            "nlp_g": ([x, p], [g]),
            "nlp_grad": ([x, p, weight, lam], [f, g, MX(nv, 1), MX(p.numel(), 1)]),  # Only for f and g.
            "nlp_grad_f": ([x, p], [joined("grad")]),
            "nlp_jac_g": ([x, p], [rows, jacobian]),
            "nlp_hess_l": ([x, p, weight, lam], [gradient.attachAssert(sound, "lost"), hessian]),
        }
        self._for_ipopt = {
            "grad_f": ([x, p], [f, joined("grad")]),
            "jac_g": made["nlp_jac_g"],
            "hess_lag": ([x, p, weight, lam], [hessian]),
        }
        functions = {name: casadi.Function(name, *pair) for name, pair in made.items() if name != "nlp"}
        return {"nlp": casadi.Function("nlp", *made["nlp"], ["x", "p"], ["f", "g"]), **functions}

    def _each(self, sizes: Sequence[int]) -> np.ndarray:
        return np.repeat(sizes, self.counts)

    def _pattern(self, name: str, offsets: np.ndarray, height: int) -> casadi.Sparsity:
        lengths, rows, k = [], [], 0
        for stage, count in zip(self.stages, self.counts, strict=True):
            starts, own = (np.array(a, dtype=int) for a in stage.functions[name].sparsity_out(1).get_ccs())
            linking = stage.states if name == "jac" else 0
            here, before = offsets[k : k + count, None], np.roll(offsets, 1)[k : k + count, None]
            rows.append(np.where(own < linking, before + own, here + own - linking).ravel())
            lengths.append(np.tile(np.diff(starts), count))
            k += count
        starts = np.r_[0, np.cumsum(np.concatenate(lengths))]
        return casadi.Sparsity(height, self.columns[-1], starts.tolist(), np.concatenate(rows).tolist())

    def blocks(self, vector: np.ndarray, edges: Sequence[int], shift: int = 0) -> list[np.ndarray]:
        """Views of a vector of `columns`, `rows` or `data`: for each kind of stage, a row for each stage."""
        pairs = zip(edges, edges[1:], self.counts, strict=False)
        return [vector[shift + a : shift + b].reshape(count, (b - a) // count) for a, b, count in pairs]

    def values(self, x: np.ndarray, p: np.ndarray) -> list[np.ndarray]:
        """The cost and the rows."""
        return evaluate(self._functions["nlp"], x, p)

    def _solver(self, name: str, warm: bool, settings: dict[str, Any]) -> casadi.Function:
        options: dict[str, Any] = {
            "print_time": False,
            "show_eval_warnings": False,
            "calc_lam_p": False,
            "cache": {key: f for key, f in self._functions.items() if key != "nlp"},
        }
        if name == "fatrop":
            states = self._each([stage.states for stage in self.stages])
            options |= {
                "structure_detection": "manual",
                "N": len(states) - 1,
                "nx": states.tolist(),
                "nu": (self._each(self.widths) - states).tolist(),
                "ng": self._each([stage.rows.numel() for stage in self.stages]).tolist(),
                "fatrop": _FATROP | (_WARM | {"max_iter": 60} if warm else {}) | settings,
            }
        else:
            for key, (inputs, outputs) in self._for_ipopt.items():
                results = [casadi.triu(outputs[0])] if key == "hess_lag" else outputs
                options[key] = casadi.Function(key, inputs, results)
            options["cache"] = {key: self._functions[key] for key in ("nlp_f", "nlp_g", "nlp_grad")}
            options["ipopt"] = _IPOPT | (_WARM | {"mu_strategy": "monotone"} if warm else {})
        return casadi.nlpsol("program", name, self._functions["nlp"], options)

    def solve(self, vectors: Vectors, name: str, warm: bool, **settings: Any) -> Answer:
        """`settings` are options of FATROP."""
        key = name, warm, *settings.items()
        if key not in self._solvers:
            with building:
                self._solvers[key] = self._solver(name, warm, settings).buffer()
        buffer, run = self._solvers[key]
        nv, ng = self.columns[-1], self.rows[-1]
        x, f, g, lam_x, lam_g = results = [np.zeros(size) for size in (nv, 1, ng, nv, ng)]
        for i, vector in enumerate(vectors):
            buffer.set_arg(i, vector.data)
        for i, vector in enumerate(results):
            buffer.set_res(i, vector.data)
        try:
            with _Muted():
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
