"""The translation of each transform. Those of v1 and v2 share their names and most attributes."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from headrace._enums import DALIInterpType
from headrace._tape.primitives.colour import Touch
from headrace.plugin.pytorch._torchvision.images import Form, Images, Step, vision

_FILTERS = {
    "nearest": DALIInterpType.INTERP_NN,
    "bilinear": DALIInterpType.INTERP_LINEAR,
    "bicubic": DALIInterpType.INTERP_CUBIC,
    "lanczos": DALIInterpType.INTERP_LANCZOS3,
}
_PILLOWS_NUMBERS = dict(enumerate(["nearest", "lanczos", "bilinear", "bicubic", "box", "hamming"]))


class Untranslatable(Exception):
    """Its message is the reason."""


class Use(NamedTuple):
    """A transform of torchvision's own, with the images that it takes and gives."""

    transform: Any
    before: Form
    after: Form

    @property
    def name(self) -> str:
        return type(self.transform).__name__

    @property
    def is_v2(self) -> bool:
        return ".v2." in type(self.transform).__module__

    def step(self, operator: str, layout: str = "", early: bool = False, **arguments: Any) -> Step:
        """`layout` is the result's, if it changes.

        An operator that only moves pixels can run `early`: before the arithmetic that is waiting.
        """
        if self.before.dtype == "float16" and not early:
            raise Untranslatable("its input is float16. Convert to that last")

        def apply(images: Images) -> Images:
            images = images if early else images.settled()
            node = vision(operator, self.name, images.node, **arguments)
            return dataclasses.replace(
                images, node=node, form=self.after, layout=layout or images.layout
            )

        return apply

    def require_bytes(self) -> None:
        if self.before.dtype != "uint8":
            raise Untranslatable("its input is floats. Put it before the conversion to them")

    def interpolation(self, *allowed: str) -> DALIInterpType:
        given = self.transform.interpolation
        name = getattr(given, "value", _PILLOWS_NUMBERS.get(given, given))
        own = "nearest" if name == "nearest-exact" and self.before.is_pil else name
        if own not in allowed:
            raise Untranslatable(f"its interpolation is {name}, on a {self.before.kind}")
        return _FILTERS[own]

    def scaling(self) -> dict[str, Any]:
        if self.before.is_pil:
            return {"filter": self.interpolation(*_FILTERS), "antialias": True}
        # Without antialiasing, PyTorch has another cubic.
        antialias = bool(self.transform.antialias)
        allowed = ("bilinear", "bicubic") if antialias else ("bilinear",)
        return {"filter": self.interpolation(*allowed), "antialias": antialias}

    def fill(self) -> list[float]:
        """One value for each channel."""
        fill = self.transform.fill
        if isinstance(fill, dict):
            raise Untranslatable("its fill is a dict. Give the images' own")
        values = np.resize(np.array(0 if fill is None else fill, float), self.before.channels)
        return [*map(float, np.trunc(values) if self.before.dtype == "uint8" else values)]

    def border(self, *padding: int) -> dict[str, Any]:
        mode = self.transform.padding_mode
        if mode != "constant" and min(padding) < 0:
            raise Untranslatable(f"its padding is negative, in mode {mode}")
        return {"padding": padding, "mode": mode, "fill": self.fill()}

    def canvas(self) -> dict[str, Any]:
        kernel, fill = self.interpolation("nearest", "bilinear"), self.fill()
        hard_edged = self.before.is_pil and kernel == DALIInterpType.INTERP_LINEAR
        if len(set(fill)) > 1 and self.before.dtype != "uint8":
            raise Untranslatable("its fill is a colour, and its input is floats")
        return {"filter": kernel, "fill": fill, "blends": len(set(fill)) == 1 and not hard_edged}

    def retouch(self, ranges: dict[Touch, Any]) -> Step:
        """Each range is (low, high), or one number."""
        self.require_bytes()
        low, high = np.array([np.resize(x, 2) for x in ranges.values()], float).reshape(-1, 2).T
        touches, p = [*map(int, ranges)], getattr(self.transform, "p", 1.0)
        return self.step("retouch", touches=touches, low=low.tolist(), high=high.tolist(), p=p)


Rule = Callable[[Any, Use], Step]
RULES: dict[str, Rule] = {}


def translates(*names: str) -> Callable[[Rule], Rule]:
    def declare(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, rule))
        return rule

    return declare


def _sides(padding: Any) -> tuple[int, ...]:
    """Top, bottom, left and right, from torchvision's one, two or four numbers."""
    left, top, right, bottom = map(int, np.resize(padding or 0, 4))
    return top, bottom, left, right


@translates("Resize")
def _resize(t: Any, use: Use) -> Step:
    size = () if t.size is None else t.size
    return use.step("resize", size=size, max_size=t.max_size, **use.scaling())


@translates("RandomResizedCrop")
def _random_resized_crop(t: Any, use: Use) -> Step:
    ranges = {"scale": t.scale, "ratio": t.ratio}
    return use.step("random_resized_crop", size=t.size, **ranges, **use.scaling())


@translates("CenterCrop")
def _center_crop(t: Any, use: Use) -> Step:
    return use.step("center_crop", size=t.size)


@translates("Pad")
def _pad(t: Any, use: Use) -> Step:
    return use.step("pad", **use.border(*_sides(t.padding)))


@translates("RandomCrop")
def _random_crop(t: Any, use: Use) -> Step:
    # v2 keeps left, right, top and bottom.
    padding = (*t.padding[2:], *t.padding[:2]) if use.is_v2 and t.padding else _sides(t.padding)
    window = {"size": t.size, "pad_if_needed": t.pad_if_needed}
    if t.pad_if_needed and t.padding_mode != "constant" and any(padding) and not use.is_v2:
        # What v1 then lacks is mirrored from the padded image.
        pad = use.step("pad", **use.border(*padding))
        crop = use.step("random_crop", **window, **use.border(0, 0, 0, 0))
        return lambda images: crop(pad(images))
    return use.step("random_crop", **window, **use.border(*padding))


@translates("RandomHorizontalFlip", "RandomVerticalFlip")
def _flip(t: Any, use: Use) -> Step:
    return use.step("flip", early=True, axis="W" if "Horizontal" in use.name else "H", p=t.p)


@translates("RandomRotation")
def _rotate(t: Any, use: Use) -> Step:
    if t.expand and (t.center is not None or not use.before.is_pil):
        raise Untranslatable("it expands a tensor, or about a centre of its own")
    return use.step("rotate", degrees=t.degrees, center=t.center, expand=t.expand, **use.canvas())


@translates("RandomAffine")
def _affine(t: Any, use: Use) -> Step:
    return use.step(
        "affine",
        degrees=t.degrees,
        translate=t.translate or (0, 0),
        scale=t.scale or (1, 1),
        shear=[*(t.shear or ()), 0, 0, 0, 0][:4],
        center=t.center,
        **use.canvas(),
    )


@translates("RandomErasing")
def _erase(t: Any, use: Use) -> Step:
    if use.before.is_pil:
        raise Untranslatable("its input is a PIL image. Put it after the conversion to a tensor")
    noise = t.value is None or isinstance(t.value, str)
    if noise and use.before.dtype == "uint8":
        raise Untranslatable("it writes noise into bytes. Put it after the conversion to floats")
    return use.step("erase", p=t.p, scale=t.scale, ratio=t.ratio, value=() if noise else t.value)


@translates("GaussianBlur")
def _blur(t: Any, use: Use) -> Step:
    return use.step("blur", size=t.kernel_size[::-1], sigma=t.sigma)


@translates("ColorJitter")
def _jitter(t: Any, use: Use) -> Step:
    ranges = {
        Touch.BRIGHTNESS: t.brightness,
        Touch.CONTRAST: t.contrast,
        Touch.SATURATION: t.saturation,
        Touch.STEPPED_HUE if use.before.is_pil else Touch.HUE: t.hue,
    }
    return use.retouch({touch: ends for touch, ends in ranges.items() if ends is not None})


RULES |= {
    "RandomGrayscale": lambda t, use: use.retouch({Touch.SATURATION: 0}),
    "RandomInvert": lambda t, use: use.retouch({Touch.SOLARISE: 0}),
    "RandomSolarize": lambda t, use: use.retouch({Touch.SOLARISE: t.threshold}),
    "RandomPosterize": lambda t, use: use.retouch({Touch.POSTERISE: t.bits}),
    "RandomAdjustSharpness": lambda t, use: use.retouch({Touch.SHARPNESS: t.sharpness_factor}),
    "RandomAutocontrast": lambda t, use: use.retouch({Touch.STRETCH: 0}),
    "RandomEqualize": lambda t, use: use.retouch({Touch.EQUALISE: 0}),
}


@translates("Grayscale", "RGB")
def _grey(t: Any, use: Use) -> Step:
    if use.before.channels == 3 and use.name == "RGB":
        return lambda images: images
    return use.step("grey", "HWC", inputs=use.before.channels, outputs=use.after.channels)


@translates("ToTensor", "PILToTensor", "ToImage", "ToPureTensor", "ToPILImage")
@translates("ToDtype", "ConvertImageDtype", "Identity")
def _convert(t: Any, use: Use) -> Step:
    before, after = use.before.dtype, use.after.dtype
    if before != after and (before == "float16" or after == "uint8"):
        raise Untranslatable(f"it converts {before} to {after}")
    scales = before == "uint8" != after and getattr(t, "scale", True)
    return lambda images: images.scaled(use.after, scale=1 / 255 if scales else 1.0)


@translates("Normalize")
def _normalise(t: Any, use: Use) -> Step:
    mean, std = (np.array(np.asarray(x).tolist(), float) for x in (t.mean, t.std))
    if max(mean.ndim, std.ndim) > 1 or use.before.channels != use.after.channels:
        raise Untranslatable("its mean and std are not one number for each channel")
    return lambda images: images.scaled(use.after, mean, 1 / std)
