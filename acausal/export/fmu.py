"""Packs a model as an FMI 3.0 unit, for model exchange and co-simulation."""

import hashlib
import os
import platform
import sys
import tempfile
import uuid
import zipfile
from pathlib import Path
from typing import Any

from acausal.errors import ModelError
from acausal.export import text
from acausal.export.c_source import c_sources, duration, fill, table
from acausal.export.fmu_description import Variable, build_description, list_variables, model_description
from acausal.export.interface import Interface, Settings, describe
from acausal.files import replacing
from acausal.simulation.native import compile_library
from acausal.simulation.plan import output_times
from acausal.simulation.simulator import Simulator, building

_HEADERS = Path(__file__).parent / "fmi3"
_MACHINES = {"amd64": "x86_64", "arm64": "aarch64", "i386": "x86", "i686": "x86"}
_SYSTEMS = {"win32": ("windows", "dll"), "darwin": ("darwin", "dylib")}


def export_fmu(
    simulator: Simulator,
    file: str | os.PathLike,
    name: str | None,
    settings: Settings,
    stop_time: Any,
    binary: bool,
) -> Path:
    if Path(file).suffix.lower() != ".fmu":
        raise ModelError(f"The name of an FMU must end in .fmu, which {str(file)!r} does not.")
    name = text.model_name(name or Path(file).stem)
    with building:
        interface = describe(simulator, settings, for_fmu=True)
        stop = duration(interface) if stop_time is None else float(output_times(stop_time)[-1])
        sources, variables = c_sources(interface, name), list_variables(interface)
        del sources["main.c"]
        token = f"{{{uuid.UUID(bytes=hashlib.sha256(''.join(sources.values()).encode()).digest()[:16])}}}"
        values = {"name": name, "token": text.string(token), "tables": _tables(interface, variables)}
        sources["fmu.c"], compiled = fill("fmu.c", values), ["fmu.c", f"{name}_equations.c"]
        contents = {
            "modelDescription.xml": model_description(interface, variables, name, token, stop),
            "sources/buildDescription.xml": build_description(name, compiled),
            **{f"sources/{source}": content.encode() for source, content in sources.items()},
            "documentation/licenses/license.txt": (_HEADERS / "LICENSE.txt").read_bytes(),
        }
    with replacing(file) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        if binary:
            system, suffix = _SYSTEMS.get(sys.platform, (sys.platform, "so"))
            machine = _MACHINES.get(platform.machine().lower(), platform.machine().lower())
            contents[f"binaries/{machine}-{system}/{name}.{suffix}"] = _library(sources, compiled, suffix)
        for path, content in contents.items():
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return Path(file)


def _tables(interface: Interface, variables: list[Variable]) -> str:
    rows = (f"{{{v.kind}, {v.place}, {v.start}, {int(v.entry.whole)}}}" for v in variables)
    missing = (
        text.string(f"The model differentiates {s.path}, so set der({s.path}) as well.")
        if i in interface.differentiated
        else '""'
        for i, s in enumerate(interface.dae.flat.signals)
    )
    return "\n".join(
        [
            table("Reference references[]", rows, "{TIME, 0, -1, 0}"),
            table("double nominals[]", (text.number(state.nominal) for state in interface.dae.states)),
            table("char *const missing_rates[]", missing, '""'),
        ]
    )


def _library(sources: dict[str, str], compiled: list[str], suffix: str) -> bytes:
    with tempfile.TemporaryDirectory(prefix="acausal-") as folder:
        for source, content in sources.items():
            Path(folder, source).write_text(content, encoding="utf-8")
        library = Path(folder, f"library.{suffix}")
        options = f"-I{_HEADERS}", "-O1"  # More optimising takes much longer, and gains under a tenth.
        if failure := compile_library([Path(folder, source) for source in compiled], library, *options):
            raise ModelError(
                f"The FMU has no binary: {failure}. With binary=False it holds only its sources."
            )
        return library.read_bytes()
