"""The clips of the log-mel workload: a folder's WAV files, or made-up speech."""

from __future__ import annotations

import wave
from pathlib import Path
from typing import Any

import numpy as np

from headrace._tape.batch import Array
from headrace.cli._bench.data import list_files, survey
from headrace.cli._bench.measure import evenly
from headrace.cli._bench.workloads import SPEECH_RATE

_CLIPS = 64
_SYLLABLE = SPEECH_RATE // 5


def _syllable(generator: np.random.Generator) -> Array:
    """A gliding voice with three formants, and some breath."""
    pitch = generator.uniform(90, 240)
    phase = np.cumsum(np.linspace(1, generator.uniform(0.8, 1.2), _SYLLABLE)) * pitch / SPEECH_RATE
    source = phase % 1 - 0.5 + generator.normal(0, 0.05, _SYLLABLE)
    hertz = np.fft.rfftfreq(_SYLLABLE, 1 / SPEECH_RATE)
    formants = generator.uniform([300, 900, 2300], [800, 2200, 3200])
    gain = (1 / (1 + ((hertz - formants[:, None]) / 80) ** 2)).sum(0)
    voice = np.fft.irfft(np.fft.rfft(source) * gain) * np.hanning(_SYLLABLE)
    return np.asarray(voice / abs(voice).max() * generator.uniform(2000, 12000))


def write_speech(folder: Path) -> list[str]:
    """Clips of 10 to 14 seconds, in 16 bits, as most of LibriSpeech's are."""
    folder.mkdir()
    generator = np.random.default_rng(1)
    pauses = generator.normal(0, 20, (8, _SYLLABLE))
    sounds = np.array([*pauses, *(_syllable(generator) for _ in range(40))]).astype("<i2")
    paths = [str(folder / f"{number:05}.wav") for number in range(_CLIPS)]
    for path in paths:
        length = generator.integers(10 * SPEECH_RATE, 14 * SPEECH_RATE)
        chosen = generator.integers(len(sounds), size=length // _SYLLABLE + 1)
        with wave.open(path, "wb") as file:
            file.setparams((1, 2, SPEECH_RATE, 0, "NONE", ""))
            file.writeframes(sounds[chosen].reshape(-1)[:length].tobytes())
    return paths


def find_clips(root: Path | None, most: int, scratch: Path) -> tuple[list[str], dict[str, Any]]:
    """The files, and what the report says of them."""
    found = list_files(root, (".wav",)) if root else []
    files = evenly(found, most) or write_speech(scratch / "speech")
    return files, {
        "path": str(root) if found else None,
        "generated": not found,
        "files": len(files),
        "mean_file_kb": survey(files)[0] / len(files) / 1000,
    }
