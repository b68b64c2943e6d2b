"""A progress bar that appears only once a job has lasted a while, and only where someone watches."""

import sys
import threading
import time
from typing import Any

lazy from tqdm import tqdm

DELAY = 2.0


class Progress:
    def __init__(self, total: float, unit: str) -> None:
        self._total, self._unit, self._began = total, unit, time.monotonic()
        self._bar: Any = None

    def reach(self, amount: float) -> None:
        if self._bar is None and time.monotonic() - self._began > DELAY and _watched():
            layout = "{percentage:3.0f}%|{bar}| {n:.6g} of {total:.6g} {unit} [{remaining} left]"
            self._bar = tqdm(
                total=self._total, initial=amount, unit=self._unit, leave=False, bar_format=layout
            )
        if self._bar is not None:
            self._bar.update(amount - self._bar.n)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _watched() -> bool:
    on_screen = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return on_screen and threading.current_thread() is threading.main_thread()
