"""Large random tensors and noise, against theory."""

import math

import numpy as np
import pytest
from support.pipes import run_op

import headrace
from headrace import _native, fn, types

COUNT = 200_000
# By Kolmogorov and Smirnov, a true sample is further off than this once in a million times.
MAX_GAP = 2.7 / math.sqrt(COUNT)


def many(operator, count=COUNT, **arguments):
    return run_op(lambda: operator(shape=count, **arguments), batch_size=1)[0]


def gap(values, points, expected):
    return abs(np.searchsorted(np.sort(values), points, "right") / len(values) - expected).max()


@pytest.mark.parametrize("dtype", [types.FLOAT, types.FLOAT64])
def test_normal_draws_are_normal_and_independent(dtype):
    got = (many(fn.random.normal, mean=3, stddev=2, dtype=dtype) - 3) / 2

    points = np.linspace(-5, 5, 200)
    assert gap(got, points, [(1 + math.erf(x / math.sqrt(2))) / 2 for x in points]) < MAX_GAP
    assert 3.9 < abs(got).max() < 6.5
    for lag in 1, 2, 2048:  # within a pair, between pairs, between blocks
        for x in got, got**2:
            assert abs(np.corrcoef(x[lag:], x[:-lag])[0, 1]) < 5 / math.sqrt(COUNT)


def test_fast_normal_draws_are_box_and_mullers(target):
    key, count = _native.derive_key(1, 2), 1001
    normal, first = 3, np.int64([0])
    got = _native.draw(key, first, int(types.FLOAT), 2 * count, [normal, 0, 1], []).view(np.float32)

    # A unit has the top 53 bits of a draw: 32 for the radius, and 21 of the angle.
    high, turn = np.divmod(_native.uniform(key, first, count) * 2**32, 1)
    radius = np.sqrt(-2 * np.log((high.astype(np.int64) | 1) / 2**32))
    angle = np.where(turn < 0.5, turn, turn - 1) * np.pi
    # The 11 missing bits are worth 1.5e-6 of the radius.
    np.testing.assert_allclose(got[1::2], radius * np.sin(angle), atol=1e-5)
    np.testing.assert_allclose(abs(got[::2]), radius * np.cos(angle), atol=1e-5)


@pytest.mark.parametrize(
    ("alpha", "beta", "below"),
    [
        (0.5, 0.5, lambda x: np.arcsin(np.sqrt(x)) * 2 / np.pi),
        (2, 2, lambda x: 3 * x**2 - 2 * x**3),
        (0.01, 1, lambda x: x**0.01),
        (1, 30, lambda x: 1 - (1 - x) ** 30),
        (1e-30, 3e-30, lambda x: 0.75),
    ],
)
def test_beta_draws_follow_their_distribution(alpha, beta, below):
    got = many(fn.random.beta, alpha=alpha, beta=beta)

    points = np.linspace(0.001, 0.999, 200)
    assert gap(got, points, below(points)) < MAX_GAP
    assert got.min() >= 0 and got.max() <= 1


@pytest.mark.parametrize(
    ("dtype", "level", "factor"),
    [
        *(("float32", level, 0.5) for level in (0.1, 4.9, 5, 70, 1e4)),
        *(("uint8", *case) for case in [(7, 20), (250, 1), (200, 3.5), (90, 400), (30, 0.25)]),
    ],
)
def test_shot_noise_counts_poisson_events(dtype, level, factor):
    [got] = run_op(lambda x: fn.noise.shot(x, factor=factor), [np.full(COUNT, level, dtype)])

    mean = level / factor
    events = np.arange(int(2 * mean) + 30)
    chances = np.exp([k * math.log(mean) - mean - math.lgamma(k + 1) for k in events])
    values = events * factor
    if dtype == "uint8":
        values = np.minimum(np.floor(values + 0.5), 255)
    below = np.cumsum(chances)[np.searchsorted(values, values, "right") - 1]
    assert gap(got, values, below) < MAX_GAP


def test_shot_noise_with_no_factor_changes_nothing():
    given = np.int64([-5, 2**62 + 1])

    np.testing.assert_array_equal(run_op(lambda x: fn.noise.shot(x, factor=0), [given])[0], given)


def test_weights_need_not_add_up_to_one():
    got = many(lambda **x: fn.random.choice(6, **x), p=[0, 2, 0, 5, 1, 0])

    assert set(got.tolist()) == {1, 3, 4}
    assert gap(got, [1, 3], [2 / 8, 7 / 8]) < MAX_GAP


def test_each_sample_chooses_from_its_own_options():
    options = [np.float16([[1, 2], [3, 4], [5, 6]]), np.float16([[7, 8, 9]])]
    weights = [np.int32([1, 0, 1]), np.int32([4])]

    got = run_op(lambda a, p: fn.random.choice(a, p=p, shape=30), options, weights)

    assert [np.unique(x, axis=0).tolist() for x in got] == [[[1, 2], [5, 6]], [[7, 8, 9]]]


@pytest.mark.parametrize(
    ("layout", "per_channel", "together"),
    [
        ("HWC", False, 2),
        ("CHW", False, 0),
        ("HCW", False, 1),
        ("", False, 2),
        ("HWC", True, None),
        ("DHW", False, None),
    ],
)
def test_salt_and_pepper_hits_whole_pixels(layout, per_channel, together):
    [got] = run_op(
        lambda x: fn.noise.salt_and_pepper(
            x, prob=0.4, salt_vs_pepper=0.75, per_channel=per_channel
        ),
        [np.full((50, 50, 50), 9, np.int16)],
        layout=layout or None,
    )

    assert [axis for axis in range(3) if not np.ptp(got, axis=axis).any()] == [together][
        : together is not None
    ]
    shares = [(got == value).mean() for value in (-32768, 9, 32767)]
    np.testing.assert_allclose(shares, [0.1, 0.6, 0.3], atol=0.05)  # five deviations


def test_salt_saturates():
    noisy = run_op(
        lambda x: fn.noise.salt_and_pepper(x, prob=1, salt_val=300, pepper_val=-4),
        [np.ones((50, 1), np.uint8)],
    )

    assert np.unique(noisy).tolist() == [0, 255]


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "float16", "float32", "float64"])
def test_gaussian_noise_adds_normal_draws(dtype):
    given = np.random.default_rng(0).integers(0, 256, 5001).astype(dtype)
    precise = types.FLOAT64 if dtype in ("int32", "float64") else types.FLOAT
    same = {"mean": 1, "stddev": 30, "seed": 2}

    [got], [noise] = run_op(
        lambda x: (fn.noise.gaussian(x, **same), fn.random.normal(x, dtype=precise, **same)),
        [given],
    )

    exact = given.astype(noise.dtype) + noise
    if given.dtype.kind != "f":
        whole = np.trunc(exact + np.copysign(0.5, exact, dtype=float))
        exact = np.clip(whole, np.iinfo(dtype).min, np.iinfo(dtype).max)
    np.testing.assert_array_equal(got, exact.astype(dtype))


DRAWS = {
    "uniform": fn.random.uniform,
    "values": lambda **x: fn.random.uniform(values=[1, 2.5, 9], dtype=types.INT16, **x),
    "coin_flip": fn.random.coin_flip,
    "normal": fn.random.normal,
    "beta": lambda **x: fn.random.beta(alpha=0.5, **x),
    "choice": lambda **x: fn.random.choice([4, 5, 6], p=[0.2, 0.3, 0.5], **x),
}


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_is_the_same_in_the_planner_and_in_any_worker(target, name):
    def rows(count):
        return np.array(run_op(lambda: DRAWS[name](shape=count, seed=7)))

    few, lots = rows(33), rows(20_001)
    _native.select_target("baseline")

    np.testing.assert_array_equal(few, lots[:, :33])
    np.testing.assert_array_equal(lots, rows(20_001))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fn.random.normal(stddev=np.inf), "`stddev` must be finite"),
        (lambda: fn.random.beta(alpha=1e-60), "`alpha` must be more than 0"),
        (lambda: fn.random.beta(dtype=types.INT32), "floating-point type"),
        (lambda: fn.random.choice(2.5), "a single float32"),
        (lambda: fn.random.choice(0), "there are 0 options"),
        (lambda: fn.random.choice(2, p=[0, 0]), "not only zeros"),
        (lambda: fn.random.choice(2, p=[1, 1, 1]), "`p` has 3 values for 2 options"),
        (lambda: fn.noise.salt_and_pepper(1, prob=2), "`prob` must be between 0 and 1"),
    ],
)
def test_calls_that_cannot_work_are_refused(call, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(call)


def test_bad_weights_name_their_sample():
    with pytest.raises(headrace.DataError, match="sample 1: `p` must hold"):
        run_op(lambda p: fn.random.choice(2, p=p), [np.float32([1, 1]), np.float32([2, -1])])
