"""Random graphs of primitives give NumPy's results, and the same bits under any set of rules."""

import re

import numpy as np
import pytest
from PIL import Image
from support.photos import encode, picture, reference
from support.pipes import make, run_op, train

import headrace
from headrace import fn, types
from headrace._graph.calls import call
from headrace._operators.schema import Operator
from headrace._tape import primitives as prim
from headrace._tape.fusion import RULES


def on_tape(function, node):
    """Apply `function` to the node's batch, as an operator would."""

    def body(ctx, x, /):
        return function(x) if len(ctx) else x

    return call(Operator("test", body, ("cpu",), 1), [node], {})


def random_step(seed, resamples):
    """A primitive with parameters for each sample, and the same in NumPy."""
    kind = np.random.default_rng(seed).choice(["view", "view", "convert", "pad", "resample"])
    order = np.random.default_rng(seed).permutation(3).tolist()

    def share(row):
        return np.random.default_rng([seed, row]).random((3, 3))

    def window(row, shape):
        start = (share(row)[0] * 0.4 * shape).astype(int)
        return start, np.ceil((0.4 + 0.6 * share(row)[1]) * (shape - start)).astype(int)

    def record(x):
        rows = range(len(x))
        shapes = np.stack([np.broadcast_to(extent, len(x)) for extent in x.shape], 1)
        shares = np.stack([share(row) for row in rows], -1)
        if kind == "view":
            start, extent = np.stack([window(row, shapes[row]) for row in rows], -1)
            crop = {axis: (start[axis], extent[axis]) for axis in order[:2]}
            return prim.view(x, window=crop, flip=dict(enumerate(shares[2] < 0.5)), order=order)
        if kind == "convert":
            dtype = np.dtype([np.uint8, np.int16, np.float32][order[0]])
            return prim.normalise(x, 0, [np.floor(shares[0, 0] * 50)], [2.0], 1.0, dtype)
        if kind == "pad":
            before = (shares[0, 0] * 4).astype(int)
            return prim.pad(x, {order[0]: (before, shapes[:, order[0]] + 5)}, [7.0])
        if not resamples:
            return x
        first = order[0] % 2
        maps = [
            prim.AxisMap(
                shapes[:, axis] * (shares[0, axis] * 1.2 - 0.1),
                shapes[:, axis] * (shares[1, axis] * 1.2 - 0.1),
                (shares[2, axis] * 60 + 1).astype(int),
                seed % 6,
            )
            for axis in (first, first + 1)
        ]
        return prim.resample(x, first, maps, edge=["clamp", "renormalise"][order[1] % 2])

    def expect(row, x):
        if kind == "view":
            start, extent = window(row, np.array(x.shape))
            for axis in order[:2]:
                x = x.take(range(start[axis], start[axis] + extent[axis]), axis)
            return np.flip(x, np.flatnonzero(share(row)[2] < 0.5)).transpose(order)
        if kind == "convert":
            dtype = [np.uint8, np.int16, np.float32][order[0]]
            exact = (x - np.floor(share(row)[0, 0] * 50)) * 2 + 1
            limits = np.finfo(dtype) if dtype is np.float32 else np.iinfo(dtype)
            return exact.clip(limits.min, limits.max).astype(dtype)
        if kind == "pad":
            before = int(share(row)[0, 0] * 4)
            widths = [(before, 5 - before) if axis == order[0] else (0, 0) for axis in range(3)]
            return np.pad(x, widths, constant_values=7)
        return x

    return record, expect


def random_graph(seed, resamples):
    """A tree of steps below a decoder; some inner values are outputs too."""
    rng = np.random.default_rng(seed)
    steps = [random_step(seed * 100 + index, resamples) for index in range(rng.integers(1, 8))]
    parents = [i if rng.random() < 0.75 else rng.integers(0, i + 1) for i in range(len(steps))]
    outputs = [i for i in range(len(steps) + 1) if i not in parents or rng.random() < 0.15]

    def define(encoded):
        nodes = [fn.decoders.image(encoded)]
        for (record, _), parent in zip(steps, parents, strict=True):
            nodes.append(on_tape(record, nodes[parent]))
        return [nodes[index] for index in outputs] + [encoded]

    def expect(row, image):
        values = [image]
        for (_, function), parent in zip(steps, parents, strict=True):
            values.append(function(row, values[parent]))
        return [values[index] for index in outputs]

    return define, expect


FILES = [
    encode(picture(0, 75, 101), subsampling=2),
    encode(picture(1, 90, 64), subsampling=0),
    encode(picture(2, 40, 57), "PNG"),
    encode(picture(3, 51, 33), progressive=True),
]


@pytest.mark.parametrize("seed", range(60))
def test_fused_graphs_match_numpy(seed):
    define, expect = random_graph(seed, resamples=False)
    outputs = run_op(define, FILES)[:-1]
    for row, data in enumerate(FILES):
        for output, wanted in zip(outputs, expect(row, reference(data)), strict=True):
            np.testing.assert_array_equal(output[row], wanted, strict=True)


@pytest.mark.parametrize("seed", range(100, 200))
def test_no_rule_changes_a_bit(seed):
    define, _ = random_graph(seed, resamples=True)
    unfused = run_op(define, FILES, disable_fusion=True)
    for disabled in (False, RULES[seed % len(RULES)]):
        np.testing.assert_equal(run_op(define, FILES, disable_fusion=disabled), unfused)


def test_every_target_gives_the_same_bits(photos, target):
    got = train(photos).run()[0].as_array()
    headrace._native.select_target("baseline")
    np.testing.assert_array_equal(got, train(photos).run()[0].as_array())


@pytest.mark.parametrize("size", [(17, 23), (130, 90)])
def test_pillows_edge_rule_gives_pillows_resize(size):
    image = picture(4, 64, 48)

    def resize(x):
        maps = [prim.AxisMap(0, x.shape[i], size[i], types.INTERP_LINEAR) for i in (0, 1)]
        return prim.resample(x, 0, maps, edge="renormalise")

    (got,) = run_op(lambda x: on_tape(resize, x), [image])
    wanted = Image.fromarray(image).resize(size[::-1], Image.Resampling.BILINEAR)
    # Pillow rounds to uint8 between its two passes.
    np.testing.assert_allclose(got, np.asarray(wanted).astype(int), atol=1)


def test_the_training_pipeline_is_a_decode_and_one_pass(photos):
    text = train(photos).explain()
    assert re.findall(r"\d\. (.*) ->", text) == ["decode", "view + resample + view + convert"]
    assert "window_into_decode, stream_decode" in text
    assert "fn.resize (pipes.py:" in text
    assert "float32 [3, 32, 32] CHW" in text


def test_a_rule_that_is_off_does_not_fire(photos):
    text = train(photos, disable_fusion=["fold_convert", "window_into_decode"]).explain()
    assert re.findall(r"\d\. (.*) ->", text) == ["decode", "view + resample + view", "convert"]
    assert "window_into_decode" not in text
    with pytest.raises(headrace.ArgumentError, match="Did you mean `fold_pad`"):
        train(photos, disable_fusion="fold_pads")


def test_a_decode_with_two_consumers_runs_once():
    def two_views(encoded):
        image = fn.decoders.image(encoded)
        return [fn.random_resized_crop(image, size=(16, 16)) for _ in range(2)]

    steps = re.findall(r"\d\. (\w+)", make(two_views, FILES).explain())
    assert steps.count("decode") == 1
    assert len(steps) == 3
