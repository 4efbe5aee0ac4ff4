"""Spectra, and the features of sound that are made from them."""

from __future__ import annotations

import functools
import math
from typing import Literal

import numpy as np

from headrace._caller import warn
from headrace._errors import ArgumentError
from headrace._operators import checks, sound
from headrace._operators.arguments import Floats
from headrace._operators.axes import by_index
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import expression
from headrace._tape.primitives.expression import apply
from headrace._tape.primitives.project import Matrix, banded, project
from headrace._tape.primitives.reduce import reduce
from headrace._tape.primitives.spectrum import MAX_NFFT, Spectrum
from headrace._tape.primitives.waveform import files_rate
from headrace._tape.xp import Column

_F32 = np.dtype(np.float32)
_MAX_FILTERS = 2**16
_MAX_WEIGHTS = 2**25  # of a filter bank or a cosine transform


def _require_transform(ctx: Context, nfft: Column, power: int) -> None:
    sound.require_count(ctx, "nfft", nfft, MAX_NFFT)
    checks.require(ctx, "power", power, power in (1, 2), "1 (magnitude) or 2 (power)")


def _window(length: int, given: Floats | None) -> Array:
    if not given:
        return (np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2).astype(_F32)
    if len(given) != length:
        raise ArgumentError(
            f"`window_fn` has {len(given)} values, but `window_length` is {length}."
        )
    return np.array(given, _F32)


@operator("spectrogram")
def spectrogram(
    ctx: Context,
    signal: Batch,
    /,
    *,
    nfft: int | None = None,
    window_length: int = 512,
    window_step: int = 256,
    window_fn: Floats | None = None,
    power: int = 2,
    center_windows: bool = True,
    reflect_padding: bool = True,
    layout: Literal["ft", "tf"] = "ft",
) -> Batch:
    """Take the spectrum of a window every `window_step` samples of a signal with one channel.

    Each window is multiplied by `window_fn`, by default Hann's sin(pi (i + 0.5) / length) ** 2, and
    filled with zeros to `nfft`, by default `window_length`. It gives `nfft // 2 + 1` FLOAT bins:
    magnitudes to the `power` 1 or 2. `layout` puts frequency or time first.

    With `center_windows`, window i is centred on sample `i * window_step`, and the signal is
    mirrored at its ends, or without `reflect_padding` is zero outside. Otherwise the window begins
    there, and only whole windows are taken; but a signal that falls short of the first by less than
    a step is filled with zeros. An empty signal has no windows.
    """
    sound.require_count(ctx, "window_length", window_length, MAX_NFFT)
    sound.require_count(ctx, "window_step", window_step)
    nfft = window_length if nfft is None else nfft
    _require_transform(ctx, nfft, power)
    wanted = f"at least `window_length`, {window_length}"
    checks.require(ctx, "nfft", nfft, nfft >= window_length, wanted)
    window = ctx.once(lambda: _window(window_length, window_fn))

    length = sound.mono_length(ctx, signal)
    if center_windows:
        frames = length // window_step + 1
    else:
        room = length - window_length
        frames = xp.where(room > -window_step, xp.maximum(room, 0) // window_step + 1, 0)
    frames = xp.where(xp.is_empty(length), 0, frames)
    op = Spectrum(
        nfft,
        power,
        time_major=layout == "tf",
        step=window_step,
        length=window_length,
        first=-(window_length // 2) if center_windows else 0,
        reflect=center_windows and reflect_padding,
        window=window,
    )
    shape = (frames, nfft // 2 + 1) if layout == "tf" else (nfft // 2 + 1, frames)
    return primitives.cast(signal, _F32).then(op, shape=shape, layout=layout)


@operator("power_spectrum", devices=("cpu",))
def power_spectrum(
    ctx: Context, signal: Batch, /, *, nfft: int | None = None, axis: int = -1, power: int = 2
) -> Batch:
    """Take the magnitudes of the Fourier transform along `axis`, to the `power` 1 or 2.

    The axis is cut, or filled with zeros, to `nfft`, which by default is its extent. It gives
    `nfft // 2 + 1` FLOAT bins. The result has no layout.
    """
    [axis] = by_index("axis", [axis], signal.ndim)
    length, last = signal.shape[axis], signal.ndim - 1
    size = xp.maximum(length, 1) if nfft is None else nfft
    _require_transform(ctx, size, power)
    order = list(range(signal.ndim))
    order[axis], order[last] = last, axis
    rows = primitives.cast(signal if axis == last else primitives.view(signal, order=order), _F32)
    op = Spectrum(size, power, time_major=True, step=length, length=xp.minimum(length, size))
    result = rows.then(op, shape=(*rows.shape[:-1], size // 2 + 1), layout="")
    return result if axis == last else primitives.view(result, order=order)


def _require_matrix(ctx: Context, outputs: Column, inputs: Column, least: int) -> None:
    ctx.reject(
        xp.either(inputs < least, xp.float64(inputs) * outputs > _MAX_WEIGHTS),
        lambda row: (
            f"the axis to transform has {xp.at(inputs, row)} elements, and must have from {least} "
            f"to {_MAX_WEIGHTS // max(xp.at(outputs, row), 1)}. Check that it is the right axis."
        ),
    )


# Slaney's scale is linear up to 1 kHz, where it reads 15, and gains 27 for each factor of 6.4.
_KNEE_HZ, _KNEE_MEL, _LOG_STEP = 1000.0, 15.0, math.log(6.4) / 27


def _mel_spaced(low: float, high: float, count: int, formula: str) -> Array:
    """Frequencies that are evenly spaced on the mel scale."""
    ends = np.array([low, high])
    if formula == "htk":
        return np.asarray(np.geomspace(ends[0] + 700, ends[1] + 700, count) - 700)
    above = _KNEE_MEL + np.log(np.maximum(ends, _KNEE_HZ) / _KNEE_HZ) / _LOG_STEP
    first, last = np.where(ends < _KNEE_HZ, ends * _KNEE_MEL / _KNEE_HZ, above)
    mels = np.linspace(first, last, count)
    above = _KNEE_HZ * np.exp((mels - _KNEE_MEL) * _LOG_STEP)
    return np.where(mels < _KNEE_MEL, mels * _KNEE_HZ / _KNEE_MEL, above)


@functools.lru_cache(maxsize=32)
def _mel_filters(
    filters: int, rate: float, low: float, high: float, formula: str, normalize: bool, bins: int
) -> Matrix:
    edges = _mel_spaced(low, high, filters + 2, formula)[:, None]
    start, peak, end = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.linspace(0, rate / 2, bins)
    with np.errstate(all="ignore"):
        rising, falling = (hertz - start) / (peak - start), (end - hertz) / (end - peak)
        weights = np.minimum(rising, falling) * (2 / (end - start) if normalize else 1)
        return banded(np.fmax(weights, 0))


_ASSUMED_RATE = 44100.0


def _check_assumed_rate(ctx: Context, spectrum: Batch) -> None:
    """The graph is checked as it is defined. This is for a rate that only the files tell."""
    warned: list[bool] = ctx.once(list)
    rates = None if warned else files_rate(spectrum)
    if rates is not None and (others := set(rates.tolist()) - {_ASSUMED_RATE}):
        warned.append(True)
        warn(
            f"fn.mel_filter_bank has no `sample_rate` and assumes {_ASSUMED_RATE:g} Hz, but a file "
            f"is at {min(others)} Hz. Pass the same `sample_rate` to it and to the decoder."
        )


@operator("mel_filter_bank")
def mel_filter_bank(
    ctx: Context,
    spectrum: Batch,
    /,
    *,
    nfilter: int = 128,
    sample_rate: float = _ASSUMED_RATE,
    freq_low: float = 0.0,
    freq_high: float = 0.0,
    normalize: bool = True,
    mel_formula: Literal["slaney", "htk"] = "slaney",
) -> Batch:
    """Gather a spectrogram's bins into `nfilter` triangular bands, evenly spaced on the mel scale.

    The bins lie along the layout's "f" axis, or with no layout along the last but one, and run from
    0 to half the `sample_rate`. The bands span `freq_low` to `freq_high` (in Hz; 0 stands for half
    the rate). With `normalize` each has an area of 1, and otherwise a peak of 1.

    The "slaney" scale, librosa's default, is linear below 1 kHz and logarithmic above. The "htk"
    scale is 2595 log10(1 + f / 700). The result is FLOAT, with no layout.

    The rate is never taken from the sound. Leaving it out warns where the sound shows another.
    """
    if sample_rate is _ASSUMED_RATE:
        _check_assumed_rate(ctx, spectrum)
    sound.require_count(ctx, "nfilter", nfilter, _MAX_FILTERS)
    valid = 0 < sample_rate < 1e38
    checks.require(ctx, "sample_rate", sample_rate, valid, "a finite number above 0")
    high = sample_rate / 2 if freq_high <= 0 else freq_high
    checks.require(ctx, "freq_high", high, high <= sample_rate, f"{sample_rate:g} Hz at most")
    checks.require(ctx, "freq_low", freq_low, 0 <= freq_low < high, f"from 0 to below {high:g} Hz")
    axis = spectrum.layout.find("f") if spectrum.layout else max(spectrum.ndim - 2, 0)
    if not 0 <= axis < spectrum.ndim:
        raise ArgumentError(
            f'the input is {spectrum.ndim}-D with the layout "{spectrum.layout}". It needs an axis '
            'of frequencies, as in the layouts "ft" and "tf".'
        )
    _require_matrix(ctx, nfilter, spectrum.shape[axis], least=2)
    bank = nfilter, sample_rate, freq_low, high, mel_formula, normalize
    return project(spectrum, axis, nfilter, functools.partial(_mel_filters, *bank))


@functools.lru_cache(maxsize=32)
def _cosines(count: int, kind: int, normalize: bool, lifter: float, n: int) -> Matrix:
    k, i = np.arange(min(count, n))[:, None], np.arange(n)
    weights = np.cos(
        np.pi * (k + 0.5 * (kind > 2)) * (i + 0.5 * (kind % 2 == 0)) / (n - (kind == 1))
    )
    if kind == 1:
        weights[:, [0, -1]] /= 2
    elif kind == 2 and normalize:
        weights[0] *= math.sqrt(0.5)
    elif kind == 3:
        weights[:, 0] *= math.sqrt(0.5) if normalize else 0.5
    if normalize:
        weights *= math.sqrt(2 / n)
    with np.errstate(all="ignore"):
        if lifter:
            weights *= 1 + lifter / 2 * np.sin(np.pi * (k + 1) / lifter)
        return banded(weights)


@operator("mfcc")
def mfcc(
    ctx: Context,
    bands: Batch,
    /,
    *,
    n_mfcc: int = 20,
    dct_type: int = 2,
    normalize: bool = False,
    axis: int = 0,
    lifter: float = 0.0,
) -> Batch:
    """Take the first `n_mfcc` cepstral coefficients of a mel spectrogram, usually in decibels.

    They are its discrete cosine transform of `dct_type` 1 to 4 along `axis`, and are never more
    than that axis has elements. `normalize` makes the transform orthonormal, which type 1 does not
    allow; without it, values are half of SciPy's. A `lifter` L other than 0 multiplies coefficient
    k by 1 + L / 2 sin(pi (k + 1) / L). The result is FLOAT, with no layout.
    """
    sound.require_count(ctx, "n_mfcc", n_mfcc)
    checks.require(ctx, "dct_type", dct_type, 1 <= dct_type <= 4, "1, 2, 3 or 4")
    checks.require(ctx, "lifter", lifter, math.isfinite(lifter), "a finite number")
    if normalize and dct_type == 1:
        raise ArgumentError("`normalize` needs a `dct_type` of 2, 3 or 4, not 1.")
    [axis] = by_index("axis", [axis], bands.ndim)
    count = xp.minimum(n_mfcc, bands.shape[axis])
    _require_matrix(ctx, count, bands.shape[axis], least=2 if dct_type == 1 else 1)
    matrix_for = functools.partial(_cosines, n_mfcc, dct_type, normalize, lifter)
    return project(bands, axis, count, matrix_for)


@operator("to_decibels")
def to_decibels(
    ctx: Context,
    magnitudes: Batch,
    /,
    *,
    multiplier: float = 10.0,
    reference: float = 0.0,
    cutoff_db: float = -200.0,
) -> Batch:
    """Compute `multiplier * log10(x / reference)`, but no less than `cutoff_db`.

    Use a `multiplier` of 10 for powers, and 20 for amplitudes. A `reference` of 0 stands for each
    sample's largest value, or for 1 if none is positive. Zero, negative values and NaN give
    `cutoff_db`. The result is FLOAT, with no layout.
    """
    valid = multiplier != 0 and math.isfinite(multiplier)
    checks.require(ctx, "multiplier", multiplier, valid, "a finite number other than 0")
    x = primitives.cast(magnitudes, _F32)
    with np.errstate(all="ignore"):
        floor = np.float32(np.float64(10) ** (cutoff_db / multiplier))
    floor = max(floor, np.finfo(_F32).smallest_subnormal)
    if reference == 0:
        peak = reduce(x, "max", range(x.ndim))
        x = apply("divide", x, expression.where(apply("greater", peak, 0.0), peak, 1.0))
    elif reference != 1:
        x = apply("divide", x, reference)
    ratio = apply("maximum", x, floor)  # in this order, NaN gives the floor
    return sound.without_layout(apply("multiply", apply("log10", ratio), multiplier))
