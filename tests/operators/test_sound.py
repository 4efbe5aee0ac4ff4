import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op

import headrace
from headrace import fn, types


def noise(*shapes):
    rng = np.random.default_rng(0)
    return [rng.uniform(-1, 1, shape).astype("f4") for shape in shapes]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("border", ["zero", "clamp", "reflect"])
def test_preemphasis(target, dtype, border):
    samples = [x.astype(dtype) for x in noise(0, 1, 2, 17, 131)]
    got = run_op(lambda x: fn.preemphasis_filter(x, preemph_coeff=0.5, border=border), samples)
    mode = {"zero": "constant", "clamp": "edge", "reflect": "reflect"}[border]
    assert got[0].size == 0
    for ours, x in zip(got[1:], samples[1:], strict=True):
        np.testing.assert_array_equal(ours, (x - np.pad(x, (1, 0), mode)[:-1] / 2).astype("f4"))


def loud_region(x, window, cutoff_db, reference):
    if not len(x):
        return 0, 0
    window = min(window, len(x))
    power = np.convolve(x.astype(float) ** 2, np.ones(window))[: len(x)] / window
    [loud] = np.nonzero(power >= (reference or power.max()) * 10 ** (cutoff_db / 10))
    start = max(loud[0] - window + 1, 0) if len(loud) else 0
    return start, loud[-1] + 1 - start if len(loud) else 0


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    pieces=st.lists(st.tuples(st.integers(0, 300), st.sampled_from([0, 1, 30, 900])), max_size=6),
    window=st.sampled_from([1, 7, 63, 64, 65, 128, 200, 5000]),
    cutoff_db=st.sampled_from([-70, -31, -7, 0, 1]),
    reference=st.sampled_from([0, 123.4]),
)
def test_nonsilent_region_matches_a_convolution(pieces, window, cutoff_db, reference):
    envelope = np.repeat([level for _, level in pieces], [length for length, _ in pieces])
    # Whole numbers make all sums exact, so that ties fall the same way.
    x = np.round(noise(len(envelope))[0] * envelope).astype("i2")
    options = {"window_length": window, "cutoff_db": cutoff_db, "reference_power": reference}
    [start], [length] = run_op(lambda x: fn.nonsilent_region(x, **options), [x])
    assert (start, length) == loud_region(x, window, cutoff_db, reference)


def test_silence_after_long_loud_sound_is_found(target):
    x = np.pad(noise(300_000)[0], 5000)
    [start], [length] = run_op(lambda x: fn.nonsilent_region(x, cutoff_db=-120), [x])
    assert (start, length) == (5000 - 2047, 300_000 + 2 * 2047)


@pytest.mark.parametrize(("quality", "lobes"), [(0, 3), (50, 16), (100, 64)])
@pytest.mark.parametrize("count", [1, 97, 300])
def test_resampling_is_a_windowed_sinc(target, quality, lobes, count):
    samples = noise((150, 1), (41, 3), (1, 2), (5, 0))
    got = run_op(lambda x: fn.audio_resample(x, out_length=count, quality=quality), samples)
    for ours, x in zip(got, samples, strict=True):
        distance = np.arange(len(x)) - np.arange(count)[:, None] * len(x) / count
        hann = np.cos(np.pi * distance / (2 * lobes + 1 / 32)) ** 2 * (abs(distance) < lobes)
        # The table is linear between 32 points a sample.
        np.testing.assert_allclose(ours, np.sinc(distance) * hann @ x, atol=1.5e-3)


def test_resampling_does_not_drift():
    tone = np.sin(np.arange(441_000) * (2 * np.pi * 3000 / 44100)).astype("f4")
    [ours] = run_op(lambda x: fn.audio_resample(x, in_rate=44100, out_rate=16000), [tone])
    exact = np.sin(np.arange(160_000) * (2 * np.pi * 3000 / 16000))
    np.testing.assert_allclose(ours[20:-20], exact[20:-20], atol=1e-4)


@pytest.mark.parametrize("dtype", ["u1", "i1", "i2", "u2", "f4"])
def test_an_unchanged_rate_changes_nothing(dtype):
    x = (abs(noise(200)[0]) * 127).astype(dtype)
    np.testing.assert_array_equal(run_op(lambda x: fn.audio_resample(x, scale=1), [x])[0], x)


def test_full_scale_maps_to_full_scale():
    def convert(values, dtype):
        return run_op(lambda x: fn.audio_resample(x, scale=1, dtype=dtype), [values])[0].tolist()

    assert convert(np.float32([-2, -1, 0, 1]), types.UINT8) == [0, 0, 128, 255]
    assert convert(np.uint8([0, 127, 128, 255]), types.INT16) == [-32767, -128, 128, 32767]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 50), st.floats(0, 40, width=32))
def test_the_new_length_is_rounded_up(length, scale):
    [ours] = run_op(lambda x: fn.audio_resample(x, scale=scale), noise(length))
    assert len(ours) == np.ceil(length * scale)


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        (fn.audio_resample, {}, "give one of these"),
        (fn.audio_resample, {"scale": 2, "out_rate": 3}, "give one of these"),
        (fn.audio_resample, {"in_rate": 0, "out_rate": 3}, "`in_rate` must be a finite number abo"),
        (fn.audio_resample, {"scale": np.nan}, "`scale` must be a finite number"),
        (fn.audio_resample, {"scale": 1e30}, "the limit is 2147483646"),
        (fn.audio_resample, {"out_length": 5}, "empty, so it cannot give 5 samples"),
        (fn.audio_resample, {"scale": 1, "quality": 101}, "from 0 to 100"),
        (fn.audio_resample, {"scale": 1, "dtype": types.BOOL}, "cannot be of type BOOL"),
        (fn.nonsilent_region, {"window_length": 0}, "`window_length` must be from 1"),
        (fn.nonsilent_region, {"reference_power": -1}, "0 or more"),
    ],
)
def test_errors(call, arguments, message):
    with pytest.raises(headrace.Error, match=message):
        make(lambda x: call(x, **arguments), noise(4, 0)).run()
