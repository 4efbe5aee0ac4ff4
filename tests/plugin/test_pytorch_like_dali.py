"""One program that uses the PyTorch plugin, under real DALI and under headrace."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

pytestmark = [pytest.mark.dali, pytest.mark.torch]

PROGRAM = Path(__file__).with_name("pytorch_program.py")


def output(*command):
    done = subprocess.run(command, capture_output=True, text=True, timeout=500)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run(python, *arguments):
    packages = Path(find_spec("torch").origin).parents[1]
    return json.loads(output(*python, PROGRAM, packages, *arguments))


@pytest.fixture(scope="module")
def dali():
    python = os.environ["HEADRACE_DALI_PYTHON"]
    tag = output(python, "-c", "import sys; print(sys.implementation.cache_tag)").strip()
    if tag != sys.implementation.cache_tag or not find_spec("torch"):
        pytest.skip(f"DALI's environment has no PyTorch, and this one has none for {tag} to lend")
    return run([python, "-B"])


@pytest.mark.parametrize("classes", ["ours", "DALI's on our base class"])
def test_the_plugin_gives_what_dalis_does(dali, classes):
    source = [] if classes == "ours" else [dali["plugin"]]
    ours = run([sys.executable, "-m", "headrace", "run"], *source)

    assert "headrace" in Path(ours["plugin"]).parts[-4:]
    assert ours["results"].keys() == dali["results"].keys()
    for case, result in dali["results"].items():
        assert ours["results"][case] == result, case
