"""headrace gives DALI's results: recorded ones always, and live ones under the marker `dali`."""

import numpy as np
import pytest
from parity import recording
from parity.calls import CALLS
from parity.distributions import DISTRIBUTIONS, MAX_DISTANCE, distance, quantiles
from parity.runner import run

import headrace
from headrace._operators.schema import OPERATORS

FILTERED = ("resize", "resize_crop_mirror", "random_resized_crop")


@pytest.fixture(scope="module", params=["recorded", pytest.param("live", marks=pytest.mark.dali)])
def dali(request):
    return recording.load() if request.param == "recorded" else recording.ask_dali()


def tolerance(call, expected):
    """The largest difference that is allowed."""
    floats = expected.dtype.kind == "f"
    largest = float(abs(expected).max(initial=0)) if floats else 0
    if call.operator in FILTERED:
        # Sums differ in their last bits, so a value near a half may round either way.
        return 1e-5 * largest if floats else 1
    if call.operator == "crop_mirror_normalize" and {"mean", "std"} & call.arguments.keys():
        # DALI folds the shift into the mean, which moves the last bit.
        return 2 * np.finfo(expected.dtype).eps * largest if floats else 1
    return 0


def describe(outputs):
    return [(out.layout, [(x.dtype, x.shape) for x in out.samples]) for out in outputs]


def pairs(ours, theirs):
    assert describe(ours) == describe(theirs)
    for our_output, their_output in zip(ours, theirs, strict=True):
        yield from zip(our_output.samples, their_output.samples, strict=True)


@pytest.mark.parametrize("name", CALLS)
def test_result_is_dalis(dali, name):
    call = CALLS[name]

    for got, expected in pairs(run(headrace, call), dali[name]):
        if allowed := tolerance(call, expected):
            np.testing.assert_allclose(got.astype(float), expected, rtol=0, atol=allowed)
        else:
            np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("name", CALLS)
def test_fusion_changes_no_bit(name):
    fused, plain = run(headrace, CALLS[name]), run(headrace, CALLS[name], disable_fusion=True)

    for got, expected in pairs(fused, plain):
        assert got.tobytes() == expected.tobytes()


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_distribution_is_dalis(dali, name):
    call = DISTRIBUTIONS[name]

    ours = [quantiles(call, *run(headrace, call))]

    distances = [distance(got, expected) for got, expected in pairs(ours, dali[name])]
    assert max(distances) <= MAX_DISTANCE, distances


def test_the_tables_use_every_argument():
    used = {}
    for call in (CALLS | DISTRIBUTIONS).values():
        used.setdefault(call.operator, set()).update(call.arguments)

    unused = {
        (operator, argument)
        for operator, given in used.items()
        for argument in OPERATORS[operator].arguments.keys() - given
    }

    # DALI 1.53 does not have this one.
    assert {argument for _, argument in unused} == {"adjust_orientation"}, unused
