"""Says which constraints keep a problem from being solved, and when."""

import numpy as np

from acausal.analysis.control.accuracy import Replay
from acausal.analysis.control.instance import Instance
from acausal.analysis.control.measure import Measured
from acausal.analysis.control.plan import Plan
from acausal.analysis.control.solvers import Answer
from acausal.analysis.control.transcription import Transcription
from acausal.errors import OptimizationError, listing
from acausal.result import Result


def _when(plan: Plan, chosen: np.ndarray, origin: float) -> str:
    """The stretches of time that the chosen intervals cover."""
    edges = origin + plan.nodes[np.flatnonzero(np.diff(np.r_[False, chosen, False]))]
    return listing((f"from {a:.4g} to {b:.4g} s" for a, b in edges.reshape(-1, 2)), most=3)


def worst(instance: Instance, plan: Plan, measured: Measured) -> tuple[float, str, float] | None:
    """The greatest violation as a share of its limit, the constraint, and its time."""
    statement, violations = instance.statement, measured.violations
    if not violations.size:
        return None
    k = int(violations.argmax())
    limit = (*statement.along, *statement.once)[k]
    if limit.phases:
        excess = measured.along[..., k]
        time = plan.times(np.linspace(0, 1, excess.shape[1]), edge=0).flat[excess.argmax()]
    else:
        time = plan.boundaries[statement.place(limit.low - limit.high)]
    return float(violations[k]), limit.name, instance.origin + float(time)


def conflict(transcription: Transcription, answer: Answer) -> tuple[list[str], list[str]]:
    """From an elastic answer: the constraints that had to give, and the bounds that hold them back."""
    instance, plan = transcription.instance, transcription.read(answer)
    statement, origin = instance.statement, instance.origin
    prices, limits = transcription.by_limit(answer.lam_g), []
    totals = prices.sum(axis=0)
    for k in np.argsort(-totals):
        limit = (*statement.along, *statement.once)[k]
        if totals[k] > 0.01 * totals.max():
            end = origin + plan.boundaries[statement.place(limit.low - limit.high)]
            chosen = prices[:, k] > 0.02 * prices[:, k].max()
            limits.append(
                f"{limit.name} {_when(plan, chosen, origin) if limit.phases else f'at {end:.4g} s'}"
            )
    pressed: dict[str, np.ndarray] = {}
    names = {
        ("u", ""): list(statement.controls),
        ("x", "state"): instance.dynamics.paths,
        ("choice", "free"): [*instance.setting.chosen, *instance.ramps],
        ("time", "free"): ["the duration"],
    }
    blocks = zip(transcription.stages.drafts, transcription.columns(answer.lam_x), strict=True)
    for k, (draft, block) in enumerate(blocks):
        for slot in draft.slots:
            for i, name in enumerate(names.get((slot.kind, slot.role), ())):
                own = transcription.intervals(min(k // 2, len(plan.counts) - 1))
                if k % 2 or slot.role == "free":
                    pressed.setdefault(name, np.zeros(len(plan.u)))[own] += np.abs(
                        block[:, slot.columns][:, i]
                    ) / (1 if k % 2 else own.stop - own.start)
    bounds = [
        f"{name} {_when(plan, price > 0.02 * price.max(), origin)}" if name in statement.controls else name
        for name, price in pressed.items()
        if price.sum() > 0.01 * totals.max(initial=0)
    ]
    return limits, bounds


def infeasible(transcription: Transcription, answer: Answer) -> str:
    limits, bounds = conflict(transcription, answer)
    within = f" Bounds that stand in the way: {'; '.join(bounds)}." if bounds else ""
    return (
        f"No way was found to meet {'these constraints together' if len(limits) > 1 else 'this constraint'}: "
        f"{'; '.join(limits)}.{within} Loosen one of them, or check the start values."
    )


def check_start(instance: Instance, measured: Measured, violation: float) -> None:
    """No mesh helps against a limit that the start itself breaks."""
    dynamics = instance.dynamics
    for k in np.flatnonzero(measured.along[0, 0] > violation).tolist():
        if not dynamics.depends(dynamics.along[k], dynamics.point.u, dynamics.point.z):
            raise OptimizationError(
                f"{instance.statement.along[k].name} is missed by {100 * measured.along[0, 0, k]:.2g} % "
                "at the start. Change the start values or the constraint."
            )


def unconverged(transcription: Transcription, answer: Answer) -> str:
    instance, plan, vectors = transcription.instance, transcription.plan, transcription.vectors
    statement, origin = instance.statement, instance.origin
    f, g = transcription.program.values(answer.x, vectors.p)
    missed = np.maximum(np.maximum(g - vectors.ubg, vectors.lbg - g), 0)
    blocks = transcription.program.blocks(missed, transcription.program.rows)
    each = np.concatenate([block.max(axis=1, initial=0) for block in blocks[1::2]])
    if not (np.isfinite(each).all() and np.isfinite(f).all()):
        where = f" {_when(plan, ~np.isfinite(each), origin)}" if not np.isfinite(each).all() else ""
        return (
            f"The model, a constraint or the objective is not a finite number{where}. Add bounds that keep "
            "roots, logarithms and divisions defined."
        )
    limits = zip((*statement.along, *statement.once), transcription.by_limit(missed).T, strict=True)
    faults = [f"{limit.name} {_when(plan, own > 1e-4, origin)}" for limit, own in limits if own.max() > 1e-4]
    if not faults and each.max() > 1e-4:
        faults = [f"the model's equations {_when(plan, each > 0.1 * each.max(), origin)}"]
    unmet = f" Unmet at its last try: {'; '.join(faults)}." if faults else ""
    return (
        f"The optimiser did not converge.{unmet} Check that the objective has a least value, bound every "
        "control, or give a guess."
    )


def inaccurate(instance: Instance, plan: Plan, replay: Replay, violation: float) -> str:
    found, result, parts = worst(instance, plan, replay.measured), Result(replay.run), []
    if replay.run.error:
        return f"The optimised controls cannot be replayed on the exact model: {replay.run.error}"
    if result.stopped:
        parts.append(f"{result.events[-1].path} stops the run at {result.time[-1]:.4g} s")
    if found and found[0] > violation:
        parts.append(f"{found[1]} is missed by {100 * found[0]:.2g} % at {found[2]:.4g} s")
    if replay.gaps.size:
        node, state = np.unravel_index(replay.gaps.argmax(), replay.gaps.shape)
        time = instance.origin + plan.nodes[node]
        parts.append(
            f"{instance.dynamics.paths[state]} is {100 * replay.gap:.2g} % of its range off at {time:.4g} s"
        )
    hint = (
        "Without feedback, a system drifts from a plan on which it is unstable, as past a tire's force peak. "
        "Add a constraint that keeps it stable, or pass gap=None to accept the drift."
    )
    if any(event.resets for event in replay.run.case.simulator.dae.events):
        hint = "The optimiser does not follow when() statements: use a phase for each mode."
    return f"On the exact model, with {len(plan.u)} intervals, {listing(parts)}. {hint}"
