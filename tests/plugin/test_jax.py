import gc
import socket
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
from support.frameworks import Foreign, Lazy, Watched, aligned

import headrace
from headrace import fn, pipeline_def
from headrace.plugin.base_iterator import LastBatchPolicy

pytestmark = pytest.mark.jax

jax = Lazy("jax")  # with four host devices: see conftest.py
plugin = Lazy("headrace.plugin.jax")
clu = Lazy("headrace.plugin.jax.clu")


def sharding(shape, *spec, order=(0, 1, 2, 3)):
    devices = np.array([jax.devices()[i] for i in order]).reshape(shape)
    mesh = jax.sharding.Mesh(devices, ("data", "model")[: len(shape)])
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*spec))


def flat(array):
    return np.asarray(array).ravel().tolist()


@pytest.fixture
def numbered(photos):
    """A graph whose samples are their own indices, of 24."""

    def graph(shard_id=0, num_shards=1, samples=24, **more):
        files = [str(next(photos.glob("*/*.jpg")))] * samples
        sharded = {"shard_id": shard_id, "num_shards": num_shards}
        labels = list(range(samples))
        return fn.readers.file(files=files, labels=labels, name="R", **sharded, **more)[1]

    return graph


@pipeline_def(batch_size=8, num_threads=1, seed=1)
def noise():
    return fn.random.uniform(shape=[16, 16]), fn.random.coin_flip()


def test_batches_are_the_pipelines_own_memory_and_stay_valid():
    pipe, twin = Watched(noise()), noise()
    kept = list(plugin.DALIGenericIterator(pipe, ["x", "y"], size=80))
    addresses = pipe.addresses
    del pipe
    gc.collect()

    assert [batch["x"].unsafe_buffer_pointer() for batch in kept] == addresses
    for batch in kept:
        for got, wanted in zip(batch.values(), twin.run(), strict=True):
            assert isinstance(got, jax.Array)
            np.testing.assert_array_equal(got, wanted.as_array(), strict=True)


def test_host_outputs_mix_with_arrays_on_another_device():
    batch = next(plugin.DALIGenericIterator(noise(), ["x", "y"]))
    weights = jax.device_put(np.float32(2), jax.devices()[3])
    assert (batch["x"] * weights).devices() == {jax.devices()[3]}


def test_buffers_go_back_to_the_pool():
    pipe = Watched(noise())
    for batch in plugin.DALIGenericIterator(pipe, ["x", "y"], size=8 * 200):
        (batch["x"] + 1).block_until_ready()
    assert len(set(pipe.addresses)) < 100


def test_other_arrays_come_in_through_dlpack():
    from headrace.plugin.jax._arrays import Blocks, Output, stacked, to_jax

    array = aligned((8, 16))
    output = Output(Foreign(array), True, 0)
    assert to_jax(output).unsafe_buffer_pointer() == array.ctypes.data
    for cut in sharding([4], "data"), sharding([2, 2], "data", "model"):
        np.testing.assert_array_equal(Blocks(cut).join("x", [output]), array)
    for devices in None, jax.devices()[:2]:
        np.testing.assert_array_equal(stacked([output] * 2, devices), [array] * 2)


def test_gpu_outputs_go_to_jaxs_gpu_if_it_has_one():
    from headrace.plugin.jax._arrays import Output, to_jax

    array, devices = aligned((4,)), jax.devices()
    assert to_jax(Output(array, True, 2)).unsafe_buffer_pointer() == array.ctypes.data
    assert to_jax(Output(array, True, 2)).devices() == {devices[0]}
    with mock.patch("jax.default_backend", return_value="gpu"):
        assert to_jax(Output(array, True, 2)).devices() == {devices[2]}
        assert to_jax(Output(array, False, 2)).devices() == {devices[0]}
        with pytest.raises(headrace.ArgumentError, match="device_id is 7"):
            to_jax(Output(array, True, 7))


def test_numbers_that_jax_would_wrap_around_are_refused(source):
    loader = plugin.DALIGenericIterator(source([np.int64(5)], [np.int64(2**40)]), ["id"])
    assert flat(next(loader)["id"]) == [5]
    with pytest.raises(headrace.DataError, match=f"{2**40}.*jax_enable_x64"):
        next(loader)


def test_one_device_takes_short_and_ragged_batches(reader, source):
    loader = plugin.DALIGenericIterator(
        reader(7, 3, pad_last_batch=True),
        ["i"],
        reader_name="R",
        last_batch_policy=LastBatchPolicy.PARTIAL,
    )
    assert [flat(batch["i"]) for batch in loader] == [[0, 1, 2], [3, 4, 5], [6]]
    batch = next(plugin.DALIGenericIterator(source([[1], [2, 3]]), ["x"], ragged="list"))
    assert [flat(sample) for sample in batch["x"]] == [[1], [2, 3]]
    batch = next(plugin.DALIGenericIterator(source([[1], [2, 3]]), ["x"], ragged="pad"))
    assert (flat(batch["x"]), flat(batch["x_shape"])) == ([1, 0, 2, 3], [1, 2])


@pytest.mark.parametrize(
    ("shape", "spec", "order", "first"),
    [
        ([4], ["data"], (0, 1, 2, 3), [0, 1, 6, 7, 12, 13, 18, 19]),
        ([4], ["data", None, None], (2, 0, 3, 1), [0, 1, 6, 7, 12, 13, 18, 19]),
        ([2, 2], ["data"], (0, 1, 2, 3), [0, 1, 2, 3, 12, 13, 14, 15]),
        ([2, 2], [("model", "data")], (0, 1, 2, 3), [0, 1, 6, 7, 12, 13, 18, 19]),
        ([4], [], (0, 1, 2, 3), [0, 1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_a_sharded_epoch_has_each_sample_once(numbered, shape, spec, order, first):
    cut = sharding(shape, *spec, order=order)
    make = plugin.data_iterator(numbered, output_map=["i"], reader_name="R", sharding=cut)
    batches = [batch["i"] for batch in make(batch_size=8)]

    assert flat(batches[0]) == first
    assert sorted(flat(batches)) == list(range(24))
    assert batches[0].sharding.mesh == cut.mesh
    assert tuple(batches[0].sharding.spec) == tuple(spec[:2])
    for shard in batches[0].addressable_shards:
        assert flat(shard.data) == first[shard.index[0]]
    assert jax.jit(jax.numpy.sum)(batches[0]) == sum(first)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_shards_are_not_copied(count):
    pipes = [Watched(noise(batch_size=8 // count)) for _ in range(count)]
    cut = sharding([4], "data")
    batch = next(plugin.DALIGenericIterator(pipes, ["x", "y"], size=8, sharding=cut))
    wanted = [pipe.addresses[0] + i * 2048 for pipe in pipes for i in range(4 // count)]
    assert [x.data.unsafe_buffer_pointer() for x in batch["x"].addressable_shards] == wanted


def test_other_axes_can_be_sharded_too():
    cut = sharding([2, 2], "data", "model")
    batch = next(plugin.DALIGenericIterator(noise(), ["x", "y"], sharding=cut))
    assert {x.data.shape for x in batch["x"].addressable_shards} == {(4, 8, 16)}
    np.testing.assert_array_equal(batch["x"], noise().run()[0].as_array())


def test_a_pipelines_batch_stays_on_its_device():
    from headrace.plugin.jax._arrays import Blocks, Output

    outputs = [Output(np.array([i]), True, i) for i in range(4)]
    array = Blocks(sharding([4], "data", order=(2, 0, 3, 1))).join("x", outputs)
    assert all(flat(x.data) == [x.device.id] for x in array.addressable_shards)


def test_devices_give_what_pmap_takes(numbered):
    devices = jax.devices()[1:3]
    make = plugin.data_iterator(numbered, ["i"], reader_name="R", devices=devices)
    indices = next(make(batch_size=6))["i"]
    assert np.asarray(indices)[..., 0].tolist() == [[0, 1, 2], [12, 13, 14]]
    assert [x.device for x in indices.addressable_shards] == devices
    total = jax.pmap(lambda x: jax.lax.psum(x.sum(), "d"), "d", devices=devices)(indices)
    assert flat(total) == [42, 42]

    pipes = [Watched(noise()), Watched(noise())]
    shards = next(plugin.DALIGenericIterator(pipes, ["x", "y"], 16, devices=devices))["x"]
    addresses = [x.data.unsafe_buffer_pointer() for x in shards.addressable_shards]
    assert addresses == [pipe.addresses[0] for pipe in pipes]


def test_several_pipelines_on_the_host_are_stacked(reader):
    pipes = [reader(8, 2, shard_id=i, num_shards=2) for i in range(2)]
    batch = next(plugin.DALIGenericIterator(pipes, ["i"], reader_name="R"))
    assert batch["i"].shape == (2, 2, 1)
    assert flat(batch["i"]) == [0, 1, 4, 5]


@pytest.mark.parametrize("cut", [None, [4]])
def test_is_nonpadding_leaves_each_sample_once(numbered, cut):
    cut = cut and sharding(cut, "data")
    make = plugin.data_iterator(numbered, ["i"], reader_name="R", sharding=cut)
    loader = make(batch_size=8, samples=19, pad_last_batch=True)
    for _ in range(3):  # shards of 4 and 5 samples move from one pipeline to the next
        real = [np.asarray(batch["i"])[np.asarray(loader.is_nonpadding)] for batch in loader]
        assert sorted(flat(np.concatenate(real))) == list(range(19))
    assert cut is None or loader.is_nonpadding.sharding == cut


def test_is_nonpadding_with_a_size():
    loader = plugin.DALIGenericIterator([noise(), noise()], ["x", "y"], size=27)
    assert [flat(loader.is_nonpadding) for _ in loader] == [[1] * 16, [1] * 11 + [0] * 5]


@pytest.mark.parametrize("shards", [4, 2])
def test_checkpoints_resume_on_any_number_of_devices(numbered, shards):
    def make(count, **more):
        return plugin.data_iterator(
            numbered, ["i"], reader_name="R", devices=jax.devices()[:count]
        )(batch_size=4, random_shuffle=True, pad_last_batch=True, **more)

    loader = make(4)
    seen = flat([next(loader)["i"] for _ in range(2)])
    seen += flat([batch["i"] for batch in make(shards, checkpoints=loader.checkpoints())])
    assert sorted(seen) == list(range(24))


def test_wrong_calls_say_what_to_do(numbered, source):
    cut, names = sharding([4], "data"), ["x", "y"]
    iterator, sharded = (
        plugin.DALIGenericIterator,
        plugin.data_iterator(numbered, "i", sharding=cut),
    )
    partial = {"last_batch_policy": LastBatchPolicy.PARTIAL, "size": 9}
    for message, call in {
        "either sharding or devices": lambda: plugin.data_iterator(sharding=cut, devices=[]),
        "distinct JAX devices": lambda: plugin.data_iterator(devices=[0, 1]),
        "must be a jax.sharding.Sharding": lambda: iterator(noise(), names, sharding="data"),
        "is_nonpadding": lambda: iterator(noise(), names, sharding=cut, **partial),
        '"replace"': lambda: iterator(noise(on_error="skip"), names, sharding=cut),
        "Pad the samples": lambda: iterator(noise(), names, sharding=cut, ragged="list"),
        "multiple of that, not 6": lambda: iterator(noise(batch_size=6), names, sharding=cut),
        "3 pipelines": lambda: iterator([noise() for _ in range(3)], names, 9, sharding=cut),
        "one device for each": lambda: iterator(noise(), names, devices=jax.devices()),
        "global batch": lambda: sharded(batch_size=3),
        "shard_id follows": lambda: sharded(batch_size=4, shard_id=0),
    }.items():
        with pytest.raises(headrace.ArgumentError, match=message):
            call()
    with pytest.warns(UserWarning, match="a batch has 4 samples"):
        plugin.data_iterator(numbered, "i", reader_name="R", sharding=cut)(batch_size=7)
    with pytest.raises(headrace.ShapeError, match=r"'x'.*\(1, 1\), \(1, 2\)"):
        next(iterator([source([[1]]), source([[1, 2]])], ["x"], 2))
    with pytest.raises(headrace.ShapeError, match=r"'x' has the shape \(2, 1\)"):
        next(iterator(source([1, 2]), ["x"], sharding=sharding([2, 2], "data", "model")))


def test_the_loader_gives_each_sample_once(reader):
    batches = [indices for (indices,) in plugin.Loader(reader(7, 4))]
    assert all(isinstance(batch, jax.Array) for batch in batches)
    assert [flat(batch) for batch in batches] == [[0, 1, 2, 3], [4, 5, 6]]

    cut = sharding([2, 2], "data")
    (batch,) = plugin.Loader(reader(7, 4), ["i"], sharding=cut, drop_last=True)
    assert (flat(batch["i"]), batch["i"].sharding) == ([0, 1, 2, 3], cut)
    with pytest.raises(headrace.ArgumentError, match="drop_last=True"):
        plugin.Loader(reader(7, 4), sharding=cut)


def test_peeking_changes_nothing(numbered):
    from clu.data import ArraySpec

    make = clu.peekable_data_iterator(numbered, ["i"], reader_name="R")
    loader = make(batch_size=8)
    assert loader.element_spec == {"i": ArraySpec(np.dtype(np.int32), (8, 1))}
    for start in 0, 8, 16:
        peeked = loader.peek_async().result()
        assert flat(peeked["i"]) == list(range(start, start + 8))
        resumed = make(batch_size=8, checkpoints=loader.checkpoints())
        assert flat(next(resumed)["i"]) == flat(peeked["i"])
        assert next(iter(loader)) is peeked
    for call in loader.peek, loader.peek, loader.next:
        with pytest.raises(StopIteration):
            call()
    assert len(list(loader)) == 3


def test_a_peekable_iterator_keeps_its_shapes(source):
    loader = clu.DALIGenericPeekableIterator(source([[1]], [[1, 2]]), ["x"])
    next(loader)
    with pytest.raises(headrace.ShapeError, match=r"was int32 \(1, 1\), and is now int32 \(1, 2\)"):
        loader.peek()


def test_jax_function_is_an_operator(photos):
    flip = plugin.fn.jax_function(jax.jit(jax.vmap(lambda image: image[:, ::-1])))
    seen = {}

    @plugin.fn.jax_function(num_outputs=2)
    def split(images):
        results = images + 1, images.max(axis=(1, 2))
        seen.setdefault("addresses", [x.unsafe_buffer_pointer() for x in (images, results[0])])
        return results

    @pipeline_def(batch_size=3, num_threads=1)
    def graph():
        images = fn.resize(fn.decoders.image(fn.readers.file(file_root=photos)[0]), size=(20, 30))
        return images, fn.flip(flip(images)), *split(images)

    images, twice, brighter, most = graph().run()
    np.testing.assert_array_equal(twice.as_array(), images.as_array())
    np.testing.assert_array_equal(brighter.as_array(), images.as_array() + 1)
    np.testing.assert_array_equal(most.as_array(), images.as_array().max(axis=(1, 2)))
    assert [x.layout() for x in (twice, brighter, most)] == ["HWC", "HWC", ""]
    assert seen["addresses"] == [images.data_ptr(), brighter.data_ptr()]


def test_jax_function_options(source):
    calls = []

    def centred(x):
        calls.append(x.sharding)
        return x - x.mean(axis=0)

    @pipeline_def(batch_size=8, num_threads=1)
    def graph(cut):
        x = fn.random.uniform(shape=[4])
        plugin.fn.jax_function(lambda: calls.append("kept"), num_outputs=0)()
        plugin.fn.jax_function(lambda: calls.append("dropped"), num_outputs=0, preserve=False)()
        return x, plugin.fn.jax_function(centred, sharding=cut, output_layouts="W")(x)

    cut = sharding([2, 2], "data", "model")
    x, y = graph(cut).run()
    np.testing.assert_allclose(y.as_array(), x.as_array() - x.as_array().mean(axis=0), atol=1e-6)
    assert (y.layout(), set(calls)) == ("W", {"kept", cut})


@pytest.mark.parametrize(
    ("samples", "function", "message"),
    [
        ([[1], [1, 2]], lambda x: x, r"input 0 is \(2,\) here, but \(1,\)"),
        ([[1], [2]], lambda x: x[:1], "1 samples, not 2"),
        ([[1], [2]], lambda x: 1 // 0, "ZeroDivisionError"),
    ],
)
def test_jax_function_errors_name_the_line(samples, function, message):
    @pipeline_def(batch_size=2, num_threads=1)
    def graph():
        given = fn.external_source(lambda: [np.int32(x) for x in samples])
        return plugin.fn.jax_function(function)(given)

    with pytest.raises(headrace.DataError, match=rf"(?s)jax_function \(.*test_jax.py.*{message}"):
        graph().run()


TWO_PROCESSES = """
import sys, jax, numpy as np, headrace
headrace.alias.install()
from nvidia.dali import fn
from nvidia.dali.plugin.jax import Loader, data_iterator
from nvidia.dali.plugin.jax.clu import peekable_data_iterator

root, address, rank = sys.argv[1:]
jax.config.update("jax_num_cpu_devices", 2)
jax.config.update("jax_cpu_collectives_implementation", None)
jax.distributed.initialize(
    address, 2, int(rank), cluster_detection_method="deactivate", coordinator_bind_address=address
)
mesh = jax.sharding.Mesh(jax.devices("cpu"), "data")

@data_iterator(output_map=["i"], reader_name="R", sharding=jax.NamedSharding(mesh, jax.P("data")))
def indices(shard_id, num_shards):
    return fn.readers.file(
        files=[root] * 8, labels=list(range(8)), shard_id=shard_id, num_shards=num_shards, name="R"
    )[1]

(batch,) = indices(batch_size=8)
print(batch["i"].shape, [np.ravel(x.data).tolist() for x in batch["i"].addressable_shards])

graph = lambda: fn.readers.file(files=[root] * 8, labels=list(range(8)))[1]
for options in {}, {"sharding": batch["i"].sharding, "drop_last": True}:
    ((own,),) = Loader(headrace.pipeline_def(graph)(batch_size=4), **options)
    print(own.shape, np.ravel([x.data for x in own.addressable_shards]).tolist())
"""


def test_two_processes_make_one_global_batch_under_dalis_names(photos):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    command = [sys.executable, "-c", TWO_PROCESSES, next(photos.glob("*/*.jpg")), address]
    ranks = [subprocess.Popen([*command, r], stdout=subprocess.PIPE, text=True) for r in "01"]
    try:
        printed = [rank.communicate(timeout=120)[0] for rank in ranks]
    finally:
        for rank in ranks:
            rank.kill()
    assert [text.splitlines() for text in printed] == [
        ["(8, 1) [[0, 1], [2, 3]]", "(4, 1) [0, 1, 2, 3]", "(8, 1) [0, 1, 2, 3]"],
        ["(8, 1) [[4, 5], [6, 7]]", "(4, 1) [4, 5, 6, 7]", "(8, 1) [4, 5, 6, 7]"],
    ]
