"""Checks derivatives against a nudged run, and finds them again with more care if they are off.

A run's error control looks at values. Where a law has a corner or a steep step, values that meet the
tolerance can have derivatives that are far off.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from acausal.errors import ModelError, SimulationError, listing
from acausal.simulation.case import Case, with_corners
from acausal.simulation.probe import probed
from acausal.simulation.run import Trajectory, nominal_values, run

_FINEST = 1e-11


class Check:
    """`read` gives time x quantity from a run, and `sizes` their scales. Slopes have `varied` in front."""

    def __init__(
        self,
        case: Case,
        trajectory: Trajectory,
        read: Callable[[Trajectory], np.ndarray],
        sizes: np.ndarray,
    ) -> None:
        self.case, self.read, self.before = case, read, read(trajectory)
        self.values = np.nan_to_num(nominal_values(case, trajectory), posinf=0, neginf=0)
        self.share, self.noise = min(3 * np.sqrt(case.tolerance), 0.03), case.tolerance * sizes

    def first_confirmed[T](self, attempts: Iterable[tuple[T, np.ndarray]]) -> T:
        """The first outcome whose slopes foretell a nudged run, or stay near those before them."""
        earlier = None
        for outcome, slopes in attempts:
            # A parameter with no slope may be a flag, which no nudge suits.
            changes = -min(self.share, 0.01) * self.values * slopes.any(axis=(1, 2))
            changes *= np.random.default_rng(0).uniform(0.5, 1.5, len(changes))
            terms = slopes * changes[:, None, None]
            # The later of two attempts is far the better, so they need only be near each other.
            if earlier is not None and self._close(terms, np.tensordot(changes, earlier, 1), 10):
                return outcome
            if not changes.any() or any(self._close(terms, change) for change in self._differences(changes)):
                return outcome
            earlier = slopes
        raise SimulationError(
            f"The derivatives by {listing(self.case.varied)} do not settle as the tolerance falls. Look for "
            "chaos, a rest on an unstable point, or a law that turns within a millionth of its range."
        )

    def _differences(self, changes: np.ndarray) -> Iterator[np.ndarray]:
        """One-sided, and then central, which is not misled by curvature."""
        if (ahead := self._nudged(changes)) is not None:
            yield _minus(ahead, self.before)
            if (behind := self._nudged(-changes)) is not None:
                yield _minus(ahead, behind) / 2

    def _nudged(self, changes: np.ndarray) -> np.ndarray | None:
        try:
            nudged = run(self.case.moved(self.values, changes))
        except ModelError:
            return None
        return None if nudged.error else self.read(nudged)

    def _close(self, terms: np.ndarray, change: np.ndarray, slack: float = 1) -> bool:
        """Whether the terms add up to the change. A few times may differ, as an event moves past them."""
        misfit = np.abs(_minus(terms.sum(axis=0), change))
        sizes = np.linalg.norm(terms, axis=0)
        allowed = self.share * np.maximum(sizes, np.median(sizes, axis=0))[: len(misfit)] + self.noise
        return bool(((misfit <= slack * allowed).mean(axis=0) >= 0.9).all())


def _minus(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Over the times that both runs reach."""
    return a[: len(b)] - b[: len(a)]


def finer_runs(case: Case, paths: Sequence[str]) -> Iterator[Trajectory]:
    """The run at ever finer tolerances, with its corners located and a probe for `paths`."""
    for share in 1e-2, 1e-4:
        tolerance = min(max(share * case.tolerance, _FINEST), case.tolerance)
        finer = dataclasses.replace(case, tolerance=tolerance)
        yield with_corners(finer, lambda case: whole(run(probed(case, paths))))


def whole(trajectory: Trajectory) -> Trajectory:
    if trajectory.error:
        raise trajectory.error
    return trajectory


def with_confirmed_sensitivities(trajectory: Trajectory) -> Trajectory:
    """A run with sensitivities, or a finer one if those of its states are off."""
    case, count = trajectory.case, len(trajectory.case.states)
    if not (count and len(trajectory.times) - trajectory.stopped > 1 and case.is_rough):
        return trajectory

    def states(found: Trajectory) -> np.ndarray:
        """Time x (1 + varied) x state, without a stop, whose time moves."""
        return found.y[: len(found.y) - found.stopped, :, :count]

    nominals = [state.nominal for state in case.simulator.dae.states[:count]]
    sizes = np.abs(trajectory.y[:, 0, :count]).max(axis=0) + nominals
    unhurried = dataclasses.replace(case, native=case.native and None)  # No one waits for its build.
    check = Check(unhurried, trajectory, lambda found: states(found)[:, 0], sizes)
    runs = itertools.chain([trajectory], finer_runs(case, case.varied))
    return check.first_confirmed((found, states(found)[:, 1:].swapaxes(0, 1)) for found in runs)
