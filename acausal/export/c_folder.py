"""Writes a model as a folder of C files."""

import hashlib
import os
from pathlib import Path

from acausal.errors import DataError
from acausal.export.c_source import c_sources
from acausal.export.interface import Settings, describe
from acausal.export.text import model_name
from acausal.files import replacing
from acausal.simulation.simulator import Simulator, building

_EXAMPLE = "main.c"


def export_c(simulator: Simulator, folder: str | os.PathLike, name: str | None, settings: Settings) -> Path:
    """Replaces only files that an export wrote and nobody has edited since."""
    folder = Path(folder)
    name = model_name(name or folder.resolve().name)
    with building:
        files = c_sources(describe(simulator, settings, for_fmu=False), name)
    for file in [file for file in files if _is_users(folder / file)]:
        if file != _EXAMPLE:
            raise DataError(
                f"{folder / file} was edited, or is not from an export. Move it, or choose another name."
            )
        del files[file]
    folder.mkdir(parents=True, exist_ok=True)
    for file, content in files.items():
        with replacing(folder / file) as scratch:
            scratch.write_text(_stamp(content) + content, encoding="utf-8")
    return folder / f"{name}.h"


def _stamp(content: str) -> str:
    return f"/* Exported by acausal. Checksum {hashlib.sha256(content.encode()).hexdigest()[:16]}. */\n"


def _is_users(file: Path) -> bool:
    if not file.exists():
        return False
    first, _, rest = file.read_text(encoding="utf-8", errors="replace").partition("\n")
    return f"{first}\n" != _stamp(rest)
