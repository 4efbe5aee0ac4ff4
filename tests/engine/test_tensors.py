"""Outputs: shared without a copy, and reused only when nothing refers to them."""

import ctypes
import gc

import numpy as np
import pytest
from support.pipes import make, take, train

import headrace
from headrace import ArgumentError, fn, types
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
    assert [x.source_info() for x in images] == [
        str(p.relative_to(photos)) for p in sorted(photos.glob("*/*"))[:8]
    ]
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


def test_squeeze_and_reinterpret_work_in_place():
    data = np.float32([[[1.0], [-2.0], [0.5]]])
    tensor = TensorCPU(data.__dlpack__(), "HWC")

    assert [tensor.squeeze(1), tensor.squeeze(-1), tensor.layout()] == [False, True, "HW"]
    assert [tensor.squeeze(), tensor.shape(), tensor.get_property("layout")] == [True, [3], "W"]
    tensor.reinterpret(types.UINT32)
    assert np.array(tensor).tolist() == [0x3F800000, 0xC0000000, 0x3F000000]
    assert tensor.data_ptr() == data.ctypes.data
    with pytest.raises(ArgumentError, match="differ in size"):
        tensor.reinterpret(types.UINT8)
    with pytest.raises(ArgumentError, match="does not fit"):
        tensor.set_layout("HW")


def test_a_ragged_batch_is_copied_out_without_gaps():
    parts = [np.int16([1, 2]), np.int16([]), np.int16([-1])]
    batch = TensorListCPU([TensorCPU(part, "t") for part in parts])
    out = np.zeros(4, np.uint16)

    batch.reinterpret(types.UINT16)
    batch.copy_to_external(ctypes.c_void_p(out.ctypes.data))

    assert out.tolist() == [1, 2, 65535, 0]
    assert (TensorListCPU(batch).layout(), batch.dtype) == ("t", types.UINT16)
    batch.reset()
    assert (len(batch), batch.dtype, batch.shape()) == (0, types.NO_TYPE, [])


def test_broadcast_shares_one_sample():
    tensor = TensorCPU(np.arange(3), "X")
    batch = TensorListCPU.broadcast(tensor, 2)
    assert [sample.data_ptr() for sample in batch] == [tensor.data_ptr()] * 2
    assert (batch.as_array().tolist(), batch.layout()) == ([[0, 1, 2]] * 2, "X")
