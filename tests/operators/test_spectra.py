import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op

import headrace
from headrace import _native, fn


def noise(*shapes):
    rng = np.random.default_rng(0)
    return [rng.uniform(-1, 1, shape).astype("f4") for shape in shapes]


def assert_close(ours, exact):
    """A transform's rounding errors go by its largest result."""
    assert (ours.dtype, ours.shape) == (np.float32, exact.shape)
    np.testing.assert_allclose(ours, exact, rtol=0, atol=2e-6 * abs(exact).max(initial=0))


def test_every_size_of_transform_matches_numpy(target):
    sizes = [*range(1, 131), 343, 400, 512, 625, 1009, 2 * 1013, 2048]
    # Full vectors, a partial one, and the rest one by one.
    samples = noise(*[(rows, size) for size in sizes for rows in (17, 7)], (1, 2**16), (1, 40_009))
    for ours, x in zip(run_op(fn.power_spectrum, samples), samples, strict=True):
        assert_close(ours, abs(np.fft.rfft(x.astype(float))) ** 2)


@pytest.mark.parametrize("size", [45, 46, 512])
def test_a_frames_bits_do_not_depend_on_its_neighbours(target, size):
    [rows] = noise((16, size))
    together, alone = run_op(fn.power_spectrum, [rows, rows[5:6]])
    np.testing.assert_array_equal(together[5:6], alone)


@pytest.mark.parametrize("axis", [0, 1, -2, 2])
@pytest.mark.parametrize("nfft", [3, 16])
def test_power_spectrum_along_any_axis(axis, nfft):
    samples = noise((4, 5, 6), (7, 0, 2), (1, 9, 1))
    got = run_op(lambda x: fn.power_spectrum(x, axis=axis, nfft=nfft, power=1), samples)
    for ours, x in zip(got, samples, strict=True):
        assert_close(ours, abs(np.fft.rfft(x.astype(float), nfft, axis)))


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    length=st.integers(1, 400),
    window=st.integers(1, 40),
    extra=st.integers(0, 9),
    step=st.integers(1, 20),
    padding=st.sampled_from(["reflect", "constant", None]),
    layout=st.sampled_from(["ft", "tf"]),
)
def test_spectrogram_matches_numpy(length, window, extra, step, padding, layout):
    [x] = noise(length if padding else length + window - 1)
    options = {"window_length": window, "window_step": step, "nfft": window + extra}
    options |= {"center_windows": bool(padding), "reflect_padding": padding == "reflect"}
    ours, empty = run_op(lambda x: fn.spectrogram(x, layout=layout, **options), [x, x[:0]])
    padded = np.pad(x, (window // 2, window - window // 2), padding) if padding else x
    frames = np.lib.stride_tricks.sliding_window_view(padded, window)[::step]
    hann = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(window) + 0.5) / window)
    exact = abs(np.fft.rfft(frames * hann, window + extra)) ** 2
    assert_close(ours, exact if layout == "tf" else exact.T)
    assert empty.shape[layout.index("t")] == 0


@pytest.mark.parametrize("frames", [1, 3, 16, 67, 700])
def test_mel_bands_are_triangles_in_either_layout(target, frames):
    [spectrum] = noise((129, frames))
    edges = 700 * (10 ** (np.linspace(0, 2595 * np.log10(1 + 4000 / 700), 43) / 2595) - 1)
    bank = [np.interp(np.arange(129) * 31.25, edges[i : i + 3], [0, 1, 0]) for i in range(41)]

    def mel(x):
        options = {"mel_formula": "htk", "normalize": False}
        return fn.mel_filter_bank(x, nfilter=41, sample_rate=8000, **options)

    [ours] = run_op(mel, [spectrum], layout="ft")
    assert_close(ours, np.array(bank) @ spectrum)
    np.testing.assert_array_equal(run_op(mel, [spectrum.T.copy()], layout="tf")[0].T, ours)


def test_mfcc_of_type_3_undoes_type_2():
    def there_and_back(x):
        for kind in (2, 3):
            x = fn.mfcc(x, n_mfcc=99, dct_type=kind, normalize=True, axis=-2)
        return x

    samples = noise((2, 40, 21), (1, 7, 1), (0, 3, 4))
    for ours, x in zip(run_op(there_and_back, samples), samples, strict=True):
        assert_close(ours, x)


def test_decibels_over_the_whole_range_of_floats(target):
    x = np.arange(1, 0x7F800000, 99_991, dtype="u4").view("f4")
    [ours] = run_op(lambda x: fn.to_decibels(x, reference=1, cutoff_db=-999), [x])
    np.testing.assert_allclose(ours, 10 * np.log10(x.astype(float)), rtol=2.4e-7)  # two roundings


def test_decibels_of_what_has_no_logarithm():
    samples = [np.float32([100, 1, 0, -1, np.nan] * 20), np.zeros(3, "f4"), np.zeros(0, "f4")]
    mixed, silent, empty = run_op(lambda x: fn.to_decibels(x, cutoff_db=-80), samples)
    assert mixed.tolist() == [0, -20, -80, -80, -80] * 20
    assert (silent.tolist(), empty.size) == ([-80] * 3, 0)


def test_integers_are_taken_as_they_are():
    [x] = noise(900)
    whole = (x * 1000).astype("i2")
    for call in (fn.spectrogram, fn.power_spectrum, fn.mel_filter_bank, fn.mfcc, fn.to_decibels):
        np.testing.assert_array_equal(run_op(call, [whole]), run_op(call, [whole.astype("f4")]))


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        (fn.spectrogram, {}, r"shape is \(4, 3\), but it must have one channel"),
        (fn.spectrogram, {"nfft": 256}, "`nfft` must be at least `window_length`, 512"),
        (fn.spectrogram, {"window_step": 0}, "`window_step` must be from 1"),
        (fn.spectrogram, {"window_fn": [1, 1]}, "2 values, but `window_length` is 512"),
        (fn.power_spectrum, {"nfft": 2**40}, "`nfft` must be from 1 to 67108864"),
        (fn.power_spectrum, {"power": 3}, "`power` must be 1"),
        (fn.mel_filter_bank, {"freq_low": 30000}, "from 0 to below 22050 Hz"),
        (fn.mel_filter_bank, {"freq_high": np.nan}, "`freq_high` must be"),
        (fn.mel_filter_bank, {"nfilter": 2**30}, "`nfilter` must be from 1 to 65536"),
        (fn.mfcc, {"dct_type": 1, "normalize": True}, "2, 3 or 4, not 1"),
        (fn.mfcc, {"axis": 2}, "the axes are -2 to 1"),
        (fn.to_decibels, {"multiplier": 0}, "other than 0"),
    ],
)
def test_errors(call, arguments, message):
    with pytest.raises(headrace.Error, match=message):
        make(lambda x: call(x, **arguments), noise((4, 3))).run()


def test_a_single_bin_has_no_frequencies():
    with pytest.raises(headrace.ShapeError, match="has 1 elements, and must have from 2"):
        run_op(fn.mel_filter_bank, noise((4, 3), (1, 3)))


def test_all_targets_give_the_same_bits(target):
    def features(x):
        sound = fn.preemphasis_filter(fn.audio_resample(x, scale=0.9))
        spectra = [fn.spectrogram(sound, window_length=n, window_step=70) for n in (420, 122, 64)]
        bands = fn.to_decibels(fn.mel_filter_bank(spectra[0], nfilter=30))
        return *spectra, fn.normalize(fn.mfcc(bands), axes=1), fn.reductions.rms(bands)

    samples = noise(4000, 200)
    got = run_op(features, samples)
    _native.select_target(_native.available_targets()[0])
    np.testing.assert_equal(got, run_op(features, samples))


WILD = st.sampled_from([0, 1, 2, 7, -1, 1e-45, 1e38, 2**31, 1e300, -1e300, np.inf, np.nan])
NUMBERS = {
    fn.spectrogram: ["nfft", "window_length", "window_step"],
    fn.power_spectrum: ["nfft", "axis"],
    fn.mel_filter_bank: ["nfilter", "sample_rate", "freq_low", "freq_high"],
    fn.mfcc: ["n_mfcc", "lifter"],
    fn.to_decibels: ["multiplier", "reference", "cutoff_db"],
    fn.preemphasis_filter: ["preemph_coeff"],
    fn.nonsilent_region: ["cutoff_db", "window_length", "reference_power"],
    fn.audio_resample: ["scale", "quality"],
    fn.normalize: ["mean", "stddev", "ddof", "epsilon", "scale", "shift"],
}


@settings(max_examples=120, deadline=None, derandomize=True)
@given(st.sampled_from(list(NUMBERS)), st.sampled_from([0, 2, 130]), WILD, st.data())
def test_wild_numbers_give_a_result_or_our_own_error(call, length, value, data):
    arguments = data.draw(st.dictionaries(st.sampled_from(NUMBERS[call]), WILD))
    with np.errstate(over="ignore"):
        samples = [np.full(length, value).astype("f4"), *noise(70)]
    with contextlib.suppress(headrace.ArgumentError, headrace.ShapeError):
        run_op(lambda x: call(x, **arguments), samples)
