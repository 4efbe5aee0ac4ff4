"""The parts from which augmentations and policies are made."""

from headrace.auto_aug.core._augmentation import Augmentation as _Augmentation
from headrace.auto_aug.core._bins import signed_bin
from headrace.auto_aug.core._select import select
from headrace.auto_aug.core.decorator import augmentation
from headrace.auto_aug.core.policy import Policy

__all__ = ["Policy", "_Augmentation", "augmentation", "select", "signed_bin"]
