"""The tutorial, in a real Jupyter kernel."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

NOTEBOOK = Path(__file__).parents[1] / "examples" / "tutorial.ipynb"
RUN = """
import sys, nbclient, nbformat
from jupyter_client.manager import AsyncKernelManager
book = nbformat.read(sys.argv[1], as_version=4)
manager = AsyncKernelManager(transport="ipc", ip="kernel")
nbclient.NotebookClient(book, manager, timeout=200).execute(cleanup_kc=True)
nbformat.write(book, "done.ipynb")
"""


@pytest.mark.notebook
def test_the_tutorial_runs(tmp_path):
    folders = dict.fromkeys(
        ["IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR"], str(tmp_path)
    )
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | folders | {"PATH": path}

    subprocess.run([sys.executable, "-c", RUN, NOTEBOOK], cwd=tmp_path, env=environment, check=True)

    cells = json.loads((tmp_path / "done.ipynb").read_text())["cells"]
    outputs = [output for cell in cells for output in cell.get("outputs", ())]
    printed = "".join(line for output in outputs for line in output.get("text", ()))
    assert sum("image/png" in output.get("data", ()) for output in outputs) == 5
    assert [output for output in outputs if output.get("name") == "stderr"] == []
    for expected in "(8, 96, 96, 3)", "window_into_decode", "8 images from", "(240, 320, 3) u8 HWC":
        assert expected in printed
