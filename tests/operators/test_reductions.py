import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op

import headrace
from headrace import fn, types

TYPES = ["u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f2", "f4", "f8", "?"]


def noise(shape, dtype, seed=0):
    low = 0 if np.dtype(dtype).kind in "ub" else -100
    values = np.random.default_rng(seed).uniform(low, 100, shape)
    return np.asarray(values > 50 if dtype == "?" else values).astype(dtype)


def everything(x, **over):
    mean = fn.reductions.mean(x, **over)
    names = "min", "max", "sum", "mean", "mean_square", "rms"
    results = [getattr(fn.reductions, name)(x, **over) for name in names]
    return *results, fn.reductions.variance(x, mean, **over), fn.reductions.std_dev(x, mean, **over)


def compare(sample, axes, keep_dims=False):
    got = run_op(lambda x: everything(x, axes=axes, keep_dims=keep_dims), [sample])
    x, over = sample.astype(float), {"axis": tuple(axes), "keepdims": keep_dims}
    square = (x * x).mean(**over)
    exact = [x.min(**over), x.max(**over), x.sum(**over), x.mean(**over), square, square**0.5]
    for [ours], wanted in zip(got, [*exact, x.var(**over), x.std(**over)], strict=True):
        assert ours.shape == wanted.shape
        # Sums are in float64, so only the result is rounded.
        step = np.finfo(ours.dtype).eps if ours.dtype.kind == "f" else 0
        np.testing.assert_allclose(ours, wanted, rtol=step, atol=1e-9)


@pytest.mark.parametrize("dtype", TYPES)
def test_each_type_matches_numpy(target, dtype):
    for shape, axes in [((67, 35, 3), [0, 1]), ((9, 37, 3), [2]), ((5, 131), [0]), ((3, 259), [1])]:
        compare(noise(shape, dtype), axes)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([1, 2, 3, 5, 17]), st.booleans()), max_size=5), st.data())
def test_any_axes_match_numpy(axes, data):
    sample = noise([extent for extent, _ in axes], data.draw(st.sampled_from(["u1", "i4", "f4"])))
    compare(sample, [i for i, (_, on) in enumerate(axes) if on], data.draw(st.booleans()))


def test_a_long_sum_keeps_its_small_terms():
    sample = np.full(3_000_000, 0.1, np.float32)
    sample[0] = 1e7
    assert run_op(fn.reductions.sum, [sample])[0] == np.float32(sample.sum(dtype=float))


def test_integer_sums_are_exact_and_wrap():
    assert run_op(fn.reductions.sum, [np.array([2**62, 1, 2])])[0] == 2**62 + 3
    bytes_ = [np.uint8([200, 121])]
    assert run_op(lambda x: fn.reductions.sum(x, dtype=types.UINT8), bytes_)[0] == 65


def test_a_mean_does_not_overflow():
    assert run_op(lambda x: fn.reductions.mean(x, dtype=types.UINT8), [np.uint8([200, 121])]) == [
        160
    ]
    assert run_op(fn.reductions.mean, [np.full(8, 2**63, np.uint64)]) == [2.0**63]


def test_extremes_pass_over_nan(target):
    sample = np.full(300, np.nan, np.float32)
    sample[[7, 201]] = -np.inf, -3
    low, high = run_op(lambda x: (fn.reductions.min(x), fn.reductions.max(x)), [sample])
    assert (low[0], high[0]) == (-np.inf, -3)


def test_empty_samples():
    samples = [np.zeros((0, 2), np.float32), np.zeros((2, 0), np.float32)]
    got = run_op(lambda x: everything(x, axes=0), samples)
    for (nothing_reduced, nothing_kept), wanted in zip(
        got, [np.inf, -np.inf, 0] + [np.nan] * 5, strict=True
    ):
        np.testing.assert_array_equal(nothing_reduced, [wanted] * 2)
        assert nothing_kept.shape == (0,)


def test_one_mean_serves_all_results():
    sample = noise((4, 3), "f4")
    [got] = run_op(lambda x: fn.reductions.variance(x, 2.0, axes=0, ddof=1), [sample])
    np.testing.assert_allclose(got, ((sample - 2.0) ** 2).sum(0) / 3, rtol=1e-6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fn.reductions.sum(x, axes=2), "has 2, but the axes are -2 to 1"),
        (lambda x: fn.reductions.sum(x, axes=[1, -1]), "each axis only once"),
        (lambda x: fn.reductions.max(x, axis_names="C"), 'letters of "HW", not "C"'),
        (lambda x: fn.reductions.max(x, axes=0, axis_names="H"), "cannot be used together"),
        (lambda x: fn.reductions.variance(x, x, axes=0), "has 12 values, and the result has 3"),
        (lambda x: fn.reductions.std_dev(x, 0.0, ddof=-1), "`ddof` must be a count"),
    ],
)
def test_errors(call, message):
    with pytest.raises(headrace.Error, match=message):
        make(call, [noise((4, 3), "f4")], layout="HW").run()
