"""Fourier transforms of a signal's frames."""

from __future__ import annotations

from dataclasses import dataclass

from headrace._tape.batch import Array, Primitive
from headrace._tape.xp import Column

MAX_NFFT = 2**26


@dataclass(slots=True)
class Spectrum(Primitive):
    """|DFT| ** `power` of frames of a float32 sample, which is read as one flat signal.

    Frame i is the `length` elements from `first + i * step`, times `window`, then zeros up to
    `nfft`. Outside, the signal is zero or mirrored about its end samples. The result has
    `nfft // 2 + 1` bins, along its last axis if `time_major` and else its first.
    """

    nfft: Column
    power: int
    time_major: bool
    step: Column
    length: Column
    first: int = 0
    reflect: bool = False
    window: Array | None = None
