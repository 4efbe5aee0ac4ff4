"""Gives tests a GPU: a real one, or tests/gpu/simulator.cpp with kernels compiled for the host."""

import ctypes
import fcntl
import functools
import hashlib
import os
import re
import subprocess

from support.native import ROOT

from headrace._backends.cuda import compiler, device, placement
from headrace._engine.program import Program

# "sanitized" needs a process with the address sanitizer in it: see tests/native.
KINDS = "simulated", "sanitized", "real"
kind = "simulated"

_REAL_DRIVER = device.DRIVER_LIBRARY
_FLAGS = "-std=c++20", "-O1", "-ffp-contract=off", "-shared", "-fPIC", "-Wall", "-Wextra"
_SANITIZERS = "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all", "-g1"
_open_device = device.open_device
_count_devices = device.count_devices
_wants_gpu, _asks_for_gpu = Program.wants_gpu, placement.asks_for_gpu


def choose(wanted):
    global kind
    kind = wanted or "simulated"
    if kind != "real":  # for the frameworks, and the processes that tests start
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


def _with_includes(path):
    text = path.read_text()
    names = re.findall(r'^#include "(.+)"', text, re.MULTILINE)
    return text + "".join(_with_includes(compiler.KERNELS / name) for name in names)


@functools.cache
def library_of(source):
    flags = *_FLAGS, *(_SANITIZERS if kind == "sanitized" else ()), f"-I{compiler.KERNELS}"
    digest = hashlib.sha256(repr((flags, _with_includes(source))).encode()).hexdigest()[:16]
    library = ROOT / "build" / "simulator" / f"{source.stem}-{digest}.so"
    library.parent.mkdir(parents=True, exist_ok=True)
    with open(library.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not library.exists():
            partial = library.with_suffix(".partial")
            command = [os.environ.get("CXX", "c++"), *flags, "-xc++", source, "-o", partial]
            plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
            done = subprocess.run(command, capture_output=True, text=True, env=plain)
            assert done.returncode == 0, done.stderr[:6000]
            partial.rename(library)
    return str(library)


def _host_image(name, capability):
    return os.fsencode(library_of(compiler.KERNELS / f"{name}.cu"))


def _open_exactly(index):
    opened = _open_device(index)
    opened.gpu.set_exact(True)
    return opened


def install(patch):
    """Returns the driver, for a test's own calls."""
    path = _REAL_DRIVER if kind == "real" else library_of(ROOT / "tests/gpu/simulator.cpp")
    patch.setattr(device, "DRIVER_LIBRARY", path)
    patch.setattr(device, "count_devices", _count_devices)
    patch.setenv("HEADRACE_REQUIRE_GPU", "1")
    if kind != "real":
        patch.setattr(compiler, "image_of", _host_image)
        patch.setattr(compiler, "version", lambda: "the host's compiler")
    if kind == "sanitized":
        patch.setattr(device, "open_device", _open_exactly)
    return ctypes.CDLL(path)


def hide(patch):
    """As on a machine with no driver, whatever earlier tests opened."""

    def count_devices():
        raise compiler.Unusable("NVIDIA's driver is not installed")

    patch.setattr(device, "DRIVER_LIBRARY", "libno-such-driver.so")
    patch.setattr(device, "count_devices", count_devices)
    patch.delenv("HEADRACE_REQUIRE_GPU", raising=False)


def forget(patch):
    """GPUs are opened anew, with empty pools, no kernels and no self-check behind them."""
    patch.setattr(device, "_opened", {})


def force(patch):
    """Every operator runs on the GPU, whatever its `device`. Outputs stay where they were."""
    patch.setattr(Program, "wants_gpu", True)
    patch.setattr(placement, "asks_for_gpu", lambda batch: True)


def release(patch):
    """Undoes `force`."""
    patch.setattr(Program, "wants_gpu", _wants_gpu)
    patch.setattr(placement, "asks_for_gpu", _asks_for_gpu)
