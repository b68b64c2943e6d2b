"""Builds small models from one line of text for each connection."""

from acausal import assemble
from tests.acausal.parts import rig


def model_of(*connections, **parts):
    return assemble(rig(*connections, **parts))
