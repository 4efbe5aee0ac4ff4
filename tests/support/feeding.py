"""What the tests of `headrace.feed` share."""

import threading
import time
from concurrent.futures import Future

import numpy as np

from headrace import fn, pipeline_def

PATIENCE = 30  # seconds, which only a hang uses up


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.001)


def in_thread(function, *args):
    """A future, whose thread cannot keep a failed test run alive."""
    future = Future()

    def run():
        try:
            future.set_result(function(*args))
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


@pipeline_def(batch_size=4, num_threads=1, seed=5)
def numbered(root, count=24, **reader):
    """Each sample's number, and a random draw."""
    files = sorted(str(path) for path in root.rglob("*.jpg"))[:count]
    _, labels = fn.readers.file(files=files, labels=list(range(count)), name="Reader", **reader)
    return labels, fn.random.uniform()


def plain(batch):
    """A nest of arrays or TensorLists, as lists that compare with `==`."""
    if isinstance(batch, dict):
        return {key: plain(part) for key, part in batch.items()}
    if isinstance(batch, list | tuple):
        return [plain(part) for part in batch]
    return np.asarray(batch).tolist()


def read_events(folder):
    """By TensorBoard's own reader: for each tag, its steps and values."""
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    events = EventAccumulator(str(folder), {"scalars": 0, "images": 0, "tensors": 0}).Reload()
    tags = events.Tags()
    return (
        {tag: [(x.step, x.value) for x in events.Scalars(tag)] for tag in tags["scalars"]}
        | {
            tag: [(x.step, x.encoded_image_string) for x in events.Images(tag)]
            for tag in tags["images"]
        }
        | {
            tag: [(x.step, x.tensor_proto.string_val[0].decode()) for x in events.Tensors(tag)]
            for tag in tags["tensors"]
        }
    )
