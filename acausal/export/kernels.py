"""The engine's functions as the exported C calls them, and their generated source.

Every kernel maps (t, y, z, p, w, extra) to at most three arrays. `p` is the integrator's parameter
vector, which begins with the model's own.
"""

import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

import casadi
import numpy as np
from casadi import DM, MX, SX

from acausal.errors import ModelError, listing
from acausal.export.interface import Interface
from acausal.language.expressions import column, dependencies, entries
from acausal.simulation.decide import newton_step
from acausal.simulation.hybrid import jumped
from acausal.simulation.integrator import LENGTH, SIGNALS, START
from acausal.simulation.source import tuned

MAX_STEPS = 500
MAX_EVENTS = 200
"""Limits of one attempt to integrate an interval."""


class Kernels:
    def __init__(self, interface: Interface, name: str) -> None:
        self.interface, self.name, self.case = interface, name, interface.case
        self.simulator = simulator = self.case.simulator
        self.hybrid, self.dae = simulator.hybrid, simulator.dae
        self.parameter_count = simulator.problem.parameters.nnz_out(0)
        self.functions: dict[str, casadi.Function] = {}
        self._add_parameters()
        self._add_start()
        self._add_settling()
        self._add_expressions("outputs", [interface.expressions])
        if not interface.is_function:
            self._add_integration()
        if interface.for_fmu:
            self._add_expressions("rates", [self.dae.ode])
            self._add_expressions("indicators", [self.hybrid.margins + self.hybrid.offsets])

    def _add(self, kernel: str, extra: int, results: Callable[..., list[Any]], hoisted: bool = False) -> None:
        sizes = [*(symbols.numel() for symbols in self.hybrid.point), extra]
        sizes[3] = self.parameter_count if hoisted else sizes[3]
        inputs = [MX.sym("input", size) for size in sizes]
        outputs = [casadi.densify(MX(result)) for result in results(*inputs)]
        self.functions[kernel] = casadi.Function(f"{self.name}_kernel_{kernel}", inputs, outputs)

    def _add_expressions(self, kernel: str, results: list[SX], extra: SX | None = None) -> None:
        extras = (SX(0, 1) if extra is None else extra,)
        self.functions[kernel] = self.hybrid.function(f"{self.name}_kernel_{kernel}", results, extras)

    @functools.cached_property
    def faults(self) -> list[tuple[SX, str]]:
        """What the parameters may not make true, beside leaving their ranges."""
        dae, constants = self.dae, self.dae.flat.constants
        again = "That changes the model's structure, so export it again with that value."
        found = [
            (check.condition, f"{check.path or 'The model'}: {check.message}") for check in dae.flat.checks
        ]
        found += [(constants[i].symbol != 0, f"{constants[i].path} is not zero. {again}") for i in dae.frozen]
        for divisor, row in zip(entries(dae.divisors), dependencies(dae.divisors, dae.p), strict=True):
            if row:
                regular = casadi.logic_and(divisor != 0, casadi.fabs(divisor) < np.inf)
                culprits = listing((constants[i].path for i in row), "or", most=4)
                found.append(
                    (
                        casadi.logic_not(regular),
                        f"{culprits} has a special value, such as 0 or infinity. {again}",
                    )
                )
        return found

    def _add_parameters(self) -> None:
        """(the settable parameters, the start time) -> p. An input's number arrives in w instead."""
        interface, table = self.interface, self.simulator.parameters
        settable, origin = SX.sym("parameter", len(interface.parameters)), SX.sym("origin")
        given = entries(SX(DM(self.case.choice.given)))
        for entry, symbol in zip(interface.parameters, entries(settable), strict=True):
            given[entry.place] = symbol
        for entry in interface.inputs:
            given[table.index[entry.path]] = SX(0)
        p = table.function(column(given), DM(self.case.choice.follows))
        self._add_expressions(
            "parameters", [self.simulator.problem.parameters(p, origin)], column([settable, origin])
        )
        self._add_expressions("fault", [_first([condition for condition, _ in self.faults])])
        self._add_expressions("peaks", [self.simulator.peaks(self.dae.p)])

    def _add_start(self) -> None:
        """`guess` and `levels` take the settable start values. `levels` and `loops` give residuals, level by
        level, and their Jacobian, row by row."""
        dae, problem, starts = self.dae, self.case.start_problem, self.interface.starts
        count, places = len(starts), [entry.place for entry in starts]
        placed = DM.triplet(places, list(range(count)), DM.ones(count), len(self.case.start), count)

        def add_linearised(kernel: str, residuals: SX, unknowns: SX) -> None:
            results = [residuals, casadi.jacobian(residuals, unknowns).T]
            sparse = casadi.Function(kernel, [*self.hybrid.point, problem.numbers], results)
            self._add(kernel, count, lambda *point: sparse(*point[:5], placed @ point[5]))

        self._add("guess", count, lambda t, y, z, p, w, values: [problem.initial(t, p, w, placed @ values)])
        self._add("classify", 0, lambda *point: [problem.classify(*point[:5])])
        unknowns = column([dae.x[problem.free, 0], dae.z if problem.with_loops else SX(0, 1)])
        add_linearised("levels", problem.residuals[[*itertools.chain(*problem.levels)], 0], unknowns)
        add_linearised("loops", dae.alg, dae.z)

    def _add_settling(self) -> None:
        """`settle` takes (length, look, elapsed, fired). `steady` takes its own earlier values, and also
        tells which of them has jumped."""
        dae, simulator = self.dae, self.simulator
        step, nominal = newton_step(self.hybrid), column(loop.nominal for loop in dae.loops)
        size = casadi.sum1(column([0, casadi.fabs(step) / (casadi.fabs(dae.z) + nominal)]))
        self._add_expressions("newton", [step, size, casadi.sum1(column([0, casadi.fabs(dae.alg)]))])
        cuts = np.cumsum([0, 1, 1, 1, len(dae.switches)]).tolist()

        def settle(t: MX, y: MX, z: MX, p: MX, w: MX, extra: MX) -> list[Any]:
            return simulator.settler.function.call([t, y, z, p, w, *casadi.vertsplit(extra, cuts)])

        self._add("settle", cuts[-1], settle)
        steady = column(value for _, value in self.hybrid.steady)
        before = SX.sym("before", steady.numel())
        self._add_expressions("steady", [steady, _first(entries(jumped(before, steady)))], before)

    def _add_integration(self) -> None:
        """(elapsed, length) -> y, z, and the guard: negative if an event was missed, and if one is due."""
        problem, size = self.simulator.problem, self.hybrid.size
        limits = {"max_num_steps": MAX_STEPS, "max_events": MAX_EVENTS, "step0": 1.0}
        integrator = problem.integrator("rosenbrock", self.case.tolerance, 1, **limits)
        y_scale, z_scale = DM(problem.y_scale), DM(problem.z_scale.reshape(-1, 1))

        def integrate(t: MX, y: MX, z: MX, p: MX, w: MX, extra: MX) -> list[Any]:
            u = casadi.vertcat(MX.zeros(SIGNALS), w)
            u[START], u[LENGTH] = extra[0], extra[1]
            x0 = casadi.vertcat(y, MX.zeros(problem.size - size)) / y_scale
            end = integrator(x0=x0, z0=z / z_scale, p=p, u=u)
            guard = DM.ones(2) if problem.guard is None else problem.guard(1, end["xf"], end["zf"], p, u)
            return [(end["xf"] * y_scale)[:size, 0], end["zf"] * z_scale, guard]

        self._add("integrate", 2, integrate, hoisted=True)

    def work(self, kind: str) -> int:
        """The most that any kernel needs of "arg", "res", "iw" or "w"."""
        return max(getattr(function, f"sz_{kind}")() for function in self.functions.values())

    def source(self) -> str:
        generator = casadi.CodeGenerator(
            f"{self.name}_equations", {"verbose": False, "with_export": False, "codegen_scalars": True}
        )
        try:
            for function in self.functions.values():
                generator.add(function)
            source = generator.dump()
        except RuntimeError as error:
            cause = str(error).strip().splitlines()[-1]
            raise ModelError(f"The model calls a CasADi function that has no C form: {cause}") from None
        if "#error" in source:
            raise ModelError("The model calls a CasADi function that has no C form, such as a Callback.")
        return _using_arguments(tuned(source).replace("__restrict", "restrict"))


def _first(flags: list[SX]) -> SX:
    """The place of the first flag that is set, counted from 1, or 0."""
    return functools.reduce(
        lambda rest, pair: casadi.if_else(pair[1], pair[0], rest), reversed(list(enumerate(flags, 1))), SX(0)
    )


def _using_arguments(source: str) -> str:
    """Mark every function's arguments as used, since compilers warn of the many that are not."""

    def marked(head: re.Match) -> str:
        names = re.findall(r"[ *](\w+)(?:,|$)", head[1])
        return head[0] + "".join(f" (void){name};" for name in names)

    return re.sub(r"^\w[^\n;{=]*\(([^(){;]*)\) ?\{", marked, source, flags=re.MULTILINE)
