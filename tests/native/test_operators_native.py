"""The operators' own tests, on a build of the extension with sanitizers."""

import os
import subprocess
import sys

import pytest
from support.native import ROOT, build, build_extension

pytestmark = pytest.mark.native

# The editable installation would find its own build, so this one is loaded first.
START = """
import importlib.util, sys, pytest
spec = importlib.util.spec_from_file_location("headrace._native", sys.argv[1])
native = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
spec.loader.exec_module(native)
import headrace
headrace._native = native
sys.exit(pytest.main(sys.argv[2:]))
"""


def library(name):
    command = [os.environ.get("CXX", "c++"), f"-print-file-name={name}"]
    return subprocess.check_output(command, text=True).strip()


@pytest.mark.timeout(1200)
@pytest.mark.parametrize(
    "tests",
    [
        ("tests/operators", "tests/parity/test_parity.py", "-k", "not test_fusion_changes_no_bit"),
        ("--gpu=sanitized", "tests/gpu"),
    ],
    ids=["cpu", "gpu"],
)
def test_operators_under_the_sanitizers(tests):
    extension = build_extension()
    environment = {
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so')}",
        # Python frees little at exit, and some tests ask for more memory than there is.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
    }

    done = subprocess.run(
        [sys.executable, "-c", START, extension, "-x", "-q", "--capture=sys", *tests],
        cwd=ROOT,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        errors="replace",
    )

    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[:6000]


def test_the_operators_kernels_build_for_arm():
    archive = (build("primitives", "arm") / "libprimitives.a").read_bytes()
    machine = archive[archive.index(b"\x7fELF") + 18]
    assert machine == 183  # AArch64
