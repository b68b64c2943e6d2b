"""A disk that fills up costs speed, and nothing else."""

import errno
from pathlib import Path

import pytest

from acausal import SimulationError
from tests.acausal.test_native import speed
from tests.checks import needs_compiler

pytestmark = [needs_compiler, pytest.mark.usefixtures("empty_cache")]


def fill(patch, method):
    write = getattr(Path, method)

    def half(path, content, *more, **options):
        write(path, content[: len(content) // 2], *more, **options)
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(Path, method, half)


def test_a_full_cache_keeps_no_broken_library(empty_cache, monkeypatch):
    with monkeypatch.context() as patch:
        fill(patch, "write_bytes")
        assert speed(native=True) == pytest.approx(2)
    assert list(empty_cache.iterdir()) == []
    assert speed(native=True) == pytest.approx(2)
    assert len(list(empty_cache.iterdir())) == 1


def test_no_room_to_compile(monkeypatch):
    fill(monkeypatch, "write_text")
    with pytest.raises(SimulationError, match="No space left.*Leave native out"):
        speed(native=True)
    assert speed() == pytest.approx(2)
