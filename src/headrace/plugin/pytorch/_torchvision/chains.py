"""Splits a transform into the steps that the graph does and those that are left to Python."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torchvision import transforms as v1
from torchvision.transforms import v2

from headrace._graph.conditionals.convert import conditionals
from headrace._graph.conditionals.expressions import branch
from headrace._graph.nodes import DataNode
from headrace.plugin.pytorch._torchvision import policies  # noqa: F401
from headrace.plugin.pytorch._torchvision.images import Form, Images, Step, vision
from headrace.plugin.pytorch._torchvision.python import Fallbacks, InPython, name_of, try_on
from headrace.plugin.pytorch._torchvision.rules import RULES, Untranslatable, Use

_MOST_REORDERED = 3  # since each order is a branch


class Chain(NamedTuple):
    """`result` is what the transforms made of the sample that they were tried on."""

    steps: list[Step | InPython]
    result: Any


def _own_name(transform: Any) -> str:
    """Empty unless the class is torchvision's or PyTorch's, since a subclass may do anything."""
    kind = type(transform)
    if kind in (torch.nn.Sequential, torch.nn.Identity):
        return kind.__name__
    return kind.__name__ if kind.__module__.startswith("torchvision.transforms.") else ""


def _flatten(transforms: Sequence[Any]) -> Iterator[Any]:
    for t in transforms:
        match _own_name(t):
            case "Compose":
                yield from _flatten(t.transforms)
            case "Sequential":
                yield from _flatten(t)
            case "ImageClassification":  # what `weights.transforms()` gives
                yield v1.Resize(t.resize_size, t.interpolation, antialias=t.antialias)
                yield v1.CenterCrop(t.crop_size)
                yield v2.PILToTensor()
                yield v1.ConvertImageDtype(torch.float32)
                yield v1.Normalize(t.mean, t.std)
            case _:
                yield t


def _alternatives(t: Any) -> tuple[Sequence[Sequence[Any]], Sequence[float]] | None:
    """The lists of transforms among which a container chooses, and their weights."""
    match _own_name(t):
        case "RandomApply":
            return [t.transforms, []], [t.p, 1 - t.p]
        case "RandomChoice":
            return [[one] for one in t.transforms], t.p or [1] * len(t.transforms)
        case "RandomOrder" if len(t.transforms) <= _MOST_REORDERED:
            orders = list(itertools.permutations(t.transforms))
            return orders, [1] * len(orders)
        case "RandomOrder":
            raise Untranslatable(f"it has more than {_MOST_REORDERED} transforms")
    return None


def _one_of(
    name: str, chains: Sequence[Chain], weights: Sequence[float], fallbacks: Fallbacks
) -> Step:
    form, *others = {Form.of(chain.result) for chain in chains}
    if form is None or others:
        raise Untranslatable("the type of its result varies, or is no image")

    def apply(images: Images) -> Images:
        images = images.settled()
        results = []

        def side(chain: Chain) -> DataNode:
            results.append(follow(chain.steps, images, fallbacks).settled())
            return results[-1].node

        with conditionals() as tracker:
            index = vision("choose", name, images.node, weights=[*map(float, weights)])
            sides = [functools.partial(side, chain) for chain in chains]
            merged = branch(tracker, name, index, sides, by_index=True)
        return dataclasses.replace(results[0], node=merged)

    return apply


def _step(transform: Any, sample: Any, result: Any, fallbacks: Fallbacks) -> Step:
    name, before, after = _own_name(transform), Form.of(sample), Form.of(result)
    found = _alternatives(transform)
    if name not in RULES and not found:
        raise Untranslatable("headrace has no translation for it")
    if before is None or after is None:
        which, value = ("input", sample) if before is None else ("result", result)
        raise Untranslatable(f"its {which} is {InPython.describe(value)}")
    if not found:
        return RULES[name](transform, Use(transform, before, after))
    return _one_of(name, [plan(one, sample, fallbacks) for one in found[0]], found[1], fallbacks)


def plan(transforms: Sequence[Any], sample: Any, fallbacks: Fallbacks) -> Chain:
    """Neighbours that run as Python are one step, so any type may pass between them."""
    steps: list[Step | InPython] = []
    for transform in _flatten(transforms):
        result = try_on(transform, sample)
        try:
            steps.append(_step(transform, sample, result, fallbacks))
        except Untranslatable as reason:
            last = steps[-1] if steps else None
            if not isinstance(last, InPython):
                steps.append(last := InPython(Form.of(sample)))
            last.add(transform, f"{name_of(transform)} runs as Python, since {reason}.", result)
        sample = result
    return Chain(steps, sample)


def follow(steps: Sequence[Step | InPython], images: Images, fallbacks: Fallbacks) -> Images:
    for step in steps:
        images = fallbacks.images(step, images) if isinstance(step, InPython) else step(images)
    return images
