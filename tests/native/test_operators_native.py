"""The operators' own tests, on a build of the extension with sanitizers."""

import subprocess
import sys

import pytest
from support.native import ROOT, build, sanitized_environment

pytestmark = pytest.mark.native

START = """
import sys, pytest
sys.path.append("tests")
from support.native import load_sanitized
load_sanitized()
sys.exit(pytest.main(sys.argv[1:]))
"""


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
    done = subprocess.run(
        [sys.executable, "-c", START, "-x", "-q", "--capture=sys", *tests],
        cwd=ROOT,
        env=sanitized_environment(),
        capture_output=True,
        text=True,
        errors="replace",
    )

    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[:6000]


def test_the_operators_kernels_build_for_arm():
    archive = (build("primitives", "arm") / "libprimitives.a").read_bytes()
    machine = archive[archive.index(b"\x7fELF") + 18]
    assert machine == 183  # AArch64
