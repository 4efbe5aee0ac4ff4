"""Whatever the shapes and arguments, a call works or fails with one of our errors."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import run_op

import headrace
from headrace import fn, types

BATCH = 3
ABSURD = [np.nan, np.inf, -np.inf, 1e30, -3e9, 1e-30, -0.0]
usual = st.integers(-2, 12).map(float) | st.floats(0.25, 12, width=32)
numbers = st.one_of(*[usual] * 5, st.sampled_from(ABSURD))
shares = st.one_of(*[st.floats(0, 1, width=32)] * 9, st.sampled_from(ABSURD))
pairs = st.tuples(numbers, numbers)


def per_sample(values):
    """A constant, or an array with a row for each sample."""
    return values | st.lists(values, min_size=BATCH, max_size=BATCH).map(np.float32)


@st.composite
def batches(draw):
    layout = draw(st.sampled_from(["HW", "HWC", "CHW", "FHWC", "DHWC", "CFDHW"]))
    dtype = draw(st.sampled_from(["uint8", "int16", "float32"]))
    shapes = st.tuples(*(st.integers(0, 9 if axis in "HW" else 3) for axis in layout))
    rng = np.random.default_rng(0)
    return [rng.integers(0, 256, draw(shapes)).astype(dtype) for _ in range(BATCH)], layout


def optional(*groups):
    return st.fixed_dictionaries({}, optional={k: v for group in groups for k, v in group.items()})


def merged(*parts):
    return st.tuples(*parts).map(lambda found: {k: v for part in found for k, v in part.items()})


FILTERING = {
    "interp_type": st.sampled_from(types.DALIInterpType),
    "mag_filter": st.sampled_from(types.DALIInterpType),
    "antialias": st.booleans(),
}
CROP = {name: per_sample(numbers) for name in ("crop_d", "crop_h", "crop_w")}
CROP |= {"crop_pos_x": per_sample(shares), "crop_pos_z": shares}
BOUNDS = {"out_of_bounds_policy": st.sampled_from(["pad", "trim_to_shape"]), "fill_values": numbers}
modes = st.sampled_from(["default", "stretch", "not_larger", "not_smaller"])
sizing = merged(
    st.fixed_dictionaries({"resize_shorter": per_sample(numbers)})
    | st.fixed_dictionaries(
        {"resize_x": per_sample(numbers)}, optional={"resize_y": per_sample(numbers), "mode": modes}
    ),
    st.just({}) | st.fixed_dictionaries({"roi_start": per_sample(numbers), "roi_end": numbers}),
    # The cap keeps the outputs of narrow windows small.
    st.fixed_dictionaries({"max_size": st.floats(0.25, 40)}),
    optional(FILTERING, {"subpixel_scale": st.booleans()}),
)
normalising = {"mirror": per_sample(st.integers(0, 1)), "std": per_sample(numbers)}
calls = st.one_of(
    st.tuples(st.just("resize"), sizing),
    st.tuples(st.just("resize_crop_mirror"), merged(sizing, optional(CROP))),
    st.tuples(st.just("crop"), optional(CROP, BOUNDS)),
    st.tuples(
        st.just("crop_mirror_normalize"),
        merged(
            st.just({"output_layout": ""}),
            optional(CROP, BOUNDS, normalising, {"pad_output": st.booleans()}),
        ),
    ),
    st.tuples(
        st.just("random_resized_crop"),
        merged(
            st.just({"size": (3, 4)}),
            optional(FILTERING, {"random_area": shares, "random_aspect_ratio": pairs.map(sorted)}),
        ),
    ),
)


def outcome(name, arguments, samples, layout, rows=slice(None), **options):
    """The samples, or None if the call is refused."""
    tables = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray)}

    def function(images, *nodes):
        return getattr(fn, name)(images, **(arguments | dict(zip(tables, nodes, strict=True))))

    inputs = [list(column[rows]) for column in (samples, *tables.values())]
    try:
        got = run_op(function, *inputs, layout=layout, seed=1, **options)
    except (headrace.ArgumentError, headrace.DataError):
        return None
    return [(sample.shape, sample.tobytes()) for sample in got]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(calls, batches())
def test_a_sample_depends_on_neither_fusion_nor_its_batch(call, batch):
    together = outcome(*call, *batch)

    assert outcome(*call, *batch, disable_fusion=True) == together
    if together is not None:
        assert outcome(*call, *batch, slice(1)) == together[:1]


@pytest.mark.parametrize("channels", [3, 0])
@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("resize", {"size": 2e9}),
        ("random_resized_crop", {"size": 2e9}),
        ("crop", {"crop": 2e9, "out_of_bounds_policy": "pad", "dtype": types.FLOAT}),
        ("crop_mirror_normalize", {"crop": 2e9, "out_of_bounds_policy": "pad"}),
    ],
)
def test_a_huge_result_is_refused(name, arguments, channels):
    image = np.zeros((4, 5, channels), np.float32)

    with pytest.raises(headrace.DataError, match="sample 0"):
        run_op(lambda x: getattr(fn, name)(x, **arguments), [image])
