"""Random graphs of many operators on RGB images, and ragged batches to feed them."""

import random
from typing import NamedTuple

import numpy as np

from headrace import fn, math, types

U8, F32 = types.UINT8, types.FLOAT


def _u8(x):
    return fn.cast(x, dtype=U8)


def _flag(p):
    return fn.cast(p > 0.5, dtype=types.INT32)


def _whole(p, most):
    return fn.cast(p * most, dtype=types.INT32)


def _like(y, x):
    return fn.resize(y, size=fn.shapes(x, dtype=F32)[:2])


def _branch(x, y, p):
    if p > 0.5:
        return fn.flip(x)
    return y


# Each takes two uint8 HWC images and a number from 0 to 1, and gives such an image.
STEPS = {
    "resize": lambda x, y, p: fn.resize(x, size=(11, 14)),
    "resize_each": lambda x, y, p: fn.resize(x, resize_shorter=p * 20 + 2, max_size=40),
    "resize_cubic": lambda x, y, p: fn.resize(
        x, resize_x=9, resize_y=21, interp_type=types.INTERP_CUBIC
    ),
    "resize_nearest": lambda x, y, p: fn.resize(x, size=(7, 9), interp_type=types.INTERP_NN),
    "resize_float": lambda x, y, p: _u8(fn.resize(x, size=(13, 8), dtype=F32) * 1.1),
    "resize_region": lambda x, y, p: fn.resize(
        x, size=8, roi_start=(0.9, 0.1), roi_end=(0.2, 0.8), roi_relative=True
    ),
    "resize_planes": lambda x, y, p: fn.transpose(
        fn.resize(fn.transpose(x, perm=[2, 0, 1]), size=(6, 10)), perm=[1, 2, 0]
    ),
    "resize_crop_mirror": lambda x, y, p: fn.resize_crop_mirror(
        x, size=(12, 12), crop=(8, 9), mirror=_flag(p)
    ),
    "crop": lambda x, y, p: fn.crop(
        x, crop=(9, 12), crop_pos_x=p, out_of_bounds_policy="pad", fill_values=[1, 2, 3]
    ),
    "crop_trim": lambda x, y, p: fn.crop(
        x, crop=(6, 5), crop_pos_y=p, out_of_bounds_policy="trim_to_shape"
    ),
    "normalise": lambda x, y, p: fn.crop_mirror_normalize(
        x, mirror=_flag(p), mean=[3, 9, 27], std=[1, 2, 3], dtype=U8, output_layout="HWC"
    ),
    "normalise_planes": lambda x, y, p: _u8(
        fn.transpose(
            fn.crop_mirror_normalize(x, mean=[9, 3, 1], std=0.9, pad_output=True), perm=[1, 2, 0]
        )[:, :, :3]
    ),
    "flip": lambda x, y, p: fn.flip(x, horizontal=_flag(p), vertical=1),
    "transpose": lambda x, y, p: fn.transpose(x, perm=[1, 0, 2], output_layout="HWC"),
    "slice": lambda x, y, p: fn.slice(
        x, start=[-2, 1], shape=[7, 8], axes=[0, 1], out_of_bounds_policy="pad"
    ),
    "stride": lambda x, y, p: x[::2, ::-1],
    "swap_channels": lambda x, y, p: x[:, :, ::-1],
    "index": lambda x, y, p: x[: _whole(p, 9) + 1, -6:],
    "restack": lambda x, y, p: fn.stack(x[:, :, 1], x[:, :, 0], x[:, :, 1], axis=2, axis_name="C"),
    "cat": lambda x, y, p: fn.cat(x, fn.flip(x), axis=0),
    "pad": lambda x, y, p: fn.pad(x, axes=[0, 1], align=[4, 4], shape=[1, 1], fill_value=7),
    "pad_batch": lambda x, y, p: fn.pad(x),
    "reshape": lambda x, y, p: fn.reshape(x, shape=[1, -1, 3], layout="HWC")[:, :50],
    "squeeze": lambda x, y, p: fn.squeeze(fn.expand_dims(x, axes=0, new_axis_names="F"), axes=0),
    "sequence": lambda x, y, p: _u8(fn.flip(fn.stack(x, _u8(x // 2), axis_name="F"))[1]),
    "copy": lambda x, y, p: fn.copy(x),
    "casts": lambda x, y, p: _u8(fn.cast(fn.cast(x, dtype=types.INT8), dtype=F32)),
    "gain": lambda x, y, p: _u8(x * (p + 0.5) - 3),
    "channel_gain": lambda x, y, p: _u8(x * math.sqrt(p + np.float32([0.1, 0.5, 1]))),
    "blend": lambda x, y, p: _u8(p * x + (1 - p) * _like(y, x)),
    "solarise": lambda x, y, p: _u8((x < 128) * x + (x >= 128) * (255 - x)),
    "bits": lambda x, y, p: x & types.Constant(0xF0, U8),
    "centre": lambda x, y, p: _u8(
        x - fn.reductions.min(x, axes=[0, 1]) + fn.reductions.max(y) // 9
    ),
    "mean": lambda x, y, p: _u8(x + fn.reductions.mean(x, axes=[1], keep_dims=True) / 8),
    "normalize": lambda x, y, p: fn.normalize(
        x, axes=[0, 1], scale=40, shift=128, epsilon=1, dtype=U8
    ),
    "lookup": lambda x, y, p: fn.lookup_table(
        x, keys=list(range(256)), values=list(range(255, -1, -1)), dtype=U8
    ),
    "twist": lambda x, y, p: fn.color_twist(x, hue=p * 90, saturation=p, contrast=1.2),
    "brightness": lambda x, y, p: fn.brightness_contrast(
        x, brightness=p + 0.5, contrast_center=fn.reductions.mean(y), contrast=0.7
    ),
    "grey": lambda x, y, p: fn.cat(
        *[fn.color_space_conversion(x, image_type=types.RGB, output_type=types.GRAY)] * 3, axis=2
    ),
    "equalize": lambda x, y, p: fn.experimental.equalize(x),
    "blur": lambda x, y, p: fn.gaussian_blur(x, sigma=p + 0.3),
    "laplacian": lambda x, y, p: _u8(fn.laplacian(x, dtype=F32)),
    "jpeg": lambda x, y, p: fn.jpeg_compression_distortion(x, quality=_whole(p, 90) + 1),
    "rotate": lambda x, y, p: fn.rotate(x, angle=p * 50, fill_value=9),
    "warp": lambda x, y, p: fn.warp_affine(
        x, fn.transforms.shear(shear=fn.stack(p, -p)), size=(10, 12)
    ),
    "erase": lambda x, y, p: fn.erase(x, anchor=fn.stack(p, p), shape=(0.3, 0.4), normalized=True),
    "paste": lambda x, y, p: fn.paste(x, ratio=1.5, paste_x=p, fill_value=5),
    "grid": lambda x, y, p: fn.grid_mask(x, tile=4, angle=p),
    "constant": lambda x, y, p: fn.flip(
        types.Constant(np.arange(60, dtype=np.uint8).reshape(4, 5, 3), layout="HWC")
    ),
    "fill": lambda x, y, p: fn.reshape(
        fn.full(_u8(p * 200), shape=fn.cast(fn.shapes(x), dtype=types.INT32)), layout="HWC"
    ),
    "python": lambda x, y, p: fn.python_function(x, function=np.flipud, output_layouts="HWC"),
    "branch": _branch,
    "random_crop": lambda x, y, p: fn.random_resized_crop(x, size=(9, 9)),
    "random_noise": lambda x, y, p: fn.noise.gaussian(x, stddev=p * 9),
    "random_sum": lambda x, y, p: _u8(x + fn.random.uniform(x, range=(-9, 9))),
    "random_order": lambda x, y, p: fn.permute_batch(x, indices=fn.batch_permutation()),
    "random_boxes": lambda x, y, p: fn.slice(
        x,
        *fn.random_bbox_crop(
            np.float32([[0.2, 0.2, 0.8, 0.8]]), scaling=(0.7, 1), bbox_layout="xyXY"
        )[:2],
        out_of_bounds_policy="trim_to_shape",
    ),
}


class Step(NamedTuple):
    name: str
    inputs: tuple[int, int]  # among the earlier values
    number: int  # which of the sample's numbers it takes; 0 for one that must be computed
    share: float | None  # of the samples that take it, if it is in a branch


class Graph(NamedTuple):
    steps: list[Step]
    outputs: list[int]


def draw_graph(seed):
    rng = random.Random(seed)
    steps = []
    for count in range(1, rng.randint(2, 9)):
        inputs = count - 1 if rng.random() < 0.7 else rng.randrange(count), rng.randrange(count)
        share = rng.choice([None] * 6 + [0.0, 0.3, 0.6, 1.0])
        steps.append(Step(rng.choice(list(STEPS)), inputs, rng.randrange(3), share))
    # Debug mode cannot know that a random result will go unused, and would draw other numbers.
    drawn = [index for index, step in enumerate(steps, 1) if step.name.startswith("random")]
    extra = rng.choices(range(len(steps) + 1), k=rng.randrange(3))
    return Graph(steps, [len(steps), *drawn, *extra])


def apply_graph(graph, images, numbers):
    """Needs `enable_conditionals`. `numbers` has four for each sample."""
    values = [images]
    for name, (first, second), number, share in graph.steps:
        x, y = values[first], values[second]
        p = numbers[number] if number else fn.reductions.mean(y) / 255
        if share is None or numbers[3] < share:
            x = STEPS[name](x, y, p)
        values.append(x)
    return tuple(values[index] for index in graph.outputs)
