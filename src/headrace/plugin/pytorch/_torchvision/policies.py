"""RandAugment, TrivialAugmentWide and AutoAugment, with the magnitudes that they hold."""

from __future__ import annotations

import functools
from typing import Any

from headrace._operators.vision.policies import Move, tabulate
from headrace._operators.vision.warps import undo_turn
from headrace._tape.primitives.colour import Touch
from headrace.plugin.pytorch._torchvision.images import Step
from headrace.plugin.pytorch._torchvision.rules import Untranslatable, Use, translates

_FACTORS = {
    "Brightness": Touch.BRIGHTNESS,
    "Color": Touch.SATURATION,
    "Contrast": Touch.CONTRAST,
    "Sharpness": Touch.SHARPNESS,
}
_PLAIN = {
    "Identity": Touch.NONE,
    "Invert": Touch.SOLARISE,
    "AutoContrast": Touch.STRETCH,
    "Equalize": Touch.EQUALISE,
}
_AUTO_AUGMENT_BINS = 10


class _Space:
    """A transform's operations. A magnitude is fixed, or a share of the image's size."""

    def __init__(self, use: Use, bins: int) -> None:
        use.require_bytes()
        self._use, self._bins = use, bins
        self._fixed, self._unit = self._magnitudes(0), self._magnitudes(1)
        self.names = list(self._fixed)

    def _magnitudes(self, side: int) -> dict[str, tuple[list[float], bool]]:
        transform, bins = self._use.transform, self._bins
        if self._use.is_v2:
            listed = transform._AUGMENTATION_SPACE.items()
            space = {name: (make(bins, side, side), signed) for name, (make, signed) in listed}
        elif self._use.name == "TrivialAugmentWide":
            space = transform._augmentation_space(bins)
        else:
            space = transform._augmentation_space(bins, (side, side))
        return {
            name: ([0.0] * bins if values is None else values.expand(bins).tolist(), signed)
            for name, (values, signed) in space.items()
        }

    def moves(self, name: str, level: int, chance: float = 1.0) -> list[tuple[float, Move]]:
        """One for each sign."""
        magnitudes, signed = self._fixed[name]
        fixed, share = magnitudes[level], self._unit[name][0][level] - magnitudes[level]
        signs = 1, -1 if signed else 1
        return [(chance, self._move(name, sign * fixed, sign * share)) for sign in signs]

    def _move(self, name: str, magnitude: float, share: float) -> Move:
        warp = functools.partial(Move, warps=True)
        if name in _FACTORS:
            return Move(_FACTORS[name], 1 + magnitude)
        if name in _PLAIN:
            return Move(_PLAIN[name])
        match name:
            case "Posterize":
                return Move(Touch.POSTERISE, magnitude)
            case "Solarize":
                return Move(Touch.SOLARISE, magnitude * (255 if self._use.is_v2 else 1))
            case "ShearX":
                return warp(b=magnitude)
            case "ShearY":
                return warp(c=magnitude)
            case "TranslateX":
                return warp(right=magnitude, right_share=share)
            case "TranslateY":
                return warp(down=magnitude, down_share=share)
            case "Rotate":
                a, b, c, d = undo_turn(-magnitude)
                return warp(pivot=0.5, a=a, b=b, c=c, d=d)
        raise Untranslatable(f"it has an operation called {name}")


@translates("RandAugment")
def _rand_augment(t: Any, use: Use) -> Step:
    space = _Space(use, t.num_magnitude_bins)
    if not t.num_ops:
        return lambda images: images
    layer = [move for name in space.names for move in space.moves(name, t.magnitude)]
    return use.step("policy", moves=tabulate([[layer] * t.num_ops]), **use.canvas())


@translates("TrivialAugmentWide")
def _trivial_augment(t: Any, use: Use) -> Step:
    space, levels = _Space(use, t.num_magnitude_bins), range(t.num_magnitude_bins)
    layer = [move for name in space.names for level in levels for move in space.moves(name, level)]
    return use.step("policy", moves=tabulate([[layer]]), **use.canvas())


@translates("AutoAugment")
def _auto_augment(t: Any, use: Use) -> Step:
    space = _Space(use, _AUTO_AUGMENT_BINS)
    groups = [
        [space.moves(name, level or 0, chance) for name, chance, level in policy]
        for policy in (t._policies if use.is_v2 else t.policies)
    ]
    if len(set(map(len, groups))) > 1:
        raise Untranslatable("its policies differ in length")
    return use.step("policy", moves=tabulate(groups), **use.canvas())
