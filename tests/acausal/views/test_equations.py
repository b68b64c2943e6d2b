import math
import random
import re
from xml.etree import ElementTree

import casadi
import pytest

from acausal import (
    Mode,
    Parameter,
    Table,
    Variable,
    der,
    friction,
    prefer,
    require,
    stop_when,
    stored,
    time,
    when,
)
from acausal.views.equations import written
from tests.acausal.parts import component
from tests.components.library import stands

SIGNS = {"−": "-", "·": "*", "×": "*", "≤": "<=", "≥": ">=", "\u00a0": " ", "\u2009": " "}


def read(element):
    """MathML as one line of text. It adds only the grouping that a reader sees in the layout."""
    parts = [read(child) for child in element]
    if element.tag == "mrow" and parts[0] == "|":
        return f"abs({parts[1]})"
    if element.tag == "mrow" and parts[0] == "{":
        (chosen, condition), (otherwise, _) = ([read(cell) for cell in line] for line in element[1])
        return f"(({chosen}) {condition} else ({otherwise}))"
    forms = {"mfrac": "(({})/({}))", "msup": "{}**({})", "msqrt": "sqrt({})", "msub": "{}{}"}
    text = forms[element.tag].format(*parts) if element.tag in forms else element.text or "".join(parts)
    return text.translate(str.maketrans(SIGNS)).replace("((d)/(dt))", "d/dt")


def lines(part):
    return [read(ElementTree.fromstring(line)) for line in written(part).lines]


def random_expression(rng, pool):
    makers = [
        *(lambda a, b, c: a + b, lambda a, b, c: a - b, lambda a, b, c: a * b, lambda a, b, c: -a),
        *(lambda a, b, c: a / (1 + b**2), lambda a, b, c: casadi.sin(a) ** 2, lambda a, b, c: -2.5 * a),
        *(lambda a, b, c: casadi.fmin(a, b), lambda a, b, c: casadi.sqrt(casadi.fabs(a) + 3e-7)),
        *(lambda a, b, c: casadi.if_else(a > 0.123, b, c), lambda a, b, c: (a < 0.321) * b - 1),
    ]
    for _ in range(25):
        pool.append(rng.choice(makers)(pool[-1], rng.choice(pool), rng.choice(pool)))
    return pool[-1]


@pytest.mark.parametrize("seed", range(40))
def test_what_is_typeset_has_the_value_of_the_expression(seed):
    names, values = ["first", "second", "third"], [0.7, -1.3, 0.4]

    def equations(self):
        yield self.out == random_expression(random.Random(seed), [getattr(self, name) for name in names])

    equation, *definitions = lines(component(equations, **{n: Variable() for n in [*names, "out"]}))
    known = {"sin": math.sin, "sqrt": math.sqrt, **dict(zip(names, values, strict=True))}
    for line in [*definitions, equation]:
        exec(re.sub("^(where|and) ", "", line), known)
    expected = random_expression(random.Random(seed), [casadi.SX(value) for value in values])
    assert known["out"] == pytest.approx(float(expected), rel=1e-9, abs=1e-12)


def test_operators_and_statements_read_as_they_were_written():
    def equations(self):
        yield self.m * der(der(self.x)) == self.curve(time) - friction(der(self.x), 2, (3, math.inf))
        yield der(self.m * self.x) == self.y
        yield when(self.x > 1, {self.gear: self.gear + 1}, name="shift")
        yield stop_when(self.x < 0)
        yield require(self.m >= 1, "too light")
        yield prefer(self.x == 2)
        yield stored(self.m * self.x)

    curve = Parameter(Table([0, 1], [0, 1]))
    assert lines(
        component(equations, m=Parameter(), x=Variable(), y=Variable(), gear=Mode(), curve=curve)
    ) == [
        "m*d/dt (d/dt x)=curve(t)-friction(d/dt x,2,(3,∞))",
        "d/dt (m*x)=y",
        "when x>1:  gear←gear+1   (shift)",
        "stop when x<0   (stop)",
        "require m>=1",
        "prefer at the start: x=2",
        "stored energy=m*x",
    ]


def test_an_expression_that_doubles_with_each_step_stays_short():
    def equations(self):
        value = self.x
        for _ in range(400):
            value = casadi.sin(value) * value + value
        yield self.x == value

    assert max(map(len, lines(component(equations, x=Variable())))) < 300


def test_every_library_part_is_typeset():
    parts = {type(part): part for make in stands().values() for part in make().parts.values()}
    assert [kind for kind, part in parts.items() if "cannot be shown" in part._repr_html_()] == []
