import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from support.pipes import run_python

import headrace
import headrace.experimental.dynamic as ndd
from headrace import ArgumentError, types
from headrace._eager.runner import Runner

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 4, 5, 3), np.uint8)


def stacked(batch):
    return np.asarray(ndd.as_tensor(batch))


def test_tensors_give_tensors_and_serve_every_sample_of_a_batch():
    image = ndd.tensor(IMAGES[0], layout="HWC")

    one = ndd.flip(image, horizontal=ndd.tensor(1))
    several = ndd.flip(image, horizontal=ndd.batch([0, 1]))

    assert (one.shape, one.layout, one.dtype, one.nbytes) == ((4, 5, 3), "HWC", ndd.uint8, 60)
    assert_array_equal(np.from_dlpack(one), IMAGES[0, :, ::-1])
    assert (several.batch_size, several.shape, several.ndim) == (2, [(4, 5, 3)] * 2, 3)
    assert_array_equal(stacked(several), [IMAGES[0], IMAGES[0, :, ::-1]])
    assert ndd.zeros(shape=ndd.tensor([2]), dtype=ndd.int8, batch_size=3).shape == [(2,)] * 3


def test_a_batch_can_feed_a_pipeline():
    with headrace.Pipeline(3) as pipe:
        pipe.set_outputs(headrace.fn.external_source(name="x"))
    assert_array_equal(pipe.run(x=ndd.flip(ndd.batch(IMAGES)))[0].as_array(), IMAGES[:, :, ::-1])


def test_types_and_copies():
    assert [ndd.tensor(x).dtype for x in (1, 1.5, [True], np.zeros(1))] == [
        ndd.int32,
        ndd.float32,
        ndd.bool,
        ndd.float64,
    ]
    assert np.asarray(ndd.uint8([1.5, 300])).tolist() == [2, 255]
    assert ndd.tensor(0.1, ndd.float64).item() == 0.1
    assert ndd.dtype("f16") is ndd.dtype(np.float16) is ndd.dtype(types.FLOAT16)
    assert (ndd.float16.exponent_bits, ndd.float16.significand_bits) == (5, 10)
    assert np.shares_memory(stacked(ndd.as_batch(IMAGES)), IMAGES)
    assert not np.shares_memory(stacked(ndd.batch(IMAGES)), IMAGES)


def test_arithmetic_indexing_and_selection():
    batch = ndd.batch([[1, 2, 3], [4, 5]])

    def lists(x):
        return [np.asarray(sample).tolist() for sample in x]

    assert lists(np.int32([10]) * batch - ndd.tensor(1)) == [[9, 19, 29], [39, 49]]
    assert lists(ndd.math.max(batch, 3) == 3) == [[True] * 3, [False] * 2]
    assert lists(batch.slice[ndd.batch([2, 0]) :]) == [[3], [4, 5]]
    assert lists(batch.select([1, 1])) == [[4, 5]] * 2 == lists(batch.select(slice(1, 2))) * 2
    assert batch.select(-1)[ndd.tensor(1)].item() == 5
    assert bool(batch.tensors[0][0] == 1)
    assert lists(ndd.Batch.broadcast([7], 2)) == [[7], [7]]
    with pytest.raises(ArgumentError, match=r"\[1, 2\]"):
        batch + ndd.batch([1])


def test_a_chain_of_calls_is_one_job(photos, monkeypatch):
    jobs, compute = [], Runner.compute
    monkeypatch.setattr(Runner, "compute", lambda *args: jobs.append(1) or compute(*args))
    files = sorted(photos.glob("*/*.jpg"))[:2]

    images = ndd.flip(ndd.crop(ndd.imread(files), crop=(8, 8), crop_pos_x=0, crop_pos_y=0))

    assert (images.shape, jobs) == ([(8, 8, 3)] * 2, [])
    assert_array_equal(stacked(images), [np.asarray(Image.open(x))[:8, 7::-1] for x in files])
    assert jobs == [1]
    with ndd.EvalMode.sync_cpu:
        ndd.imread(files[0])
    assert len(jobs) > 1


def test_writing_to_an_input_later_changes_no_result():
    lent, owned = IMAGES.copy(), ndd.batch(IMAGES, layout="HWC")
    results = ndd.flip(ndd.as_batch(lent, layout="HWC")), ndd.flip(owned), ndd.flip(lent[0])

    lent[...] = 0
    stacked(owned)[...] = 0

    assert_array_equal(stacked(results[0]), IMAGES[:, :, ::-1])
    assert_array_equal(stacked(results[1]), IMAGES[:, :, ::-1])
    assert_array_equal(results[2], IMAGES[0, :, ::-1])


def test_a_long_loop_and_a_large_constant():
    total = ndd.full(np.int32(1), shape=[100, 100])
    for _ in range(2000):
        total = total + 1
    assert_array_equal(total, np.full((100, 100), 2001))


def test_leaving_a_context_raises_what_was_put_off(photos):
    data = np.fromfile(next(photos.glob("*/*.jpg")), np.uint8)
    with pytest.raises(headrace.DataError, match="truncated"), ndd.EvalContext(num_threads=1):
        image = ndd.decoders.image(ndd.tensor(data[: len(data) * 3 // 4]))
        assert image.ndim == 3


def test_random_numbers_follow_their_generator():
    def draw(**options):
        return stacked(ndd.random.uniform(batch_size=4, **options)).tolist()

    rng = ndd.random.RNG(seed=1)
    first, twin, second = draw(rng=rng), rng.clone(), draw(rng=rng)
    ndd.random.set_seed(1)

    assert len({*first, *second}) == 8
    assert (draw(), draw(rng=twin)) == (first, second)
    series = []
    for _ in range(2):
        with ndd.EvalContext():
            series.append([draw(seed=5), draw(seed=5)])
    assert series[0] == series[1] and series[0][0] != series[0][1]
    with pytest.raises(ArgumentError, match="no `rng`"):
        ndd.flip(IMAGES[0], rng=rng)


def test_readers_give_samples_or_batches(photos):
    files = sorted(photos.glob("*/*.jpg"))[:5]
    samples = ndd.readers.File(files=files, num_shards=2).next_epoch
    batches = ndd.ops.readers.File(files=files, pad_last_batch=True).next_epoch

    assert [[label.item() for _, label in samples()] for _ in range(2)] == [[0, 1], [2, 3, 4]]
    assert [stacked(x).ravel().tolist() for _, x in batches(3)] == [[0, 1, 2], [3, 4, 4]]
    with pytest.raises(ArgumentError, match="batches of 3"):
        next(batches(2))


def test_a_gpu_is_asked_for_and_the_cpu_does_the_work(photos):
    with pytest.warns(UserWarning, match="on the CPU"):
        image = ndd.imread(next(photos.glob("*/*.jpg")), device="gpu:1")
        flipped = ndd.ops.Flip(vertical=1)(image, horizontal=0)
    assert (str(flipped.device), flipped.cpu().device) == ("gpu:1", ndd.device("cpu"))
    assert_array_equal(flipped, np.asarray(image)[::-1])


def test_it_works_after_a_fork_and_under_dalis_name():
    result = run_python("""
        import os, numpy as np, headrace
        headrace.alias.install()
        import nvidia.dali.experimental.dynamic as ndd
        from nvidia.dali.experimental.dynamic.random import RNG
        from nvidia.dali.experimental.eager import math
        from nvidia.dali.pipeline.experimental import pipeline_def
        def work():
            print(np.asarray(ndd.flip(np.ones((300, 300, 3), np.uint8))).sum(), flush=True)
        work()
        os.wait() if os.fork() else work()
    """)
    assert (result.stdout.split(), result.returncode) == (["270000"] * 2, 0), result.stderr
