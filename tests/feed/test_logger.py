import itertools
import shutil
import types

import numpy as np
import pytest
from support.feeding import numbered, read_events, until
from support.photos import picture, reference
from support.pipes import make, train

import headrace
from headrace.feed import InfeedQueue, TensorBoardLogger, _logger
from headrace.plugin.numpy import DALIGenericIterator, Loader


@pytest.fixture(autouse=True)
def _reader_without_tensorflow(monkeypatch):
    """TensorBoard's switch for that. Importing it would take seconds, and start threads."""
    monkeypatch.setattr("tensorboard.compat.notf", None, raising=False)


@pytest.fixture
def clock(monkeypatch):
    clock = types.SimpleNamespace(now=0.0, perf_counter=lambda: clock.now)
    monkeypatch.setattr(_logger, "time", clock)
    return clock


def test_throughput_and_waiting_are_those_of_the_loop(tmp_path, clock):
    def source():
        for _ in range(5):
            clock.now += 0.25
            yield {"names": "text", "x": np.zeros((8, 2))}

    with TensorBoardLogger(tmp_path, every=2, step=100) as logger:
        for _ in range(2):
            clock.now += 1000  # validation, between the epochs
            for _ in logger.watch(source()):
                clock.now += 0.75
        logger.scalars({"loss": np.float32([0.5])})
    events = read_events(tmp_path)
    # An epoch's first point has two waits and one step of work.
    steps = [102, 104, 105, 107, 109, 110]
    assert events.keys() == {"loss"} | {
        f"input/{name}"
        for name in ("samples_per_second", "wait_ms", "wait_fraction", "bad_samples")
    }
    assert events["input/wait_ms"] == [(step, 250) for step in steps]
    for tag, values in ("samples_per_second", [12.8, 8, 8]), ("wait_fraction", [0.4, 0.25, 0.25]):
        np.testing.assert_allclose(events[f"input/{tag}"], np.c_[steps, values * 2], rtol=1e-6)
    assert events["loss"] == [(110, 0.5)]


def test_a_queues_depth_is_logged_and_points_can_be_read_at_once(tmp_path):
    queue, logger = (
        InfeedQueue(itertools.count(), prefetch_depth=5),
        TensorBoardLogger(tmp_path, every=2),
    )
    batches = iter(logger.watch(queue))
    for _ in range(4):
        until(lambda: queue.depth == 5)
        next(batches)
    assert read_events(tmp_path)["input/queue_depth"] == [(2, 5), (4, 5)]


def test_a_pipelines_depth_is_its_finished_batches(tmp_path):
    pipe = make(lambda x: x, [np.ones(1)], prefetch_queue_depth=4)
    with TensorBoardLogger(tmp_path, every=1) as logger:
        batches = iter(logger.watch(pipe))
        next(batches)
        until(lambda: pipe._scheduler.ready == 3)
        next(batches)
    assert read_events(tmp_path)["input/queue_depth"] == [(1, 0), (2, 3)]


def test_samples_are_counted_in_every_form_of_batch(photos, tmp_path, clock):
    shards = [numbered(photos, shard_id=shard, num_shards=2) for shard in range(2)]
    ragged = [np.zeros(7), np.zeros(9), np.zeros(2)]
    sources = {
        8: DALIGenericIterator(shards, ["n", "r"], reader_name="Reader"),
        4: Loader(numbered(photos)),
        3: InfeedQueue(make(lambda x: x, ragged)),
        2: make(lambda x: x, ragged[:2]),
        6: [[np.zeros((6, 2)), np.zeros(6)]],
    }
    with TensorBoardLogger(tmp_path) as logger:
        for source in sources.values():
            batches = iter(logger.watch(source))
            clock.now += 1
            next(batches)
    assert [x for _, x in read_events(tmp_path)["input/samples_per_second"]] == list(sources)


@pytest.mark.filterwarnings("ignore:.*skipped")
@pytest.mark.parametrize("on_error", ["skip", "raise"])
def test_bad_samples_are_counted_and_named_once(photos, tmp_path, on_error):
    data = shutil.copytree(photos, tmp_path / "data")
    (data / "class1" / "0009.jpg").write_bytes(b"<html>")
    queue = InfeedQueue(Loader(train(str(data), on_error=on_error), shuffle=True))
    with TensorBoardLogger(tmp_path / "logs") as logger:
        for _ in range(2):
            batches = iter(logger.watch(queue))
            try:
                list(batches)
            except headrace.DataError:
                list(batches)
    events = read_events(tmp_path / "logs")
    assert [count for _, count in events["input/bad_samples"]] == [1, 1]
    ((_, text),) = events["input/bad_sample_list"]
    assert "0009.jpg" in text


def test_images_are_found_and_shown_at_intervals(tmp_path):
    images = np.stack([picture(seed, 20, 30) for seed in range(3)])
    batch = {"boxes": np.zeros((3, 2, 9, 4)), "images": images}
    with TensorBoardLogger(tmp_path, max_images=2, images_every=3) as logger:
        list(logger.watch([batch] * 5))
    events = read_events(tmp_path)
    assert "input/images/2" not in events
    for row in range(2):
        assert [step for step, _ in events[f"input/images/{row}"]] == [1, 4]
        assert np.array_equal(reference(events[f"input/images/{row}"][0][1]), images[row])


@pytest.mark.parametrize("form", [lambda x: x.as_tensor(), list], ids=["tensor", "samples"])
def test_images_are_found_in_a_pipelines_own_tensors(tmp_path, form):
    images = [picture(seed, 20, 30) for seed in range(3)]
    (output,) = make(lambda x: x, images).run()
    with TensorBoardLogger(tmp_path, max_images=2) as logger:
        list(logger.watch([form(output)]))
    events = read_events(tmp_path)
    assert "input/images/2" not in events
    assert np.array_equal(reference(events["input/images/1"][0][1]), images[1])


def test_normalised_planar_images_of_any_size_are_made_visible(tmp_path):
    small, large = picture(0, 16, 24), picture(1, 20, 500)
    small[0, :2] = large[0, :4:2] = [[0] * 3, [255] * 3]
    samples = [((x - np.float32(128)) / 64).transpose(2, 0, 1) for x in (small, large)]
    pipe = make(lambda x: [x * 0, x], samples)
    with TensorBoardLogger(tmp_path, images=lambda outputs: outputs[1]) as logger:
        next(iter(logger.watch(pipe)))
    events = read_events(tmp_path)
    assert np.array_equal(reference(events["input/images/0"][0][1]), small)
    assert np.array_equal(reference(events["input/images/1"][0][1]), large[::2, ::2])


def test_a_full_disk_ends_the_log_and_not_the_loop(tmp_path):
    logger = TensorBoardLogger(tmp_path, every=1)
    with open("/dev/full", "wb", buffering=0) as full:
        logger._file._writer._writer = full
        with pytest.warns(UserWarning, match="log ends here.*No space") as caught:
            assert list(logger.watch(range(3))) == [0, 1, 2]
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda path: TensorBoardLogger("s3://bucket/logs"), "local folder"),
        (lambda path: TensorBoardLogger(f"{__file__}/logs"), "Cannot write logs in"),
        (lambda path: TensorBoardLogger(path, every=0), "`every`"),
        (lambda path: TensorBoardLogger(path, images="data"), "must be a function"),
        (lambda path: TensorBoardLogger(path).scalars({"x": np.ones(2)}), "one number"),
    ],
)
def test_wrong_calls_are_refused(tmp_path, call, message):
    with pytest.raises(headrace.Error, match=message):
        call(tmp_path)
