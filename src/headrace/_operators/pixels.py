"""What operators on pixels ask of their input."""

from __future__ import annotations

from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._operators.layouts import image_layout
from headrace._tape import xp
from headrace._tape.batch import Batch
from headrace._tape.primitives.links import reshape
from headrace._tape.xp import Column


def named(images: Batch) -> Batch:
    """With a layout, which per-frame arguments need in order to find a video's frames."""
    layout = image_layout(images)
    return images if images.layout or "F" not in layout else reshape(images, images.shape, layout)


def require_type(images: Batch, *names: str) -> None:
    if images.dtype not in names:  # quicker than asking for its name
        wanted = " or ".join(names)
        raise ArgumentError(f"the input is {images.dtype}, not {wanted}. Convert it with fn.cast.")


def require_channels(ctx: Context, images: Batch, layout: str, count: int, kind: str) -> None:
    """The last axis must hold the `count` channels of a `kind` of image."""
    if not layout.endswith("C"):
        raise ArgumentError(
            f'the input\'s layout is "{layout}". Give it one with the channels last, such as "HWC".'
        )
    channels = images.shape[-1]
    ctx.reject(
        channels != count,
        lambda row: (
            f"the number of channels is {xp.at(channels, row)}, but {kind} has {count}. Check how "
            "the image was decoded, and its layout."
        ),
    )


def require_per_channel(ctx: Context, name: str, count: int, channels: Column) -> None:
    if count == 0:
        raise ArgumentError(f"`{name}` is empty. Give it one value, or one for each channel.")
    if count > 1:
        ctx.reject(
            channels != count,
            lambda row: (
                f"`{name}` has {count} values, but the number of channels is "
                f"{xp.at(channels, row)}. Give it one value, or one for each channel."
            ),
        )
