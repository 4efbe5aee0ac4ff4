import numpy as np
import pytest
from support.pipes import run_op

import headrace
from headrace.fn import segmentation


def objects(mask):
    """Each object's start, end and label, by flood fill."""
    left = {tuple(place) for place in np.argwhere(mask).tolist()}
    steps = np.vstack([np.eye(mask.ndim, dtype=int), -np.eye(mask.ndim, dtype=int)])
    while left:
        members = [left.pop()]
        for member in members:
            for near in map(tuple, (member + steps).tolist()):
                if near in left and mask[near] == mask[member]:
                    left.remove(near)
                    members.append(near)
        yield *np.min(members, axis=0), *np.max(members, axis=0) + 1, int(mask[members[0]])


def picked_objects(mask, count, **arguments):
    def graph(x):
        return tuple(
            segmentation.random_object_bbox(x, format="box", output_class=True, **arguments)
        )

    return {(*box, int(label)) for box, label in zip(*run_op(graph, [mask] * count), strict=True)}


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64"])
@pytest.mark.parametrize("shape", [(30,), (7, 9), (9, 1), (3, 4, 4), (2, 1, 3, 2, 2, 2)])
@pytest.mark.parametrize("stretch", [1, 13])  # runs that are shorter and longer than a word
def test_all_objects_are_found(dtype, shape, stretch):
    labels = np.random.default_rng(len(shape)).choice([0, 1, 1, -2], shape)
    mask = labels.astype(dtype).repeat(stretch, axis=-1)

    assert picked_objects(mask, 500) == set(objects(mask))


def test_arms_that_meet_late_are_one_object():
    comb = np.zeros((9, 41), np.uint8)
    comb[:, ::2] = comb[-1] = 1

    assert picked_objects(comb, 10) == {(0, 0, 9, 41, 1)}


def test_the_largest_are_counted_among_those_that_pass_the_threshold():
    mask = np.zeros((6, 12), np.uint8)
    mask[0] = mask[2:4, :2] = mask[2:5, 4:7] = 1

    assert picked_objects(mask, 20, threshold=2, k_largest=1) == {(2, 4, 5, 7, 1)}


@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0)])
def test_a_mask_with_no_object_is_its_own_box(shape):
    assert picked_objects(np.full(shape, 7), 2, background=7) == {(0, 0, *shape, 7)}


@pytest.mark.parametrize("dtype", ["uint8", "int16", "uint64", "float16", "float64"])
@pytest.mark.parametrize("rule", [{"threshold": 1.5}, {"value": 2}])
def test_every_foreground_pixel_is_picked_and_no_other(dtype, rule):
    mask = np.ones((3, 70, 61), dtype)
    places = [0, 4095, 4096, 12288, mask.size - 1]  # around the blocks that are counted
    mask.flat[places] = 2

    got = run_op(lambda x: segmentation.random_mask_pixel(x, foreground=1, **rule), [mask] * 80)

    assert set(np.ravel_multi_index(np.transpose(got), mask.shape)) == set(places)


def test_a_pixel_is_the_same_whether_or_not_the_mask_is_read():
    masks = [np.ones((size, 7, 3), np.uint8) for size in range(1, 30)]

    unread, read = run_op(
        lambda x, no: tuple(
            segmentation.random_mask_pixel(x, foreground=f, seed=3) for f in (0, no)
        ),
        masks,
        [np.int32(0)] * len(masks),
    )

    np.testing.assert_array_equal(unread, read)


def select(ids, polygons, **arguments):
    inputs = [np.int32(ids)], [np.int32(polygons)], [np.arange(9.0)[:, None]]
    return run_op(lambda *x: tuple(segmentation.select_masks(*x, **arguments)), *inputs)


def test_a_mask_keeps_all_its_polygons():
    given = [[4, 0, 2], [1, 2, 3], [4, 3, 6], [0, 6, 9]]

    [polygons], [vertices] = select([0, 4], given, reindex_masks=True)

    assert polygons.tolist() == [[0, 0, 3], [1, 3, 5], [1, 5, 8]]
    assert vertices.ravel().tolist() == [6, 7, 8, 0, 1, 3, 4, 5]


@pytest.mark.parametrize(
    ("ids", "polygon", "message"),
    [
        ([3], [1, 0, 3], "mask 3 has no polygon"),
        ([1, 1], [1, 0, 3], "mask 1 is selected twice"),
        ([1], [1, 7, 10], r"vertices \[7, 10\), but there are 9"),
        ([1], [1, -1, 2], r"vertices \[-1, 2\)"),
        ([1], [1, 0], "2 columns"),
    ],
)
def test_bad_polygons_are_refused(ids, polygon, message):
    with pytest.raises(headrace.DataError, match=message):
        select(ids, [polygon])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"classes": [1, 2], "background": 2}, "the background, 2, is among"),
        ({"classes": [1, 2], "class_weights": [1]}, "`class_weights` must be as many"),
        ({"class_weights": [1, -1]}, "`class_weights` must be finite and 0 or more"),
        ({"ignore_class": True}, "`ignore_class` cannot be used"),
        ({"threshold": [1, 2, 3]}, "one for each of the mask's 2 axes"),
        ({"k_largest": 0}, "`k_largest` must be 1 or more"),
    ],
)
def test_searches_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(headrace.Error, match=message):
        picked_objects(np.ones((2, 2), np.uint8), 1, **arguments)


def test_an_empty_mask_has_no_pixel():
    with pytest.raises(headrace.ShapeError, match="sample 1: the mask is empty"):
        run_op(segmentation.random_mask_pixel, [np.ones((2, 2)), np.ones((0, 2))])
