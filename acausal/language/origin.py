"""Where and when in the user's code something was written."""

import os
import sys
import time
import traceback
from pathlib import Path
from types import FrameType
from typing import NamedTuple

ENGINE = f"{Path(__file__).parent.parent}{os.sep}"
_latest = 0


class Origin(NamedTuple):
    """A part's path with a file and line."""

    path: str
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.path or 'the top-level system'} ({self.place})"

    def of(self, path: str) -> Origin:
        """The same line, for another part."""
        return Origin(path, self.file, self.line)

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}"


def _outside() -> FrameType:
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(ENGINE):
        frame = frame.f_back
    return frame


def caller() -> Origin:
    """The nearest line on the stack that is outside the engine."""
    frame = _outside()
    return Origin("", frame.f_code.co_filename, frame.f_lineno)


def _is_method_of(frame: FrameType, instance: object) -> bool:
    code = frame.f_code
    return frame.f_locals.get(code.co_varnames[0] if code.co_argcount else "self") is instance


def called_by(instance: object) -> bool:
    """Whether that line is in a method of `instance`."""
    frame = _outside()
    return _is_method_of(frame, instance) or frame.f_locals.get("self") is instance


def inside(instance: object, method: str) -> bool:
    """Whether a method of `instance` is running, at any depth."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe()))
    return any(frame.f_code.co_name == method and _is_method_of(frame, instance) for frame in frames)


def moment() -> int:
    """A number above all earlier ones, even with a coarse clock. It also orders those from a pickle."""
    global _latest
    _latest = max(time.time_ns(), _latest + 1)
    return _latest


def join(path: str, name: str) -> str:
    """A dotted path. The top-level system's own path is empty."""
    return f"{path}.{name}" if path and name else path or name
