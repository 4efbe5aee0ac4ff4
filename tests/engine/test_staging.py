"""Operators that need a value in order to plan, and batches that are any subset of samples."""

import re

import numpy as np
import pytest
from support.photos import encode, picture, reference
from support.pipes import make, run_op, samples_of, train

import headrace
from headrace import _native, fn, types
from headrace._engine.iteration import Iteration
from headrace._graph.calls import call
from headrace._operators.schema import Operator
from headrace._tape import primitives as prim

FILES = [encode(picture(seed, 30 + seed, 40)) for seed in range(6)]


def flip_if_bright(ctx, images, /):
    """Demands two values of its own making, one after the other."""
    corners = ctx.demand(prim.view(images, window={0: (0, 1), 1: (0, 1)}))
    bright = np.array([corner.mean() > 128 for corner in corners], bool)
    flipped = prim.view(images, flip={0: bright})
    firsts = ctx.demand(prim.view(flipped, window={0: (0, 1), 1: (0, 1), 2: (0, 1)}))
    return prim.view(flipped, flip={1: np.array([x.item() % 2 for x in firsts], bool)})


def test_a_demand_computes_its_ancestors_once_and_the_batch_goes_on():
    def define(encoded):
        return call(Operator("test", flip_if_bright, ("cpu",), 1), [fn.decoders.image(encoded)], {})

    pipe = make(define, FILES, prefetch_queue_depth=3)
    wanted = [x[::-1] if x[0, 0].mean() > 128 else x for x in map(reference, FILES)]
    wanted = [x[:, ::-1] if x[0, 0, 0] % 2 else x for x in wanted]
    for _ in range(5):
        np.testing.assert_equal(samples_of(pipe.run()[0]), wanted)
    text = pipe.explain()
    assert text.count("for a value that fn.test") == 2
    assert re.findall(r"\d\. (\w+)", text).count("decode") == 1


def test_a_computed_value_can_be_a_per_sample_argument():
    images = [np.arange(6, dtype=np.uint8).reshape(1, 6, 1)] * 3

    def define(x, choice):
        return [fn.flip(x, horizontal=fn.cast(choice, dtype=t)) for t in (types.INT32, types.UINT8)]

    rounded, saturated = run_op(define, images, np.float32([0.2, 0.7, -3]), layout="HWC")
    assert [x[0, 0, 0] for x in rounded] == [0, 5, 5]
    assert [x[0, 0, 0] for x in saturated] == [0, 5, 0]


@pytest.mark.parametrize(
    ("values", "message"),
    [([[1.0], [0.5]], "sample 1: `horizontal` must be a whole"), ([[1], [1, 0]], "has 2 values")],
)
def test_a_wrong_per_sample_value_names_its_sample(values, message):
    images = [np.zeros((1, 1, 1))] * 2
    with pytest.raises(headrace.ShapeError, match=message):
        run_op(lambda x, v: fn.flip(x, horizontal=v), images, values, layout="HWC")


@pytest.mark.parametrize("positions", [[], [5], [7, 0, 3]])
def test_any_subset_of_positions_gives_those_samples(photos, positions):
    pipe = train(photos, random_shuffle=True)
    whole = pipe.run()[0].as_array()
    scheduler = pipe._scheduler
    subset = np.array(positions, np.int64) if positions else _native.count_from(0, 0)
    iteration = Iteration(scheduler.setup, subset, {})
    while not iteration.finished:
        iteration.advance()
    np.testing.assert_array_equal(iteration.outputs[0].data, whole[positions], strict=True)


def test_a_step_with_several_results_runs_once_if_one_is_demanded():
    def define(signal):
        start, length = fn.nonsilent_region(signal, window_length=1)
        return signal[start:], length + 1

    pipe = make(define, [np.float32([0, 0, 1, 1, 1, 0])])
    assert [x.at(0).tolist() for x in pipe.run()] == [[1, 1, 1, 0], 4]
    assert pipe.explain().count("int32 []") == 1
