"""NVRTC itself, which needs no GPU."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from headrace._backends.cuda import compiler, ranges
from headrace._machine import usable_cores

pytestmark = pytest.mark.nvrtc


@pytest.fixture(autouse=True)
def _only_what_asks_runs_there():
    """No simulator."""


@pytest.mark.parametrize("capability", [75, 80, 86, 89, 90])
def test_every_kernel_compiles(capability):
    with ThreadPoolExecutor(usable_cores()) as pool:
        images = pool.map(lambda x: compiler.compile_module(x, capability), compiler.modules())

        assert all(image.startswith(b"\x7fELF") and b"hr_" in image for image in images)


def test_a_gpu_newer_than_nvrtc_gets_ptx():
    assert b".entry hr_gather" in compiler.compile_module("gather", 990)


def test_a_compile_error_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(compiler, "KERNELS", shutil.copytree(compiler.KERNELS, tmp_path / "copy"))
    (compiler.KERNELS / "gather.cu").write_text("no such code")

    with pytest.raises(compiler.Unusable, match=r"(?s)gather kernels do not compile.*no such code"):
        compiler.compile_module("gather", 90)


def test_the_cache_is_used_unless_it_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path))
    image = compiler.image_of("gather", 90)
    (stored,) = (tmp_path / "kernels").iterdir()
    monkeypatch.setattr(compiler, "compile_module", lambda *arguments: b"anew")

    assert compiler.image_of("gather", 90) == image
    stored.write_bytes(stored.read_bytes()[:-1])
    assert compiler.image_of("gather", 90) == b"anew"


def test_nvtx_is_found():
    assert all(ranges.functions())


SLOW_START = """
import ctypes, time
from concurrent.futures import ThreadPoolExecutor
from headrace._backends.cuda import compiler

class Slow(ctypes.CDLL):
    def __init__(self, name, *rest, **options):
        time.sleep(2 * ("builtins" in str(name)))
        super().__init__(name, *rest, **options)

def compile_after(seconds):
    time.sleep(seconds)
    return compiler.compile_module("gather", 90)[1:4].decode()

import cupy
ctypes.CDLL = Slow
print(*ThreadPoolExecutor(2).map(compile_after, (0, 1)))
"""


def test_no_thread_compiles_while_another_is_still_loading_nvrtc():
    done = subprocess.run([sys.executable, "-c", SLOW_START], capture_output=True, text=True)

    assert done.stdout.split() == ["ELF", "ELF"], done.stderr
