"""The programs in the manual run as they stand."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.photos import write_folder

DOCS = Path(__file__).parents[1] / "docs"


def programs(page):
    return re.findall(r"^```python\n(.*?)^```", (DOCS / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    ("page", "number"),
    [
        ("feeding.md", 0),
        ("feeding.md", 1),
        ("gpu.md", 0),
        ("models.md", 0),
        ("editing.md", 0),
        ("serving.md", 0),
        pytest.param("pytorch.md", 0, marks=pytest.mark.torch),
        pytest.param("pytorch.md", 1, marks=pytest.mark.torch),
        pytest.param("torchvision.md", 0, marks=pytest.mark.torch),
        pytest.param("frameworks.md", 0, marks=pytest.mark.tensorflow),
        pytest.param("frameworks.md", 1, marks=pytest.mark.jax),
    ],
)
def test_a_program_runs(tmp_path, page, number):
    write_folder(tmp_path / "imagenet", 12)
    if page in ("models.md", "editing.md", "serving.md"):
        from support import models

        models.save(models.convnet(), tmp_path / "net.onnx")
    (tmp_path / "program.py").write_text(programs(page)[number])

    done = subprocess.run(
        [sys.executable, "program.py"], cwd=tmp_path, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stderr[-3000:]
