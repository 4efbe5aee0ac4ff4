"""Erasing and pasting, against NumPy's slices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from parity.data import noise
from support.pipes import run_op

import headrace
from headrace import fn

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)
places = st.floats(-4, 12, width=32) | st.sampled_from([-1e30, 1e30, np.inf])
extents = st.integers(0, 8)


@quick
@given(
    st.lists(
        st.tuples(extents, extents, st.lists(st.tuples(*[places] * 4), max_size=3)),
        min_size=1,
        max_size=3,
    )
)
def test_erase_paints_each_samples_own_boxes(cases):
    images = [noise((height, width, 3)) for height, width, _ in cases]
    boxes = [np.float32(own).reshape(-1, 4) for _, _, own in cases]

    results = run_op(
        lambda x, anchor, shape: fn.erase(x, anchor=anchor, shape=shape, fill_value=(300, -5, 7.9)),
        images,
        [own[:, :2].copy() for own in boxes],
        [own[:, 2:].copy() for own in boxes],
    )

    for got, image, own in zip(results, images, boxes, strict=True):
        for box in own:
            top, left, bottom, right = np.clip([*box[:2], *box[:2] + box[2:]], 0, 99).astype(int)
            image[top:bottom, left:right] = 255, 0, 7
        np.testing.assert_array_equal(got, image)


def test_erase_counts_negative_axes_from_the_back():
    (got,) = run_op(lambda x: fn.erase(x, anchor=1, shape=1, axes=-1), [np.ones((2, 3), np.int64)])

    assert got.tolist() == [[1, 0, 1]] * 2


def test_paste_takes_other_types_and_layouts():
    image = noise((2, 3, 4), "int16")

    (got,) = run_op(lambda x: fn.paste(x, ratio=2, fill_value=-40000), [image], layout="CHW")

    np.testing.assert_array_equal(
        got, np.pad(image, [(0, 0), (1, 2), (2, 2)], constant_values=-(2**15))
    )


@quick
@given(st.integers(0, 2**32), st.booleans())
def test_multi_paste_takes_regions_from_all_over_a_batch_of_videos(seed, per_frame):
    rng = np.random.default_rng(seed)
    videos = [noise((2, *rng.integers(3, 7, 2), 3), seed=row) for row in range(3)]
    ids = [rng.integers(0, 3, rng.integers(0, 4)) for _ in videos]
    tables = [[rng.integers(0, end, (2, len(own), 2)) for own in ids] for end in (2, 3, 4)]

    def graph(x, in_ids, *given):
        given = map(fn.per_frame, given) if per_frame else given
        regions = dict(zip(["in_anchors", "shapes", "out_anchors"], given, strict=True))
        return fn.multi_paste(x, in_ids=in_ids, output_size=(5, 6), **regions)

    given = tables if per_frame else [[own[0] for own in table] for table in tables]
    results = run_op(graph, videos, ids, *given, layout=["FHWC", *[None] * 4])

    for got, own, *regions in zip(results, ids, *tables, strict=True):
        expected = np.zeros((2, 5, 6, 3), np.uint8)
        for frame, canvas in enumerate(expected):
            rows = [table[frame * per_frame] for table in regions]
            for row, (y, x), (height, width), (top, left) in zip(own, *rows, strict=True):
                region = videos[row][frame, y : y + height, x : x + width]
                canvas[top : top + height, left : left + width] = region
        np.testing.assert_array_equal(got, expected)


def test_multi_paste_waits_for_samples_that_are_still_to_be_computed():
    images = [noise((4, 5, 3), seed=row) for row in range(3)]

    got = run_op(
        lambda x, ids: fn.multi_paste(fn.flip(x), in_ids=ids),
        images,
        list(np.int32([[2], [0], [0]])),
    )

    np.testing.assert_array_equal(got, np.flip(images, 2)[[2, 0, 0]])


def test_an_image_goes_into_every_frame_of_videos_of_any_length():
    videos, logo = [noise((count, 4, 5, 3)) for count in (3, 0, 1)], noise((2, 2, 3), seed=1)

    results = run_op(lambda x: fn.multi_paste(x, logo, output_size=(4, 5)), videos, layout="FHWC")

    for got, video in zip(results, videos, strict=True):
        video[:, :2, :2] = logo
        np.testing.assert_array_equal(got, video)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: fn.erase(x, anchor=(1, 2)), "`anchor` has 2 numbers and `shape` has 0"),
        (lambda x: fn.erase(x, shape=(1, 2, 3)), "Give both 2 for each box"),
        (lambda x: fn.erase(x, shape=(1, np.nan)), "not NaN"),
        (lambda x: fn.erase(x, fill_value=(1, 2)), "2 values, but the number of channels is 3"),
        (lambda x: fn.erase(x, normalized=True, normalized_shape=False), "cannot be used together"),
        (lambda x: fn.paste(x, ratio=0.5, fill_value=0), "`ratio` must be 1 or more"),
        (lambda x: fn.paste(x, ratio=1e30, fill_value=0), "small enough"),
        (lambda x: fn.paste(x, ratio=2, fill_value=(1, 2), n_channels=2), "channels is 3"),
        (lambda x: fn.multi_paste(x, in_ids=2), "`in_ids` has 2, but the samples .* are 0 to 1"),
        (lambda x: fn.multi_paste(x, x, in_ids=0), "it takes one input"),
        (
            lambda x: fn.multi_paste(x, output_size=(4, 5)),
            r"4x6 at \(0, 0\), does not fit the canvas",
        ),
        (lambda x: fn.multi_paste(x, in_anchors=[[-1, 0]]), "does not fit its source"),
        (lambda x: fn.multi_paste(x, x, shapes=[[1, 1]]), "2 numbers, but there are 2 regions"),
        (lambda x: fn.multi_paste(x, shapes_rel=[[np.nan, 1]]), "between 0 and 1"),
        (lambda x: fn.multi_paste(x, noise((2, 2, 3))), "as `output_size`"),
        (lambda x: fn.multi_paste(x, noise((4, 6, 1))), r"\[3, 1\] channels"),
        (lambda x: fn.multi_paste(x, noise((4, 6, 3), "int16")), "as `dtype`"),
        (lambda x: fn.multi_paste(x, output_size=(2 * 10**9,) * 2), "sample 0"),
    ],
)
def test_a_wrong_call_is_explained(function, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [noise((4, 6, 3))] * 2, layout="HWC")
