"""CasADi expressions as MathML, which browsers typeset without a script."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import casadi
from casadi import SX

from acausal.language.expressions import nodes, operands
from acausal.views.markup import Markup, joined, tag

LOGIC, RELATION, SUM, PRODUCT, POWER, ATOM = range(6)
_LONGEST = 70  # An operand with more characters than this gets a letter and a line of its own.
_LONGEST_REPEATED = 28
INFIX = {
    casadi.OP_AND: ("and", LOGIC),
    casadi.OP_OR: ("or", LOGIC),
    casadi.OP_EQ: ("=", RELATION),
    casadi.OP_NE: ("≠", RELATION),
    casadi.OP_LT: ("<", RELATION),
    casadi.OP_LE: ("≤", RELATION),
}
_MIRRORED = {"<": ">", "≤": "≥"}
_FENCES = {casadi.OP_FABS: "||", casadi.OP_FLOOR: "⌊⌋", casadi.OP_CEIL: "⌈⌉"}
_FUNCTIONS = {getattr(casadi, n): n[3:].lower() for n in dir(casadi) if n.startswith("OP_")} | {
    casadi.OP_FMIN: "min",
    casadi.OP_FMAX: "max",
    casadi.OP_LOG: "ln",
}
_MULTIPLES_OF_PI = {math.pi: "π", 2 * math.pi: "2π"}


class Term(NamedTuple):
    """Typeset mathematics, how tightly it binds, and about how many characters wide it is."""

    markup: Markup
    binding: int = ATOM
    size: int = 2
    signed: bool = False  # Whether it begins with a minus.

    def within(self, binding: int, *, leading: bool = True) -> Markup:
        """In parentheses if its place needs more than its own `binding`, or has no room for its sign."""
        return fenced(self.markup) if self.binding < binding or (self.signed and not leading) else self.markup


def name(text: str) -> Markup:
    return tag("mi", text, mathvariant="normal") if len(text) == 1 else tag("mi", text)


def named(text: str) -> Term:
    return Term(name(text), ATOM, len(text))


def words(text: str) -> Markup:
    return tag("mtext", text.replace(" ", "\u00a0"))


def operator(sign: str) -> Markup:
    return words(f" {sign} ") if sign.isalpha() else tag("mo", sign)


def row(*content: Markup) -> Markup:
    return tag("mrow", *content)


def fenced(content: Markup, pair: str = "()") -> Markup:
    left, right = (tag("mo", sign, lspace=0, rspace=0) for sign in pair)
    return row(left, content, right)


def call(function: str, arguments: Sequence[Term]) -> Term:
    inner = Markup(operator(",").join(argument.markup for argument in arguments))
    return Term(
        row(name(function), fenced(row(inner))), ATOM, len(function) + sum(a.size + 2 for a in arguments)
    )


def derivative(term: Term) -> Term:
    rate = tag("mfrac", name("d"), row(name("d"), tag("mi", "t")))
    return Term(row(rate, words("\u2009"), term.within(POWER)), PRODUCT, term.size + 1)


def _constant(value: float) -> Term:
    size = abs(value)
    digits, _, exponent = f"{size:.6g}".partition("e")
    if size == math.inf or size in _MULTIPLES_OF_PI:
        term = Term(tag("mn", _MULTIPLES_OF_PI.get(size, "∞")), PRODUCT if size == 2 * math.pi else ATOM)
    elif exponent:
        power = tag("msup", tag("mn", 10), tag("mn", str(int(exponent)).replace("-", "−")))
        term = (
            Term(power, POWER)
            if digits == "1"
            else Term(row(tag("mn", digits), operator("×"), power), PRODUCT)
        )
    else:
        term = Term(tag("mn", digits))
    return _negative(term) if value < 0 else term


def _negative(term: Term) -> Term:
    return Term(row(operator("−"), term.within(PRODUCT, leading=False)), PRODUCT, term.size, signed=True)


def _cases(condition: Term, chosen: Term, otherwise: Term) -> Term:
    lines = (chosen, row(words("if "), condition.markup)), (otherwise, words("otherwise"))
    table = tag("mtable", *(tag("mtr", tag("mtd", v.markup), tag("mtd", when)) for v, when in lines))
    return Term(row(operator("{"), table), LOGIC, condition.size + chosen.size + otherwise.size)


def _choice(node: SX) -> list[SX] | None:
    """The three arguments of `if_else`, which CasADi keeps as a sum of two halves."""
    if node.is_op(casadi.OP_ADD) and all(half.is_op(casadi.OP_IF_ELSE_ZERO) for half in operands(node)):
        (condition, chosen), (opposite, otherwise) = map(operands, operands(node))
        if opposite.is_op(casadi.OP_NOT) and opposite.dep(0).element_hash() == condition.element_hash():
            return [condition, chosen, otherwise]
    return None


def _applied(op: int, terms: list[Term], constant_first: bool) -> Term:
    a, b, size = terms[0], terms[-1], sum(term.size + 1 for term in terms)
    if op in INFIX:
        sign, binding = INFIX[op]
        if constant_first and sign in _MIRRORED:  # CasADi keeps x > 0 as 0 < x
            a, b, sign = b, a, _MIRRORED[sign]
        return Term(row(a.within(binding + 1), operator(sign), b.within(binding + 1)), binding, size)
    if op in _FENCES:
        return Term(fenced(a.markup, _FENCES[op]), ATOM, size)
    match op:
        case casadi.OP_ADD | casadi.OP_SUB:
            sign, needed = ("+", SUM) if op == casadi.OP_ADD else ("−", PRODUCT)
            return Term(
                row(a.within(SUM), operator(sign), b.within(needed, leading=False)), SUM, size, a.signed
            )
        case casadi.OP_MUL:
            markup = row(a.within(PRODUCT), operator("·"), b.within(PRODUCT, leading=False))
            return Term(markup, PRODUCT, size, a.signed and a.binding >= PRODUCT)
        case casadi.OP_DIV:
            return Term(tag("mfrac", a.markup, b.markup), POWER, max(a.size, b.size) + 4)
        case casadi.OP_POW | casadi.OP_CONSTPOW:
            return Term(tag("msup", a.within(ATOM), b.markup), POWER, size)
        case casadi.OP_SQ:
            return Term(tag("msup", a.within(ATOM), tag("mn", 2)), POWER, size)
        case casadi.OP_SQRT:
            return Term(tag("msqrt", a.markup), POWER, size)
        case casadi.OP_NEG:
            return _negative(a)
        case casadi.OP_TWICE:
            return _applied(casadi.OP_MUL, [_constant(2), a], True)
        case casadi.OP_INV:
            return _applied(casadi.OP_DIV, [_constant(1), a], True)
        case casadi.OP_NOT:
            return Term(row(words("not "), a.within(ATOM)), RELATION, size)
        case casadi.OP_IF_ELSE_ZERO:
            return _cases(a, b, _constant(0))
    return call(_FUNCTIONS[op], terms)


class Applied(NamedTuple):
    """A symbol that stands for an operator, such as `der`: its arguments, and how it sets them."""

    arguments: list[SX]
    setting: Callable[[list[Term]], Term]


class Typesetter:
    """Sets `expressions`. Long and repeated pieces become letters, which `definitions` explains."""

    def __init__(self, expressions: Sequence[SX], meaning: Callable[[SX], Term | Applied]) -> None:
        self._letters: dict[Markup, Markup] = {}
        self._meaning = meaning
        self._terms: dict[int, Term] = {}
        self._uses = Counter(expression.element_hash() for expression in expressions)
        waiting, seen = list(expressions), set()
        while waiting:
            node = waiting.pop()
            if node.element_hash() not in seen:
                seen.add(node.element_hash())
                inner = self._arguments(node)
                self._uses.update(argument.element_hash() for argument in inner)
                waiting += inner

    def _arguments(self, node: SX) -> list[SX]:
        if node.is_symbolic():
            meaning = self._meaning(node)
            return meaning.arguments if isinstance(meaning, Applied) else []
        return [] if node.is_constant() else _choice(node) or operands(node)

    @property
    def definitions(self) -> list[Markup]:
        return [joined([letter, operator("="), meaning]) for meaning, letter in self._letters.items()]

    def __call__(self, expression: SX, longest: float = math.inf) -> Term:
        for node in nodes(expression, self._terms):
            used = self._uses[node.element_hash()]
            self._terms[node.element_hash()] = self._set(node) if used else Term(Markup())
        key = expression.element_hash()
        term, longest = self._terms[key], _LONGEST_REPEATED if self._uses[key] > 1 else longest
        if term.markup in self._letters or (term.size > longest and not expression.is_symbolic()):
            letter = tag("msub", tag("mi", "w"), tag("mn", len(self._letters) + 1))
            self._terms[key] = Term(self._letters.setdefault(term.markup, letter))
        return self._terms[key]

    def _set(self, node: SX) -> Term:
        if node.is_constant():
            return _constant(float(node))
        arguments = self._arguments(node)
        terms = [self(argument, _LONGEST) for argument in arguments]
        if node.is_symbolic():
            meaning = self._meaning(node)
            return meaning.setting(terms) if isinstance(meaning, Applied) else meaning
        if node.is_output():
            function = node.dep(0).which_function().name()
            return call("table" if function.startswith("table_") else function, terms)
        return _cases(*terms) if len(terms) == 3 else _applied(node.op(), terms, arguments[0].is_constant())
