"""Runs the examples in the README and the manual.

A page's `python` blocks run in order in one namespace, and the lines of its `sh` blocks that start
with `acausal` run as commands, all in an empty folder.
"""

import re
import shlex
from pathlib import Path

import pytest

from acausal.simulation.native import compiler
from systems.cli import main

pytestmark = pytest.mark.usefixtures("native_only_on_request")

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```(python|sh)\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run_and_links_lead_somewhere(page, tmp_path, monkeypatch):
    if page.name == "export.md" and not compiler():
        pytest.skip("no C compiler")
    monkeypatch.chdir(tmp_path)
    text, namespace = page.read_text(encoding="utf-8"), {"__name__": "example"}
    for block in BLOCK.finditer(text):
        if block[1] == "python":
            padding = "\n" * text.count("\n", 0, block.start(2))
            exec(compile(padding + block[2], str(page), "exec"), namespace)
        else:
            for line in re.findall(r"^acausal (.*)", block[2], re.MULTILINE):
                assert main(shlex.split(line, comments=True)) == 0, line
    links = re.findall(r"\]\((?!http)([^)#]+)", BLOCK.sub("", text))
    assert [link for link in links if not (page.parent / link).exists()] == []
