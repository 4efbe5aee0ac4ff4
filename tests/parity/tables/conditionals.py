"""Programs with conditionals, and each step and scheme of automatic augmentation."""

import numpy as np
from parity import data
from parity.table import DRAWS, Table

TABLE = Table()
IMAGES = [data.noise((5 + row, 8 - row // 2, 3), seed=row) // 2 + 40 for row in range(4)]
VIDEOS = [data.noise((2, 4, 5, 3), seed=row) // np.uint8([[[[1]]], [[[3]]]]) for row in range(4)]
FLAGS = [np.array([False, False, True, True]), np.array([False, True, False, True])]


def add(name, source, *inputs, **options):
    TABLE.program(name, source, *map(list, inputs), enable_conditionals=True, **options)


add(
    "branches",
    """
    def graph(x, a, b):
        if a:
            x, n, v = fn.flip(x), 1, np.float32([1, 2])
        elif b:
            x, n, v = x[1:], 2, np.float32([3])
        else:
            n, v = 3, np.float32([4, 5, 6])
        return x, n, v, a and b, a or not b, not n - 2
    """,
    IMAGES,
    *FLAGS,
    layout="HWC",
)
add(
    "returns and loops",
    """
    def pick(x, a, b):
        if a:
            if b:
                return {"image": x, "pair": (1, True)}
            return {"image": x // 2, "pair": (3, True)}
        x = x + 1
        return {"image": x[::2], "pair": (2, False)}

    def graph(x, a, b):
        for flag in (a, b):
            if flag:
                continue
            x = fn.flip(x, vertical=1)[:, 1:]
        result = pick(fn.cast(x, dtype=types.INT32), a, b)
        return result["image"], *result["pair"]
    """,
    IMAGES,
    *FLAGS,
    layout="HWC",
)
add(
    "a source in a branch",
    """
    def graph(a):
        if a:
            x = fn.external_source(lambda: np.arange(4, dtype=np.int32))
        else:
            x = -1
        return x
    """,
    FLAGS[1],
)
add(
    "split and merge by hand",
    """
    def graph(x, a):
        taken, rest = fn._conditional.split(x, predicate=a)
        return fn._conditional.merge(fn.flip(taken), rest, predicate=a)
    """,
    IMAGES,
    FLAGS[1],
    layout="HWC",
)

# Each has a bin and a sign for every sample, and then one bin for all.
STEP = """
    from nvidia.dali.auto_aug import augmentations, core

    def graph(x, bins, signs):
        step = augmentations.{}
        given = dict(num_magnitude_bins=7, shape=(3, 4), {})
        return [
            step(x, magnitude_bin=core.signed_bin(one, signs), **given) for one in (bins, 2)
        ]
"""
LEVELS = np.int32([0, 3, 6, 5]), np.int32([0, 1, 0, 1])
EXACT = ["posterize", "solarize", "solarize_add", "invert", "equalize", "auto_contrast", "identity"]
ROUNDED = "shear_x shear_y translate_x translate_y rotate brightness contrast color sharpness"
ROUNDED = [*ROUNDED.split(), *(f"translate_{x}_no_shape.augmentation((0, 2.5))" for x in "xy")]
for step in EXACT + ROUNDED:
    for layout, samples in ("HWC", IMAGES), ("FHWC", VIDEOS):
        source, tolerance = STEP.format(step, ""), int(step in ROUNDED)
        add(f"{step} {layout}", source, samples, *LEVELS, layout=layout, tolerance=tolerance)
for options in "fill_value=None", "fill_value=7, rotate_keep_size=False":
    add(options, STEP.format("rotate", options), IMAGES, *LEVELS, layout="HWC", tolerance=1)

# The settings of every suite and policy, as numbers.
SETTINGS = """
    from nvidia.dali.auto_aug import auto_augment, rand_augment, trivial_augment

    def numbers(step):
        ends = step.mag_range or ()
        parameters = [np.ravel(step.mag_to_param(end)) for end in ends]
        return np.concatenate([list(step.name.encode()), ends, [step.randomly_negate], *parameters])

    def graph():
        made = {}
        steps, rows = made, [0]
        if hasattr(made, "sub_policies"):
            steps = made.augmentations.values()
            rows = [
                (row, list(made.augmentations).index(step.name), chance, level or 0)
                for row, one in enumerate(made.sub_policies)
                for step, chance, level in one
            ]
        return types.Constant(np.float32(np.concatenate([np.ravel(rows), *map(numbers, steps)])))
"""
for maker in (
    "auto_augment.get_image_net_policy()",
    "auto_augment.get_reduced_image_net_policy()",
    "auto_augment.get_reduced_cifar10_policy(True)",
    "auto_augment.get_svhn_policy(False, (3, 4))",
    "rand_augment.get_rand_augment_suite()",
    "rand_augment.get_rand_augment_suite(True)",
    "rand_augment.get_rand_augment_non_monotonic_suite(True, None, (0.1, 0.2))",
    "trivial_augment.get_trivial_augment_wide_suite()",
    "trivial_augment.get_trivial_augment_wide_suite(True)",
):
    TABLE.program(maker, SETTINGS.format(maker), tolerance=1e-6)


def _of_images(samples):
    """Coarse, since a point mass that moves by one level would count in full."""
    pixels = np.array(samples, float)
    changes = pixels - IMAGES[3]
    measures = pixels.mean((1, 2, 3)), pixels.std((1, 2, 3)), abs(changes).mean((1, 2, 3))
    measures += changes[:, 0].mean((1, 2)), changes[:, :, -1].mean((1, 2))
    return [measure + np.random.RandomState(0).normal(0, 1, DRAWS) for measure in measures]


for scheme in (
    "auto_augment.auto_augment_image_net(x, max_translate_abs=4)",
    "auto_augment.auto_augment(x, 'reduced_image_net')",
    "auto_augment.auto_augment(x, 'reduced_cifar10', shape=(8, 7), fill_value=0)",
    "auto_augment.auto_augment(x, 'svhn', max_translate_abs=(2, 5), fill_value=None)",
    "rand_augment.rand_augment(x, 2, 20, shape=x.shape())",
    "rand_augment.rand_augment(x, 1, 2, 11, monotonic_mag=False, excluded=['rotate', 'color'])",
    "trivial_augment.trivial_augment_wide(x, max_translate_abs=3, interp_type=types.INTERP_NN)",
):
    source = f"from nvidia.dali.auto_aug import {scheme.partition('.')[0]}\n"
    source += f"def graph(x):\n    return {scheme}\n"
    add(scheme, source, [IMAGES[3]] * DRAWS, layout="HWC", measure=_of_images)
