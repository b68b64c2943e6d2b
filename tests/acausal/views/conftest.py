import pytest

from acausal import assemble
from tests.acausal.views.rigs import braked_rotor


@pytest.fixture(scope="module")
def model():
    return assemble(braked_rotor())
