"""Keeps Python's garbage collector out of work that leaves no garbage."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    """Imports and assembly make many objects that all live on, so a search among them is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            if not gc.get_freeze_count():  # This files them as old, without a look at each.
                gc.freeze()
                gc.unfreeze()
            gc.enable()
