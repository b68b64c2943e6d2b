"""Marks and comparisons that tests in several folders share."""

import pytest

from acausal.simulation.native import compiler

needs_compiler = pytest.mark.skipif(not compiler(), reason="no C compiler")


def close(value):
    """A simulated figure at the default tolerance."""
    return pytest.approx(value, rel=1e-5, abs=1e-9)
