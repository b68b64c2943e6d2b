"""How symbols behave while a component's `build` or `equations` runs."""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import casadi
from casadi import SX

from acausal.errors import ModelError
from acausal.language.symbols import assembling

_PLAIN = frozenset((SX, float, int))
_ARITHMETIC = {
    "add": casadi.OP_ADD,
    "sub": casadi.OP_SUB,
    "mul": casadi.OP_MUL,
    "truediv": casadi.OP_DIV,
    "pow": casadi.OP_POW,
}
_STRAIGHT = {**_ARITHMETIC, "eq": casadi.OP_EQ, "lt": casadi.OP_LT, "le": casadi.OP_LE}
_SWAPPED = {**{f"r{name}": op for name, op in _ARITHMETIC.items()}, "gt": casadi.OP_LT, "ge": casadi.OP_LE}


@contextlib.contextmanager
def symbolic() -> Iterator[None]:
    """Declared names read as symbols, and whatever takes a symbol for a number is an error."""
    token = assembling.set(True)
    try:
        with direct_operators(), warnings.catch_warnings(action="error", category=FutureWarning):
            yield
    finally:
        assembling.reset(token)


def _direct(name: str, operation: int, swapped: bool) -> Callable[..., Any]:
    """CasADi's operator ends in the same `SX.binary`, after a search for overloads that takes far longer."""
    usual, binary = getattr(SX, name), SX.binary

    def operator(a: SX, b: Any) -> Any:
        if type(b) not in _PLAIN:
            return usual(a, b)
        return binary(operation, b, a) if swapped else binary(operation, a, b)

    return operator


def _number(value: SX, usual: Callable[[SX], float] = SX.__float__) -> float:
    """CasADi turns a symbol into NaN, on which Python's `if` would then quietly choose a branch."""
    if assembling.get() and not value.is_constant():
        raise ModelError(
            "The math module's functions and float() cannot look inside a symbol. Use CasADi's functions, "
            "such as casadi.sin, or self.given(name) for a parameter's plain value."
        )
    return usual(value)


_METHODS = {
    **{f"__{name}__": _direct(f"__{name}__", op, swapped=False) for name, op in _STRAIGHT.items()},
    **{f"__{name}__": _direct(f"__{name}__", op, swapped=True) for name, op in _SWAPPED.items()},
    "__float__": _number,
}
_OWN = {name: vars(SX)[name] for name in _METHODS if name in vars(SX)}  # The others are inherited.


@contextlib.contextmanager
def direct_operators() -> Iterator[None]:
    """Put these methods on `SX` for a while. They give other threads the same results as CasADi's own."""
    if SX.__float__ is _number:
        yield
        return
    try:
        for name, method in _METHODS.items():
            setattr(SX, name, method)
        yield
    finally:
        for name in _METHODS:
            if name in _OWN:
                setattr(SX, name, _OWN[name])
            else:
                with contextlib.suppress(AttributeError):  # another thread was here too
                    delattr(SX, name)
