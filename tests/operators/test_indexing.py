import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op

import headrace
from headrace import fn, newaxis, types

numbers = st.integers(-7, 7) | st.sampled_from([-(2**63), 2**63 - 1])
slices = st.builds(slice, *[st.none() | numbers] * 2, st.none() | numbers.filter(bool))
parts = st.one_of(slices, slices, st.integers(-2, 2), st.sampled_from([newaxis, ...]))
shapes = st.tuples(*[st.sampled_from([3, 4, 6, 1, 0])] * 3)


def ramp(*shape):
    return np.arange(np.prod(shape), dtype=np.int16).reshape(shape)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(parts, max_size=4), st.lists(shapes, min_size=1, max_size=2), st.booleans())
def test_indexing_is_numpys(index, sizes, as_nodes):
    samples = [ramp(*shape) for shape in sizes]

    def convert(part):
        if isinstance(part, slice):
            return slice(*map(convert, (part.start, part.stop, part.step)))
        if as_nodes and isinstance(part, int):
            return types.Constant(part, types.INT64, device="cpu")
        return part

    def run():
        return run_op(lambda x: x[tuple(map(convert, index))], samples)

    try:
        expected = [x[tuple(None if part is newaxis else part for part in index)] for x in samples]
    except IndexError:
        with pytest.raises(headrace.Error):
            run()
    else:
        for got, wanted in zip(run(), expected, strict=True):
            np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.parametrize("shape", [(5,), (5, 2), (5, 30), (90, 2)])  # small and large tables
def test_each_sample_takes_its_own_row(shape):
    table, rows = ramp(*shape), [np.int32(row) for row in (4, -5, 2)]
    tables = [table, table + 1, table + 2]

    own, shared = run_op(lambda x, i: [x[i], types.Constant(table)[i]], tables, rows)

    np.testing.assert_array_equal(own, [x[row] for x, row in zip(tables, rows, strict=True)])
    np.testing.assert_array_equal(shared, table[rows])


def test_a_crop_fuses_into_decoding(photos):
    def function():
        return fn.decoders.image(fn.readers.file(file_root=photos)[0])[8:-8, 4:20]

    assert "window_into_decode" in str(make(function).explain())


def test_none_is_a_whole_axis_as_in_dali():
    with pytest.warns(UserWarning, match="None means `:`"):
        (got,) = run_op(lambda x: x[None, 1], [ramp(2, 3)])

    assert got.tolist() == [1, 4]


def test_a_file_and_its_shape_are_known(photos):
    def function():
        images = fn.decoders.image(fn.readers.file(file_root=photos)[0])
        return [images, images.source_info(), images.shape()]

    images, sources, sizes = make(function).run()

    for row, image in enumerate(images):
        assert sources.at(row).tobytes().decode() == image.source_info() != ""
        assert sizes.at(row).tolist() == image.shape()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (
            lambda x: x[2],
            r"test_indexing.py.*sample 1.*index 2 is outside axis 0, whose extent is 2",
        ),
        (lambda x: x[0, 0, 0], "3 indices, but the data has 2 axes"),
        (lambda x: x[:: x[0, 0]], "`step` must be"),
        (lambda x: x[0.5], "must be a whole number"),
        (lambda x: x[[1]], "an index is a whole number or a DataNode"),
        (lambda x: x[x[0]], "one integer for each sample, not 1-D int16"),
        (lambda x: x[..., ...], "only one"),
        (lambda x: x[newaxis, newaxis("A")], "every `newaxis`, or to none"),
        (lambda x: x[newaxis("A")], "the data has none"),
        (lambda x: x[(newaxis,) * 7], "9 axes"),
        (lambda x: newaxis("AB"), "one letter"),
    ],
)
def test_errors(function, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [ramp(3, 4), ramp(2, 4)])
