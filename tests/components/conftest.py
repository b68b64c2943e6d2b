import pytest


@pytest.fixture(autouse=True)
def no_needless_builds(native_only_on_request):
    """These tests are about the parts, and not about how they are run."""
