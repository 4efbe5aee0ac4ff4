import gc
import itertools
import weakref
from unittest import mock

import numpy as np
import pytest
from support.frameworks import Foreign, Lazy, Watched, aligned
from support.photos import encode, picture, reference
from support.pipes import take, train

import headrace
from headrace import fn, pipeline_def, types

pytestmark = pytest.mark.tensorflow

tf = Lazy("tensorflow")
plugin = Lazy("headrace.plugin.tf")


def address(tensor):
    return np.asarray(memoryview(tensor)).ctypes.data


def rows(batches, count=None):
    return [np.ravel(batch[0]).tolist() for batch in itertools.islice(batches, count)]


def fed(function=lambda x: x, batch_size=2, **source):
    graph = pipeline_def(lambda: function(fn.external_source(name="x", **source)))
    return graph(batch_size=batch_size, num_threads=1)


def test_a_dataset_gives_the_pipelines_own_buffers(photos):
    pipe, twin = Watched(train(photos)), train(photos)
    dataset = plugin.DALIDataset(
        pipeline=pipe,
        batch_size=8,
        output_shapes=((8, 3, 32, 32), (8)),
        output_dtypes=(tf.float32, tf.int32),
        device_id=0,
        num_threads=4,
    )
    assert isinstance(dataset, tf.data.Dataset)
    kept = list(dataset.take(12))
    assert [address(images) for images, _ in kept] == pipe.addresses
    for images, labels in kept:
        wanted = twin.run()
        np.testing.assert_array_equal(images, wanted[0].as_array(), strict=True)
        np.testing.assert_array_equal(labels, wanted[1].as_array()[:, 0], strict=True)


def test_buffers_and_the_pipeline_are_let_go(photos):
    pipe = Watched(train(photos))
    assert len(rows(plugin.DALIDataset(pipe), 150)) == 150
    assert len(set(pipe.addresses)) < 75
    alive = weakref.ref(pipe)
    del pipe
    gc.collect()
    assert alive() is None


def test_types_and_shapes_come_from_the_graph(photos):
    assert plugin.DALIDataset(train(photos)).element_spec == (
        tf.TensorSpec([8, 3, 32, 32], tf.float32),
        tf.TensorSpec([8, 1], tf.int32),
    )
    graph = pipeline_def(lambda: fn.pad(fn.decoders.image(fn.readers.file(file_root=photos)[0])))
    padded = plugin.DALIDataset(graph(batch_size=2, on_error="skip"))
    assert padded.element_spec == (tf.TensorSpec([None, None, None, 3], tf.uint8),)


@pytest.mark.parametrize(
    ("batch", "declared", "shape"),
    [
        (2, [None, 5], (2, 5)),
        (2, [2, None, None, None], (2, 1, 5, 1)),
        (2, [2, 5, 1, 1], (2, 5, 1, 1)),
        (1, [5], (5,)),
        (1, [None], (5,)),
    ],
)
def test_axes_of_length_one_come_and_go(batch, declared, shape):
    pipe = pipeline_def(lambda: types.Constant(np.ones((1, 5, 1), bool)))(batch_size=batch)
    (tensor,) = next(iter(plugin.DALIDataset(pipe, tf.bool, declared)))
    assert tensor.shape == shape


def test_every_iterator_starts_over_and_keeps_its_place(photos):
    pipe = train(photos, random_shuffle=True)
    wanted = take(train(photos, random_shuffle=True), 6).reshape(6, -1).tolist()
    dataset = plugin.DALIDataset(pipe)
    first, second = iter(dataset), iter(plugin.DALIDataset(pipe))
    assert rows(first, 2) == wanted[:2]
    assert rows(second, 5) == wanted[:5]
    assert rows(first, 2) == wanted[2:4]
    assert rows(dataset.take(2).repeat(2)) == wanted[:2] * 2


def test_the_pipelines_checkpoint_is_of_the_last_batch(reader):
    pipe = reader(20, 2)
    rows(plugin.DALIDataset(pipe), 3)
    graph = pipeline_def(lambda: pipe._graph_outputs[0])
    resumed = plugin.DALIDataset(graph(batch_size=2, checkpoint=pipe.checkpoint()))
    assert rows(resumed, 2) == rows(resumed, 2) == [[6, 7], [8, 9]]


def test_python_sources_run_and_end(source):
    dataset = plugin.DALIDataset(source([1, 2], [3]), tf.int64)
    assert rows(dataset) == rows(dataset) == [[1, 2], [3]]
    stale = iter(dataset)
    next(stale), rows(dataset, 1)
    with pytest.raises(tf.errors.InvalidArgumentError, match="a pipeline for each iterator"):
        next(stale)


def test_a_bad_sample_is_named_and_costs_one_batch(tmp_path):
    files = [tmp_path / f"{i}.jpg" for i in range(3)]
    for i, file in enumerate(files):
        file.write_bytes(encode(picture(i, 40, 40))[: 700 if i == 1 else None])

    @pipeline_def(batch_size=1, num_threads=1)
    def graph():
        jpegs, labels = fn.readers.file(files=files, labels=[0, 1, 2])
        return labels, fn.decoders.image(jpegs)

    for dataset in plugin.DALIDataset(graph()), plugin.Loader(graph()).as_dataset():
        batches = iter(dataset)
        assert rows(batches, 1) == [[0]]
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"DataError: .*1.jpg.*truncated"):
            next(batches)
        assert rows(batches, 1) == [[2]]
    pipe = graph(on_error="skip")
    with pytest.warns(UserWarning, match="1.jpg"):
        assert rows(plugin.DALIDataset(pipe), 2) == [[0], [2]]
    assert len(pipe.bad_samples) == 1


def test_wrong_calls_say_what_to_do(photos, source):
    pipe, both, make = train(photos), (tf.float32, tf.int32), plugin.DALIDataset
    with_inputs, numbers = plugin.experimental.DALIDatasetWithInputs, tf.data.Dataset.range(4)
    for message, call in {
        "Call the function": lambda: make(train),
        "the pipeline's is 8": lambda: make(pipe, batch_size=4),
        "has 2 outputs": lambda: make(pipe, tf.float32),
        "must be a tf.DType": lambda: make(pipe, (np.float32, np.int32)),
        "tuple of shapes": lambda: make(pipe, both, ("a", "b")),
        "Output 1 is int32, but was declared as int64": lambda: make(pipe, (tf.float32, tf.int64)),
        r"\(8, 3, 32, 32\), but": lambda: make(pipe, both, ((8, 32, 32, 3), None)),
        "old name": lambda: make(pipe, both, dtypes=both),
        "Give output_dtypes": lambda: make(source([1])),
        "Give output_signature": lambda: plugin.Loader(source([1])).as_dataset(),
        "nothing feeds it": lambda: make(fed(), tf.int64),
        "has 'y'": lambda: with_inputs(fed(), tf.int64, input_datasets={"y": numbers}),
        "must be a tf.data.Dataset": lambda: with_inputs(fed(), input_datasets={"x": [1]}),
        "single tensors": lambda: plugin.experimental.Input(numbers.enumerate()),
        "either `pipeline`": lambda: plugin.DALIIterator()(dtypes=both),
    }.items():
        with pytest.raises(headrace.Error, match=message):
            call()
    with pytest.warns(DeprecationWarning, match="output_dtypes"):
        make(pipe, dtypes=list(both))
    for message, dataset in {
        "is int64, but was declared as float32": make(source([1]), tf.float32),
        r"sample 1 is \(2,\). Resize, crop or fn.pad": make(source([[1], [1, 2]]), tf.int64),
        "ZeroDivisionError": make(fed(source=lambda: 1 // 0), tf.int32),
    }.items():
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            rows(dataset)


@pytest.mark.parametrize("count", [0, 1, 7])
def test_inputs_are_batched_and_none_is_lost(count):
    Input, numbers = plugin.experimental.Input, tf.data.Dataset.range(count)

    @pipeline_def(batch_size=2, num_threads=1, prefetch_queue_depth=3)
    def graph():
        return fn.external_source(name="a") + 10 * fn.external_source(name="b")

    inputs = {"a": numbers, "b": Input(numbers.batch(2), batch=True)}
    dataset = plugin.experimental.DALIDatasetWithInputs(graph(), tf.int64, input_datasets=inputs)
    wanted = [[11 * i for i in range(count)][at : at + 2] for at in range(0, count, 2)]
    assert rows(dataset, 1) == wanted[:1]
    assert rows(dataset) == rows(dataset) == wanted

    whole = plugin.experimental.DALIDatasetWithInputs(
        fed(), tf.int64, [2], input_datasets={"x": numbers}
    )
    assert len(rows(whole)) == count // 2


def test_inputs_may_be_files_bytes_or_images_of_any_shape(photos):
    paths = sorted(map(str, photos.glob("*/*.jpg")))[:5]
    encoded = tf.data.Dataset.from_tensor_slices(paths).map(tf.io.read_file)
    images = [reference(data) for data in encoded.as_numpy_iterator()]
    decoded = tf.data.Dataset.from_generator(
        lambda: iter(images), output_signature=tf.TensorSpec(None, tf.uint8)
    )

    def corner(image):
        return fn.crop(image, crop=(9, 9), crop_pos_x=0, crop_pos_y=0)

    for pipe, given in [
        (fed(lambda x: corner(fn.decoders.image(x))), encoded),
        (fed(corner), plugin.experimental.Input(decoded, layout="HWC")),
    ]:
        dataset = plugin.experimental.DALIDatasetWithInputs(
            pipe, output_dtypes=tf.uint8, input_datasets={"x": given}
        )
        got = np.concatenate([batch for (batch,) in dataset])
        np.testing.assert_array_equal(got, [image[:9, :9] for image in images])


def test_the_operation_runs_eagerly_in_a_function_and_in_a_session(photos):
    wanted = take(train(photos), 3)
    declared = {"shapes": [(8, 3, 32, 32), ()], "dtypes": [tf.float32, tf.int32], "device_id": 0}
    operation = plugin.DALIIterator()
    for wrap in lambda f: f, lambda f: tf.function(f, autograph=False):
        pipe = Watched(train(photos))
        step = wrap(lambda pipe=pipe: operation(pipeline=pipe, **declared))
        images = [step()[0] for _ in range(3)]
        np.testing.assert_array_equal(np.concatenate(images), wanted)
        assert list(map(address, images)) == pipe.addresses

    stored = {"serialized_pipeline": train(photos).serialize(), "dtypes": declared["dtypes"]}
    halves = [operation(batch_size=4, **stored)[0] for _ in range(2)]
    np.testing.assert_array_equal(np.concatenate(halves), wanted[:8])

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        images, labels = operation(pipeline=train(photos), **declared)
        assert (images.shape, labels.shape.rank) == ((8, 3, 32, 32), None)
        iterator = tf.compat.v1.data.make_initializable_iterator(plugin.DALIDataset(train(photos)))
        session.run(iterator.initializer)
        for tensor in images, operation(**stored)[0], iterator.get_next()[0]:
            got = [session.run(tensor) for _ in range(3)]
            np.testing.assert_array_equal(np.concatenate(got), wanted)


def test_the_operation_reports_errors_and_the_end(source):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        pipe = source([[1], [2]], [[1], [2, 3]])
        (tensor,) = plugin.DALIIterator()(pipe, dtypes=[tf.int64])
        assert session.run(tensor).tolist() == [[1], [2]]
        with pytest.raises(tf.errors.InvalidArgumentError, match=r"headrace\.ShapeError: Output 0"):
            session.run(tensor)
        with pytest.raises(tf.errors.OutOfRangeError):
            session.run(tensor)


@pytest.mark.parametrize("tail", [(), (1,), (4,), (2, 3)])
def test_sparse_outputs(source, tail):
    rng = np.random.default_rng(0)
    samples = [rng.random((count, *tail), np.float32) for count in (2, 0, 3)]
    wanted = np.full((3, 3, *tail), -1, np.float32)
    for row, sample in zip(wanted, samples, strict=True):
        row[: len(sample)] = sample

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        (boxes,) = plugin.DALIIterator()(source(samples), sparse=[True], dtypes=[tf.float32])
        got = session.run(tf.sparse.to_dense(boxes, -1))
    np.testing.assert_array_equal(got, wanted[..., 0] if tail == (1,) else wanted, strict=True)


def test_conversion():
    from headrace.plugin.tf._tensors import to_tensorflow

    array = aligned((8, 16))
    assert address(to_tensorflow(array, True, 0)) == array.ctypes.data
    for odd in array[:0], array.ravel()[1:], array[:, ::2], np.broadcast_to(array, (2, 8, 16)):
        np.testing.assert_array_equal(to_tensorflow(odd, False, None) + 1, odd + 1, strict=True)
    gpus = tf.config.list_logical_devices("CPU")[:1]
    with mock.patch.object(tf.config, "list_logical_devices", return_value=gpus):
        np.testing.assert_array_equal(to_tensorflow(array, True, 0), array)
        assert address(to_tensorflow(Foreign(array), True, 0)) == array.ctypes.data
        with pytest.raises(headrace.ArgumentError, match="device_id is 1"):
            to_tensorflow(array, True, 1)


def test_the_loader_and_its_dataset_give_the_same_epochs(reader, photos):
    loader = plugin.Loader(reader(7, 3), shuffle=True)
    dataset = plugin.Loader(reader(7, 3), shuffle=True).as_dataset()
    epochs = [rows(dataset) for _ in range(2)]
    assert epochs == [rows(loader) for _ in range(2)]
    assert epochs[0] != epochs[1]
    assert (len(dataset), sorted(itertools.chain(*epochs[1]))) == (3, list(range(7)))

    pipe = Watched(train(photos))
    assert [address(images) for images, _ in plugin.Loader(pipe)] == pipe.addresses
    pipe = Watched(train(photos))
    assert [address(images) for images, _ in plugin.Loader(pipe).as_dataset()] == pipe.addresses


def test_a_loaders_dataset_keeps_names_and_padding(photos, source):
    graph = pipeline_def(lambda: tuple(fn.readers.file(file_root=photos)), batch_size=5)
    loader = plugin.Loader(graph(), ["file", "class"], ragged={"file": "pad"}, drop_last=True)
    dataset = loader.as_dataset()
    assert dataset.element_spec == {
        "file": tf.TensorSpec([5, None], tf.uint8),
        "file_shape": tf.TensorSpec([5, 1], tf.int64),
        "class": tf.TensorSpec([5, 1], tf.int32),
    }
    sizes = [path.stat().st_size for path in sorted(photos.glob("*/*.jpg"))]
    assert np.ravel([batch["file_shape"] for batch in dataset]).tolist() == sizes[:20]

    dataset = plugin.Loader(source([1, 2], [3])).as_dataset((tf.TensorSpec([None], tf.int64),))
    assert rows(dataset) == rows(dataset) == [[1, 2], [3]]
