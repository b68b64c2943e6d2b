"""Keeps CasADi's notice about experimental events, printed for each new integrator, from users."""

import sys
import threading
from typing import Any

_PREFIX, _NOTICE = "CasADi - ", "Event support is experimental"


class _Filter:
    """Passes everything on to a stream but the notice, which arrives in pieces."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._held = stream, threading.local()

    def write(self, text: str) -> int:
        held = getattr(self._held, "text", "")
        if not held and not text.startswith(_PREFIX):
            return self._stream.write(text)
        line = held + text
        self._held.text = "" if line.endswith("\n") else line
        if line.endswith("\n") and _NOTICE not in line:
            self._stream.write(line)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def hide_event_notice() -> None:
    """The filter stays in place, since users' own calls create integrators for derivatives."""
    if sys.stderr is not None and not isinstance(sys.stderr, _Filter):
        sys.stderr = _Filter(sys.stderr)
