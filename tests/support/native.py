"""Builds and runs the C++ test programs."""

import fcntl
import importlib.util
import os
import platform
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
CROSS = platform.machine() != "aarch64"
FLAVOURS = {
    "address": ["-DHEADRACE_SANITIZE=address,undefined"],
    "thread": ["-DHEADRACE_SANITIZE=thread"],
    "arm": [
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
        "-DCMAKE_EXE_LINKER_FLAGS=-static",
    ]
    if CROSS
    else [],
}


def _run(*command):
    # CMake and Ninja are installed beside this Python.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        errors="replace",
        env=os.environ | {"PATH": path},
    )
    assert done.returncode == 0, f"{command}\n{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


def build(target, flavour, *options):
    """Returns the folder."""
    folder = ROOT / "build" / flavour
    folder.mkdir(parents=True, exist_ok=True)
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        options = "-GNinja", "-DHEADRACE_WERROR=ON", *FLAVOURS[flavour], *options
        _run("cmake", "-S", ROOT, "-B", folder, *options)
        _run("cmake", "--build", folder, "--target", target, "-j", os.cpu_count())
    return folder


def run_program(name, *args, flavour="address"):
    """Build tests/native/<name>.cpp, run it, and return what it printed."""
    program = build(name, flavour) / name
    launcher = []
    if flavour == "arm" and CROSS:
        launcher = ["qemu-aarch64"]
    elif flavour == "thread":
        # Older sanitizer runtimes cannot cope with newer kernels' address randomisation.
        launcher = ["setarch", platform.machine(), "-R"]
    return _run(*launcher, program, *args)


def build_extension():
    """With the address sanitizer."""
    import nanobind

    python = f"-DPython_EXECUTABLE={sys.executable}", f"-Dnanobind_DIR={nanobind.cmake_dir()}"
    (extension,) = build("_native", "address", *python).glob("_native*.so")
    return extension


def sanitized_environment():
    """For a Python that calls `load_sanitized` before it imports headrace."""
    compiler = os.environ.get("CXX", "c++")
    calls = ([compiler, f"-print-file-name={x}"] for x in ("libasan.so", "libstdc++.so"))
    return os.environ | {
        "LD_PRELOAD": " ".join(_run(*call).strip() for call in calls),
        # Python frees little at exit, and some tests ask for more memory than there is.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "SANITIZED_EXTENSION": str(build_extension()),
    }


def load_sanitized():
    """The editable installation would find its own build."""
    path = os.environ["SANITIZED_EXTENSION"]
    spec = importlib.util.spec_from_file_location("headrace._native", path)
    native = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(native)
    importlib.import_module("headrace")._native = native


if __name__ == "__main__":  # builds ahead of the tests
    build_extension()
    for flavour, targets in {
        "address": ("jpeg_check", "kernels_check", "runtime_check"),
        "thread": ("runtime_check",),
        "arm": ("primitives", "jpeg_check", "kernels_check"),
    }.items():
        for target in targets:
            build(target, flavour)
