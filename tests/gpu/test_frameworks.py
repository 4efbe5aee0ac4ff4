"""PyTorch, CuPy and JAX on a real GPU."""

import numpy as np
import pytest
from support.pipes import make, run_python

from headrace import Pipeline, fn, pipeline_def
from headrace.feed import InfeedQueue, OutfeedQueue
from headrace.pipeline import experimental

pytestmark = pytest.mark.gpu

VALUES = np.arange(4 * 5000, dtype=np.float32).reshape(4, 50, 100)
LONG = 400_000_000  # cycles of the GPU's clock


@pytest.fixture
def torch():
    import torch

    return torch


@pipeline_def(batch_size=4, num_threads=2, seed=1)
def crops(root, device="mixed", size=(32, 32)):
    files, labels = fn.readers.file(file_root=root, name="Reader")
    images = fn.decoders.image(files, device=device)
    return fn.resize(
        images, size=size
    ) if size else images, labels if device == "cpu" else labels.gpu()


def test_outputs_are_taken_without_a_copy(torch):
    import cupy

    (batch,) = make(lambda x: x.gpu() * 2, list(VALUES)).run()

    for tensor in torch.from_dlpack(batch), torch.as_tensor(batch.as_tensor(), device="cuda"):
        assert tensor.data_ptr() == batch.data_ptr()
        np.testing.assert_array_equal(tensor.cpu(), VALUES * 2)
    for array in cupy.from_dlpack(batch), cupy.asarray(batch):
        assert array.data.ptr == batch.data_ptr()
        np.testing.assert_array_equal(array.get(), VALUES * 2)


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_source_may_still_be_writing(torch, library, debug):
    import cupy

    stream, values = torch.cuda.Stream(), torch.tensor(VALUES).cuda()
    target = torch.zeros_like(values)
    torch.cuda.synchronize()

    def source():
        torch.cuda._sleep(LONG)
        target.copy_(values)
        return target if library == "torch" else cupy.asarray(target)

    @experimental.pipeline_def(batch_size=4, num_threads=1, prefetch_queue_depth=1, debug=debug)
    def define():
        return fn.external_source(source, device="gpu") + 1

    with torch.cuda.stream(stream), cupy.cuda.Stream.from_external(stream):
        (batch,) = define().run()

    np.testing.assert_array_equal(batch.as_cpu().as_array(), VALUES + 1)


def test_a_loop_that_runs_ahead_of_its_stream_sees_every_batch(torch):
    counter, sums = iter(range(1000)), []
    with Pipeline(4, 2) as pipe:
        pipe.set_outputs(fn.external_source(lambda: np.full((4, 1000), next(counter))).gpu() * 1)

    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(60):
            torch.cuda._sleep(LONG // 50)
            sums.append(torch.from_dlpack(pipe.run()[0]).sum())
        assert torch.stack(sums).tolist() == [4000 * step for step in range(60)]


def test_batches_come_while_another_stream_is_busy(torch, photos):
    pipe = crops(photos)
    for _ in range(100):
        pipe.run()

    with torch.cuda.stream(busy := torch.cuda.Stream()):
        torch.cuda._sleep(20 * LONG)
    for _ in range(40):
        pipe.run()

    assert not busy.query()  # as it would be after any call that waits for the whole device


def test_a_cuda_graph_can_be_captured_while_batches_are_in_flight(torch, photos):
    pipe, graph = crops(photos), torch.cuda.CUDAGraph()
    held = torch.from_dlpack(pipe.run()[0])
    fixed = held.clone()
    expected = fixed.sum().item()

    with torch.cuda.graph(graph):
        total = fixed.sum()
        del held
        for _ in range(10):
            pipe.run()
    graph.replay()

    assert total.item() == expected


@pytest.mark.parametrize("ragged", ["error", "list", "pad"])
def test_pytorchs_iterator_gives_the_cpus_batches(torch, photos, ragged):
    from headrace.plugin.pytorch import DALIGenericIterator

    def epoch(device):
        pipe = crops(photos, device, (32, 32) if ragged == "error" else None)
        batches = DALIGenericIterator(pipe, ["x", "y"], reader_name="Reader", ragged={"x": ragged})
        return [tensor for (batch,) in batches for tensor in (*batch["x"], batch["y"])]

    for got, expected in zip(epoch("mixed"), epoch("cpu"), strict=True):
        assert got.is_cuda
        assert torch.equal(got.cpu(), expected)


def test_the_loader_hands_over_the_pipelines_own_memory(torch, photos):
    from headrace.plugin.pytorch import Loader

    before = torch.cuda.memory_allocated()
    batches = list(Loader(crops(photos)))

    assert [(images.is_cuda, labels.is_cuda) for images, labels in batches] == [(True, True)] * 6
    assert torch.cuda.memory_allocated() <= before


def test_feed_ndarray_writes_a_tensor(torch):
    from headrace.plugin.pytorch import feed_ndarray

    (batch,) = make(lambda x: x.gpu(), list(VALUES)).run()
    for device in "cuda", "cpu":
        tensor = feed_ndarray(batch, torch.empty(VALUES.shape, device=device))
        np.testing.assert_array_equal(tensor.cpu(), VALUES)


def test_without_cupy_tensors_still_arrive_on_the_gpu(photos):
    code = """
        import sys
        sys.modules["cupy"] = None
        from headrace import Pipeline, fn
        from headrace.plugin.pytorch import Loader

        with Pipeline(4, 1, 0) as pipe:
            files, _ = fn.readers.file(file_root=sys.argv[1])
            pipe.set_outputs(fn.resize(fn.decoders.image(files, device="mixed"), size=(8, 8)))
        print(next(iter(Loader(pipe))))
    """
    done = run_python(code, photos, HEADRACE_REQUIRE_GPU="0")

    assert "cuda:0" in done.stdout, done.stderr
    assert "headrace[cuda]" in done.stderr


def test_jax_gets_arrays_on_the_gpu(photos):
    code = """
        import sys
        import jax, numpy as np
        from headrace import Pipeline, fn
        from headrace.plugin.jax import DALIGenericIterator

        def epoch(device):
            with Pipeline(4, 1, 0) as pipe:
                files, _ = fn.readers.file(file_root=sys.argv[1], name="Reader")
                pipe.set_outputs(fn.resize(fn.decoders.image(files, device=device), size=(8, 8)))
            return [batch["x"] for batch in DALIGenericIterator(pipe, ["x"], reader_name="Reader")]

        there = epoch("mixed")
        print({x.device.platform for x in there}, np.array_equal(there, epoch("cpu")))
    """
    done = run_python(code, photos, JAX_PLATFORMS="", XLA_PYTHON_CLIENT_PREALLOCATE="false")

    assert done.stdout.strip() == "{'gpu'} True", done.stderr


@pytest.mark.parametrize("hurry", [False, True])
def test_queues_keep_order_behind_a_slow_stream(torch, hurry):
    batches = [
        {"big": np.full(100_000, i, np.float32), "small": [np.int64([i]), np.float32([i, 1])]}
        for i in range(40)
    ]
    total = torch.zeros(100_000, device="cuda")
    outfeed = OutfeedQueue(buffer_depth=None, optimise_latency=hurry)

    with InfeedQueue(batches, "cuda:0", optimise_latency=hurry) as infeed:
        for batch in infeed:
            torch.cuda._sleep(LONG // 100)
            total += batch["big"]
            outfeed.enqueue((total, batch["small"][0] + batch["small"][1].sum()))

    results = outfeed.drain()
    assert [big.mean() for big, _ in results] == np.cumsum(range(40)).tolist()
    assert [small.item() for _, small in results] == [2 * i + 1 for i in range(40)]


def test_the_infeed_queue_passes_on_a_pipelines_gpu_outputs(torch, photos):
    before = torch.cuda.memory_allocated()
    with InfeedQueue(crops(photos), "cuda:0") as infeed:
        images, _ = next(infeed)

    assert torch.cuda.memory_allocated() <= before
    np.testing.assert_array_equal(images.cpu(), crops(photos, "cpu").run()[0].as_array())
