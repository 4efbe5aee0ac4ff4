"""`headrace doctor`: what headrace finds on this machine, and whether it works here."""

from __future__ import annotations

import argparse
import platform
import re
import subprocess
import sys
from contextlib import closing
from importlib import metadata
from typing import Any

import numpy as np

import headrace
from headrace import _native, fn, pipeline_def, types
from headrace._backends.cuda import compiler, device
from headrace._backends.cuda.compiler import Unusable
from headrace._codecs import images as codecs
from headrace._engine import devices
from headrace._machine import usable_cores
from headrace.cli._terminal import print_json, print_table

_EXTRA = re.compile(r"([\w.-]+).*\bextra == ['\"](?!all['\"])")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command has no arguments of its own."""


def run(args: argparse.Namespace) -> int:
    report: dict[str, Any] = {
        "version": headrace.__version__,
        "python": platform.python_version(),
        "executable": sys.executable,
        "platform": platform.platform(),
        "cpu_target": _native.active_target(),
        "cpu_targets": list(_native.available_targets()),
        "usable_cores": usable_cores(),
        "gpus": [],
        "computes_on": "cpu",
        "codecs": {},
        "extras": {name: _installed_version(name) for name in _optional_packages()},
        "problems": [],
    }
    report["gpus"], report["gpu_note"] = _find_gpus()
    # A broken installation is what this command is for: whatever fails, the rest is reported.
    try:
        report["codecs"] = codecs.versions()
    except Exception as error:
        report["problems"].append(f"the codecs do not load: {error}")
    try:
        _self_check()
    except Exception as error:
        report["problems"].append(f"the test pipeline failed: {error}")
    _check_gpus(report)
    report["ok"] = not report["problems"]

    if args.json:
        print_json(report)
    else:
        print_table(_rows(report))
    return 0 if report["ok"] else 1


def _optional_packages() -> list[str]:
    needs = metadata.requires("headrace") if _installed_version("headrace") else None
    return sorted({match[1] for need in needs or () if (match := _EXTRA.match(need))})


def _rows(report: dict[str, Any]) -> list[tuple[str, str]]:
    extras = [
        f"{extra} {version}" if version else f"{extra} is absent (pip install {extra})"
        for extra, version in report["extras"].items()
    ]
    sections = {
        "headrace": [report["version"]],
        "Python": [f"{report['python']} ({report['executable']})"],
        "System": [report["platform"]],
        "CPU target": [f"{report['cpu_target']} (available: {', '.join(report['cpu_targets'])})"],
        "Usable cores": [str(report["usable_cores"])],
        "GPU": [
            *(report["gpus"] or [f"none found ({report['gpu_note']})"]),
            *report["gpu_checks"],
        ],
        "Codecs": [f"{name}: {codec or 'missing'}" for name, codec in report["codecs"].items()],
        "Extras": extras,
        "Self-check": [f"FAILED: {problem}" for problem in report["problems"]]
        or ["passed (decode, resize, flip, normalise)"],
    }
    return [
        ("" if index else title, line)
        for title, lines in sections.items()
        for index, line in enumerate(lines)
    ]


def _installed_version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _find_gpus() -> tuple[list[str], str | None]:
    """Return the NVIDIA GPUs, or why there are none. The driver's own tool needs no framework."""
    query = ["nvidia-smi", "--query-gpu=name,memory.total", "--format=csv,noheader"]
    try:
        done = subprocess.run(query, capture_output=True, text=True, errors="replace", timeout=10)
    except FileNotFoundError:
        return [], "nvidia-smi is not installed"
    except (OSError, subprocess.TimeoutExpired) as error:
        return [], f"nvidia-smi failed: {error}"
    lines = done.stdout.strip().splitlines()
    if done.returncode == 0 and lines:
        return lines, None
    reasons = lines or done.stderr.strip().splitlines() or ["no devices"]
    return [], f"nvidia-smi says: {reasons[0]}"


def _check_gpus(report: dict[str, Any]) -> None:
    """A GPU that cannot be used is a fault only if CuPy is there for it, or if one is required."""
    checks = report["gpu_checks"] = []
    try:
        count = device.count_devices()
        compiler.version()
    except Unusable as reason:
        checks.append(f"Pipelines compute on the CPU, since {reason}.")
        if devices.gpu_is_required():
            report["problems"].append(f"HEADRACE_REQUIRE_GPU is set, but {reason}")
        return
    for index in range(count):
        try:
            checked = devices.checked_device(index)
            checked.load_all()
        except headrace.Error as reason:
            report["problems"].append(f"GPU {index} cannot be used: {reason}")
        else:
            report["computes_on"] = "gpu"
            checks.append(f"{checked.name}: all kernels compile, and results match the CPU's.")


def _self_check() -> None:
    """Send an image whose halves differ through the training path, and check where they land."""
    left, right, mean, std = (200, 60, 30), (20, 90, 220), 128.0, 64.0
    image = np.empty((64, 96, 3), np.uint8)
    image[:, :48], image[:, 48:] = left, right
    jpeg = np.frombuffer(codecs.encode_jpeg(image, quality=95), np.uint8)

    @pipeline_def(batch_size=2, num_threads=2, device_id=None)
    def check() -> Any:
        images = fn.decoders.image(fn.external_source(lambda: [jpeg, jpeg]))
        images = fn.resize(images, size=(16, 24))
        return fn.crop_mirror_normalize(images, mirror=1, mean=[mean], std=[std], dtype=types.FLOAT)

    with closing(check()) as pipe:
        levels = pipe.run()[0].as_array() * std + mean
    if levels.shape != (2, 3, 16, 24):
        raise headrace.Error(f"its output has the shape {levels.shape}, not (2, 3, 16, 24)")
    error = max(np.abs(levels[..., 8, 2] - right).max(), np.abs(levels[..., 8, -3] - left).max())
    # JPEG's colour transform and quantisation move a flat colour by a level or two.
    if not error <= 3:
        raise headrace.Error(f"its pixels are off by {error:.0f} levels")
