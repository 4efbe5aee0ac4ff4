"""Constants, filled tensors, and the operators on labels."""

import numpy as np
import pytest
from support.pipes import make, run_op

import headrace
from headrace import fn, types
from headrace._graph.calls import call
from headrace._operators.schema import Operator
from headrace._tape.primitives.lookup import lookup


def noise(shape, dtype="uint8", seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def as_operator(function):
    return lambda *inputs: call(Operator("test", function, ("cpu",), 1), inputs, {})


def test_a_scalar_constant_is_a_number_with_a_type():
    half = types.Constant(2.5)

    assert (half.dtype, float(half), int(half.int8())) == (types.FLOAT, 2.5, 2)
    assert str(types.Constant(np.uint16(7))) == "7:DALIDataType.UINT16"
    assert half.uint8() == types.Constant(2, types.UINT8) != types.Constant(2)
    with pytest.raises(TypeError, match="is no int"):
        int(half)


def test_constants_serve_as_arguments():
    def function(x):
        nearest = types.Constant(types.INTERP_NN)
        return fn.resize(x, resize_x=types.Constant(4), resize_y=2, interp_type=nearest)

    image = noise((2, 2, 1))

    np.testing.assert_array_equal(run_op(function, [image])[0], image.repeat(2, axis=1))


def test_wide_values_are_kept():
    def function():
        return [types.Constant([2**40]), types.Constant([0.1], types.FLOAT64)]

    assert [batch[0].tolist() for batch in run_op(function)] == [[2**40], [0.1]]


def test_a_large_constant_is_not_copied_for_its_readers():
    addresses = set()

    def note(ctx, x, /):
        addresses.update(sample.ctypes.data for sample in ctx.demand(x))
        return x

    pipe = make(lambda x: as_operator(lambda ctx, a, b, /: note(ctx, b))(x, noise(500)), [0, 1, 2])
    pipe.run(), pipe.run()

    assert len(addresses) == 1


@pytest.mark.parametrize("size", [3, 500])
def test_writing_to_an_output_leaves_the_constant_alone(size):
    pipe = make(lambda: types.Constant(np.ones(size)))

    for _ in range(5):
        batch = pipe.run()[0].as_array()
        assert (batch == 1).all()
        batch[...] = 7


@pytest.mark.parametrize("layout", ["HWC", "CHW"])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 5])
@pytest.mark.parametrize(("dtype", "entries"), [("uint8", 256), ("float32", 256), ("uint8", 100)])
def test_each_sample_and_channel_may_have_its_own_table(target, layout, channels, dtype, entries):
    axis = layout.index("C")
    images = [noise((7, width, channels)) for width in (1, 37)]
    tables = [noise((channels, entries), dtype, seed) for seed in (1, 2)]
    stored = [np.moveaxis(image, 2, axis).copy() for image in images]

    results = run_op(as_operator(lambda ctx, x, t, /: lookup(x, t, axis)), stored, tables)

    for got, image, table in zip(results, images, tables, strict=True):
        expected = table[np.arange(channels), np.minimum(image, entries - 1)]
        np.testing.assert_array_equal(np.moveaxis(got, axis, 2), expected, strict=True)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int64", "uint64"])
def test_lookup_table_gives_the_default_out_of_range(dtype):
    data = np.array([np.iinfo(dtype).min, 5, np.iinfo(dtype).max, 6], dtype)

    def function(x):
        return fn.lookup_table(x, keys=[5, 128, 255], values=[1, 2, 3], default_value=-1)

    assert run_op(function, [data])[0].tolist() == [-1, 1, -1, -1]


@pytest.mark.parametrize("axis", [0, 1, 2, -2])
@pytest.mark.parametrize("classes", [3, 21, 300])
def test_one_hot_matches_an_identity_matrix(target, axis, classes):
    masks = [noise(shape, "int16") % classes for shape in [(19, 33), (0, 4), (1, 1)]]

    results = run_op(lambda x: fn.one_hot(x, num_classes=classes, axis=axis), masks)

    for got, mask in zip(results, masks, strict=True):
        expected = np.moveaxis(np.eye(classes, dtype=np.float32)[mask], 2, axis)
        np.testing.assert_array_equal(got, expected, strict=True)


def test_one_hot_has_no_class_for_nan_and_saturates_its_values():
    def function(x):
        return fn.one_hot(x, num_classes=2, on_value=300, off_value=-1, dtype=types.UINT8)

    (got,) = run_op(function, [np.float32([np.nan, 1e30, 1.5])])

    assert got.tolist() == [[0, 0], [0, 0], [0, 255]]


@pytest.mark.parametrize("shape", [(5, 3), (151, 149, 3), (0, 3)])
def test_full_repeats_a_pixel(target, shape):
    pixels = [np.float32([1, 2, 3]), np.float32([4])]

    results = run_op(lambda x: fn.full(x, shape=shape), pixels)

    np.testing.assert_array_equal(results, [np.full(shape, pixel) for pixel in pixels])


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: types.Constant([1, 2, 3], shape=[2, 2]), "types.Constant.*3 values cannot fill"),
        (lambda x: types.Constant(1, shape=[2**40] * 2), "cannot fill"),
        (lambda x: types.Constant(1, layout="H"), "does not fit 0 axes"),
        (lambda x: types.Constant("1"), "bool, int or float"),
        (lambda x: types.Constant(np.nan, types.INT32), "nan cannot be"),
        (lambda x: fn.constant(), "`fdata` or as `idata`"),
        (lambda x: fn.full(x, shape=[2, 1]), r"shape \(3,\) cannot be broadcast to \(2, 1\)"),
        (lambda x: fn.zeros(shape=[-1]), "`shape` must be extents from 0"),
        (lambda x: fn.ones(shape=x * 0 + 2**30), "the result would be"),
        (lambda x: fn.lookup_table(x / 2), "must be integers"),
        (lambda x: fn.lookup_table(x, keys=[-1], values=[1]), "from 0 to 65535"),
        (lambda x: fn.lookup_table(x, keys=[1]), "1 `keys`, but 0 `values`"),
        (lambda x: fn.one_hot(x, num_classes=-1), "`num_classes` must be"),
        (lambda x: fn.one_hot(x, axis_name="C"), "it has none"),
        (lambda x: x.property("size"), 'one of "source_info", "layout"'),
    ],
)
def test_errors(function, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [noise(3)])
