"""Reads the headers of a batch of encoded images, so that it can be planned."""

from __future__ import annotations

import os

import numpy as np

from headrace import _native
from headrace._backends.cpu.memory import to_native
from headrace._backends.failures import Failed, Failure
from headrace._codecs.images import CodecError, Header, read_header
from headrace._errors import ArgumentError
from headrace._tape.batch import Batch, HostData
from headrace._tape.primitives import ImageHeaders

MAX_PIXELS = 2**28  # above the 200 megapixels of the largest phone cameras


def pixel_limit() -> int:
    text = os.environ.get("HEADRACE_MAX_PIXELS") or str(MAX_PIXELS)
    if not text.isdecimal():
        raise ArgumentError(f"HEADRACE_MAX_PIXELS must be a whole number, not {text!r}.")
    return int(text)


def read_headers(encoded: Batch, data: HostData, max_pixels: int) -> ImageHeaders:
    samples = to_native(data)
    height, width, channels, orientation, unusual, others, bad = samples.probe_jpegs()
    failures = [Failure(encoded, *failure) for failure in bad]

    library = {
        row: Header("jpeg", *(int(x[row]) for x in (height, width, channels, orientation)))
        for row in unusual
    }
    for row in unusual:
        channels[row] = 1 if channels[row] == 1 else 3
    for row in others:
        try:
            library[row] = header = read_header(samples.row(row).data)
        except CodecError as error:
            failures.append(Failure(encoded, row, error.fault, error.detail))
        else:
            height[row], width[row], channels[row], orientation[row] = header[1:5]

    pixels = height * width.astype(np.float64)
    if _native.survey(pixels, len(samples))[0] > max_pixels:
        for row in np.flatnonzero(pixels > max_pixels).tolist():
            detail = (
                f"its header says {height[row]}x{width[row]} (height x width), and the limit is "
                f"{max_pixels:,} pixels (HEADRACE_MAX_PIXELS sets it)"
            )
            failures.append(Failure(encoded, row, "too_large", detail))
    if failures:
        raise Failed(failures)
    upright = _native.survey(orientation, len(samples))[0] <= 1
    return ImageHeaders(height, width, channels, 1 if upright else orientation, library)
