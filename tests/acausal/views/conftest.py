import matplotlib.pyplot as plt
import pytest

from acausal import assemble
from tests.acausal.views.rigs import braked_rotor


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def model():
    return assemble(braked_rotor())
