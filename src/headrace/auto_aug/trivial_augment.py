"""TrivialAugment (Müller and Hutter, 2021): one random step, of a random magnitude."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Sequence
from typing import Any

from headrace._enums import DALIInterpType
from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode
from headrace.auto_aug import _suites
from headrace.auto_aug import augmentations as _steps
from headrace.auto_aug._choices import Choice, apply_choice
from headrace.auto_aug.core import _Augmentation
from headrace.auto_aug.core._bins import whole

__all__ = ["apply_trivial_augment", "get_trivial_augment_wide_suite", "trivial_augment_wide"]


def trivial_augment_wide(
    data: DataNode,
    num_magnitude_bins: int = 31,
    shape: _suites.Shape = None,
    fill_value: int | None = 128,
    interp_type: DALIInterpType | None = None,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
    seed: int | None = None,
    excluded: Collection[str] | None = None,
) -> DataNode:
    """Apply one of 14 steps, in a random bin, to uint8 images (HWC) or videos (FHWC).

    The arguments are those of `rand_augment`, but the largest translation is by default 32 pixels,
    or with `shape` the whole image.
    """
    suite = get_trivial_augment_wide_suite(shape is not None, max_translate_abs, max_translate_rel)
    suite = _suites.without(suite, excluded)
    options = _suites.options(suite, shape=shape, fill_value=fill_value, interp_type=interp_type)
    return apply_trivial_augment(suite, data, num_magnitude_bins, seed, **options)


def apply_trivial_augment(
    augmentations: Sequence[_Augmentation],
    data: DataNode,
    num_magnitude_bins: int = 31,
    seed: int | None = None,
    **kwargs: Any,
) -> DataNode:
    """The same with your own `augmentations`. Each gets those of `kwargs` that it names."""
    bins = whole("`num_magnitude_bins`", num_magnitude_bins, 1)
    if not augmentations:
        raise ArgumentError("`augmentations` is empty. List at least one.")
    _suites.check_options(augmentations, kwargs)
    choices = [Choice(*one) for one in itertools.product(augmentations, range(bins), (0, 1))]
    return apply_choice(choices, _suites.draw_below(len(choices), seed), data, bins, kwargs)


def get_trivial_augment_wide_suite(
    use_shape: bool = False,
    max_translate_abs: _suites.Reach = None,
    max_translate_rel: _suites.Reach = None,
) -> list[_Augmentation]:
    """The 14 steps of the paper's wide space. With `use_shape`, they need a `shape`."""
    enhancers = _steps.brightness, _steps.contrast, _steps.color, _steps.sharpness
    return [
        *_suites.translations(use_shape, max_translate_abs, max_translate_rel, 32, 1.0),
        _steps.shear_x.augmentation((0, 0.99)),
        _steps.shear_y.augmentation((0, 0.99)),
        _steps.rotate.augmentation((0, 135)),
        *(one.augmentation((0.01, 0.99)) for one in enhancers),
        _steps.posterize.augmentation((8, 2)),
        _steps.solarize,
        _steps.equalize,
        _steps.auto_contrast,
        _steps.identity,
    ]
