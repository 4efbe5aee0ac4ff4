"""Outputs: shared without a copy, and reused only when nothing refers to them."""

import gc

import numpy as np
import pytest
from support.pipes import make, take, train

import headrace
from headrace import fn, types
from headrace.tensors import TensorCPU, TensorListCPU

VIEWS = {
    "as_array": lambda batch: batch.as_array(),
    "asarray": np.asarray,
    "dlpack": np.from_dlpack,
    "tensor": lambda batch: np.asarray(batch.as_tensor()),
    "tensor dlpack": lambda batch: np.from_dlpack(batch.as_tensor()),
    "at": lambda batch: batch.at(0),
    "item": lambda batch: np.asarray(batch[0]),
    "item dlpack": lambda batch: np.from_dlpack(batch[0]),
}


@pytest.mark.parametrize("how", VIEWS)
def test_a_view_shares_the_batch_and_outlives_it_and_the_pipeline(photos, how):
    pipe = train(photos)
    batch = pipe.run()[0]
    view = VIEWS[how](batch)
    assert view.ctypes.data == batch.data_ptr()
    assert view.flags.writeable
    before = view.copy()
    del batch
    take(pipe, 80)
    pipe.close()
    del pipe
    take(train(photos, seed=2), 3)
    np.testing.assert_array_equal(view, before)


def test_buffers_are_reused_without_the_garbage_collector(photos):
    pipe = train(photos, prefetch_queue_depth=1)
    gc.disable()
    try:
        assert len({pipe.run()[0].data_ptr() for _ in range(40)}) <= 2
    finally:
        gc.enable()


def test_the_pool_gives_back_what_a_huge_batch_needed():
    def source(iteration):
        return np.zeros((1, 5_000_000 if iteration == 0 else 10), np.uint8)

    pipe = make(lambda: fn.cast(fn.external_source(source), dtype=types.FLOAT))
    for _ in range(50):
        pipe.run()
    held, _, peak = pipe._scheduler.backend.runtime.memory()
    assert held < 10_000 < 20_000_000 <= peak


def test_a_batch_describes_itself(photos):
    images, labels = train(photos).run()
    assert (len(images), images.ndim(), images.layout()) == (8, 3, "CHW")
    assert (images.dtype, labels.dtype) == (types.FLOAT, types.INT32)
    assert images.shape() == [(3, 32, 32)] * 8
    assert (images.as_tensor().shape(), images.as_tensor().layout()) == ([8, 3, 32, 32], "NCHW")
    assert images.as_reshaped_tensor([8, -1]).shape() == [8, 3072]
    assert [x.source_info() for x in images] == [str(p) for p in sorted(photos.glob("*/*"))[:8]]
    assert images[-1].shape() == [3, 32, 32]
    with pytest.raises(IndexError):
        images[8]


def test_a_ragged_batch_says_why_it_is_no_array(photos):
    (images,) = make(lambda: fn.decoders.image(fn.readers.file(file_root=photos)[0])).run()
    assert not images.is_dense_tensor()
    with pytest.raises(headrace.ShapeError, match=r"sample 1 \(.*0001.jpg\).*Resize or crop"):
        images.as_array()


def test_tensors_can_be_made_from_arrays():
    data = np.arange(6, dtype=np.uint8).reshape(2, 3)
    batch = TensorListCPU([TensorCPU(row) for row in data], layout="W")
    assert batch.is_dense_tensor()
    np.testing.assert_array_equal(batch.as_array(), data)
    with pytest.raises(headrace.ArgumentError, match="does not fit"):
        TensorCPU(data, "HWC")


@pytest.mark.torch
def test_torch_takes_batches_and_gives_them(photos):
    import torch

    batch = train(photos).run()[0]
    tensor = torch.from_dlpack(batch)
    assert tensor.data_ptr() == batch.data_ptr()
    (back,) = make(lambda: fn.external_source([tensor.mT]), batch_size=8).run()
    np.testing.assert_array_equal(back.as_array(), batch.as_array().swapaxes(2, 3))
