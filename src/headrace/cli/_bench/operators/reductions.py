from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    fn, reductions = dali.fn, dali.fn.reductions

    def bands() -> Any:
        return x.feed(lambda rng: rng.random((80, rng.integers(1000, 1400)), "float32"))

    def about_mean(spread: Any, data: Any, **over: Any) -> Any:
        return spread(data, reductions.mean(data, **over), **over)

    return {
        "reductions.min": lambda: reductions.min(x.photos(), axes=[0, 1]),
        "reductions.max": lambda: reductions.max(bands()),
        "reductions.max/channels": lambda: reductions.max(x.crops(), axes=[2]),
        "reductions.sum": lambda: reductions.sum(x.photos()),
        "reductions.mean": lambda: reductions.mean(x.photos(), axis_names="HW"),
        "reductions.mean/channels": lambda: reductions.mean(x.crops("float32"), axes=[2]),
        "reductions.mean_square": lambda: reductions.mean_square(bands(), axes=[1]),
        "reductions.rms": lambda: reductions.rms(bands(), axes=[0]),
        "reductions.variance": lambda: about_mean(reductions.variance, bands(), axes=[1]),
        "reductions.std_dev": lambda: about_mean(reductions.std_dev, x.photos(), axes=[0, 1]),
        "normalize": lambda: fn.normalize(x.photos(), axis_names="HW"),
        "normalize/bands": lambda: fn.normalize(bands(), axes=[1]),
        "normalize/batch": lambda: fn.normalize(x.crops(), axis_names="HW", batch=True),
        "normalize/given": lambda: fn.normalize(x.crops(), mean=128.0, stddev=64.0),
    }
