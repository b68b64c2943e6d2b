"""The Modelica Standard Library's examples against OpenModelica's results."""

import numpy as np
import pytest

from tests.components.mechanics.modelica_examples import EXAMPLES


def gaps(reference, name, **options):
    """For each variable of the reference, the largest gap as a share of its peak."""
    expected = np.genfromtxt(
        reference / "peers/cases" / f"{name}.csv", delimiter=",", names=True, deletechars='"'
    )
    model, paths = EXAMPLES[name]()
    model.check()
    time, *variables = expected.dtype.names
    result = model.simulate(expected[time], **options)
    return {
        v: np.abs(result[paths[v]] - expected[v]).max() / (np.abs(expected[v]).max() or 1) for v in variables
    }


def test_every_reference_has_an_example(reference):
    assert {file.stem for file in (reference / "peers/cases").glob("*.csv")} == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_matches_the_reference_at_the_default_tolerance(reference, name):
    found = gaps(reference, name, native=False)
    assert max(found.values()) < 1e-4, found
