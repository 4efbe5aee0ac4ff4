"""Automatic augmentation: AutoAugment, RandAugment and TrivialAugment.

Each of `auto_augment`, `rand_augment` and `trivial_augment` is a module with a function that takes
uint8 images (HWC) or videos (FHWC). `augmentations` has their steps, and `core` makes new ones.
"""

from headrace.auto_aug import augmentations, auto_augment, core, rand_augment, trivial_augment

__all__ = ["augmentations", "auto_augment", "core", "rand_augment", "trivial_augment"]
