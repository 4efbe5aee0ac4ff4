import numpy as np
import pytest
from support.pipes import run_op

from headrace import fn, types

INTEGERS = [f"{sign}int{bits}" for sign in ("u", "") for bits in (8, 16, 32, 64)]


def cast(values, dtype):
    return run_op(lambda x: fn.cast(x, dtype=types.to_dali_type(dtype)), [values])[0].tolist()


@pytest.mark.parametrize("source", INTEGERS)
@pytest.mark.parametrize("target", INTEGERS)
def test_integers_saturate_and_lose_no_bit(source, target):
    ours, theirs = np.iinfo(source), np.iinfo(target)
    values = [ours.min, ours.min + 1, 0, 100, ours.max - 1, ours.max]

    got = cast(np.array(values, source), target)

    assert got == [min(max(value, theirs.min), theirs.max) for value in values]


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("target", INTEGERS)
def test_floats_round_and_saturate(source, target):
    low, high = np.iinfo(target).min, np.iinfo(target).max

    got = cast(np.array([np.nan, np.inf, -np.inf, 1e30, 2.5, 3.49, -2.5], source), target)

    assert got == [0, high, low, high, 3, 3, max(-3, low)]
