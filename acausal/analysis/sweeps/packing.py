"""Turns a sweep's work into bytes for other processes, with what a script or notebook defines."""

import io
import operator
import pickle
from types import LazyImportType
from typing import Any

import cloudpickle

from acausal.errors import ModelError


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, LazyImportType):  # A function's global that no call has used yet.
            return operator.getitem, ([value.resolve()], 0)
        return super().reducer_override(value)


def pack(content: Any) -> bytes:
    stream = io.BytesIO()
    try:
        _Pickler(stream).dump(content)
    except (TypeError, RuntimeError, NameError, ImportError, pickle.PicklingError) as error:
        raise ModelError(f"The sweep cannot be sent to other workers: {error}. Pass workers=1.") from None
    return stream.getvalue()
