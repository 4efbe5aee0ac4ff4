"""What programs may rely on stays as it is recorded in tests/stored/surface/."""

import argparse
import runpy
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

TOOL = Path(__file__).parents[1] / "tools" / "record_surface.py"
tool = SimpleNamespace(**runpy.run_path(str(TOOL)))


@pytest.mark.parametrize(
    "part",
    [x if x == "base" else pytest.param(x, marks=getattr(pytest.mark, x)) for x in tool.PARTS],
)
def test_the_public_surface_is_as_recorded(part):
    # In a process of its own, since other tests declare operators.
    done = subprocess.run([sys.executable, TOOL, "--check", part], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr


def lines(function):
    return {"f", *tool.arguments("f", function)}


@pytest.fixture
def recorded(tmp_path):
    path = tmp_path / "base.txt"
    assert tool.update(path, lines(lambda a, b=0, *, c=0: 0), check=False) == []
    return path


@pytest.mark.parametrize("check", [False, True])
@pytest.mark.parametrize(
    ("found", "fault"),
    [
        (set(), "f is gone"),
        (lines(lambda a, b=0: 0), "f(c) is gone"),
        (lines(lambda a, b=0, **others: 0), "f(c) is gone"),
        (lines(lambda a, c=0, b=0: 0), "f(b) is no longer at=1"),
        (lines(lambda a, *, b=0, c=0: 0), "f(b) is no longer at=1"),
        (lines(lambda a, /, b=0, *, c=0: 0), "f(a) is gone"),
        (lines(lambda a, b, *, c=0: 0), "f(b) is no longer optional"),
        (lines(lambda a, b=0, *, c=0, d: 0), "f(d) is new and required"),
    ],
)
def test_a_broken_promise_is_named_and_cannot_be_recorded(recorded, found, fault, check):
    before = recorded.read_text()

    assert fault in tool.update(recorded, found, check)
    assert recorded.read_text() == before


def test_an_addition_fails_until_it_is_recorded(recorded):
    before, found = recorded.read_text().splitlines(), lines(lambda a=0, b=0, c=0, d=0: 0)

    advice, *new = tool.update(recorded, found, check=True)
    assert advice.endswith("python tools/record_surface.py base")
    assert "f(d) at=3 keyword optional" in new

    assert tool.update(recorded, found, check=False) == []
    assert tool.update(recorded, found, check=True) == []
    assert recorded.read_text().splitlines() == sorted(before + new)


@pytest.mark.parametrize(
    ("options", "fault"),
    [
        ({"choices": ["a"]}, "c(--x)=b is gone"),
        ({"choices": ["a", "b"], "required": True}, "c(--x) is no longer optional"),
        ({"action": "store_true"}, "c(--x) is no longer value"),
    ],
)
def test_a_changed_flag_is_named(options, fault):
    before, after = argparse.ArgumentParser(), argparse.ArgumentParser()
    before.add_argument("--x", choices=["a", "b"])
    after.add_argument("--x", **options)

    assert fault in tool.broken(tool.flags("c", before), tool.flags("c", after))
