"""The operators of the usual image pipeline."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    fn, types = dali.fn, dali.types
    normal = {"mean": [124.0, 116.0, 104.0], "std": [58.0, 57.0, 57.0]}
    middle = {"rel_start": [0.2, 0.2], "rel_shape": [0.6, 0.6]}
    return {
        "decoders.image": lambda: fn.decoders.image(x.encoded()),
        "decoders.image_crop": lambda: fn.decoders.image_crop(x.encoded(), crop=(64, 64)),
        "decoders.image_random_crop": lambda: fn.decoders.image_random_crop(x.encoded()),
        "decoders.image_slice": lambda: fn.decoders.image_slice(x.encoded(), **middle),
        "peek_image_shape": lambda: fn.peek_image_shape(x.encoded()),
        "resize": lambda: fn.resize(x.photos(), size=(224, 224)),
        "resize/float": lambda: fn.resize(x.crops("float32"), size=(160, 160)),
        "random_resized_crop": lambda: fn.random_resized_crop(x.photos(), size=224),
        "fast_resize_crop_mirror": lambda: fn.fast_resize_crop_mirror(
            x.photos(), resize_shorter=256, crop=(224, 224)
        ),
        "resize_crop_mirror": lambda: fn.resize_crop_mirror(
            x.photos(), resize_shorter=256, crop=(224, 224), mirror=fn.random.coin_flip()
        ),
        "crop": lambda: fn.crop(x.crops(), crop=(192, 192), crop_pos_x=0.3),
        "crop_mirror_normalize": lambda: fn.crop_mirror_normalize(
            x.crops(), mirror=fn.random.coin_flip(), **normal
        ),
        "flip": lambda: fn.flip(x.photos()),
        "flip/vertical": lambda: fn.flip(x.photos(), horizontal=0, vertical=1),
        "cast": lambda: fn.cast(x.crops(), dtype=types.FLOAT),
        "cast/uint8": lambda: fn.cast(x.crops("float32"), dtype=types.UINT8),
    }
