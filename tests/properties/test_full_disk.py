"""A disk that fills up costs speed, and nothing else."""

import errno
from pathlib import Path

import pytest

from acausal import SimulationError
from acausal.simulation.native import compiler
from tests.acausal.test_native import speed

pytestmark = pytest.mark.skipif(not compiler(), reason="no C compiler")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ACAUSAL_CACHE", str(tmp_path))


def fill(patch, method):
    write = getattr(Path, method)

    def half(path, content, *more, **options):
        write(path, content[: len(content) // 2], *more, **options)
        raise OSError(errno.ENOSPC, "No space left on device")

    patch.setattr(Path, method, half)


def test_a_full_cache_keeps_no_broken_library(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        fill(patch, "write_bytes")
        assert speed(native=True) == pytest.approx(2)
    assert list(tmp_path.iterdir()) == []
    assert speed(native=True) == pytest.approx(2)
    assert len(list(tmp_path.iterdir())) == 1


def test_no_room_to_compile(monkeypatch):
    fill(monkeypatch, "write_text")
    with pytest.raises(SimulationError, match="No space left.*Leave native out"):
        speed(native=True)
    assert speed() == pytest.approx(2)
