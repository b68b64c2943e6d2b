"""A sweep carries functions from scripts and notebooks to its workers."""

import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from acausal import ModelError, Parameter, Variable, assemble, der, sweep
from tests.acausal.parts import component


def swept(script):
    """Sweep with the script's function `figure` as the output, through an executor, which packs it."""

    def equations(self):
        yield der(self.x) == self.rate

    model, names = assemble(component(equations, x=Variable(), rate=Parameter(1.0))), {"__name__": "__main__"}
    exec(script, names)
    with ThreadPoolExecutor(1) as executor:
        return sweep(model, 1, [{"rate": 1}, {"rate": 2}], {"figure": names["figure"]}, executor=executor)


def test_a_function_may_use_a_lazy_import():
    found = swept("lazy from math import log\ndef figure(result): return log(result['x'][-1])")
    assert found["figure"] == pytest.approx([0, math.log(2)])


def test_an_annotation_that_cannot_be_sent_is_named():
    with pytest.raises(ModelError, match="'Unknown' is not defined. Pass workers=1"):
        swept("def figure(result: Unknown): return 0")
