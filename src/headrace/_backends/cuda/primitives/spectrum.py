from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from headrace._backends.cpu.primitives import lower
from headrace._backends.cuda.primitives import THREADS, Form, elements, forms
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.spectrum import Spectrum

_SHARED = 2048  # kShared
_BUFFERED_ELEMENTS = 1 << 18  # that one sample's blocks work on at a time, beyond that


@functools.lru_cache(1024)
def _length(nfft: int) -> int:
    """`nfft` if its prime factors are small, or else a length for Bluestein's convolution."""
    rest = nfft
    for prime in (2, 3, 5, 7, 11, 13):
        while rest % prime == 0:
            rest //= prime
    return nfft if rest == 1 else 1 << (2 * nfft - 2).bit_length()


@forms(Spectrum)
def _spectrum(op: Spectrum, batches: Sequence[Batch]) -> Form:
    nfft = op.nfft
    length = _length(int(nfft)) if xp.is_uniform(nfft) else np.array([*map(_length, nfft.tolist())])
    frames = elements(batches[-1]) // (nfft // 2 + 1)
    buffered = xp.clip(_BUFFERED_ELEMENTS // length, 1, xp.maximum(frames, 1))
    buffers = xp.where(length > _SHARED, buffered, 1)
    launches = [
        ("spectrum_roots", length),
        ("spectrum_response", xp.where(length == nfft, 0, THREADS)),
        ("spectrum", THREADS * xp.where(length > _SHARED, buffered, frames)),
    ]
    call = lower(op, batches)
    scratch = 8 * length * (3 + 2 * buffers)
    return Form(launches, scratch, call._replace(numbers=[*call.numbers, length]))
