from tests import reference
from tests.components.library import PARTS


def test_the_reference_is_current():
    current = reference.PAGE.read_text(encoding="utf-8") == reference.page()
    assert current, "A declaration has changed. Run: python -m tests.reference"


def test_it_has_every_library_part():
    assert set(PARTS) <= set(reference.classes())
