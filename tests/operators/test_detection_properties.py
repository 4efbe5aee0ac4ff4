"""Whatever the boxes, masks and arguments, a call works or fails with one of our errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import run_op

import headrace
from headrace import fn

ABSURD = [np.nan, np.inf, -np.inf, 1e30, -3e9, 1e-30, -0.0]
shares = st.one_of(*[st.floats(0, 1, width=32)] * 9, st.sampled_from(ABSURD))
numbers = st.one_of(*[st.floats(-400, 400, width=32)] * 3, st.sampled_from(ABSURD))
whole = st.one_of(*[st.integers(0, 9)] * 9, st.sampled_from([-1, 2**31 - 2, -(2**31), 2**62]))
flags = st.booleans()
pair = st.tuples(whole, whole)
ranges = st.tuples(shares, shares).map(sorted)


@st.composite
def detections(draw):
    counts = draw(st.lists(st.integers(0, 4), min_size=1, max_size=3))
    boxes = [np.random.default_rng(n).random((n, 4), np.float32) for n in counts]
    boxes[0].flat[:2] = draw(shares)
    return boxes, [np.ones(count, np.int32) for count in counts]


@st.composite
def tensors(draw):
    dtype = draw(st.sampled_from(["bool", "uint8", "int16", "uint64", "float16", "float32"]))
    shapes = st.tuples(*[st.integers(0, 5)] * draw(st.integers(0, 3)))
    values = np.array([0, 1, 1, 2, draw(numbers)])
    with np.errstate(all="ignore"):
        return (
            [np.random.default_rng(0).choice(values, draw(shapes)).astype(dtype) for _ in "ab"],
        )


def options(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


boxes_alone = detections().map(lambda found: found[:1])
CALLS = {
    "bb_flip": (boxes_alone, options(horizontal=whole, vertical=whole, ltrb=flags)),
    "bbox_paste": (boxes_alone, options({"ratio": numbers}, paste_x=numbers, ltrb=flags)),
    "bbox_rotate": (
        detections(),
        options({"angle": numbers, "input_shape": pair}, size=pair, remove_threshold=shares),
    ),
    "box_encoder": (
        detections(),
        options(
            {"anchors": st.tuples(*[shares] * 8)}, criteria=shares, offset=flags, scale=numbers
        ),
    ),
    "random_bbox_crop": (
        detections(),
        options(scaling=ranges, aspect_ratio=ranges, input_shape=pair, allow_no_crop=flags)
        | options({"crop_shape": pair, "input_shape": pair}, num_attempts=whole)
        | options({"allow_no_crop": flags}, thresholds=shares, bbox_prune_threshold=shares),
    ),
    "roi_random_crop": (
        st.just(()),
        options(dict.fromkeys(["roi_start", "roi_shape", "crop_shape"], pair), in_shape=pair),
    ),
    "segmentation.random_mask_pixel": (
        tensors(),
        options({"foreground": flags}, threshold=numbers)
        | options({"foreground": flags}, value=whole),
    ),
    "segmentation.random_object_bbox": (
        tensors(),
        options(
            background=whole,
            classes=pair,
            class_weights=ranges,
            threshold=whole,
            k_largest=whole,
            foreground_prob=shares,
        ),
    ),
    "random.choice": (tensors(), options(p=ranges, shape=st.integers(0, 70))),
    "random.beta": (tensors(), options(alpha=numbers, beta=shares)),
    "noise.gaussian": (tensors(), options(mean=numbers, stddev=numbers)),
    "noise.shot": (tensors(), options(factor=numbers)),
    "noise.salt_and_pepper": (tensors(), options(prob=shares, salt_val=numbers, per_channel=flags)),
}


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(data=st.data())
def test_no_call_goes_wrong_inside(name, data):
    inputs, arguments = map(data.draw, CALLS[name])
    family, _, last = name.rpartition(".")
    operator = getattr(getattr(fn, family) if family else fn, last)

    def graph(*nodes):
        outputs = operator(*nodes, **arguments)
        return tuple(outputs) if isinstance(outputs, list) else outputs

    try:
        run_op(graph, *inputs)
    except headrace.Error as error:
        assert "made a mistake" not in str(error)
