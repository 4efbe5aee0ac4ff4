import platform

import numpy as np
import pytest

from headrace import _native
from headrace._codecs import images as codecs


@pytest.fixture
def nvidia_smi(tmp_path, monkeypatch):
    """Leaves no program on the path but the nvidia-smi that a test writes."""
    monkeypatch.setenv("PATH", str(tmp_path))

    def write(body):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{body}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)

    return write


def test_reports_the_machine(command, nvidia_smi):
    result = command("doctor", "--json")
    report = result.json()

    assert (result.status, report["ok"], report["gpus"]) == (0, True, [])
    assert report["python"] == platform.python_version()
    assert report["cpu_target"] == _native.active_target()
    assert report["cpu_target"] in report["cpu_targets"]
    assert report["usable_cores"] >= 1
    assert report["codecs"] == codecs.versions()
    assert "torch" in report["extras"]


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (None, ["none found (nvidia-smi is not installed)"]),
        ("echo 'H100, 81559 MiB'; echo 'A10, 23028 MiB'", ["H100, 81559 MiB", "A10, 23028 MiB"]),
        ("echo 'Driver mismatch'; exit 9", ["none found (nvidia-smi says: Driver mismatch)"]),
    ],
)
def test_gpus_are_listed_but_not_claimed(command, nvidia_smi, script, expected):
    if script:
        nvidia_smi(script)
    result = command("doctor")
    assert result.status == 0
    for text in [*expected, "compute on the CPU, since NVIDIA's driver is not installed", "passed"]:
        assert text in result.out


def test_wrong_pixels_fail_the_self_check(command, nvidia_smi, monkeypatch):
    encode = codecs.encode_jpeg
    monkeypatch.setattr(codecs, "encode_jpeg", lambda image, **k: encode(np.invert(image), **k))
    result = command("doctor")
    assert result.status == 1
    assert "FAILED: the test pipeline failed: its pixels are off" in result.out
    assert "CPU target" in result.out
