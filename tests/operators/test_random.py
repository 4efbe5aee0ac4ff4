import numpy as np
import pytest
from support.pipes import run_op

import headrace
from headrace import fn, types


def draw(operator, count=64, **arguments):
    like = [np.zeros(())] * count
    if "shape" in arguments:
        return np.array(run_op(lambda _: operator(**arguments), like, seed=1))
    return np.array(run_op(lambda x: operator(x, **arguments), like, seed=1))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_the_range_is_open_at_the_top(dtype):
    # Only a few numbers of the type lie in the range, so rounding often reaches its end.
    high = 1 + 4 * float(np.finfo("float32" if dtype == "float64" else dtype).eps)

    got = draw(fn.random.uniform, range=[1, high], shape=20, dtype=types.to_dali_type(dtype))

    assert got.dtype == dtype
    assert 1 <= got.min() < got.max() < high


def test_a_range_of_no_width_gives_its_one_number():
    assert (draw(fn.random.uniform, range=[0.5, 0.5]) == 0.5).all()


def test_integers_are_rounded_draws_from_the_range_as_given():
    got = draw(fn.random.uniform, range=[-0.5, 2.5], shape=100, dtype=types.INT32)

    values, counts = np.unique(got, return_counts=True)
    assert values.tolist() == [0, 1, 2]
    np.testing.assert_allclose(counts / got.size, 1 / 3, atol=0.03)  # five standard deviations


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "uint64"])
def test_integers_saturate(dtype):
    got = draw(fn.random.uniform, values=[-1e30, 1e30], dtype=types.to_dali_type(dtype))

    assert set(got.tolist()) == {np.iinfo(dtype).min, np.iinfo(dtype).max}


def test_each_sample_draws_from_its_own_values():
    choices = [np.float32([1, 2, 3]), np.float32([7]), np.float32([8, 9])]
    shapes = [np.int32([90]), np.int32([2]), np.int32([70])]

    got = run_op(lambda v, n: fn.random.uniform(values=v, shape=n), choices, shapes, seed=1)

    assert [set(sample.tolist()) for sample in got] == [{1, 2, 3}, {7}, {8, 9}]
    assert [len(sample) for sample in got] == [90, 2, 70]


@pytest.mark.parametrize("operator", [fn.random.uniform, fn.random.coin_flip])
def test_draws_follow_the_seed_and_not_the_batch_size(operator):
    first = draw(operator, 8, shape=40, seed=5)

    np.testing.assert_array_equal(draw(operator, 3, shape=40, seed=5), first[:3])
    assert (draw(operator, 8, shape=40, seed=6) != first).any()
    assert len({sample.tobytes() for sample in first}) == 8


@pytest.mark.parametrize(
    ("operator", "arguments", "message"),
    [
        ("uniform", {"range": [2, 1]}, "`range` must be .*low"),
        ("uniform", {"range": 3}, "`range` takes two values"),
        ("uniform", {"range": [0, np.inf]}, "`range` must be finite"),
        ("uniform", {"range": [0, 1], "values": [1]}, "cannot be used together"),
        ("uniform", {"values": []}, "`values` is empty"),
        ("uniform", {"shape": -1}, "`shape` must be 0 or more"),
        ("uniform", {"shape": [2**20, 2**20]}, "`shape` must be at most"),
        ("coin_flip", {"probability": np.nan}, "`probability` must be a number"),
    ],
)
def test_calls_that_cannot_work_are_refused(operator, arguments, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        draw(getattr(fn.random, operator), **arguments)


def test_the_shape_comes_from_one_place():
    with pytest.raises(headrace.ArgumentError, match="not both"):
        run_op(lambda x: fn.random.coin_flip(x, shape=2), [np.zeros(2)])


@pytest.mark.parametrize(
    ("name", "good", "bad"), [("range", [0, 1], [1, 0]), ("values", [1], []), ("shape", [1], [-1])]
)
def test_a_bad_value_names_its_sample(name, good, bad):
    with pytest.raises(headrace.ShapeError, match=f"sample 1.*`{name}`"):
        run_op(lambda x: fn.random.uniform(**{name: x}), [np.float32(good), np.float32(bad)])
