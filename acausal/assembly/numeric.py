"""Calls CasADi functions on NumPy memory, which avoids the slow conversions of `DM`."""

import functools
import itertools
import threading
from collections.abc import Sequence
from typing import Any

import casadi
import numpy as np

_BLOCK = 200_000
"""Numbers in and out of one call at many points. A mapped function takes time and memory for each."""


class Caller:
    """Calls one function many times, always with the same arguments left out."""

    def __init__(self, function: casadi.Function) -> None:
        self._buffer: Any
        self._buffer, self._run = function.buffer()

    def __call__(self, arguments: Sequence[Any], results: Sequence[np.ndarray | None]) -> bool:
        self.bind(arguments, results)
        return self.repeat()

    def bind(self, arguments: Sequence[Any], results: Sequence[np.ndarray | None]) -> None:
        self._held = [None if a is None else np.ascontiguousarray(a, dtype=float) for a in arguments]
        for i, argument in enumerate(self._held):
            if argument is not None and argument.size:
                self._buffer.set_arg(i, argument.data)
        for i, result in enumerate(results):
            if result is not None and result.size:
                self._buffer.set_res(i, result.data)

    def repeat(self) -> bool:
        """Evaluate on the memory that is bound, and tell whether that worked."""
        try:
            self._run()
        except RuntimeError as error:
            if "KeyboardInterrupt" in str(error):
                raise KeyboardInterrupt from None
            return False
        return self._buffer.ret() == 0


def call(function: casadi.Function, arguments: Sequence[Any], results: Sequence[np.ndarray | None]) -> bool:
    """Evaluate into `results`, and tell whether that worked. A missing or None argument is zero."""
    return Caller(function)(arguments, results)


def evaluate(function: casadi.Function, *arguments: Any) -> list[np.ndarray]:
    """The nonzeros of each output, column by column. They are NaN if the function fails."""
    caller, inputs, outputs = _with_memory(function, threading.get_ident())
    for memory, argument in itertools.zip_longest(inputs, arguments):
        memory[:] = np.ravel(argument) if argument is not None and np.size(argument) else 0
    return (
        [output.copy() for output in outputs]
        if caller.repeat()
        else [np.full_like(output, np.nan) for output in outputs]
    )


@functools.lru_cache(maxsize=64)
def _with_memory(function: casadi.Function, thread: int) -> tuple[Caller, list[np.ndarray], list[np.ndarray]]:
    """A caller that stays bound to arrays of its own, since binding takes longer than most calls."""
    inputs = [np.zeros(function.nnz_in(i)) for i in range(function.n_in())]
    outputs = [np.zeros(function.nnz_out(i)) for i in range(function.n_out())]
    caller = Caller(function)
    caller.bind(inputs, outputs)
    return caller, inputs, outputs


def evaluate_rows(function: casadi.Function, *arguments: np.ndarray) -> list[np.ndarray]:
    """Evaluate at many points. A 2-D argument has a row for each point; a 1-D one serves them all."""
    count = next(len(argument) for argument in arguments if argument.ndim == 2)
    widths = [function.nnz_out(i) for i in range(function.n_out())]
    results, shared = [np.empty((count, width)) for width in widths], tuple(a.ndim == 1 for a in arguments)
    block = max(_BLOCK // max(function.nnz_in() + function.nnz_out(), 1), 1)
    for first in range(0, count, block):
        rows = slice(first, first + block)
        given, wanted = [a if a.ndim == 1 else a[rows] for a in arguments], [r[rows] for r in results]
        if not call(_mapped(function, min(block, count - first), shared), given, wanted):
            return [np.full_like(result, np.nan) for result in results]
    return results


@functools.lru_cache(maxsize=32)
def _mapped(function: casadi.Function, count: int, shared: tuple[bool, ...]) -> casadi.Function:
    """Making it takes several times as long as a call."""
    return function.map(count, list(shared), [False] * function.n_out())


def push_forward(
    function: casadi.Function, arguments: Sequence[Any], seeds: Sequence[np.ndarray | None]
) -> list[np.ndarray]:
    """Directional derivatives of dense outputs. Seeds and results have a row for each direction."""
    count = next(len(seed) for seed in seeds if seed is not None)
    found = _derivatives(function, function.forward(count), arguments, seeds)
    return [r.T if r.size else np.zeros((count, 0)) for r in found]


def pull_back(
    function: casadi.Function, arguments: Sequence[Any], seeds: Sequence[np.ndarray | None]
) -> list[np.ndarray]:
    """The adjoint of each input, from those of the outputs."""
    return [result.ravel() for result in _derivatives(function, function.reverse(1), arguments, seeds)]


def _derivatives(
    function: casadi.Function,
    derivative: casadi.Function,
    arguments: Sequence[Any],
    seeds: Sequence[np.ndarray | None],
) -> list[np.ndarray]:
    outputs = [
        o if derivative.nnz_in(len(arguments) + i) else None
        for i, o in enumerate(evaluate(function, *arguments))
    ]
    given = [
        casadi.DM() if a is None or not np.size(a) else np.transpose(a)
        for a in (*arguments, *outputs, *seeds)
    ]
    return [result.full() for result in derivative.call(given)]
