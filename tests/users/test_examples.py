"""The examples of users' own code."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(name, *arguments):
    result = subprocess.run(
        [sys.executable, EXAMPLES / name, *arguments], capture_output=True, text=True, timeout=200
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(
    ("option", "last"),
    [
        ("", "[55 55 55 55]"),
        pytest.param("--torch", "[55 55 55 55]", marks=pytest.mark.torch),
        pytest.param("--numba", "[200 200 200 200]", marks=pytest.mark.numba),
    ],
)
def test_python_functions(option, last):
    assert output("python_functions.py", option).endswith(f"{last}\n")


def test_custom_operator():
    lines = output("custom_operator.py").splitlines()
    assert set(lines[1].removeprefix("pixels cut: ").strip("[]").split()) <= {"16", "64"}


def test_native_operator():
    assert output("native_operator.py") == "HWC [[0, 0, 255, 255], [0, 0, 0, 255]]\n"
