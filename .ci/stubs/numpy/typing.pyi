from typing import Any

from numpy import ndarray

type NDArray[Scalar] = ndarray

def __getattr__(name: str) -> Any: ...
