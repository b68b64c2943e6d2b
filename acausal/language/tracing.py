"""How symbols behave while a component's `build` or `equations` runs."""

import contextlib
import re
import traceback
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import casadi
from casadi import SX

from acausal.errors import AcausalError, ModelError
from acausal.language.expressions import handle
from acausal.language.origin import ENGINE, Origin, moment
from acausal.language.symbols import assembling

_LIBRARIES = "casadi", "numpy", "pandas", "pint", "scipy"
_ADVICE = {
    "truth value of a CasADi": "Python's if, and, or, not, min and max cannot look inside a symbol. Use "
    "casadi.if_else, casadi.logic_and, casadi.fmin or casadi.fmax, and declare a choice of structure as an "
    "Option.",
    "numpy function": "A NumPy function was called on a symbol. Use CasADi's, such as casadi.sin.",
    r"for [&|~]: .*'SX'": "Conditions are joined by casadi.logic_and, casadi.logic_or and casadi.logic_not.",
    r"for \^: .*'SX'": "A power is written with **, not ^.",
    "to_int not defined|'SX' object cannot be interpreted as an int": "A symbol cannot count or index. "
    "Declare a whole number that shapes the model as an Option.",
    "matrices are not iterable|'SX' has no len": "A list parameter is a CasADi column here. Use "
    "casadi.vertsplit for its entries, casadi.sum1 for their sum and .numel() for their number.",
}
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
_QUERIES = (
    "dep",
    "element_hash",
    "is_constant",
    "is_leaf",
    "is_op",
    "is_output",
    "is_scalar",
    "is_symbolic",
    "n_dep",
    "name",
    "op",
)


@contextlib.contextmanager
def symbolic() -> Iterator[None]:
    """Declared names read as symbols, and whatever takes a symbol for a number is an error."""
    token = assembling.set(assembling.get() or moment())
    try:
        with direct_operators(), warnings.catch_warnings():
            warnings.filterwarnings("error", r"\s*casadi: a numpy function", FutureWarning)
            yield
    finally:
        assembling.reset(token)


def explained(error: Exception, path: str) -> Exception:
    """A fault in a user's `equations` or `build`, told by the user's own line."""
    lines = [
        Origin(path, frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_code.co_filename.startswith(ENGINE)
        and frame.f_globals.get("__name__", "").partition(".")[0] not in _LIBRARIES
    ]
    place = lines[-1] if lines else path or "the top-level system"
    if isinstance(error, AcausalError):
        return type(error)(f"In {place}: {error}") if lines else type(error)(*error.args)
    advice = next((text for key, text in _ADVICE.items() if re.search(key, str(error))), None)
    return ModelError(f"In {place}: {advice or f'{type(error).__name__}: {error}'}")


def _direct(name: str, operation: int, swapped: bool) -> Callable[..., Any]:
    """CasADi's operator ends in the same `SX.binary`, after a search for overloads that takes far longer."""
    usual, binary = getattr(SX, name), SX.binary

    def operator(a: SX, b: Any) -> Any:
        if type(b) not in _PLAIN:
            if assembling.get() and hasattr(b, "magnitude"):  # CasADi would drop the unit
                raise ModelError("Equations take plain numbers. Make a value with a unit a Parameter.")
            return usual(a, b)
        a, b = handle(a), handle(b)
        return binary(operation, b, a) if swapped else binary(operation, a, b)

    return operator


def _by_handle(name: str) -> Callable[..., Any]:
    """A method that passes the pointer, as `expressions.handle` does."""
    usual = getattr(SX, name)
    return lambda node, *arguments: usual(node.this, *arguments)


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
    **{name: _by_handle(name) for name in _QUERIES},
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
