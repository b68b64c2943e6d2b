"""Keeps two of CasADi's messages from users: its notice about experimental events, printed for each new
integrator, and its list of a function's inputs when a loop has no solution at an event."""

import re
import sys
import threading
from typing import Any

_NOTICE = "Event support is experimental"
_LISTING = re.compile(r"Function (z_consistent|\w*jumpF) \(|Input \d+ \(")


class _Line(threading.local):
    held = ""
    listing = False  # Whether the last line was part of a list of inputs.


class _Filter:
    """Passes everything on to a stream but those messages, which arrive in pieces."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._line = stream, _Line()

    def write(self, text: str) -> int:
        line = self._line
        if not (
            line.held
            or text.startswith("CasADi - ")
            or text == "Function "
            or line.listing
            and text == "Input "
        ):
            line.listing = False
            return self._stream.write(text)
        line.held += text
        if line.held.endswith("\n"):
            whole, line.held = line.held, ""
            line.listing = bool(_LISTING.match(whole))
            if not (line.listing or _NOTICE in whole):
                self._stream.write(whole)
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def hide_event_messages() -> None:
    """The filter stays in place, since users' own calls create integrators for derivatives."""
    if sys.stderr is not None and not isinstance(sys.stderr, _Filter):
        sys.stderr = _Filter(sys.stderr)
