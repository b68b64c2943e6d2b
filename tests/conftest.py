import os
import sys
import threading
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep native builds out of the user's own cache."""
    os.environ.setdefault("ACAUSAL_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def native_only_on_request(monkeypatch):
    """Runs that leave `native` out stay interpreted. Their builds would mostly end after the test has."""
    from acausal.simulation.native import Accelerated

    chosen = Accelerated.chosen
    monkeypatch.setattr(Accelerated, "chosen", lambda self, native, left: chosen(self, bool(native), left))


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """A cache folder, not yet made, in which no earlier test's background build can land."""
    for thread in threading.enumerate():
        if thread.name.endswith("(_compile)"):
            thread.join()
    monkeypatch.setenv("ACAUSAL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def closed_figures():
    yield
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")


@pytest.fixture(scope="session")
def reference():
    """The folder of public reference data, with `data/` and `peers/` in it."""
    folder = os.environ.get("ACAUSAL_REFERENCE")
    if not folder or not Path(folder).is_dir():
        pytest.skip("ACAUSAL_REFERENCE does not name a folder")
    return Path(folder)


@pytest.fixture(params=[False, True], ids=["interpreted", "native"])
def native(request, monkeypatch):
    """These many small builds are not optimised, which halves their time. Other tests' builds are."""
    from acausal.simulation import native

    if request.param and not native.compiler():
        pytest.skip("no C compiler")
    monkeypatch.setattr(native, "_FLAGS", [*native._FLAGS, "-O0"])
    return request.param
