"""The MXNet plugin, in the environment of tools/install-mxnet."""

import numpy as np
import pytest
from support.frameworks import Lazy, Watched
from support.pipes import make, run_python, train

from headrace import ArgumentError, fn, pipeline_def
from headrace.feed import InfeedQueue, OutfeedQueue, all_reduce
from headrace.plugin.base_iterator import LastBatchPolicy

pytestmark = [pytest.mark.mxnet, pytest.mark.filterwarnings("ignore::DeprecationWarning")]

mx, plugin = Lazy("mxnet"), Lazy("headrace.plugin.mxnet")
PARTIAL = {"reader_name": "R", "last_batch_policy": LastBatchPolicy.PARTIAL}


def listed(array):
    return array.asnumpy().ravel().tolist()


def test_the_last_batch_keeps_its_size_and_says_its_padding(reader):
    pipes = [
        reader(7, 3, num_shards=2, shard_id=i, pad_last_batch=True, stick_to_shard=True)
        for i in range(2)
    ]
    batches = plugin.DALIGenericIterator(pipes, [("index", "label")], **PARTIAL)

    assert [tuple(desc) for desc in batches.provide_label] == [("index", (6,))]
    assert batches.provide_data == []
    for _ in range(2):
        assert [[(listed(x.label[0]), x.pad) for x in step] for step in batches] == [
            [([0, 1, 2], 0), ([3, 4, 5], 0)],
            [([2, 2, 2], 3), ([6, 6, 6], 2)],
        ]


def test_the_classification_iterator_gives_the_pipelines_own_memory(photos):
    import ctypes

    pipe, twin = Watched(train(photos)), train(photos)
    batches = plugin.DALIClassificationIterator(pipe, reader_name="Reader", squeeze_labels=False)
    kept = [batch for (batch,) in batches]

    for batch, own in zip(kept, pipe.addresses, strict=True):
        images, labels = twin.run()
        np.testing.assert_array_equal(batch.data[0].asnumpy(), images.as_array())
        np.testing.assert_array_equal(batch.label[0].asnumpy(), labels.as_array())
        address = ctypes.c_void_p()
        mx.base._LIB.MXNDArrayGetData(batch.data[0].handle, ctypes.byref(address))
        assert address.value == own
    assert [tuple(desc) for desc in batches.provide_data] == [("data", (8, 3, 32, 32))]


def test_a_module_fits_and_scores():
    points = np.random.default_rng(0).normal(size=(64, 4)).astype(np.float32)
    classes = (points.sum(axis=1, keepdims=True) > 0).astype(np.float32)

    @pipeline_def(batch_size=16, num_threads=1)
    def labelled():
        parts = list(zip(np.split(points, 4), np.split(classes, 4), strict=True))
        return tuple(fn.external_source(parts, 2, cycle=True))

    scores = mx.sym.FullyConnected(mx.sym.Variable("data"), num_hidden=2)
    module = mx.mod.Module(mx.sym.SoftmaxOutput(scores, name="softmax"))
    batches = plugin.DALIClassificationIterator(labelled(), size=64)

    module.fit(batches, num_epoch=10, optimizer_params={"learning_rate": 1})

    assert module.score(batches, "acc")[0][1] > 0.9


def test_gluon_gets_short_and_ragged_batches(reader, source):
    batches = plugin.DALIGluonIterator(reader(5, 3, pad_last_batch=True), **PARTIAL)
    assert [listed(labels) for ((labels,),) in batches] == [[0, 1, 2], [3, 4]]

    ragged = plugin.DALIGluonIterator(source([[1, 2], [3]]), output_types=["sparse"])
    assert [list(map(listed, samples)) for ((samples,),) in ragged] == [[[1, 2], [3]]]


def test_the_loader_and_the_queues(reader):
    results = OutfeedQueue()
    with InfeedQueue(plugin.Loader(reader(5, 2)), "cpu:0", framework="mxnet") as batches:
        for (labels,) in batches:
            results.enqueue({"twice": 2 * labels})

    assert [x["twice"].ravel().tolist() for x in results.drain()] == [[0, 2], [4, 6], [8]]
    assert [listed(x) for x in all_reduce([mx.nd.ones(2), mx.nd.arange(2)])] == [[1, 2]] * 2


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int8", "int64", "float16", "float64"])
def test_feed_ndarray(dtype):
    values = np.arange(6).reshape(2, 3).astype(dtype)
    (batch,) = make(lambda x: x, list(values)).run()
    target = mx.nd.zeros((2, 3), dtype=dtype)

    plugin.feed_ndarray(batch.as_tensor(), target)

    np.testing.assert_array_equal(target.asnumpy(), values)
    with pytest.raises(ArgumentError, match=r"arr is \(3, 2\)"):
        plugin.feed_ndarray(batch, mx.nd.zeros((3, 2), dtype=dtype))


def test_wrong_calls_say_what_to_do(reader, source):
    with pytest.raises(ArgumentError, match="DATA_TAG"):
        plugin.DALIGenericIterator(reader(4, 2), ["data"], reader_name="R")
    with pytest.raises(ArgumentError, match="the pipeline has 1 outputs"):
        plugin.DALIClassificationIterator(reader(4, 2), reader_name="R")
    with pytest.raises(ArgumentError, match="SPARSE_TAG"):
        plugin.DALIGluonIterator(reader(4, 2), output_types=["coo"])
    with pytest.raises(ArgumentError, match=r"MXNet has no uint16\. Use fn\.cast"):
        next(plugin.DALIGluonIterator(source(np.uint16([1, 2]))))


def test_a_dali_program_runs_unchanged_and_exits_with_work_queued(photos):
    code = """
        import sys
        import headrace.alias
        headrace.alias.install()
        from nvidia.dali.plugin.mxnet import DALIClassificationIterator
        from support.pipes import train

        batches = DALIClassificationIterator(train(sys.argv[1]), reader_name="Reader")
        print(len([(batch.data[0] ** 2).sum() for (batch,) in batches]))
    """
    done = run_python(code, photos)

    assert (done.returncode, done.stdout) == (0, "3\n"), done.stderr
