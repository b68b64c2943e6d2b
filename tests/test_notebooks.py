import re

import nbformat
import pytest

from tests.notebooks import NOTEBOOKS, executed, outputs

each = pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
NUMBER = re.compile(r"-?\d+\.?\d*")


def printed(notebook):
    """Each number that the notebook prints, and the size of its last digit."""
    text = " ".join(output.text for output in outputs(notebook) if output.get("name") == "stdout")
    return [(float(word), 10.0 ** -len(word.partition(".")[2])) for word in NUMBER.findall(text)]


@each
def test_it_runs_without_warnings_and_prints_what_is_stored(file):
    stored, fresh = nbformat.read(file, as_version=4), executed(file)
    assert [output.text for output in outputs(fresh) if output.get("name") == "stderr"] == []
    expected = [pytest.approx(value, rel=0.02, abs=1.5 * digit) for value, digit in printed(stored)]
    found = [value for value, _ in printed(fresh)]
    assert found == expected, f"Run python -m tests.notebooks notebooks/{file.name}, and check its text."


@each
def test_it_is_stored_small_with_its_outputs_and_ends_in_a_finding(file):
    notebook = nbformat.read(file, as_version=4)
    nbformat.validate(notebook)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert any("image/png" in output.get("data", ()) for output in outputs(notebook))
    assert file.stat().st_size < 500_000
    assert notebook.cells[-1].source.startswith("## Finding")
    for output in outputs(notebook):
        output.get("data", {}).pop("image/png", None)
    assert not re.search(r"(?<![\w+/])/(tmp|home|work|Users|root)/", str(outputs(notebook)))
