"""The Modelica Standard Library's examples against OpenModelica's results."""

import pytest

from tests.components.mechanics.modelica_examples import EXAMPLES, gaps


def test_every_reference_has_an_example(reference):
    assert {file.stem for file in (reference / "peers/cases").glob("*.csv")} == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_matches_the_reference_at_the_default_tolerance(reference, name):
    found = gaps(reference, name, native=False)
    assert max(found.values()) < 1e-4, found
