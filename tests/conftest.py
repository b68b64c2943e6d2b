import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keep native builds out of the user's own cache."""
    os.environ.setdefault("ACAUSAL_CACHE", str(tmp_path_factory.mktemp("cache")))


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
