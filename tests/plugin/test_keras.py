"""Keras on TensorFlow, and programs that need a process of their own."""

import subprocess
import sys

import numpy as np
import pytest
from support.frameworks import Lazy
from support.pipes import run_python

from headrace import fn, pipeline_def, types

pytestmark = [
    pytest.mark.tensorflow,
    # Keras's own variables, under NumPy 2.
    pytest.mark.filterwarnings("ignore:__array__ implementation doesn't accept a copy"),
]

keras = Lazy("keras")
plugin = Lazy("headrace.plugin.tf")

# 22 points, whose class is the sign of their sum.
POINTS = np.random.default_rng(0).normal(size=(22, 4)).astype(np.float32)
CLASSES = (POINTS.sum(axis=1) > 0).astype(np.int32)


@pytest.fixture(scope="module")
def points(tmp_path_factory):
    folder = tmp_path_factory.mktemp("points")
    for index, point in enumerate(POINTS):
        np.save(folder / f"{index:02}.npy", point)
    return folder


@pipeline_def(num_threads=1, seed=1)
def labelled(folder, **shard):
    files = sorted(folder.glob("*.npy"))
    data, labels = fn.readers.file(files=files, labels=CLASSES.tolist(), **shard)
    return fn.reshape(fn.reinterpret(data[-16:], dtype=types.FLOAT), shape=[4]), labels


def model_of(kind):
    class Subclassed(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(2, kernel_initializer="zeros")

        def call(self, x):
            return self.dense(x)

    if kind == "subclassed":
        model = Subclassed()
    else:
        x = keras.Input([4])
        model = keras.Model(x, keras.layers.Dense(2, kernel_initializer="zeros")(x))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.SGD(0.5), loss)
    return model


def check_training(model, dataset, order, batch, counted):
    """Against gradient descent in NumPy. `order` has the samples of each of two epochs."""
    steps = len(order[0]) // batch if counted else None
    model.fit(dataset, epochs=2, steps_per_epoch=steps, shuffle=False, verbose=0)
    x, weights = np.c_[POINTS, np.ones(22)], np.zeros((5, 2))

    def chances(rows):
        scores = np.exp(x[rows] @ weights)
        return scores / scores.sum(axis=1, keepdims=True)

    for epoch in order:
        for rows in np.split(epoch, range(batch, len(epoch), batch)):
            weights -= 0.5 * x[rows].T @ (chances(rows) - np.eye(2)[CLASSES[rows]]) / len(rows)
    rows = order[0]
    scores = model.predict(dataset, steps=steps, verbose=0)
    np.testing.assert_allclose(scores, x[rows] @ weights, atol=1e-4)  # float32 against float64
    loss = -np.log(chances(rows)[np.arange(len(rows)), CLASSES[rows]]).mean()
    assert model.evaluate(dataset, steps=steps, verbose=0) == pytest.approx(loss, abs=1e-4)


ENDLESS = np.arange(40).reshape(2, 20) % 22
EPOCHS = [np.arange(22)] * 2


@pytest.mark.parametrize("kind", ["functional", "subclassed"])
def test_fit_evaluate_and_predict(points, kind):
    dataset = plugin.DALIDataset(labelled(points, batch_size=4))
    check_training(model_of(kind), dataset, ENDLESS, 4, counted=True)
    dataset = plugin.Loader(labelled(points, batch_size=4)).as_dataset()
    check_training(model_of(kind), dataset, EPOCHS, 4, counted=False)


def test_under_a_distribution_strategy(points):
    result = run_python(
        """
        import sys, pathlib, numpy as np, tensorflow as tf, headrace
        (cpu,) = tf.config.list_physical_devices("CPU")
        halves = [tf.config.LogicalDeviceConfiguration()] * 2
        tf.config.set_logical_device_configuration(cpu, halves)
        headrace.alias.install()
        import nvidia.dali.plugin.tf as dali_tf
        from nvidia.dali.plugin.tf.experimental import DALIDatasetWithInputs
        from plugin.test_keras import ENDLESS, EPOCHS, POINTS, check_training, labelled, model_of

        folder = pathlib.Path(sys.argv[1])
        strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
        for kind in "functional", "subclassed":
            with strategy.scope():
                models = model_of(kind), model_of(kind)
            dataset = dali_tf.DALIDataset(labelled(folder, batch_size=4))
            check_training(models[0], dataset, ENDLESS, 4, counted=True)
            dataset = dali_tf.Loader(labelled(folder, batch_size=4)).as_dataset()
            check_training(models[1], dataset, EPOCHS, 4, counted=False)

        def for_replica(context):
            shard = context.input_pipeline_id
            with tf.device(f"CPU:{shard}"):
                pipe = labelled(folder, batch_size=3, shard_id=shard, num_shards=2)
                return dali_tf.DALIDataset(pipe, batch_size=3, device_id=shard)

        options = tf.distribute.InputOptions(
            experimental_place_dataset_on_device=True,
            experimental_fetch_to_device=False,
            experimental_replication_mode=tf.distribute.InputReplicationMode.PER_REPLICA,
        )
        points, _ = next(iter(strategy.distribute_datasets_from_function(for_replica, options)))
        np.testing.assert_array_equal(points.values, [POINTS[:3], POINTS[11:14]])
        """,
        points,
    )
    assert result.returncode == 0, result.stderr[-4000:]


LEAVES = """
import itertools, threading, numpy as np, tensorflow as tf
from headrace import fn, pipeline_def
from headrace.plugin.tf import DALIDataset

stuck = threading.Event()

def stalls(step):
    if step == 4:
        stuck.set()
        threading.Event().wait()
    return np.zeros((2, 1), np.float32)

def prefetching(graph):
    dataset = DALIDataset(pipeline_def(graph)(batch_size=2), tf.float32)
    batches = iter(dataset.repeat().prefetch(10**6))
    next(batches)
    return batches

busy = lambda: fn.random.uniform()
prefetching(busy)  # dropped while its thread is at work
kept = prefetching(busy), prefetching(lambda: fn.external_source(stalls))
stuck.wait()
raise SystemExit(7)
"""


def test_a_program_exits_while_tensorflow_prefetches_and_a_source_hangs():
    result = subprocess.run([sys.executable, "-c", LEAVES], capture_output=True, timeout=120)
    assert result.returncode == 7, result.stderr.decode()[-4000:]
    assert b"Traceback" not in result.stderr
