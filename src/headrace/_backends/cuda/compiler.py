"""Compiles the kernels with NVRTC, which CuPy loads, and keeps the results in the cache folder."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import threading
import warnings
from pathlib import Path
from typing import Any

from headrace._errors import Error
from headrace._files import write_whole
from headrace._machine import cache_folder

KERNELS = Path(__file__).with_name("kernels")
# A fused multiply-add rounds differently from the CPU's two steps.
_OPTIONS = "--std=c++20", "--device-as-default-execution-space", "--fmad=false"
_DIGEST_BYTES = 32
_LOG_CHARACTERS = 1500
# NVRTC is two libraries, and CuPy takes it for loaded as soon as another thread has the first.
_LOADING = threading.Lock()


class Unusable(Error):
    """The GPU cannot do this work. The message is a clause that says why."""


def modules() -> list[str]:
    return sorted(path.stem for path in KERNELS.glob("*.cu"))


def _nvrtc() -> Any:
    try:
        with _LOADING:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # about parts of CUDA that we do not use
                from cupy.cuda import nvrtc
            nvrtc.getVersion()
    except Exception as error:
        absent = isinstance(error, ModuleNotFoundError) and error.name == "cupy"
        problem = "is not installed" if absent else f"cannot load NVRTC ({str(error).strip()})"
        raise Unusable(
            f"CuPy {problem}. Run: pip install 'headrace[cuda]', or 'headrace[cuda12]' with a "
            "driver older than 580"
        ) from None
    return nvrtc


def version() -> str:
    return ".".join(map(str, _nvrtc().getVersion()))


def compile_module(name: str, capability: int) -> bytes:
    """Machine code; or for a GPU that is newer than NVRTC, PTX, which the driver finishes."""
    nvrtc = _nvrtc()
    older = [known for known in nvrtc.getSupportedArchs() if known <= capability]
    if not older:
        raise Unusable(
            f"NVRTC {version()} no longer supports compute capability {capability / 10}. "
            "Try 'headrace[cuda12]'"
        )
    exact = capability in older
    target = f"--gpu-architecture={'sm' if exact else 'compute'}_{max(older)}"
    program = nvrtc.createProgram(f'#include "{name}.cu"\n', f"{name}_module.cu", (), ())
    try:
        nvrtc.compileProgram(program, (*_OPTIONS, target, f"--include-path={KERNELS}"))
        return bytes(nvrtc.getCUBIN(program) if exact else nvrtc.getPTX(program) + b"\0")
    except nvrtc.NVRTCError as error:
        log = nvrtc.getProgramLog(program).strip()[:_LOG_CHARACTERS]
        raise Unusable(f"the {name} kernels do not compile ({error}: {log})") from None
    finally:
        nvrtc.destroyProgram(program)


@functools.cache
def _sources_digest() -> str:
    files = sorted(path for path in KERNELS.rglob("*") if path.suffix in (".h", ".cu"))
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in files)).hexdigest()


def image_of(name: str, capability: int) -> bytes:
    """`compile_module`, through the cache."""
    key = hashlib.sha256(repr((_sources_digest(), _OPTIONS, version())).encode()).hexdigest()
    path = None
    # The driver trusts what it loads, so a stored image starts with its own digest.
    with contextlib.suppress(OSError, RuntimeError):
        path = cache_folder() / "kernels" / f"{name}-sm{capability}-{key[:24]}"
        stored = path.read_bytes()
        if hashlib.sha256(stored[_DIGEST_BYTES:]).digest() == stored[:_DIGEST_BYTES]:
            return stored[_DIGEST_BYTES:]
    image = compile_module(name, capability)
    if path:
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_whole(path, hashlib.sha256(image).digest() + image)
    return image
