"""The numeric arrays of a MATLAB file, also those inside structures."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from acausal import DataError

MAX_NESTING = 16


def load(name: str, content: bytes, most_bytes: int) -> list[tuple[str, np.ndarray]]:
    import scipy.io

    if content.startswith(b"MATLAB 7.3"):
        raise DataError(f"{name} is in MATLAB's format 7.3. Save it with save(..., '-v7'), or as CSV.")
    return list(_arrays("", scipy.io.loadmat(io.BytesIO(content), simplify_cells=True), 0))


def _arrays(path: str, value: Any, depth: int) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(value, dict) and depth < MAX_NESTING:
        for key, inner in value.items():
            if not key.startswith("__"):
                yield from _arrays(f"{path}.{key}".lstrip("."), inner, depth + 1)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "fiu" and value.size > 1:
        yield path, value
