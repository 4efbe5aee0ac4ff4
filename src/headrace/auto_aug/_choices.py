"""Applies the step that each sample drew.

A branch costs the planner as much however few samples take it. So the built-in steps that are an
affine warp share one branch, as do those that are a fixed curve of levels, and those whose curve
follows from the histogram. Each choice's matrix or curve is worked out here, once.
"""

from __future__ import annotations

import functools
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from headrace._graph.conditionals.convert import converted
from headrace._graph.nodes import DataNode
from headrace._operators.constant import to_array
from headrace._tape.batch import Array
from headrace._tape.primitives.expression import cast_array
from headrace.auto_aug import augmentations as steps
from headrace.auto_aug.core._augmentation import Augmentation
from headrace.auto_aug.core._bins import SignedBin, entry, private
from headrace.auto_aug.core._select import select

_LEVELS = np.arange(256, dtype=np.uint8)


class Choice(NamedTuple):
    step: Augmentation
    level: int  # the magnitude bin
    sign: int


def _shear(pair: Array) -> list[float]:
    x, y = pair.tolist()
    return list(np.array([1, -x, 0, -y, 1, 0, 0]) / (1 - x * y))


def _shift(pair: Array) -> list[float]:
    return [1, 0, -pair[0], 0, 1, -pair[1], 0]


def _turn(degrees: Array) -> list[float]:
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return [cosine, -sine, 0, sine, cosine, 0, 0.5]


class _Recipe(NamedTuple):
    """How a step's parameter becomes a row for the operator `_augment.<family>`."""

    family: str
    takes: str  # the parameter that this is right for, as `_kind` describes it
    row: Callable[[Any], Any]


def _kind(parameter: Array | None) -> str:
    return "" if parameter is None else f"{parameter.dtype}{list(parameter.shape)}"


def _recipes(options: Mapping[str, Any]) -> dict[object, _Recipe]:
    """By the steps' functions."""
    pair, number, byte = "float32[2]", "float32[]", "uint8[]"
    recipes = {
        steps.shear_x: _Recipe("warp", pair, _shear),
        steps.shear_y: _Recipe("warp", pair, _shear),
        steps.translate_x_no_shape: _Recipe("warp", pair, _shift),
        steps.translate_y_no_shape: _Recipe("warp", pair, _shift),
        steps.brightness: _Recipe(
            "curve", number, lambda x: cast_array(_LEVELS * x, _LEVELS.dtype)
        ),
        steps.posterize: _Recipe("curve", byte, lambda x: _LEVELS & x),
        steps.solarize: _Recipe(
            "curve", number, lambda x: np.where(x > _LEVELS, _LEVELS, ~_LEVELS)
        ),
        steps.solarize_add: _Recipe("curve", byte, lambda x: _LEVELS + (_LEVELS < 128) * x),
        steps.invert: _Recipe("curve", "", lambda _: ~_LEVELS),
        steps.equalize: _Recipe("histogram", "", lambda _: [0.0, 1.0]),
        steps.auto_contrast: _Recipe("histogram", "", lambda _: [1.0, 1.0]),
        steps.contrast: _Recipe("histogram", number, lambda x: [2.0, x]),
    }
    if options.get("rotate_keep_size", True):
        recipes[steps.rotate] = _Recipe("warp", number, _turn)
    size = options.get("shape")
    if isinstance(size, (list, tuple)) and not any(isinstance(x, DataNode) for x in size):
        recipes[steps.translate_x] = _Recipe("warp", pair, lambda x: _shift(x * size[1]))
        recipes[steps.translate_y] = _Recipe("warp", pair, lambda x: _shift(x * size[0]))
    return {step.op: recipe for step, recipe in recipes.items()}


def _parameter(choice: Choice, bins: int) -> Array | None:
    step = choice.step
    if step.mag_range is None:
        return None
    magnitude = step._magnitudes(bins)[choice.level]
    negated = step.randomly_negate and choice.sign
    return to_array(step._table([-magnitude if negated else magnitude])[0])


def _rows(
    choices: Sequence[Choice], bins: int, options: Mapping[str, Any]
) -> dict[Choice, tuple[str, Any]]:
    """The family and the row of each choice that can share a branch."""
    recipes, rows = _recipes(options), {}
    for choice in choices:
        if type(choice.step) is Augmentation and (recipe := recipes.get(choice.step.op)):
            parameter = _parameter(choice, bins)
            if _kind(parameter) == recipe.takes:
                with np.errstate(all="ignore"):
                    rows[choice] = recipe.family, recipe.row(parameter)
    # With one function in a family there is nothing to gain, and it may take more than uint8.
    sizes = Counter(family for family, _ in {(rows[x][0], x.step.op) for x in rows})
    return {choice: row for choice, row in rows.items() if sizes[row[0]] > 1}


def apply_choice(
    choices: Sequence[Choice],
    index: DataNode,
    data: DataNode,
    bins: int,
    options: Mapping[str, Any],
) -> DataNode:
    """Apply `choices[index]`, whose level is one of `bins`, with those `options` that it names."""
    rows = _rows(choices, bins, options)
    owners = [rows[choice][0] if choice in rows else choice.step for choice in choices]

    def apply(owner: str | Augmentation) -> DataNode:
        own = [choice for choice, one in zip(choices, owners, strict=True) if one == owner]
        # The tables have an entry for every choice, though the others' never come this way.
        seen = [x if one == owner else own[0] for x, one in zip(choices, owners, strict=True)]
        if not isinstance(owner, str):
            level = _signed_bin(seen, index)
            step = converted(owner)
            return step(data=data, magnitude_bin=level, num_magnitude_bins=bins, **options)
        table = entry([rows[choice][1] for choice in seen], index)
        if owner != "warp":
            return private(owner, data, table)
        fill, interpolation = options.get("fill_value", 128), options.get("interp_type")
        return private(owner, data, table, fill_value=fill, interp_type=interpolation)

    branches = list(dict.fromkeys(owners))
    sides = [functools.partial(apply, owner) for owner in branches]
    result: DataNode = select(sides, entry([branches.index(owner) for owner in owners], index))
    return result


def _signed_bin(choices: Sequence[Choice], index: DataNode) -> SignedBin:
    levels, signs = np.array([choice[1:] for choice in choices]).T
    level = int(levels[0]) if (levels == levels[0]).all() else entry(levels, index)
    return SignedBin(level, entry(signs, index), entry(2 * levels + signs, index))
