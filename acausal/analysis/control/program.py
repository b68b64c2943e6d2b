"""A nonlinear program made of a chain of stages.

Each kind of stage is differentiated once. The whole program's derivatives are those of its stages laid
end to end, so building takes little more time for many intervals than for few.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import casadi
import numpy as np
from casadi import MX, SX

from acausal.assembly.numeric import evaluate
from acausal.language.expressions import column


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
        hessian = casadi.hessian(casadi.dot(column([weight, multipliers]), column([cost, g])), v)[0]
        return {
            "f": self._function("f", [cost]),
            "g": self._function("g", [g]),
            "grad": self._function("grad", [cost, casadi.densify(casadi.gradient(cost, v))]),
            "jac": self._function("jac", [g, jacobian]),
            "hess": self._function("hess", [casadi.triu(hessian)], weight, multipliers),
        }

    @property
    def height(self) -> int:
        return self.handed.numel() + self.rows.numel()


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
        self.solvers: dict[tuple, tuple] = {}
        self.functions = self._assemble()
        self.nlp = self.functions["nlp"]

    def _assemble(self) -> dict[str, casadi.Function]:
        """Under the names that CasADi's interface to IPOPT has for them."""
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
            """The nonzeros of all stages."""
            parts = [results[output] for results in outputs[name]]
            return casadi.vvcat(
                [
                    e if e.is_dense() else casadi.sparsity_cast(e, casadi.Sparsity.dense(e.nnz()))
                    for e in parts
                ]
            )

        heights, states = self.each(self.heights), self.each([stage.states for stage in self.stages])
        first_rows, first_columns = np.cumsum(heights) - heights, np.r_[0, np.cumsum(self.each(self.widths))]
        within = np.arange(states.sum()) - np.repeat(np.cumsum(states) - states, states)
        links = casadi.Sparsity.triplet(
            ng,
            nv,
            (np.repeat(np.roll(first_rows, 1), states) + within).tolist(),
            (np.repeat(first_columns[:-1], states) + within).tolist(),
        )
        link = MX(casadi.DM(links, 1.0))
        jacobian = casadi.sparsity_cast(joined("jac", 1), self._pattern("jac", first_rows, ng))
        hessian = casadi.sparsity_cast(joined("hess"), self._pattern("hess", first_columns, nv))
        f, g = casadi.sum1(joined("f")), casadi.mac(link, x, joined("g"))
        made: dict[str, tuple] = {
            "nlp": ([x, p], [f, g], ["x", "p"], ["f", "g"]),
            "nlp_f": ([x, p], [f]),
            "nlp_g": ([x, p], [g]),
            "grad_f": ([x, p], [casadi.sum1(joined("grad")), joined("grad", 1)]),
            "jac_g": ([x, p], [casadi.mac(link, x, joined("jac")), jacobian]),
            "hess_lag": ([x, p, weight, lam], [hessian]),
        }
        return {name: casadi.Function(name, *arguments) for name, arguments in made.items()}

    def each(self, sizes: Sequence[int]) -> np.ndarray:
        """A number for each kind of stage, repeated for each stage."""
        return np.repeat(sizes, self.counts)

    def _pattern(self, name: str, offsets: np.ndarray, height: int) -> casadi.Sparsity:
        lengths, rows, k = [], [], 0
        for stage, count in zip(self.stages, self.counts, strict=True):
            function = stage.functions[name]
            starts, own = (np.array(a, int) for a in function.sparsity_out(function.n_out() - 1).get_ccs())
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
        return evaluate(self.nlp, x, p)
