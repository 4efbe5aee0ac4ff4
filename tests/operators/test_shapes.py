"""Reshaping, joining, slicing, padding and reordering, beside NumPy."""

import functools
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from support.pipes import make, run_op, samples_of

from headrace import ArgumentError, Error, Pipeline, ShapeError, fn, types

quick = settings(max_examples=25, deadline=None, derandomize=True, database=None)
dtypes = st.sampled_from(["bool", "uint8", "int16", "float32", "int64"])


def noise(shape, dtype="uint8", seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def assert_same(got, expected):
    for ours, theirs in zip(got, expected, strict=True):
        np.testing.assert_array_equal(ours, theirs, strict=True)


@st.composite
def batches(draw, least=1):
    """Three samples: small or large, equal in shape or not, and perhaps empty."""
    rank, dtype = draw(st.integers(least, 4)), draw(dtypes)
    shape = st.tuples(*[st.sampled_from([0, 1, 2, 3, 17])] * rank)
    shapes = draw(st.lists(shape, min_size=3, max_size=3) | shape.map(lambda x: [x] * 3))
    return [noise(shape, dtype, seed) for seed, shape in enumerate(shapes)]


def feed(samples):
    """A node whose data is one array if it can be, as that of an operator would be."""
    alike = len({x.shape for x in samples}) == 1
    return fn.external_source([np.stack(samples) if alike else samples], cycle=True)


def apply(function, *inputs):
    return run_op(lambda: function(*map(feed, inputs)), batch_size=len(inputs[0]))


@quick
@given(batches(least=0), st.data())
def test_transpose_and_reshape_match_numpy(samples, data):
    perm = data.draw(st.permutations(range(samples[0].ndim)))

    turned, flat, raw = apply(
        lambda x: [
            (y := fn.transpose(x, perm=perm)),
            (z := fn.reshape(fn.squeeze(fn.expand_dims(fn.copy(y), axes=-1), axes=-1), shape=-1)),
            fn.reinterpret(z, dtype=types.UINT8),
        ],
        samples,
    )

    assert_same(turned, [x.transpose(perm) for x in samples])
    assert_same(flat, [x.transpose(perm).ravel() for x in samples])
    assert_same(raw, [x.transpose(perm).ravel().view(np.uint8) for x in samples])


@quick
@given(batches(), st.data())
def test_cat_and_stack_match_numpy(samples, data):
    axis = data.draw(st.integers(-samples[0].ndim, samples[0].ndim - 1))
    halves = [np.array_split(x, 2, axis)[1].copy() for x in samples]
    others = [np.flip(x).copy() for x in samples]

    joined, stacked = apply(
        lambda x, y, z: [fn.cat(x, y, z, axis=axis), fn.stack(x, z, axis=axis)],
        samples,
        halves,
        others,
    )

    assert_same(
        joined, [np.concatenate(x, axis) for x in zip(samples, halves, others, strict=True)]
    )
    assert_same(stacked, [np.stack(x, axis) for x in zip(samples, others, strict=True)])


def test_channels_are_joined_across_several_strips():
    colour, alpha = [noise((130, 101, 3))], [noise((130, 101, 1), seed=1)]

    got = run_op(lambda x, y: fn.cat(x, y, axis=2), colour, alpha)

    assert_same(got, [np.dstack([colour[0], alpha[0]])])


@quick
@given(batches(), st.integers(-4, 20), st.integers(0, 20), st.data())
def test_slice_trims_and_pads_as_numpy_does(samples, start, count, data):
    axis = data.draw(st.integers(0, samples[0].ndim - 1))
    cut = functools.partial(fn.slice, start=start, shape=count, axes=axis, fill_values=1)

    trimmed, padded = apply(
        lambda x: [cut(x, out_of_bounds_policy=policy) for policy in ("trim_to_shape", "pad")],
        samples,
    )

    places = range(start, start + count)
    margins = [(4, 40) if a == axis else (0, 0) for a in range(samples[0].ndim)]
    framed = [np.pad(x, margins, constant_values=1) for x in samples]
    inside = [[i for i in places if 0 <= i < x.shape[axis]] for x in samples]
    assert_same(trimmed, [x.take(i, axis) for x, i in zip(samples, inside, strict=True)])
    assert_same(padded, [x.take([i + 4 for i in places], axis) for x in framed])


@quick
@given(batches(), st.integers(-1, 20), st.integers(1, 5))
def test_pad_matches_numpy(samples, least, align):
    fills = [np.float32(value) for value in (1, 0, 1)]

    got = apply(lambda x, y: fn.pad(x, shape=least, align=align, fill_value=y), samples, fills)

    largest = np.max([x.shape for x in samples], axis=0)
    for result, x, fill in zip(got, samples, fills, strict=True):
        extents = np.maximum(x.shape, least if least > 0 else largest)
        margins = [(0, -(-e // align) * align - n) for e, n in zip(extents, x.shape, strict=True)]
        assert_same([result], [np.pad(x, margins, constant_values=fill)])


@pytest.mark.parametrize(
    ("dtype", "value", "stored"),
    [("uint8", -1, 255), ("int8", 200, -56), ("uint64", -1, 2**64 - 1), ("int32", np.nan, 0)],
)
def test_an_integer_fill_wraps(dtype, value, stored):
    (got,) = run_op(lambda x: fn.pad(x, shape=1, fill_value=value), [np.zeros(0, dtype)])

    assert got.tolist() == [stored]


@quick
@given(batches(least=0), st.lists(st.integers(0, 2), min_size=3, max_size=3), st.booleans())
def test_permute_batch_picks_samples(samples, indices, computed):
    got = apply(lambda x: fn.permute_batch(fn.copy(x) if computed else x, indices=indices), samples)

    assert_same(got, [samples[index] for index in indices])


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("size", [1, 2, 7])
def test_batch_permutation_has_no_fixed_points(size, repeats):
    draw = functools.partial(fn.batch_permutation, no_fixed_points=True, allow_repetitions=repeats)
    pipe = make(draw, batch_size=size)

    orders = np.array([pipe.run()[0].as_array() for _ in range(100)])

    for row, picks in enumerate(orders.T):
        assert set(picks) == (set(range(size)) - {row} or {0})
    assert repeats or (np.sort(orders) == np.arange(size)).all()


@pytest.mark.parametrize("shape", [(4,), (4, 0), (4, 3), (4, 30, 40)])
def test_frames_of_any_rank_are_picked(shape):
    clips = [noise(shape, seed=seed) for seed in range(2)]
    orders = [np.array([3, 3, 0]), np.zeros(0, np.int64)]

    last, first, picked = apply(
        lambda x, order: [
            *fn.element_extract(x, element_map=[3, 0]),
            fn.sequence_rearrange(x, new_order=order),
        ],
        clips,
        orders,
    )

    assert_same([*last, *first], [x[i] for i in (3, 0) for x in clips])
    assert_same(picked, [x[order] for x, order in zip(clips, orders, strict=True)])


@pytest.mark.parametrize("rows", [2, 2000])
@pytest.mark.parametrize(
    "function",
    [
        lambda x: fn.reshape(x, shape=-1),
        lambda x: fn.permute_batch(x, indices=[0, 1]),
        lambda x: fn.per_frame(x),
        lambda x: fn.pad(x),
    ],
)
def test_an_output_never_shares_lent_memory(function, rows):
    lent = np.ones((2, rows, 3), np.uint8)
    pipe = make(lambda: function(fn.external_source(lambda: lent, no_copy=True)), batch_size=2)

    (output,) = pipe.run()
    lent[:] = 0

    assert output.as_array().all()


def test_two_reshapes_of_one_result_have_their_own_memory():
    def graph(x):
        flipped = fn.flip(x)
        return [fn.reshape(flipped, shape=-1), fn.reshape(flipped, shape=[-1, 3])]

    image = noise((30, 40, 3))
    flat, rows = (samples_of(x)[0] for x in make(graph, [image]).run())

    assert_same([flat, rows], [image[:, ::-1].ravel(), image[:, ::-1].reshape(-1, 3)])
    assert not np.shares_memory(flat, rows)


def test_a_slice_reaches_the_decoder():
    file = io.BytesIO()
    Image.fromarray(noise((40, 50, 3))).save(file, "JPEG")
    pipe = make(
        lambda x: fn.slice(fn.reshape(fn.decoders.image(x), layout="YXC"), start=20, axes=[0, 1]),
        [np.frombuffer(file.getvalue(), np.uint8)],
    )

    assert_same(samples_of(pipe.run()[0]), [np.array(Image.open(file))[20:, 20:]])
    assert "window_into_decode" in pipe.explain() and "merge_views" in pipe.explain()


def test_parameters_are_put_together_with_no_job():
    with Pipeline(4, 1, seed=1) as pipe:
        pair = fn.stack(fn.random.uniform(), fn.random.uniform())
        table = fn.transpose(fn.reshape(fn.cat(pair, pair), shape=[2, 2]))
        pipe.set_outputs(fn.slice(table, start=1, axes=0))

    assert "concat" not in pipe.explain().lower()
    second = pipe.run()[0].as_array()
    assert second.shape == (4, 1, 2) and (second[..., 0] == second[..., 1]).all()


@pytest.mark.parametrize(
    ("function", "error", "words"),
    [
        (lambda x: fn.reshape(x, shape=[5, -1]), ShapeError, r"\(2, 3\).*cannot become \(5, -1\)"),
        (lambda x: fn.reshape(x, shape=[-1, -1]), ArgumentError, "at most 1 axis"),
        (lambda x: fn.reshape(x, shape=[2**32, 2**32, 6]), ArgumentError, "fewer than"),
        (lambda x: fn.reshape(x, shape=[1] * 8 + [6]), ArgumentError, "9 axes"),
        (lambda x: fn.reshape(x, shape=6, layout="HW"), ArgumentError, "one letter for each"),
        (lambda x: fn.reshape(x, rel_shape=[1, 1, 1]), ArgumentError, "negative for an axis"),
        (lambda x: fn.reshape(x, src_dims=[2]), ArgumentError, "between -1 and 1"),
        (lambda x: fn.reinterpret(x, dtype=types.INT16), ShapeError, "3 bytes"),
        (lambda x: fn.squeeze(x, axes=0), ShapeError, "not all 1"),
        (lambda x: fn.expand_dims(x, axes=[0, 0]), ArgumentError, "only once"),
        (lambda x: fn.transpose(x, perm=[1]), ArgumentError, "each of the input's 2 axes"),
        (fn.per_frame, ArgumentError, "replace=True"),
        (lambda x: fn.cat(x, fn.transpose(x)), ShapeError, r"\(3, 2\).*every axis but 0"),
        (lambda x: fn.stack(x, fn.cast(x, dtype=types.FLOAT)), ArgumentError, "fn.cast"),
        (lambda x: fn.cat(x, x, axis_name="C"), ArgumentError, 'letters of "HW"'),
        (lambda x: fn.slice(x, end=[4, 1]), ShapeError, "does not fit"),
        (lambda x: fn.pad(x, align=0), ArgumentError, "1 or more"),
        (lambda x: fn.pad(x, shape=[1, 2, 3]), ArgumentError, "2 padded axes"),
        (lambda x: fn.element_extract(x, element_map=0), ArgumentError, "F comes first"),
        (lambda x: fn.permute_batch(x, indices=[0, 0]), ArgumentError, "batch has 1 samples"),
        (lambda x: fn.permute_batch(x, indices=1), ShapeError, "0 to 0, not 1"),
        (lambda x: fn.random_crop_generator(x), ArgumentError, "2-D data"),
    ],
)
def test_a_wrong_call_says_why(function, error, words):
    with pytest.raises(error, match=words):
        run_op(function, [noise((2, 3))], layout="HW")


def test_a_frame_that_is_not_there_fails_its_sample():
    with pytest.raises(ShapeError, match=r"sample 1.*frame 2.*only 2"):
        run_op(lambda x: fn.sequence_rearrange(x, new_order=[2]), [noise((3, 2)), noise((2, 2))])


WILD = st.sampled_from([0, 1, -1, 2, 3, -7, 2**31 - 2, 2**40, -(2**62), 2**70])
WILD_FLOATS = st.sampled_from([0, 1, -1, 0.5, 1e-30, 1e30, np.nan, np.inf])


@settings(quick, max_examples=100)
@given(batches(least=0), st.lists(WILD, max_size=4), st.lists(WILD_FLOATS, max_size=4), st.data())
def test_wild_arguments_give_a_result_or_our_error(samples, whole, real, data):
    trim = functools.partial(fn.slice, axes=[], out_of_bounds_policy="trim_to_shape")
    calls = [
        (fn.reshape, {"shape": whole}),
        (fn.reshape, {"rel_shape": real}),
        (fn.reinterpret, {"src_dims": whole, "dtype": types.INT32}),
        (fn.expand_dims, {"axes": whole}),
        (fn.squeeze, {"axes": whole}),
        (fn.transpose, {"perm": whole}),
        (trim, {"start": whole, "rel_shape": real}),
        (fn.pad, {"axes": whole, "fill_value": real[0] if real else 0}),
        (fn.pad, {"align": [x for x in whole if x != 2**31 - 2]}),
        (fn.sequence_rearrange, {"new_order": whole}),
        (fn.element_extract, {"element_map": whole or 0}),
        (fn.permute_batch, {"indices": whole}),
        (fn.experimental.tensor_resize, {"scales": real}),
        (fn.experimental.tensor_resize, {"sizes": real, "mode": "not_larger"}),
    ]
    function, arguments = data.draw(st.sampled_from(calls))

    try:
        apply(lambda x: function(x, **arguments), samples)
    except Error as error:
        assert "mistake" not in str(error)


def test_dump_image_writes_files_that_pillow_reads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = [noise((3, 4, 5)), noise((1, 2, 3))]

    def graph():
        # One batch only, since the next would overwrite the files.
        return fn.dump_image(fn.external_source([images]), suffix="seen", input_layout="CHW")

    got = run_op(graph, batch_size=2)

    assert_same(got, images)
    assert_same([np.array(Image.open("0-seen-0.ppm"))], [images[0].transpose(1, 2, 0)])
    assert_same([np.array(Image.open("1-seen-0.ppm"))], [images[1][0]])
