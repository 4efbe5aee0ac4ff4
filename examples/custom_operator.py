"""An operator of your own, from a typed function.

Run it with `python examples/custom_operator.py`.
"""

import numpy as np

from headrace import custom, fn, pipeline_def
from headrace.data_node import DataNode


@custom.operator(pure=True)
def cutout(
    image: np.ndarray, *, size: int, fill: float = 0, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fill a random square of `size` pixels. Also gives its top left corner."""
    top, left = corner = rng.integers(0, np.subtract(image.shape[:2], size), endpoint=True)
    image[top : top + size, left : left + size] = fill
    return image, corner


@pipeline_def(batch_size=4, seed=1)
def pipeline() -> list[DataNode]:
    images = fn.external_source(lambda: np.ones((4, 32, 32, 3), np.uint8), layout="HWC")
    images, corners = cutout(images, size=fn.random.uniform(values=[4, 8]))
    return [fn.flip(images), corners]


if __name__ == "__main__":
    pipe = pipeline()
    images, corners = pipe.run()
    print("corners:", corners.as_array().tolist())
    print("pixels cut:", (images.as_array()[..., 0] == 0).sum(axis=(1, 2)))
    print(pipe.explain())
