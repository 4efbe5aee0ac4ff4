"""RandAugment (Cubuk et al., 2019): a few random steps, all of one magnitude."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from headrace._caller import warn
from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode
from headrace.auto_aug import _suites
from headrace.auto_aug import augmentations as _steps
from headrace.auto_aug._choices import Choice, apply_choice
from headrace.auto_aug.core import _Augmentation
from headrace.auto_aug.core._bins import whole

__all__ = [
    "apply_rand_augment",
    "get_rand_augment_non_monotonic_suite",
    "get_rand_augment_suite",
    "rand_augment",
]


def rand_augment(
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    shape: _suites.Shape = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
    seed: int | None = None,
    monotonic_mag: bool = True,
    excluded: Collection[str] | None = None,
) -> DataNode:
    """Apply `n` steps in a row, each drawn from 14, to uint8 images (HWC) or videos (FHWC).

    Args:
        m: The magnitude bin of every step, from 0 to `num_magnitude_bins` - 1.
        shape: The images' height and width, to make translations relative to them.
        fill_value: For what a geometric step uncovers. None repeats the nearest pixel.
        interp_type: Of the geometric steps: linear by default, or `types.INTERP_NN`.
        max_translate_abs: Without `shape`, the last bin's shift in pixels; 100 by default.
        max_translate_rel: With `shape`, the same as a fraction; 100/224 by default. Both take a
            number or (height, width).
        seed: Fixes the draws. By default they follow from the pipeline's seed.
        monotonic_mag: False takes `get_rand_augment_non_monotonic_suite`.
        excluded: The names of steps to leave out.
    """
    make = get_rand_augment_suite if monotonic_mag else get_rand_augment_non_monotonic_suite
    suite = _suites.without(make(shape is not None, max_translate_abs, max_translate_rel), excluded)
    options = _suites.options(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_rand_augment(suite, data, n, m, num_magnitude_bins, seed, **options)


def apply_rand_augment(
    augmentations: Sequence[_Augmentation],
    data: DataNode,
    n: int,
    m: int,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """`rand_augment` with your own `augmentations`. Each gets those of `kwargs` that it names."""
    bins = whole("`num_magnitude_bins`", num_magnitude_bins, 1)
    n, m = whole("`n`", n, 0), whole("`m`", m, 0, bins - 1)
    if n == 0:
        warn("RandAugment with n=0 changes nothing.")
        return data
    if not augmentations:
        raise ArgumentError("`augmentations` is empty. List at least one, or pass n=0.")
    _suites.check_options(augmentations, kwargs)
    choices = [Choice(one, m, sign) for one in augmentations for sign in (0, 1)]
    for _, own in zip(range(n), _suites.seeds(seed), strict=False):
        data = apply_choice(choices, _suites.draw_below(len(choices), own), data, bins, kwargs)
    return data


def _suite(
    use_shape: bool, absolute: _suites.Reach, relative: _suites.Reach, colours: list[_Augmentation]
) -> list[_Augmentation]:
    shifts = _suites.translations(use_shape, absolute, relative, 100, 100 / 224)
    warps = _steps.shear_x, _steps.shear_y, _steps.rotate
    return [*shifts, *warps, *colours, _steps.equalize, _steps.auto_contrast, _steps.identity]


def get_rand_augment_suite(
    use_shape: bool = False,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
) -> list[_Augmentation]:
    """The 14 steps, each stronger in a higher bin. With `use_shape`, they need a `shape`."""
    colours = [_steps.brightness, _steps.contrast, _steps.color, _steps.sharpness]
    colours += [_steps.posterize.augmentation((8, 4)), _steps.solarize]
    return _suite(use_shape, max_translate_abs, max_translate_rel, colours)


def get_rand_augment_non_monotonic_suite(
    use_shape: bool = False,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
) -> list[_Augmentation]:
    """The same steps with AutoAugment's ranges.

    Brightness, contrast, colour and sharpness are weakest in the middle bin, and posterize and
    solarize in the last.
    """
    return _suite(use_shape, max_translate_abs, max_translate_rel, _suites.unsigned())
