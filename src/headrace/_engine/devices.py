"""Chooses the back end for work that asks for a GPU, and says so if that has to be the CPU's."""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Sequence

from headrace._backends.cpu.backend import Backend
from headrace._backends.cuda import device as devices
from headrace._backends.cuda.backend import GpuBackend
from headrace._backends.cuda.compiler import Unusable
from headrace._backends.cuda.device import Device
from headrace._backends.cuda.selfcheck import check
from headrace._caller import warn
from headrace._errors import Error
from headrace._machine import is_on


def gpu_is_required() -> bool:
    return is_on("HEADRACE_REQUIRE_GPU")


def fall_back(reason: str, work: str = "Its work") -> None:
    """Warn, or raise if the user wants no such thing. `reason` is a clause."""
    problem = f"This pipeline asks for a GPU, but {reason}."
    if gpu_is_required():
        raise Error(f"{problem} Unset HEADRACE_REQUIRE_GPU to let the CPU do the work.")
    warn(f"{problem} {work} is done on the CPU.")


def checked_device(index: int | None) -> Device:
    """Raises Unusable."""
    device = devices.open_device(index)
    if not device.checked:
        check(device)
        device.checked = True
    return device


def usable_device(index: int | None) -> Device | None:
    try:
        return checked_device(index)
    except Unusable as reason:
        fall_back(str(reason))
        return None


def backend_on(device: Device | None, threads: int, cpus: Sequence[int]) -> Backend:
    if device is None:
        return Backend(threads, cpus)
    return GpuBackend(threads, cpus, device, functools.partial(fall_back, work="That step"))


def expect_driver() -> None:
    """For a `device_id` that no operator uses. Starting CUDA for that would cost memory."""
    try:
        ctypes.CDLL(devices.DRIVER_LIBRARY)
    except OSError:
        fall_back("NVIDIA's driver is not installed")
