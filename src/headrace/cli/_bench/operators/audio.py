from __future__ import annotations

import io
import wave
from collections.abc import Callable
from typing import Any


def _utterance(rng: Any) -> Any:
    """About 12 seconds at 16 kHz, with silence at both ends."""
    sound = rng.standard_normal(rng.integers(160_000, 224_000), "float32") / 8
    sound[:8000] *= 1e-4
    sound[-8000:] *= 1e-4
    return sound


def _wave(rng: Any, channels: int, rate: int) -> Any:
    import numpy as np

    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes((_utterance(rng).repeat(channels) * 30_000).astype("<i2").tobytes())
    return np.frombuffer(data.getvalue(), "uint8")


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    fn = dali.fn

    def speech() -> Any:
        return x.feed(_utterance)

    def noise(*shape: int, layout: str = "") -> Any:
        return x.feed(lambda rng: rng.random(shape, "float32"), layout)

    def spectrogram(nfft: int = 512) -> Any:
        return fn.spectrogram(speech(), nfft=nfft, window_length=400, window_step=160)

    def mel(spectrum: Any) -> Any:
        return fn.mel_filter_bank(spectrum, nfilter=80, sample_rate=16000)

    def decode(channels: int = 1, rate: int = 16000, **arguments: Any) -> Any:
        return fn.decoders.audio(x.feed(lambda rng: _wave(rng, channels, rate)), **arguments)

    return {
        "decoders.audio": decode,
        "decoders.audio/int16": lambda: decode(dtype=dali.types.INT16),
        "decoders.audio/downmix": lambda: decode(2, downmix=True),
        "decoders.audio/resample": lambda: decode(2, 44100, downmix=True, sample_rate=16000),
        "spectrogram": spectrogram,
        "spectrogram/400": lambda: spectrogram(400),
        "spectrogram/2048": lambda: fn.spectrogram(speech(), window_length=2048, window_step=512),
        "spectrogram/log_mel": lambda: fn.to_decibels(mel(spectrogram()), cutoff_db=-80),
        "power_spectrum": lambda: fn.power_spectrum(noise(200, 1024)),
        "power_spectrum/long": lambda: fn.power_spectrum(noise(65536)),
        "mel_filter_bank": lambda: mel(noise(257, 1201, layout="ft")),
        "mel_filter_bank/tf": lambda: mel(noise(1201, 257, layout="tf")),
        "mfcc": lambda: fn.mfcc(noise(80, 1201)),
        "to_decibels": lambda: fn.to_decibels(noise(80, 1201), cutoff_db=-80),
        "preemphasis_filter": lambda: fn.preemphasis_filter(speech()),
        "nonsilent_region": lambda: fn.nonsilent_region(speech()),
        "audio_resample": lambda: fn.audio_resample(speech(), in_rate=44100, out_rate=16000),
        "audio_resample/stereo": lambda: fn.audio_resample(noise(96000, 2), scale=1.1),
    }
