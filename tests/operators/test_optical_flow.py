"""Optical flow recovers motion that is known."""

import sys

import numpy as np
import pytest
from parity.data import noise
from support.pipes import run_op

import headrace
from headrace import fn, types


def video(*places, size=(98, 131), channels=3):
    """Windows at `places`, (x, y), of a texture with detail at all scales."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(256), np.fft.fftfreq(256)))
    spectrum = np.fft.rfft2(np.random.default_rng(0).normal(size=(256, 256)))
    texture = np.fft.irfft2(spectrum * np.exp(-8 * frequency) / (frequency + 0.05))
    grey = (128 + 40 * texture / texture.std()).clip(0, 255).astype(np.uint8)
    frames = [grey[y : y + size[0], x : x + size[1]] for x, y in places]
    return np.stack([np.dstack([frame] * channels) for frame in frames])


def error(flow, expected):
    """The distance in pixels that three vectors in four stay within."""
    return np.quantile(np.linalg.norm(flow - expected, axis=-1), 0.75)


@pytest.mark.parametrize(
    ("arguments", "cells"),
    [
        ({}, (25, 33)),
        ({"output_grid": 1, "preset": 0.5, "enable_temporal_hints": True}, (98, 131)),
        ({"output_grid": 2, "preset": 1.0, "image_type": types.BGR}, (49, 66)),
        ({"image_type": types.GRAY}, (25, 33)),
    ],
)
def test_vectors_point_to_the_frame_before(arguments, cells):
    channels = 1 if arguments.get("image_type") == types.GRAY else 3
    clip = video((10, 10), (13, 8), (14, 12), channels=channels)

    long, short = run_op(lambda x: fn.optical_flow(x, **arguments), [clip, clip[:2]], layout="FHWC")

    assert (long.dtype, long.shape) == (np.float32, (2, *cells, 2))
    assert error(long[0], (3, -2)) < 0.5 and error(long[1], (1, 4)) < 0.5
    np.testing.assert_array_equal(short, long[:1])


@pytest.mark.parametrize("frames", [1, 2])
def test_a_hint_finds_motion_that_is_too_large_otherwise(frames):
    clip = video((0, 0), (60, 0), size=(64, 190))
    hints = np.zeros((frames, 8, 24, 2), np.float32)
    hints[-1, ..., 0] = 58

    def flow(enable):
        options = {"hint_grid": 8, "enable_external_hints": enable}
        return run_op(lambda x, h: fn.optical_flow(x, h, **options), [clip], [hints])[0][:, :, :28]

    assert error(flow(True), (60, 0)) < 0.5 < error(flow(False), (60, 0))


@pytest.mark.parametrize("size", [(0, 5), (1, 1), (16, 300), (31, 100), (300, 3)])
@pytest.mark.parametrize("preset", [0.0, 1.0])
def test_small_frames_and_wild_hints_give_finite_vectors(size, preset):
    cells = [-(-extent // 4) for extent in size]
    hints = np.resize(np.float32([np.nan, np.inf, -1e30]), (1, *cells, 2))

    (got,) = run_op(
        lambda x, h: fn.optical_flow(x, h, preset=preset, enable_external_hints=True),
        [noise((2, *size, 3))],
        [hints],
    )

    assert got.shape == (1, *cells, 2) and np.isfinite(got).all()


@pytest.mark.parametrize(
    ("function", "frames", "message"),
    [
        (fn.optical_flow, 1, "at least 2 frames"),
        (lambda x: fn.optical_flow(x, image_type=types.GRAY), 2, "1 channels"),
        (lambda x: fn.optical_flow(x, output_grid=3), 2, "1, 2 or 4"),
        (lambda x: fn.optical_flow(x, enable_external_hints=True), 2, "second input"),
        (lambda x: fn.optical_flow(x, x, enable_external_hints=True), 2, r"need \(1, 2, 2, 2\)"),
        (lambda x: fn.optical_flow(fn.cast(x, dtype=types.FLOAT)), 2, "uint8 videos"),
    ],
)
def test_a_wrong_call_is_explained(function, frames, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [noise((frames, 8, 8, 3))])


def test_a_missing_library_names_its_package(monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)

    with pytest.raises(headrace.Error, match="pip install opencv-python-headless"):
        run_op(fn.optical_flow, [noise((2, 8, 8, 3))])
