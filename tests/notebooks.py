"""Runs the notebooks. `python -m tests.notebooks [file ...]` stores their new outputs in them."""

import os
import sys
import tempfile
from pathlib import Path

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

from acausal.files import replacing

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
WIDGET = "application/vnd.jupyter.widget-view+json"


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", ())]


def executed(file):
    """The notebook after a run in a new kernel, without what is of no use once that kernel has gone."""
    notebook = nbformat.read(file, as_version=4)
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment["TQDM_DISABLE"] = "1"  # a progress bar appears only on a slow machine
    options = {"record_timing": False, "store_widget_state": False, "coalesce_streams": True}
    client = NotebookClient(notebook, timeout=600, resources={"metadata": {"path": file.parent}}, **options)
    with tempfile.TemporaryDirectory() as folder:
        if os.name == "posix":  # sockets in a private folder, rather than open ports
            client.config.KernelManager.merge(Config(transport="ipc", ip=f"{folder}/kernel"))
        client.execute(env=environment)
    for output in outputs(notebook):  # a widget keeps only its picture
        output.get("data", {}).pop(WIDGET, None)
    return notebook


if __name__ == "__main__":
    for file in [Path(name).resolve() for name in sys.argv[1:]] or NOTEBOOKS:
        notebook = executed(file)
        with replacing(file) as scratch:
            nbformat.write(notebook, scratch)
