"""What the three schemes share."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from headrace import _native, fn, types
from headrace._errors import ArgumentError, nearest
from headrace._graph.nodes import DataNode
from headrace.auto_aug import augmentations as steps
from headrace.auto_aug.core._augmentation import Augmentation

Shape: TypeAlias = DataNode | Sequence[int] | None
Reach: TypeAlias = float | Sequence[float] | None  # one for both axes, or (height, width)


def translations(
    use_shape: bool, absolute: Reach, relative: Reach, pixels: int, fraction: float
) -> list[Augmentation]:
    """Along x and y. The last two arguments are the defaults of the two before them."""
    if not isinstance(use_shape, bool):
        raise ArgumentError(f"`use_shape` must be True or False, not {use_shape!r:.80}.")
    if use_shape and absolute is not None:
        raise ArgumentError("With a shape, give `max_translate_rel`, not `max_translate_abs`.")
    if not use_shape and relative is not None:
        raise ArgumentError("`max_translate_rel` needs a shape. Give one, or `max_translate_abs`.")
    if use_shape:
        x, y = steps.translate_x, steps.translate_y
        reach = fraction if relative is None else relative
    else:
        x, y = steps.translate_x_no_shape, steps.translate_y_no_shape
        reach = pixels if absolute is None else absolute
    ends = reach if isinstance(reach, Sequence) else (reach, reach)
    if len(ends) != 2:
        raise ArgumentError(f"A largest translation is a number or (height, width), not {reach}.")
    return [x.augmentation((0, ends[1])), y.augmentation((0, ends[0]))]


def unsigned() -> list[Augmentation]:
    """The colour steps with AutoAugment's ranges, in which a higher bin need not be stronger."""
    factors = 0.1, 1.9
    return [
        steps.brightness.augmentation(factors, False, None),
        steps.contrast.augmentation(factors, False, None),
        steps.color.augmentation(factors, False, None),
        steps.sharpness.augmentation(factors, False, steps.sharpness_kernel_shifted),
        steps.posterize,
        steps.solarize.augmentation((0, 256)),
    ]


def without(suite: Sequence[Augmentation], excluded: Collection[str] | None) -> list[Augmentation]:
    names = [one.name for one in suite]
    for name in excluded or ():
        if name not in names:
            raise ArgumentError(
                f"`excluded` has {name!r}, which is not in the suite.{nearest(str(name), names)} "
                f"It has {', '.join(names)}."
            )
    return [one for one in suite if one.name not in (excluded or ())]


def options(suite: Iterable[Augmentation], **given: Any) -> dict[str, Any]:
    """Those of a built-in scheme's arguments that are for `suite`."""
    taken = {name for one in suite for name in one._options}
    return {name: value for name, value in given.items() if name in taken}


def check_options(suite: Collection[Augmentation], given: Mapping[str, Any]) -> None:
    for one in suite:
        if not isinstance(one, Augmentation):
            raise ArgumentError(
                f"Each step must be a function that has @augmentation, not {one!r}."
            )
    taken = {name for one in suite for name in one._options}
    for name in given.keys() - taken:
        raise ArgumentError(f"No augmentation takes an argument `{name}`.{nearest(name, taken)}")


def seeds(seed: int | None) -> Iterator[int | None]:
    """One for each draw. With the same seed, each would follow from the first."""
    if seed is None or seed < 0:
        return itertools.repeat(None)
    return (_native.derive_key(seed % 2**64, index) >> 33 for index in itertools.count())


def draw_below(count: int, seed: int | None) -> DataNode:
    return fn.random.uniform(values=range(count), dtype=types.INT32, seed=seed)
