import numpy as np
import pytest
from support.pipes import run_op

import headrace
from headrace import fn, types

IMAGE = np.random.default_rng(0).integers(0, 256, (6, 9, 3), np.uint8)


def apply(operator, image=IMAGE, layout=None, **arguments):
    return run_op(lambda x: operator(x, **arguments), [image], layout=layout)[0]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"crop": (3, 4)}, IMAGE[2:5, 3:7]),
        ({"crop": (3, 4), "rounding": "truncate"}, IMAGE[1:4, 2:6]),
        ({"crop": 2, "crop_pos_x": 1.0, "crop_pos_y": 0.0}, IMAGE[:2, 7:]),
        ({"crop_w": 5}, IMAGE[:, 2:7]),
        ({"crop": (8, 3), "out_of_bounds_policy": "trim_to_shape"}, IMAGE[:, 3:6]),
        (
            {"crop": (9, 3), "out_of_bounds_policy": "pad", "fill_values": 300},
            np.pad(IMAGE[:, 3:6], [(2, 1), (0, 0), (0, 0)], constant_values=255),
        ),
    ],
)
def test_crop_is_a_slice(arguments, expected):
    np.testing.assert_array_equal(apply(fn.crop, **arguments), expected, strict=True)


def test_crop_takes_a_mask_with_no_channel_axis():
    mask = IMAGE[..., 0] > 127

    np.testing.assert_array_equal(apply(fn.crop, mask, crop=(2, 3)), mask[2:4, 3:6], strict=True)


def test_crop_takes_a_sequence_of_volumes():
    data = np.arange(2 * 4 * 3 * 3).reshape(2, 4, 3, 3, 1)

    got = apply(fn.crop, data, "FDHWC", crop=(2, 1, 1), crop_pos_z=1.0)

    np.testing.assert_array_equal(got, data[:, 2:, 1:2, 1:2])


@pytest.mark.parametrize("mirror", [0, 1])
@pytest.mark.parametrize("dtype", ["float32", "float16", "int8"])
def test_normalize_matches_the_float64_formula(dtype, mirror):
    mean, std = np.array([120, 110, 100]), np.array([58, 57, 30])
    exact = np.full((4, 4, 12), -7.0)
    exact[:3, :, 2:11] = ((IMAGE[1:5] - mean) / std * 40 + 3).transpose(2, 0, 1)
    exact = exact[..., ::-1] if mirror else exact

    got = apply(
        fn.crop_mirror_normalize,
        crop=(4, 12),
        mirror=mirror,
        mean=mean,
        std=std,
        scale=40,
        shift=3,
        dtype=types.to_dali_type(dtype),
        pad_output=True,
        out_of_bounds_policy="pad",
        fill_values=-7,
    )

    assert got.dtype == dtype
    # Half a step of the type at values below 256, and a little for float32 arithmetic.
    allowed = {"float32": 0, "float16": 1 / 16, "int8": 0.5}[dtype] + 1e-4
    exact = exact.clip(-128, 127) if dtype == "int8" else exact
    np.testing.assert_allclose(got, exact, rtol=0, atol=allowed)


@pytest.mark.parametrize("mates", [[], [IMAGE[..., :1]]])
def test_added_channels_do_not_depend_on_the_rest_of_the_batch(mates):
    got = run_op(lambda x: fn.crop_mirror_normalize(x, pad_output=True), [IMAGE, *mates])

    assert [len(image) for image in got] == [4, 1][: len(got)]
    np.testing.assert_array_equal(got[0], [*IMAGE.transpose(2, 0, 1), np.zeros((6, 9))])


def test_one_mean_goes_with_a_fill_value_for_each_channel():
    padding = {"crop": (8, 9), "out_of_bounds_policy": "pad", "fill_values": [7, 8, 9]}

    got = apply(fn.crop_mirror_normalize, mean=100, output_layout="HWC", **padding)

    np.testing.assert_array_equal(got[1:7], IMAGE - 100.0)
    assert (got[[0, 7]] == [7, 8, 9]).all()


def test_a_frame_axis_in_the_output_marks_unnamed_input_as_video():
    got = apply(fn.crop_mirror_normalize, IMAGE[None], output_layout="FCHW")

    np.testing.assert_array_equal(got, IMAGE.transpose(2, 0, 1)[None])


def test_a_scale_of_zero_gives_the_shift():
    assert (apply(fn.crop_mirror_normalize, scale=0, shift=2) == 2).all()


@pytest.mark.parametrize("operator", [fn.crop, fn.crop_mirror_normalize])
def test_old_argument_names_warn_and_work(operator):
    with pytest.warns(DeprecationWarning, match="output_dtype|image_type"):
        got = apply(operator, output_dtype=types.FLOAT16, image_type=types.RGB)

    assert got.dtype == np.float16


def test_an_image_that_is_too_small_is_named():
    message = r"sample 1.*5x7 window.*4x9 \(height x width\). Resize first, or pass out_of_bounds"

    with pytest.raises(headrace.ShapeError, match=message):
        run_op(lambda x: fn.crop(x, crop=(5, 7)), [IMAGE, IMAGE[:4]])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"mean": [1, 2]}, "`mean` has 2 values, but the number of channels is 3"),
        ({"std": [1, 2, 3, 4]}, "`std` has 4 values"),
        ({"crop": 2, "out_of_bounds_policy": "pad", "fill_values": [1, 2]}, "`fill_values` has 2"),
    ],
)
def test_values_must_match_the_channels(arguments, message):
    with pytest.raises(headrace.ShapeError, match=message):
        apply(fn.crop_mirror_normalize, **arguments)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"crop": (2, 2), "crop_w": 2}, "`crop` and `crop_w` cannot be used together"),
        ({"crop": (1, 2, 3, 4)}, "`crop` has 4 values"),
        ({"crop_h": np.inf}, "`crop_h` must be .* not inf"),
        ({"crop": 2, "crop_pos_x": 16}, "`crop_pos_x` must be between 0 and 1, not 16"),
        ({"std": [1, 0, 1]}, "`std` must be a number other than 0"),
        ({"mean": []}, "`mean` is empty"),
        ({"image": IMAGE[None], "layout": "FHWC"}, 'such as output_layout="FCHW"'),
        ({"image": IMAGE[..., 0], "output_layout": "", "pad_output": True}, "no C axis"),
    ],
)
def test_calls_that_cannot_work_are_refused(arguments, message):
    with pytest.raises(headrace.ArgumentError, match=message):
        apply(fn.crop_mirror_normalize, **arguments)


def test_crop_points_to_cast_for_other_types():
    with pytest.raises(headrace.ArgumentError, match=r"use fn\.cast"):
        apply(fn.crop, dtype=types.INT32)
