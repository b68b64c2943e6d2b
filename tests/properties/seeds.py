"""ACAUSAL_SEEDS=20 runs each property on 20 times as many seeds."""

import os

import pytest

FACTOR = int(os.environ.get("ACAUSAL_SEEDS", "1"))


def seeds(count):
    """Parametrise `seed` with the first `count` numbers."""
    return pytest.mark.parametrize("seed", range(count * FACTOR))
