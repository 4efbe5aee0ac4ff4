"""An AutoAugment policy."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Real
from typing import Any

from headrace._caller import warn
from headrace._errors import ArgumentError
from headrace.auto_aug.core._augmentation import Augmentation
from headrace.auto_aug.core._bins import whole

__all__ = ["Policy"]

_Step = tuple[Augmentation, float, int | None]


def _listed(what: str, value: Any) -> Sequence[Any]:
    if not isinstance(value, (list, tuple)):
        raise ArgumentError(f"{what} must be a list or a tuple, not {value!r:.80}.")
    return value


class Policy:
    """Sequences of augmentations, of which each sample draws one with equal chances.

    A step of a sub-policy is `(augmentation, probability of applying it, magnitude bin)`. The bin
    is one of `num_magnitude_bins`, or None if the augmentation has no magnitude. If different
    augmentations share a name, all get a number before theirs.
    """

    def __init__(
        self, name: str, num_magnitude_bins: int, sub_policies: Sequence[Sequence[_Step]]
    ) -> None:
        self.name = name
        self.num_magnitude_bins = whole("`num_magnitude_bins`", num_magnitude_bins, 1)
        checked = [
            [self._checked(step) for step in _listed("A sub-policy", steps)]
            for steps in _listed("`sub_policies`", sub_policies)
        ]
        used = {step[0]: step[0] for steps in checked for step in steps}
        if len({one.name for one in used}) < len(used):
            digits = len(str(len(used) - 1))
            used = {x: x.augmentation(name=f"{i:0{digits}}__{x.name}") for i, x in enumerate(used)}
        self.sub_policies = tuple(
            tuple((used[one], chance, level) for one, chance, level in steps) for steps in checked
        )

    def _checked(self, step: Any) -> _Step:
        if len(_listed("A step", step)) != 3 or not isinstance(step[0], Augmentation):
            raise ArgumentError(
                "A step must be (augmentation, probability, magnitude bin), with a function that "
                f"has @augmentation first, not {step!r:.200}."
            )
        one, chance, level = step
        where = f"`{one.name}` in the policy {self.name!r}"
        if not (isinstance(chance, Real) and 0 <= float(chance) <= 1):
            raise ArgumentError(f"The probability of {where} must be from 0 to 1, not {chance!r}.")
        if level is not None or one.mag_range is not None:
            level = whole(f"The magnitude bin of {where}", level, 0, self.num_magnitude_bins - 1)
        if chance == 0:
            warn(f"{where} has probability 0.")
        if level is not None and one.mag_range is None:
            notice = f"{where} has no `mag_range`, so its bin is ignored. Pass None."
            warn(notice)
        return one, float(chance), level

    @property
    def augmentations(self) -> dict[str, Augmentation]:
        """By name, in alphabetical order."""
        used = {step[0].name: step[0] for steps in self.sub_policies for step in steps}
        return dict(sorted(used.items()))

    def __repr__(self) -> str:
        rows = "".join(
            f"\n    {[(one.name, chance, level) for one, chance, level in steps]},"
            for steps in self.sub_policies
        )
        used = "".join(f"\n    {name!r}: {one!r}," for name, one in self.augmentations.items())
        return (
            f"Policy(name={self.name!r}, num_magnitude_bins={self.num_magnitude_bins}, "
            f"sub_policies=[{rows}], augmentations={{{used}}})"
        )
