import numpy as np
import pytest
from support.pipes import run_op

import headrace
from headrace import fn

SSD = {"scaling": [0.3, 1], "aspect_ratio": [0.5, 2], "num_attempts": 20}


def some_boxes(count, seed=0, dimensions=2):
    corners = np.sort(
        np.random.default_rng(seed).random((count, 2, dimensions), np.float32), axis=1
    )
    return corners.reshape(count, 2 * dimensions)


def volume(boxes):
    low, high = np.split(boxes, 2, axis=-1)
    return np.maximum(high - low, 0).prod(axis=-1)


def shared(a, b):
    (a_low, a_high), (b_low, b_high) = np.split(a, 2, axis=-1), np.split(b, 2, axis=-1)
    return volume(np.concatenate([np.maximum(a_low, b_low), np.minimum(a_high, b_high)], axis=-1))


def iou(a, b):
    return shared(a, b) / (volume(a) + volume(b) - shared(a, b))


def encoded(boxes, labels, anchors, criteria):
    scores = iou(boxes[:, None], anchors[None])
    for row in scores:
        row[len(row) - 1 - row[::-1].argmax()] = 2
    result, classes = anchors.copy(), np.zeros(len(anchors), labels.dtype)
    for anchor, column in enumerate(scores.T):
        if column.max(initial=0) > criteria:
            best = len(column) - 1 - column[::-1].argmax()
            result[anchor], classes[anchor] = boxes[best], labels[best]
    low, high = result[:, :2], result[:, 2:]
    return np.hstack([(low + high) / 2, high - low]), classes


@pytest.mark.parametrize("count", [1, 15, 16, 17, 203])  # around a group of anchors
@pytest.mark.parametrize("criteria", [0, 0.25])
def test_anchors_get_their_best_boxes(target, count, criteria):
    def coarse(count, seed):
        """On a grid, so that there are many ties."""
        return np.floor(some_boxes(count, seed) * 4) / 4 + np.float32([0, 0, 0.25, 0.25])

    anchors = coarse(count, 9)
    boxes = [coarse(0, 0), coarse(1, 1), coarse(30, 2), coarse(2, 3) + 5]
    labels = [np.arange(1, len(x) + 1) << 40 for x in boxes]

    got = run_op(
        lambda *x: tuple(fn.box_encoder(*x, anchors=anchors.ravel(), criteria=criteria)),
        boxes,
        labels,
    )

    for ours, classes, *sample in zip(*got, boxes, labels, strict=True):
        expected = encoded(*sample, anchors, criteria)
        np.testing.assert_array_equal(ours, expected[0])
        np.testing.assert_array_equal(classes, expected[1])


def crop(boxes, *labels, **arguments):
    outputs = run_op(lambda *x: tuple(fn.random_bbox_crop(*x, **arguments)), boxes, *labels)
    return list(zip(*outputs, strict=True))


@pytest.mark.parametrize("dimensions", [2, 3])
@pytest.mark.parametrize("least", [None, 0.4])
def test_boxes_and_labels_follow_their_window(dimensions, least):
    boxes = [some_boxes(seed % 7, seed, dimensions) for seed in range(200)]
    labels = [np.arange(2.0 * len(x)).reshape(-1, 2) for x in boxes]

    got = crop(
        boxes,
        labels,
        **SSD,
        allow_no_crop=False,
        bbox_prune_threshold=least,
        output_bbox_indices=True,
    )

    for (anchor, shape, kept, classes, indices), given, names in zip(
        got, boxes, labels, strict=True
    ):
        assert (anchor >= 0).all() and (anchor.astype(float) + shape <= 1).all()
        if least is None:
            centres = (given[:, :dimensions] + given[:, dimensions:]) / 2
            stays = ((centres >= anchor) & (centres < anchor + shape)).all(axis=1)
        else:
            stays = shared(given, np.append(anchor, anchor + shape)) >= least * volume(given)
        assert stays.any() or not len(given)
        np.testing.assert_array_equal(indices, np.flatnonzero(stays))
        np.testing.assert_array_equal(classes, names[stays])
        moved = np.clip((given[stays] - np.tile(anchor, 2)) / np.tile(shape, 2), 0, 1)
        np.testing.assert_allclose(kept, moved, atol=1e-6)


def test_every_box_reaches_the_threshold():
    boxes = np.float32([[0.1, 0.1, 0.6, 0.7], [0.3, 0.2, 0.9, 0.8]])

    got = crop([boxes] * 100, **SSD, thresholds=0.4, allow_no_crop=False)

    worst = [iou(boxes, np.append(anchor, anchor + shape)).min() for anchor, shape, _ in got]
    assert 0.4 - 1e-6 <= min(worst) < 0.41


def test_a_search_that_cannot_succeed_takes_the_best_window():
    boxes = np.float32([[0.0, 0.0, 0.5, 1.0], [0.5, 0.0, 1.0, 1.0]])

    [(anchor, shape, _)] = crop([boxes], **SSD, thresholds=0.9, allow_no_crop=False)

    assert iou(boxes, np.append(anchor, anchor + shape)).min() > 0.48  # at most 0.5


@pytest.mark.parametrize("allow_no_crop", [False, True])
def test_a_search_with_no_possible_window_does_not_crop(allow_no_crop):
    boxes = some_boxes(3)
    impossible = {"scaling": [0.5, 0.6], "aspect_ratio": [4, 5], "num_attempts": 2**31 - 1}

    for anchor, shape, kept in crop([boxes] * 3, **impossible, allow_no_crop=allow_no_crop):
        assert (anchor.tolist(), shape.tolist()) == ([0, 0], [1, 1])
        np.testing.assert_array_equal(kept, boxes)


def test_windows_do_not_depend_on_the_batch():
    boxes = [some_boxes(seed, seed) for seed in range(6)]

    few, many = (crop(boxes[:size], **SSD, allow_no_crop=False) for size in (2, 6))

    np.testing.assert_equal(few, many[:2])


def test_an_edge_may_be_outside_by_a_rounding_error():
    [(_, _, kept)] = crop([np.float32([[0.3, 0, 0.70001, 1]])], bbox_layout="xyWH")

    assert len(kept) == 1


def test_pasted_boxes_stay_inside_the_canvas():
    ratios = list(np.linspace(1, 9, 500, dtype=np.float32))
    whole = [np.float32([[0, 0, 1, 1]])] * len(ratios)

    got = run_op(lambda x, r: fn.bbox_paste(x, ratio=r, paste_x=1, ltrb=True), whole, ratios)

    right = np.array(got)[:, 0, 2]
    assert right.max() == 1 and right.min() > 1 - 1e-6


@pytest.mark.parametrize("keep_size", [False, True])
@pytest.mark.parametrize("angle", [17, 45, 90, -120])
def test_a_rotated_box_encloses_its_rotated_pixels(angle, keep_size):
    image = np.zeros((80, 121, 1), np.uint8)
    image[20:45, 40:85] = 255
    turn = {"angle": angle, "keep_size": keep_size}

    [turned], [[box]] = run_op(
        lambda x, box: (
            fn.rotate(x, fill_value=0, **turn),
            fn.bbox_rotate(box, input_shape=image.shape, bbox_normalized=False, **turn),
        ),
        [image],
        [np.float32([[40, 20, 85, 45]])],
        layout="HWC",
    )

    rows, columns, _ = np.nonzero(turned > 64)
    seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    np.testing.assert_allclose(box, seen, atol=1.2)  # the tip of a corner is too faint to see


def test_the_deprecated_crop_cuts_the_image_where_it_cuts_the_boxes():
    image = np.zeros((100, 200, 1), np.float32)
    image[30:70, 60:120] = 1
    inputs = [[x] * 20 for x in (image, np.float32([[0.3, 0.3, 0.6, 0.7]]), np.int32([7]))]

    with pytest.warns(DeprecationWarning, match="Use fn.random_bbox_crop"):
        got = run_op(lambda *x: tuple(fn.ssd_random_crop(*x)), *inputs, layout="HWC")

    assert len({pixels.shape for pixels in got[0]}) > 3
    for pixels, [box], _ in zip(*got, strict=True):
        rows, columns, _ = np.nonzero(pixels)
        seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(box * np.tile(pixels.shape[1::-1], 2), seen, atol=1)


TURN = {"angle": 1, "input_shape": [5, 5]}


@pytest.mark.parametrize(
    ("operator", "arguments", "message"),
    [
        ("bbox_paste", {"ratio": 0}, "`ratio` must be more than 0"),
        ("bbox_rotate", TURN | {"size": [3, 3], "keep_size": True}, "cannot be used together"),
        ("bbox_rotate", TURN | {"shape_layout": "CHW"}, "`input_shape` has 2 values"),
        ("bbox_rotate", TURN | {"bbox_layout": "xyzXYZ"}, "only flat boxes"),
        ("box_encoder", {"anchors": [0, 0, 1]}, "four values for each anchor"),
        ("box_encoder", {"anchors": [0, 0, 1, 1], "stds": 0}, "none can be 0"),
        ("random_bbox_crop", {"bbox_layout": "xyXH"}, "`bbox_layout` must have the letters"),
        ("random_bbox_crop", {"crop_shape": [3, 3]}, "needs `input_shape`"),
        ("random_bbox_crop", {"crop_shape": [3, 3], "scaling": [1, 1]}, "fixes the window's size"),
        ("random_bbox_crop", {"scaling": [1, 0.5]}, "`scaling` takes 2 values"),
        ("random_bbox_crop", {"thresholds": [1.5]}, "`thresholds` must be between"),
        ("random_bbox_crop", {"total_num_attempts": 0}, "`total_num_attempts` must be between"),
    ],
)
def test_calls_that_cannot_work_are_refused(operator, arguments, message):
    inputs = [[some_boxes(2)], [np.int32([1, 2])]][: 1 if operator == "bbox_paste" else 2]

    with pytest.raises(headrace.ArgumentError, match=message):
        run_op(lambda *x: getattr(fn, operator)(*x, **arguments)[0], *inputs)


@pytest.mark.parametrize(
    ("boxes", "labels", "message"),
    [
        (some_boxes(2) * 100, 2, "box 0 has an edge at .* outside"),
        (some_boxes(2) * np.nan, 2, "box 0 has an edge at -?nan"),
        (some_boxes(2), 3, "3 labels for 2 boxes"),
        (np.float32([[0, 0, 1]]), 1, r"the boxes have the shape \(1, 3\)"),
    ],
)
def test_bad_boxes_name_their_sample(boxes, labels, message):
    with pytest.raises(headrace.DataError, match=f"sample 1: .*{message}"):
        crop([some_boxes(1), boxes], [np.int32([1]), np.ones(labels, np.int32)])


def test_a_region_outside_the_input_is_refused():
    region = {"roi_start": [2], "roi_shape": [5], "crop_shape": [3]}

    with pytest.raises(headrace.ShapeError, match=r"sample 1: .* \[2, 7\), but .* \[0, 6\)"):
        run_op(lambda x: fn.roi_random_crop(x, **region), [np.zeros(7), np.zeros(6)])
