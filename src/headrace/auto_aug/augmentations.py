"""The steps of the built-in policies, for uint8 images (HWC) and videos (FHWC).

Call one as `rotate(images, magnitude_bin=9, num_magnitude_bins=31)`, or change its range with
`rotate.augmentation(mag_range=(0, 45))`. The geometric ones fill what they uncover with
`fill_value`, or for None with the nearest pixel; `interp_type` is linear unless given.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace import fn, types
from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode
from headrace._tape.batch import Array
from headrace.auto_aug.core import augmentation
from headrace.auto_aug.core._bins import private as _private

__all__ = [
    "auto_contrast",
    "brightness",
    "color",
    "contrast",
    "equalize",
    "identity",
    "invert",
    "poster_mask_uint8",
    "posterize",
    "rotate",
    "sharpness",
    "sharpness_kernel",
    "sharpness_kernel_shifted",
    "shear_x",
    "shear_y",
    "shift_enhance_range",
    "solarize",
    "solarize_add",
    "solarize_add_shift",
    "translate_x",
    "translate_x_no_shape",
    "translate_y",
    "translate_y_no_shape",
    "warp_x_param",
    "warp_y_param",
]

_Fill = float | None
_Filter = DALIInterpType | None


def warp_x_param(magnitude: float) -> list[float]:
    return [magnitude, 0]


def warp_y_param(magnitude: float) -> list[float]:
    return [0, magnitude]


def shift_enhance_range(magnitude: float) -> float:
    """A factor, which is 1 for no change."""
    return 1 + magnitude


def sharpness_kernel(magnitude: float) -> Array:
    """A 3x3 filter that goes from Pillow's SMOOTH at -1, through no change at 0, to sharper."""
    centre = np.zeros((3, 3), np.float32)
    centre[1, 1] = 1
    smooth = (1 + 4 * centre) / 13
    return (1 + magnitude) * centre - magnitude * smooth


def sharpness_kernel_shifted(magnitude: float) -> Array:
    """The same, with no change at 1."""
    return sharpness_kernel(magnitude - 1)


def poster_mask_uint8(magnitude: float) -> Array:
    """A mask of that many high bits: rounded, and from 1 to 8."""
    bits = min(max(round(float(magnitude)), 1), 8)
    return np.array(256 - 2 ** (8 - bits), np.uint8)


def solarize_add_shift(shift: float) -> np.uint8:
    if not 0 <= shift < 128:
        raise ArgumentError(f"solarize_add takes shifts from 0 to 127, not {shift}.")
    return np.uint8(shift)


def _warp(data: DataNode, matrix: DataNode, fill: _Fill, interp_type: _Filter) -> DataNode:
    return fn.warp_affine(
        data, matrix=matrix, inverse_map=False, fill_value=fill, interp_type=interp_type
    )


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_x_param)
def shear_x(
    data: DataNode, shear: DataNode, fill_value: _Fill = 128, interp_type: _Filter = None
) -> DataNode:
    """Move each row right by the magnitude times its distance from the top."""
    return _warp(data, fn.transforms.shear(shear=shear), fill_value, interp_type)


@augmentation(mag_range=(0, 0.3), randomly_negate=True, mag_to_param=warp_y_param)
def shear_y(
    data: DataNode, shear: DataNode, fill_value: _Fill = 128, interp_type: _Filter = None
) -> DataNode:
    """Move each column down by the magnitude times its distance from the left."""
    return _warp(data, fn.transforms.shear(shear=shear), fill_value, interp_type)


@augmentation(mag_range=(0.0, 1.0), randomly_negate=True, mag_to_param=warp_x_param)
def translate_x(
    data: DataNode,
    rel_offset: DataNode,
    shape: Any,
    fill_value: _Fill = 128,
    interp_type: _Filter = None,
) -> DataNode:
    """Move right by a fraction of the width. `shape` starts with the height and the width."""
    matrix = fn.transforms.translation(offset=rel_offset * shape[1])
    return _warp(data, matrix, fill_value, interp_type)


@augmentation(mag_range=(0.0, 1.0), randomly_negate=True, mag_to_param=warp_y_param)
def translate_y(
    data: DataNode,
    rel_offset: DataNode,
    shape: Any,
    fill_value: _Fill = 128,
    interp_type: _Filter = None,
) -> DataNode:
    """Move down by a fraction of the height. `shape` starts with the height and the width."""
    matrix = fn.transforms.translation(offset=rel_offset * shape[0])
    return _warp(data, matrix, fill_value, interp_type)


@augmentation(
    mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_x_param, name="translate_x"
)
def translate_x_no_shape(
    data: DataNode, offset: DataNode, fill_value: _Fill = 128, interp_type: _Filter = None
) -> DataNode:
    """Move right by a number of pixels."""
    return _warp(data, fn.transforms.translation(offset=offset), fill_value, interp_type)


@augmentation(
    mag_range=(0, 250), randomly_negate=True, mag_to_param=warp_y_param, name="translate_y"
)
def translate_y_no_shape(
    data: DataNode, offset: DataNode, fill_value: _Fill = 128, interp_type: _Filter = None
) -> DataNode:
    """Move down by a number of pixels."""
    return _warp(data, fn.transforms.translation(offset=offset), fill_value, interp_type)


@augmentation(mag_range=(0, 30), randomly_negate=True)
def rotate(
    data: DataNode,
    angle: DataNode,
    fill_value: _Fill = 128,
    interp_type: _Filter = None,
    rotate_keep_size: bool = True,
) -> DataNode:
    """Turn anticlockwise about the centre, by degrees."""
    return fn.rotate(
        data,
        angle=angle,
        keep_size=rotate_keep_size,
        fill_value=fill_value,
        interp_type=interp_type,
    )


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def brightness(data: DataNode, parameter: DataNode) -> DataNode:
    """Scale the distance from black."""
    return fn.brightness(data, brightness=parameter)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def contrast(data: DataNode, parameter: DataNode) -> DataNode:
    """Scale the distance from the mean luma of the image or the frame, as Pillow does."""
    return _private("contrast", data, parameter)


@augmentation(mag_range=(0, 0.9), randomly_negate=True, mag_to_param=shift_enhance_range)
def color(data: DataNode, parameter: DataNode) -> DataNode:
    """Scale the saturation."""
    return fn.saturation(data, saturation=parameter)


@augmentation(
    mag_range=(0, 0.9), randomly_negate=True, mag_to_param=sharpness_kernel, param_device="auto"
)
def sharpness(data: DataNode, kernel: DataNode) -> DataNode:
    """Sharpen or blur as Pillow does, but the outermost pixels too."""
    return fn.experimental.filter(data, kernel)


@augmentation(mag_range=(0, 4), mag_to_param=poster_mask_uint8, param_device="auto")
def posterize(data: DataNode, mask: DataNode) -> DataNode:
    """Keep as many high bits as the magnitude says."""
    return data & mask


@augmentation(mag_range=(256, 0), param_device="auto")
def solarize(data: DataNode, threshold: DataNode) -> DataNode:
    """Invert the values from `threshold` on."""
    return _private("solarize", data, threshold)


@augmentation(mag_range=(0, 110), mag_to_param=solarize_add_shift, param_device="auto")
def solarize_add(data: DataNode, shift: DataNode) -> DataNode:
    """Add `shift` to the values below 128."""
    return data + (data < np.uint8(128)) * shift


@augmentation
def invert(data: DataNode, _: None) -> DataNode:
    """Make the negative."""
    negative: DataNode = types.Constant(255, dtype=types.UINT8) - data
    return negative


@augmentation
def equalize(data: DataNode, _: None) -> DataNode:
    """Flatten each channel's histogram, as OpenCV does."""
    return fn.experimental.equalize(data)


@augmentation
def auto_contrast(data: DataNode, _: None) -> DataNode:
    """Stretch each channel to the range from 0 to 255, unless it has only one value."""
    return _private("auto_contrast", data)


@augmentation
def identity(data: DataNode, _: None) -> DataNode:
    """Change nothing."""
    return data
