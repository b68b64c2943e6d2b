"""What either method estimates, and the choice between two and three terms."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from acausal import OptimizationError
from components.units import GRAVITY
from systems.coastdown.coefficients import Coefficients, Conditions
from systems.logs.columns import option

_LEAST_ROLLING, _LOW_ROLLING, _HIGH_ROLLING, _MOST_ROLLING = 0.001, 0.005, 0.025, 0.1


class Estimate(NamedTuple):
    """`margin` gives half the 95 % interval of weights[0] a + weights[1] b + weights[2] c.

    `others` maps grade and wind, where they were fitted, to a value and its margin.
    """

    coefficients: Coefficients
    margin: Callable[[np.ndarray], np.ndarray]
    others: dict[str, tuple[float, float]]
    fitted: list[np.ndarray]

    def interval(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        value, margin = np.transpose(weights) @ self.coefficients, self.margin(weights)
        return value - margin, value + margin


def choose(
    solve: Callable[[int], Estimate],
    terms: int | None,
    conditions: Conditions,
    levelled: bool,
    free: bool = False,
) -> tuple[list[Estimate], list[str]]:
    """The estimate to report, then any other that its intervals must cover; and warnings.

    `levelled` tells whether a slope is accounted for. With `free`, b need not be resolved.
    """
    three, why = None, ""
    if terms != 2:
        try:
            three = solve(3)
        except OptimizationError:
            if terms:
                raise
            why = "a fit of three terms does not converge"
    if three:
        low, high = three.interval(np.eye(3))
        unphysical = _unphysical(three, conditions)
        if terms and unphysical:
            raise OptimizationError(
                f"With three terms, {unphysical}. The runs cannot separate the three: "
                f"leave out {option('terms')}."
            )
        if unphysical:
            why = f"with three terms, {unphysical}"
        elif low[1] <= 0 <= high[1] and not free:
            why = f"b could be anything from {low[1]:.3g} to {high[1]:.3g} N/(m/s)"
        elif min(low[0], low[2]) <= 0 and not free:
            why = f"with three terms, {'a' if low[0] <= 0 else 'c'} cannot be told from zero"
        if terms or not why:
            doubts = [f"The runs do not resolve three terms: {why}."] * bool(why)
            return [three], doubts + _checked(three, conditions, levelled, resolved=False)
    two = solve(2)
    warnings = _checked(two, conditions, levelled, resolved=True)
    if why:
        warnings.insert(
            0, f"b is held at zero, because {why}. More runs over a wider range of speed would help."
        )
    return [two, *([three] if three else [])], warnings


def _unphysical(estimate: Estimate, conditions: Conditions) -> str:
    a, _, c = estimate.coefficients
    if a < _LEAST_ROLLING * conditions.mass * GRAVITY:
        return "the constant term a comes out near or below zero"
    return "the air drag c comes out near or below zero" if c < 2e-6 * conditions.mass else ""


def _checked(estimate: Estimate, conditions: Conditions, levelled: bool, resolved: bool) -> list[str]:
    """Refuses coefficients that no vehicle has, and returns warnings of unusual ones."""
    a, _, c = estimate.coefficients
    rolling, area = a / (conditions.mass * GRAVITY), 2 * c / conditions.air_density
    slope = "Drive the runs in both directions, or log the elevation."
    units = "Check the units of speed and time."
    if fault := _unphysical(estimate, conditions):
        if rolling >= _LEAST_ROLLING:
            cause = f"The slope may vary, or the vehicle was braked, in gear or too slow. {units}"
        else:
            cause = (
                f"The engine may have been pulling. {units}"
                if levelled
                else f"The road probably slopes downhill. {slope} {units}"
            )
        raise OptimizationError(f"No road load fits these runs: {fault}. {cause}")
    low, _ = estimate.interval(np.eye(3))
    if resolved and min(low[0], low[2]) <= 0:
        raise OptimizationError(
            "The runs cannot separate rolling resistance from air drag. They cover too narrow a range of "
            "speed, or slope and wind disturb them too much. Coast from a higher speed to a lower one."
        )
    high = f"a is {rolling:.1%} of the weight, where tires on a road give 0.5 to 2 %"
    cause = (
        "A brake may drag, or a gear be engaged."
        if levelled
        else f"The road probably slopes uphill, or a brake drags. {slope}"
    )
    if rolling > _MOST_ROLLING:
        raise OptimizationError(f"No road load fits these runs: {high}. {cause} {units}")
    warnings = [f"{high}. {cause}"] * (rolling > _HIGH_ROLLING)
    if rolling < _LOW_ROLLING and not levelled:
        warnings.append(f"a is only {rolling:.2%} of the weight. The road may slope downhill. {slope}")
    if area > 1.2 + conditions.mass / 700 or area > 15:
        warnings.append(f"A drag area of {area:.3g} m² is large for this mass. {units}")
    return warnings
