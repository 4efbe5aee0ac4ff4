"""Your own Python in a pipeline: a source in worker processes, and functions on its samples.

Run it with `python examples/python_functions.py [--torch] [--numba]`.
"""

import sys

import numpy as np

from headrace import fn, pipeline_def, types
from headrace.data_node import DataNode


def load(info: types.SampleInfo) -> np.ndarray:
    """Any worker may be asked for any sample, so the result depends on `info` alone."""
    if info.idx_in_epoch >= 8:
        raise StopIteration
    return np.full((4, 6, 3), 10 * info.idx_in_epoch, np.uint8)


def frame(image: np.ndarray) -> np.ndarray:
    image[[0, -1]] = image[:, [0, -1]] = 255  # the function has its own copy
    return image


def mix_up(images: list[np.ndarray]) -> list[np.ndarray]:
    return [a // 2 + b // 2 for a, b in zip(images, reversed(images), strict=True)]


def with_torch(images: DataNode) -> DataNode:
    import torch

    from headrace.plugin.pytorch.fn import torch_python_function

    images = torch_python_function(images, function=lambda x: x.flip(1), output_layouts="HWC")
    # A DLPack capsule is what any framework can take.
    return fn.dl_tensor_python_function(
        images, function=lambda x: torch.from_dlpack(x).flip(0), batch_processing=False
    )


def with_numba(images: DataNode) -> DataNode:
    from headrace.plugin.numba.fn.experimental import numba_function

    def invert(out: np.ndarray, image: np.ndarray) -> None:
        out[:] = 255 - image

    kinds = {"in_types": [types.UINT8], "out_types": [types.UINT8]}
    return numba_function(images, run_fn=invert, ins_ndim=[3], outs_ndim=[3], **kinds)


@pipeline_def(batch_size=4, py_num_workers=2, py_start_method="spawn")
def pipeline() -> DataNode:
    images = fn.external_source(load, batch=False, parallel=True, layout="HWC")
    images = fn.python_function(images, function=frame, output_layouts="HWC")
    images = fn.python_function(images, function=mix_up, batch_processing=True)
    if "--torch" in sys.argv:
        images = with_torch(images)
    if "--numba" in sys.argv:
        images = with_numba(images)
    return images


if __name__ == "__main__":  # spawned workers run this file too
    pipe = pipeline()
    for _ in range(2):
        (images,) = pipe.run()
        print("centre pixels:", images.as_array()[:, 2, 3, 0])
