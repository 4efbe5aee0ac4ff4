import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op

import headrace
from headrace import fn, types


def noise(*shapes, dtype="f4"):
    rng = np.random.default_rng(0)
    return [np.asarray(rng.uniform(0, 200, shape)).astype(dtype) for shape in shapes]


def standardised(x, axes, ddof=0, epsilon=0.0):
    x = x.astype(float)
    if not x.size:
        return x
    centred = x - x.mean(axes, keepdims=True)
    free = np.prod([x.shape[axis] for axis in axes]) - ddof
    variance = (centred**2).sum(axes, keepdims=True) / (free if free > 0 else np.inf) + epsilon
    return centred / np.where(variance == 0, np.inf, np.sqrt(variance))


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.integers(0, 4), st.sampled_from(["u1", "i2", "i8", "f2", "f4", "f8"]), st.data())
def test_any_shape_matches_the_formula(rank, dtype, data):
    shape = st.tuples(*[st.sampled_from([0, 1, 3, 4, 19])] * rank)
    samples = noise(data.draw(shape), data.draw(shape), dtype=dtype)
    axes = tuple(axis for axis in range(rank) if data.draw(st.booleans()))
    options = {"ddof": data.draw(st.integers(0, 3)), "epsilon": data.draw(st.sampled_from([1, 50]))}
    got = run_op(lambda x: fn.normalize(x, axes=axes, **options), samples)
    for ours, sample in zip(got, samples, strict=True):
        assert (ours.dtype, ours.shape) == (np.float32, sample.shape)
        # The mean is rounded to float32, by up to 1e-5.
        np.testing.assert_allclose(ours, standardised(sample, axes, **options), 1e-6, 2e-5)


@pytest.mark.parametrize("ddof", [0, 1])
def test_a_batch_is_normalised_as_one_sample(ddof):
    samples = [x + 50 * i for i, x in enumerate(noise((5, 3), (0, 3), (90, 3), (1, 3)))]
    got = run_op(lambda x: fn.normalize(x, axes=0, batch=True, ddof=ddof), samples)
    wanted = standardised(np.concatenate(samples), (0,), ddof)
    np.testing.assert_allclose(np.concatenate(got), wanted, atol=1e-6)


def test_float64_keeps_its_precision():
    samples = [x + 1e9 for x in noise((100,), dtype="f8")]
    [got] = run_op(lambda x: fn.normalize(x, dtype=types.FLOAT64), samples)
    np.testing.assert_allclose(got, standardised(samples[0], (0,)), atol=1e-8)


def test_given_statistics_may_be_scalars_or_of_lower_rank():
    samples, means = noise((4, 5, 3), (2, 2, 3)), noise(3, 3)
    spreads = [np.array(2, "f4"), np.array(4, "f4")]
    got = run_op(lambda x, m, s: fn.normalize(x, mean=m, stddev=s), samples, means, spreads)
    for ours, x, mean, spread in zip(got, samples, means, spreads, strict=True):
        np.testing.assert_array_equal(ours, (x - mean) / spread)


@pytest.mark.parametrize("given", [{}, {"stddev": 0.0}, {"mean": 1.0, "stddev": 0.0}])
def test_no_spread_gives_the_shift(given):
    [got] = run_op(lambda x: fn.normalize(x, shift=3, **given), [np.full((9, 9), 0.1, "f4")])
    assert (got == 3).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: fn.normalize(x, axes=1, batch=True), r"\(2, 1\), and the first sample's \(4, 1"),
        (lambda x: fn.normalize(x, mean=x, axes=0), r"shape \(4, 3\), and must have \(1, 3\)"),
        (lambda x: fn.normalize(x, stddev=x, batch=True), "`stddev` must be a number"),
        (lambda x: fn.normalize(x, mean=np.zeros((1, 1, 1), "f4")), "input is only 2-D"),
        (lambda x: fn.normalize(x, epsilon=-1), "`epsilon` must be 0 or more"),
    ],
)
def test_errors(call, message):
    with pytest.raises(headrace.Error, match=message):
        make(call, noise((4, 3), (2, 3))).run()
