"""Each iterator gives over a cluster what it gives over a local pipeline."""

import itertools
import os
import signal

import numpy as np
import pytest
from support.clusters import add_node, staffed
from support.frameworks import Lazy
from support.pipes import train

from headrace import fn, pipeline_def
from headrace.cluster import ClusterError
from headrace.plugin import numpy as numpy_plugin
from headrace.plugin.base_iterator import LastBatchPolicy

pytestmark = pytest.mark.ray

feed = Lazy("headrace.feed")
jax, jax_plugin = Lazy("jax"), Lazy("headrace.plugin.jax")
tf_plugin = Lazy("headrace.plugin.tf")
torch_plugin = Lazy("headrace.plugin.pytorch")
proxy = Lazy("headrace.plugin.pytorch.experimental.proxy")


def plain(nest):
    """Tensors as their class, type, shape and bytes, which `==` compares."""
    if isinstance(nest, dict):
        return {name: plain(value) for name, value in nest.items()}
    if isinstance(nest, list | tuple):
        return list(map(plain, nest))
    array = np.asarray(nest)
    return type(nest), array.dtype, array.shape, array.tobytes()


def epochs(loop, count=2):
    return [list(map(plain, loop)) for _ in range(count)]


def shuffled(root, **settings):
    return train(root, random_shuffle=True, batch_size=5, **settings)


def generic(plugin, pipe, **options):
    options = {"last_batch_policy": LastBatchPolicy.PARTIAL, "reader_name": "Reader"} | options
    return plugin.DALIGenericIterator(pipe, ["x", "y"], **options)


def assert_same(on_ray, photos, *uses):
    """One pipeline serves all `uses`, since a worker takes a second to start."""
    pipe, local = on_ray(shuffled(photos)), shuffled(photos)
    for use in uses:
        got = use(pipe)
        assert got == use(local)
        assert len(got) > 1 and got[0] != got[1]


def test_numpy_iterators_and_queues(on_ray, photos):
    def queued(source, count):
        with feed.InfeedQueue(source) as queue:
            return list(map(plain, itertools.islice(queue, count)))

    assert_same(
        on_ray,
        photos,
        lambda pipe: epochs(generic(numpy_plugin, pipe)),
        lambda pipe: epochs(generic(numpy_plugin, pipe, last_batch_policy=LastBatchPolicy.DROP)),
        lambda pipe: epochs(numpy_plugin.Loader(pipe, rank=1, world_size=2)),
        lambda pipe: epochs(feed.InfeedQueue(numpy_plugin.Loader(pipe, ["x", "y"]))),
        lambda pipe: queued(pipe, 7),
    )


def test_a_loader_loses_nothing_to_a_killed_worker_and_resumes_either_way(on_ray, damaged):
    def loader(place):
        return numpy_plugin.Loader(
            place(train(damaged, batch_size=3, on_error="skip")), shuffle=True
        )

    here, there = (lambda pipe: pipe), (lambda pipe: on_ray(pipe, workers=2))
    with pytest.warns(UserWarning, match=r"\.jpg"):
        expected = [batch for epoch in epochs(loader(here)) for batch in epoch]
        first = loader(here)
        got = list(map(plain, itertools.islice(first, 2)))

        second = loader(there)
        second.load_state_dict(first.state_dict())
        victim = staffed(second.pipeline, 2)[0]
        for step, batch in enumerate(second):
            got.append(plain(batch))
            if step == 1:
                os.kill(victim, signal.SIGKILL)
        with feed.InfeedQueue(second) as queue:
            got += map(plain, itertools.islice(queue, 3))
            state = queue.state_dict()

        third = loader(here)
        third.load_state_dict(state)
        got += map(plain, third)
    assert got == expected


@pytest.mark.torch
def test_pytorch_iterators(on_ray, photos):
    def ragged(pipe):
        forms = ["sparse_list", "dense"]
        return torch_plugin.DALIRaggedIterator(pipe, ["x", "y"], -1, "Reader", forms)

    assert_same(
        on_ray,
        photos,
        lambda pipe: epochs(generic(torch_plugin, pipe)),
        lambda pipe: epochs(torch_plugin.DALIClassificationIterator(pipe, reader_name="Reader")),
        lambda pipe: epochs(ragged(pipe)),
        lambda pipe: epochs(torch_plugin.Loader(pipe)),
        lambda pipe: epochs(feed.InfeedQueue(torch_plugin.Loader(pipe), "cpu")),
    )


@pytest.mark.torch
def test_the_pytorch_proxy_waits_out_a_cluster_with_no_room(on_ray, cluster, photos):
    @pipeline_def(batch_size=5, seed=1)
    def decode():
        jpegs = fn.external_source(name="jpegs")
        return fn.resize(fn.decoders.image_random_crop(jpegs), size=(8, 8))

    def batches(pipe):
        server = proxy.DALIServer(pipe)
        samples = [server.proxy(np.fromfile(x, np.uint8)) for x in sorted(photos.rglob("*.jpg"))]
        return iter(proxy.DataLoader(server, samples, batch_size=5))

    pipe = on_ray(decode(), timeout=1.5, ray_options={"resources": {"late": 1}})
    loop = batches(pipe)
    with pytest.raises(ClusterError, match="No worker has started"):
        next(loop)
    node = add_node(cluster, 1, resources={"late": 1})
    staffed(pipe, 1)
    assert list(map(plain, loop)) == list(map(plain, batches(decode())))
    cluster.remove_node(node, allow_graceful=False)


@pytest.mark.jax
def test_jax_iterators(on_ray, photos):
    assert_same(
        on_ray,
        photos,
        lambda pipe: epochs(generic(jax_plugin, pipe)),
        lambda pipe: epochs(jax_plugin.Loader(pipe)),
        lambda pipe: epochs(feed.InfeedQueue(numpy_plugin.Loader(pipe), jax.devices()[1])),
    )


@pytest.mark.jax
def test_a_jax_data_iterator_has_workers_for_each_shard(on_ray, photos):
    def graph(shard_id, num_shards):
        jpegs, labels = fn.readers.file(
            file_root=photos, name="Reader", shard_id=shard_id, num_shards=num_shards
        )
        return fn.resize(fn.decoders.image_random_crop(jpegs), size=(8, 8)), labels

    mesh = jax.sharding.Mesh(np.array(jax.devices()[:2]), ["data"])
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("data"))
    make = jax_plugin.data_iterator(graph, ["x", "y"], reader_name="Reader", sharding=sharding)
    pipes = []

    def wrap(pipe):
        pipes.append(on_ray(pipe))
        return pipes[-1]

    assert epochs(make(batch_size=8, seed=1, wrap=wrap)) == epochs(make(batch_size=8, seed=1))
    assert [pipe.worker_statistics()[0]["batches"] >= 6 for pipe in pipes] == [True, True]


@pytest.mark.tensorflow
def test_tensorflow_datasets(on_ray, photos):
    def operation(pipe):
        dtypes = [spec.dtype for spec in tf_plugin.DALIDataset(pipe).element_spec]
        return [plain(tf_plugin.DALIIterator()(pipeline=pipe, dtypes=dtypes)) for _ in range(3)]

    assert_same(
        on_ray,
        photos,
        lambda pipe: [x for epoch in epochs(tf_plugin.DALIDataset(pipe).take(7)) for x in epoch],
        operation,
        lambda pipe: epochs(tf_plugin.Loader(pipe).as_dataset()),
        lambda pipe: epochs(feed.InfeedQueue(numpy_plugin.Loader(pipe), framework="tensorflow")),
    )
