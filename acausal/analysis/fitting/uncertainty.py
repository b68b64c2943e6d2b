"""Which unknowns the data leave open, and 95 % intervals that allow for what the model leaves out.

Residuals of real runs are not independent, so the textbook intervals are far too narrow. Two estimates
stand beside them, and the widest counts: the scatter between runs, and a model of drift within runs.
"""

import functools
from typing import NamedTuple

import numpy as np
lazy from scipy.special import stdtrit

from acausal.analysis.fitting.problem import Decomposed, Linear, Problem
from acausal.analysis.fitting.search import Found

JACKKNIFE_RUNS = 4
_BATCHES = 32
_MEMORIES = 0.03, 0.1, 0.3  # of a disturbance, as shares of the run
_RATIOS = np.r_[0, 10.0 ** np.arange(-1.0, 8)]  # of the drift's variance to the noise's
_PRIOR = np.where(_RATIOS, 1, len(_RATIOS) - 1)  # No drift is as likely as all sizes of drift together.


class Estimate(NamedTuple):
    covariance: np.ndarray
    freedom: float

    @property
    def spread(self) -> np.ndarray:
        """The covariance, scaled so that its diagonal holds the squared half-widths."""
        return self.covariance * stdtrit(self.freedom, 0.975) ** 2


def open_groups(linear: Linear) -> list[list[int]]:
    """Groups of unknowns that can change together, or alone, with no effect on the predictions."""
    right = Decomposed.of(linear.matrix).right
    projection = np.abs(np.eye(right.shape[1]) - right.T @ right)
    groups: list[set[int]] = []
    for i in np.flatnonzero(projection.diagonal() > 1e-6):
        tied = {int(i), *np.flatnonzero((projection[i] > 1e-5) & (projection.diagonal() > 1e-6)).tolist()}
        groups = [g for g in groups if not g & tied] + [tied.union(*(g for g in groups if g & tied))]
    return sorted(map(sorted, groups))


def estimates(problem: Problem, found: Found) -> list[Estimate]:
    linear = found.descent.linear
    root = Decomposed.of(linear.matrix).root
    inverse, freedom = root @ root.T, linear.samples - root.shape[1]
    scatter = [Estimate(inverse * linear.cost / freedom, freedom), *_drift(problem, found, root)]
    if len(linear.rows) >= JACKKNIFE_RUNS:
        scatter.append(_jackknife(problem, linear))
    solver = inverse * (problem.tolerance * linear.size) ** 2 / 4
    return [Estimate(e.covariance * found.widening**2 + solver, e.freedom) for e in scatter]


def _jackknife(problem: Problem, linear: Linear) -> Estimate:
    """Leaves out one run at a time, in the linearised problem. It covers the shared unknowns."""
    shared = np.array([u.run is None for u in problem.unknowns])
    table, others, reduced = np.c_[linear.matrix[:, shared], linear.residual], linear.matrix[:, ~shared], []
    for rows in linear.rows:
        block, own = table[rows], others[rows]
        absorbed = Decomposed.of(own[:, own.any(axis=0)]).left
        reduced.append(block - absorbed @ (absorbed.T @ block))
    count, shifts = len(reduced), np.zeros((len(reduced), len(shared)))
    scale = Decomposed.of(linear.matrix[:, shared]).scale
    for k in range(count):
        rest = np.concatenate(reduced[:k] + reduced[k + 1 :])
        shifts[k, shared] = -np.linalg.lstsq(rest[:, :-1] / scale, rest[:, -1], rcond=1e-7)[0] / scale
    shifts -= shifts.mean(axis=0)
    return Estimate(shifts.T @ shifts * (count - 1) / count, count - 1)


@functools.lru_cache(maxsize=64)
def _drifts(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues and eigenvectors (as rows) of each kind of drift's covariance over `count` batches.

    A disturbance with a memory is either seen directly, as in a sensor, or summed up, as a force is.
    """
    steps = np.arange(count)
    direct = [np.exp(-np.abs(steps - steps[:, None]) / (memory * count)) for memory in _MEMORIES]
    kernels = direct + [kernel.cumsum(axis=0).cumsum(axis=1) for kernel in direct]
    values, vectors = np.linalg.eigh([kernel / kernel.diagonal().mean() for kernel in kernels])
    return np.maximum(values, 0), vectors.transpose(0, 2, 1)


def _batches(problem: Problem, found: Found, root: np.ndarray) -> list[tuple[np.ndarray, float, float]]:
    """For each signal of each run: the batch sums of the derivatives and of the residual, which average
    out noise with a short memory; the samples in a batch; and the size of that signal's residuals."""
    point, tables = found.descent.point, []
    for path in problem.paths:
        own = []
        for k, i in problem.series(path):
            weight, columns = found.weights[k][i], problem.predictors[k].columns
            table = np.concatenate([point.predicted[k][1:, i], point.errors[k][None, i]]) * weight
            table = table[:, weight > 0]
            if size := table.shape[1]:
                count = min(size, max(_BATCHES, 3 * len(columns)))
                edges = np.arange(count + 1) * size // count
                sums = (np.add.reduceat(table, edges[:-1], axis=1) / np.diff(edges) ** 0.5).T
                own.append((np.c_[sums[:, :-1] @ root[columns], sums[:, -1]], size / count))
        level = float(np.mean(np.concatenate([sums[:, -1] for sums, _ in own]) ** 2) ** 0.5)
        tables += [(sums, length, level) for sums, length in own]
    least = 1e-3 * max(level for *_, level in tables)
    return [(sums, length, max(level, least)) for sums, length, level in tables] if least else []


def _drift(problem: Problem, found: Found, root: np.ndarray) -> list[Estimate]:
    """The covariance under noise plus drift, averaged over the drift's kind and size by their restricted
    likelihood. That allows for the part of the drift which the fit has absorbed and no residual shows."""
    tables, rank = _batches(problem, found, root), root.shape[1]
    freedom = sum(len(sums) for sums, *_ in tables) - rank
    if freedom < 3 or not rank:
        return []
    usual = np.mean([length for _, length, _ in tables])
    levels = np.concatenate([np.full((len(sums), 1), level) for sums, _, level in tables])
    # In each kind's eigenvectors, noise and drift are both independent from row to row.
    turned = np.concatenate([_drifts(len(sums))[1] @ sums for sums, *_ in tables], axis=1)
    drifts = np.concatenate([_drifts(len(sums))[0] * length / usual for sums, length, _ in tables], axis=1)
    logs, sizes = np.empty((2, len(turned), len(_RATIOS)))
    for kind, scaled in enumerate(turned / levels):
        variances = 1 + _RATIOS[:, None] * drifts[kind]
        weighted = np.ascontiguousarray(scaled.T) * (1 / variances)[:, None]
        grams = (weighted.reshape(-1, len(scaled)) @ scaled).reshape(len(_RATIOS), rank + 1, rank + 1)
        grams += np.eye(rank + 1) * (1e-11 * grams + 1e-30)
        pivots = np.linalg.cholesky(grams).diagonal(axis1=1, axis2=2) ** 2
        sizes[kind] = pivots[:, -1] / freedom
        logs[kind] = np.log(variances).sum(1) + np.log(pivots[:, :-1]).sum(1) + freedom * np.log(sizes[kind])
    belief = np.exp((logs.min() - logs) / 2) * _PRIOR
    shares = belief / belief.sum() * sizes
    variances = shares.sum(axis=1)[:, None] + (shares @ _RATIOS)[:, None] * drifts
    effects = (turned[:, :, :-1] * levels * variances[:, :, None] ** 0.5).reshape(-1, rank) @ root.T
    return [Estimate(effects.T @ effects, freedom)]
