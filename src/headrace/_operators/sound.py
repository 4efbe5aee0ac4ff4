"""Sound over time: its rate, its silence and its emphasis."""

from __future__ import annotations

import math
from typing import Any, Literal

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators import checks
from headrace._operators.arguments import DType, PerSample
from headrace._operators.axes import describe
from headrace._operators.context import Context
from headrace._operators.schema import alias, operator
from headrace._tape import primitives, xp
from headrace._tape.batch import Batch, Result, record_several
from headrace._tape.primitives.links import reshape
from headrace._tape.primitives.waveform import Emphasis, LoudRegion, change_rate
from headrace._tape.xp import Column

_F32, _F64 = np.dtype(np.float32), np.dtype(np.float64)


def require_count(ctx: Context, name: str, value: Column, most: int = checks.MAX_EXTENT) -> None:
    checks.require(ctx, name, value, (value >= 1) & (value <= most), f"from 1 to {most}")


def require_length(ctx: Context, what: str, length: Column) -> None:
    ctx.reject(
        length >= checks.MAX_EXTENT,
        lambda row: (
            f"{what} {xp.at(length, row):.0f} samples, and the limit is {checks.MAX_EXTENT - 1}."
        ),
    )


def mono_length(ctx: Context, signal: Batch) -> Column:
    """The length of a signal that has at most one axis longer than 1."""
    length = math.prod(signal.shape)
    if signal.ndim > 1:
        ctx.reject(
            xp.both(sum([xp.where(extent > 1, 1, 0) for extent in signal.shape]) > 1, length != 0),
            lambda row: (
                f"the signal's shape is {describe(signal.shape, row)}, but it must have one "
                "channel. Pick one, or average them with `fn.reductions.mean`."
            ),
        )
    return length


def without_layout(x: Batch) -> Batch:
    return reshape(x, x.shape) if x.layout else x


@operator("preemphasis_filter")
def preemphasis_filter(
    ctx: Context,
    signal: Batch,
    /,
    *,
    preemph_coeff: PerSample[float] = 0.97,
    border: Literal["zero", "clamp", "reflect"] = "clamp",
    dtype: DType = _F32,
) -> Batch:
    """Lift high frequencies: `y[t] = x[t] - preemph_coeff * x[t - 1]`.

    `border` says what comes before the start: "zero", x[0] ("clamp") or x[1] ("reflect"). A sample
    with several axes is taken as one flat signal. Values are not rescaled for `dtype`, and integers
    are rounded and saturated. The result has no layout.
    """
    op = Emphasis(xp.float32(preemph_coeff), {"zero": None, "clamp": 0, "reflect": 1}[border])
    real = primitives.cast(signal, _F64 if signal.dtype == _F64 else _F32)
    return primitives.cast(real.then(op, layout=""), dtype)


@operator("nonsilent_region", outputs=2)
def nonsilent_region(
    ctx: Context,
    signal: Batch,
    /,
    *,
    cutoff_db: float = -60.0,
    window_length: int = 2048,
    reference_power: float = 0.0,
    reset_interval: int = 8192,
) -> tuple[Batch, ...]:
    """Find what lies between leading and trailing silence: its start and length, as INT32 scalars.

    A window of `window_length` samples is silent if its mean square is more than `-cutoff_db`
    decibels below `reference_power`, where 0 stands for the loudest window's. The region runs from
    the start of the first other window to the end of the last. If there is none, both outputs are
    0. A signal of zeros is silent only with a `reference_power`, as it is its own loudest part.

    `reset_interval` is a hint with no effect: running sums are in float64, and need no reset.
    """
    require_count(ctx, "window_length", window_length)
    valid = 0 <= reference_power < math.inf
    checks.require(ctx, "reference_power", reference_power, valid, "a finite number, 0 or more")
    checks.require(ctx, "cutoff_db", cutoff_db, cutoff_db <= 3000, "a number up to 3000")
    require_length(ctx, "the signal has", mono_length(ctx, signal))
    op = LoudRegion(window_length, 10 ** (cutoff_db / 10), reference_power)
    return record_several(op, [primitives.cast(signal, _F32)], [Result(np.dtype(np.int32), ())] * 2)


def _swing(dtype: np.dtype[Any]) -> tuple[float, float]:
    """The value of silence, and how far from it full scale is."""
    if dtype.kind == "b":
        raise ArgumentError("sound cannot be of type BOOL. Use an integer type or FLOAT.")
    if dtype.kind == "f":
        return 0.0, 1.0
    top = float(np.iinfo(dtype).max)
    return (top / 2, top / 2) if dtype.kind == "u" else (0.0, top)


def _in_units_of(signal: Batch, dtype: np.dtype[Any]) -> Batch:
    """As float32, on the scale that `dtype` has."""
    (rest, reach), (new_rest, new_reach) = _swing(signal.dtype), _swing(dtype)
    if (rest, reach) == (new_rest, new_reach):
        return primitives.cast(signal, _F32)
    return primitives.normalise(signal, 0, [rest], [new_reach / reach], new_rest, _F32)


def checked_rate(ctx: Context, name: str, value: Column, *, or_zero: bool) -> Column:
    """Rounded to float32 as in DALI, which decides the output's length."""
    valid = ((value >= 0) if or_zero else (value > 1e-38)) & (value < 1e38)
    checks.require(
        ctx, name, value, valid, f"a finite number {'from 0 up' if or_zero else 'above 0'}"
    )
    return xp.float64(xp.float32(value))


@operator("audio_resample")
def audio_resample(
    ctx: Context,
    signal: Batch,
    /,
    *,
    in_rate: PerSample[float] | None = None,
    out_rate: PerSample[float] | None = None,
    scale: PerSample[float] | None = None,
    out_length: PerSample[int] | None = None,
    quality: float = 50.0,
    dtype: DType | None = None,
) -> Batch:
    """Change the sampling rate of sound that has a time axis, and perhaps then one for channels.

    Give `in_rate` with `out_rate`, or their ratio out / in as `scale`, or `out_length`. A length
    that follows from a ratio is rounded up.

    The filter is a sinc under a Hann window, with zeros outside the signal. A `quality` of 0, 50 or
    100 gives it 3, 16 or 64 input samples to each side. It is not widened when the rate falls, so
    frequencies above half the new rate fold back.

    A change of `dtype` maps full scale to full scale. That is -1 to 1 for floats, and for an
    unsigned type its whole range, with silence in the middle.
    """
    checks.require(ctx, "quality", quality, 0 <= quality <= 100, "from 0 to 100")
    ways = sum(way is not None for way in (in_rate, scale, out_length))
    if ways != 1 or (in_rate is None) != (out_rate is None):
        raise ArgumentError(
            "give one of these: `in_rate` with `out_rate`, `scale` or `out_length`."
        )
    if signal.ndim not in (1, 2):
        raise ArgumentError(
            f"the input is {signal.ndim}-D. Sound has a time axis, and perhaps one for channels."
        )
    length = signal.shape[0]
    require_length(ctx, "the signal has", length)
    if out_length is None:
        old = 1.0 if in_rate is None else checked_rate(ctx, "in_rate", in_rate, or_zero=False)
        name, given = ("out_rate", out_rate) if scale is None else ("scale", scale)
        new = checked_rate(ctx, name, given, or_zero=True)
        count = xp.ceil(length * new / old)
    else:
        checks.require(ctx, "out_length", out_length, out_length >= 0, "0 or more")
        ctx.reject(
            xp.both(xp.is_empty(length), out_length != 0),
            lambda row: f"the signal is empty, so it cannot give {xp.at(out_length, row)} samples.",
        )
        old, new, count = length, out_length, out_length
    require_length(ctx, "the result would have", count)
    dtype = signal.dtype if dtype is None else dtype
    step = old / xp.where(new == 0, 1, new)
    result = change_rate(_in_units_of(signal, dtype), step, xp.int64(count), quality)
    return primitives.cast(result, dtype)


alias("experimental.audio_resample", "audio_resample")
