"""ACAUSAL_SEEDS=20 runs each property on 20 times as many seeds."""

import os

import pytest

FACTOR = int(os.environ.get("ACAUSAL_SEEDS", "1"))


def seeds(count, also=()):
    """Parametrise `seed` with the first `count` numbers, and `also` some that make hard cases."""
    return pytest.mark.parametrize("seed", sorted({*range(count * FACTOR), *also}))
