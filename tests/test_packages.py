"""The three packages: their public names, their layers, and what importing them loads."""

import ast
import subprocess
import sys
from pathlib import Path

import acausal

ROOT = Path(__file__).parent.parent


def test_slow_modules_load_only_on_use():
    script = (
        "import sys, acausal, components; assert 'acausal.analysis' not in sys.modules;"
        "import systems; from tests.acausal.parts import Coaster;"
        "acausal.assemble(Coaster()).simulate(9, start={'body.speed': 1})['body.position'];"
        "print([m for m in ('matplotlib', 'pandas', 'pint', 'scipy') if m in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_every_public_name_is_there():
    assert set(acausal.__all__) <= set(dir(acausal))
    assert all(getattr(acausal, name) is not None for name in acausal.__all__)
    assert not hasattr(acausal, "simulate")


LAYERS = [
    "errors",
    "files",
    "language",
    "assembly",
    "simulation",
    "export",
    "views",
    "result",
    "saved",
    "model",
    "analysis",
]


def imports(package, eager_only=False):
    """Each (file, module, name) that a package imports."""
    for file in (ROOT / package).rglob("*.py"):
        tree = ast.parse(file.read_text(encoding="utf-8"))
        for node in ast.walk(tree):
            if eager_only and getattr(node, "is_lazy", False):
                continue
            if isinstance(node, ast.ImportFrom):
                yield from ((file.relative_to(ROOT), node.module, alias.name) for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from ((file.relative_to(ROOT), alias.name, None) for alias in node.names)


def test_imports_point_one_way():
    assert not [i for i in imports("acausal") if i[1].split(".")[0] in ("components", "systems")]
    for file, module, name in imports("components"):
        assert not module.startswith(("systems", "acausal.")), file
        assert module != "acausal" or name is None or name in acausal.__all__, file
    for file, module, _ in imports("acausal", eager_only=True):  # display hooks are lazy
        if module.startswith("acausal.") and file.parts[1] != "__init__.py":
            assert LAYERS.index(module.split(".")[1]) <= LAYERS.index(file.parts[1].removesuffix(".py")), file
