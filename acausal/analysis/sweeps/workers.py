"""Hands out a sweep's cases in batches, to an executor or to this process and a pool of others."""

import collections
import functools
import pickle
import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
lazy import loky

from acausal.errors import AcausalError
lazy from acausal.analysis.sweeps.packing import pack

_BATCH_SECONDS = 0.5
_WORTH_A_POOL = 1.0  # Seconds of work left, below which starting processes does not pay.
_FIRST_SECONDS = 0.5  # Allowed for building the solver in the first case.
_MAX_BATCH = 1000
_IDLE_SECONDS = 120


class Outcome(NamedTuple):
    """One case's outputs, by name, as far as it got."""

    values: dict[str, np.ndarray]
    stop_time: float = np.nan
    error: Exception | None = None


Job = Callable[[dict[str, Any]], Outcome]


@dataclass(eq=False)
class _Lane:
    """Somewhere to run batches: `submit` takes cases, and `depth` batches may wait there at a time."""

    submit: Callable[[list[Any]], Future]
    depth: int
    batches: dict[Future, list[int]] = field(default_factory=dict)


def outcomes(
    job: Job, cases: Sequence[Any], executor: Executor | None, workers: int | None
) -> Generator[tuple[int, Outcome]]:
    """Each case's index and outcome, in the order in which they finish."""
    if executor is not None:
        lane = _Lane(functools.partial(_send, executor, pack(job)), workers or 256)
        yield from _Dispatcher(cases, 0, [lane], np.inf).run()
        return
    spent = 0.0
    for k, case in enumerate(cases):
        pace = spent / max(k, 1)
        if workers != 1 and len(cases) - k > 1 and pace * (len(cases) - k) > _WORTH_A_POOL:
            yield from _with_pool(job, cases, k, pace, workers)
            return
        began = time.perf_counter()
        outcome = job(case)
        spent += max(time.perf_counter() - began - (0 if k else _FIRST_SECONDS), 0)
        yield k, outcome


def _with_pool(
    job: Job, cases: Sequence[Any], first: int, pace: float, workers: int | None
) -> Iterator[tuple[int, Outcome]]:
    """A thread of this process works on, while the pool is got ready and beside it."""
    here, others = ThreadPoolExecutor(1), 0
    dispatcher = _Dispatcher(cases, first, [_Lane(lambda batch: here.submit(_run, job, batch), 1)], pace)
    try:
        dispatcher.fill()
        if others := (workers or loky.cpu_count()) - 1:
            packed = pack(job)
            dispatcher.lanes.append(_Lane(lambda batch: _send(_pool(others), packed, batch), others + 1))
        yield from dispatcher.run()
    except KeyboardInterrupt, GeneratorExit:
        if others:
            _pool(others).shutdown(wait=False, kill_workers=True)
        raise
    finally:
        here.shutdown(wait=False, cancel_futures=True)


def _pool(size: int) -> Any:
    """The running pool, or a new one if that broke. Its workers leave Ctrl-C to this process."""
    deaf = {"initializer": signal.signal, "initargs": (signal.SIGINT, signal.SIG_IGN)}
    return loky.get_reusable_executor(size, timeout=_IDLE_SECONDS, **deaf)


class _Dispatcher:
    """`pace` is the time that a case takes, as last measured."""

    def __init__(self, cases: Sequence[Any], first: int, lanes: list[_Lane], pace: float) -> None:
        self.cases, self.next, self.lanes, self.pace = cases, first, lanes, pace
        self.suspects: collections.deque[int] = collections.deque()

    def run(self) -> Iterator[tuple[int, Outcome]]:
        try:
            while self.next < len(self.cases) or any(lane.batches for lane in self.lanes):
                self.fill()
                wait([f for lane in self.lanes for f in lane.batches], return_when=FIRST_COMPLETED)
                for lane in self.lanes:
                    for future in [f for f in lane.batches if f.done()]:
                        yield from self._collect(future, lane.batches.pop(future))
            # A worker that dies takes other batches with it, so each of their cases runs again alone.
            for k in self.suspects:
                yield from self._collect(self._submit(self.lanes[-1], [k]), [k], last_try=True)
        finally:
            for future in (f for lane in self.lanes for f in lane.batches):
                future.cancel()

    def fill(self) -> None:
        for lane in self.lanes:
            while len(lane.batches) < lane.depth and self.next < len(self.cases):
                batch = self._take()
                lane.batches[self._submit(lane, batch)] = batch

    def _take(self) -> list[int]:
        """Batches shrink towards the end, so that all workers finish together."""
        share = (len(self.cases) - self.next) // (2 * sum(lane.depth for lane in self.lanes))
        size = max(1, int(min(_BATCH_SECONDS / self.pace, share, _MAX_BATCH)))
        self.next += size
        return list(range(self.next - size, self.next))

    def _submit(self, lane: _Lane, batch: list[int]) -> Future:
        try:
            return lane.submit([self.cases[k] for k in batch])
        except Exception as error:
            refused: Future = Future()
            refused.set_exception(error)
            return refused

    def _collect(
        self, future: Future, batch: list[int], last_try: bool = False
    ) -> Iterator[tuple[int, Outcome]]:
        try:
            found, seconds = future.result()
        except Exception as error:
            if last_try:
                yield batch[0], Outcome({}, error=AcausalError(f"The worker was lost: {error!r}"))
            else:
                self.suspects.extend(batch)
            return
        self.pace = max(seconds / len(batch), 1e-6)
        yield from zip(batch, found, strict=True)


def _send(executor: Executor, job: bytes, batch: list[Any]) -> Future:
    return executor.submit(_run_packed, job, pack(batch))


_unpacked = functools.lru_cache(maxsize=2)(pickle.loads)


def _run_packed(job: bytes, batch: bytes) -> tuple[list[Outcome], float]:
    return _run(_unpacked(job), pickle.loads(batch))


def _run(job: Job, batch: list[Any]) -> tuple[list[Outcome], float]:
    began = time.perf_counter()
    return [job(case) for case in batch], time.perf_counter() - began
