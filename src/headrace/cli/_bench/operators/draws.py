"""Random numbers, one for each sample or an image's worth, and noise."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    random, noise = dali.fn.random, dali.fn.noise

    def tiles(dtype: str) -> Any:
        """Small, since DALI needs many seconds for a batch of larger ones."""
        return x.feed(lambda rng: rng.integers(0, 256, (64, 64, 3)).astype(dtype), "HWC")

    draws = {
        "random.beta": partial(random.beta, alpha=0.2, beta=0.2),
        "random.choice": partial(random.choice, [3, 5, 8, 13], p=[0.4, 0.3, 0.2, 0.1]),
        "random.coin_flip": random.coin_flip,
        "random.normal": random.normal,
        "random.uniform": random.uniform,
    }
    large = {f"{name}/128x128": partial(draw, shape=[128, 128]) for name, draw in draws.items()}
    return {
        **draws,
        **large,
        "noise.gaussian": lambda: noise.gaussian(x.crops(), stddev=10.0),
        "noise.gaussian/float": lambda: noise.gaussian(x.crops("float32"), stddev=10.0),
        "noise.salt_and_pepper": lambda: noise.salt_and_pepper(x.crops()),
        "noise.shot": lambda: noise.shot(tiles("uint8")),
        "noise.shot/float": lambda: noise.shot(tiles("float32"), factor=2.0),
    }
