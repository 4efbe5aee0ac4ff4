"""Python functions that do next to nothing, so that what is timed is the way there and back."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any


def cases(dali: Any, x: Any) -> dict[str, Callable[[], Any]]:
    fn = dali.fn

    def labels() -> Any:
        return x.feed(lambda generator: generator.integers(0, 1000, 1))

    return {
        "python_function": lambda: fn.python_function(x.crops(), function=lambda a: 255 - a),
        "python_function/labels": lambda: fn.python_function(labels(), function=lambda a: a + 1),
        "python_function/batch": lambda: fn.python_function(
            x.crops(), function=lambda batch: [255 - a for a in batch], batch_processing=True
        ),
        "dl_tensor_python_function": lambda: fn.dl_tensor_python_function(
            x.crops(), function=lambda capsules: capsules
        ),
    }
