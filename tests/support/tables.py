"""Runs one reader, here or in DALI."""

import os
import pickle
import subprocess

import numpy as np
from support.pipes import samples_of

from headrace import Pipeline

_IN_DALI = """
import operator, pickle, sys, warnings
import numpy as np
from nvidia.dali import Pipeline, fn
warnings.simplefilter("ignore")
name, size, calls = pickle.load(sys.stdin.buffer)
results = []
for arguments in calls:
    pipe = Pipeline(size, 1, None)
    with pipe:
        nodes = operator.attrgetter(name)(fn)(**arguments)
        pipe.set_outputs(*(nodes if isinstance(nodes, list) else [nodes]))
    pipe.build()
    arrays = [[np.array(sample) for sample in output] for output in pipe.run()]
    results.append([[(x.tobytes(), x.dtype.str, x.shape) for x in one] for one in arrays])
pickle.dump(results, sys.stdout.buffer)
"""


def reader_pipeline(reader, size, on_error="raise", **arguments):
    pipe = Pipeline(batch_size=size, num_threads=2, seed=1, on_error=on_error)
    with pipe:
        nodes = reader(name="Reader", **arguments)
        pipe.set_outputs(*(nodes if isinstance(nodes, (list, tuple)) else [nodes]))
    return pipe


def read(reader, size, **arguments):
    """The first batch, as a list of samples for each output."""
    return list(map(samples_of, reader_pipeline(reader, size, **arguments).run()))


def read_in_dali(name, size, calls):
    """What `read` gives, for each dictionary of arguments."""
    command = [os.environ["HEADRACE_DALI_PYTHON"], "-c", _IN_DALI]
    done = subprocess.run(command, input=pickle.dumps((name, size, calls)), capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return [
        [[np.frombuffer(data, kind).reshape(shape) for data, kind, shape in x] for x in outputs]
        for outputs in pickle.loads(done.stdout)
    ]


def assert_same(got, expected):
    """Lists of arrays, nested alike, with equal shapes, types and values."""
    if isinstance(expected, np.ndarray):
        np.testing.assert_array_equal(got, expected, strict=True)
    else:
        for one, other in zip(got, expected, strict=True):
            assert_same(one, other)


def spoilt(data, count):
    """Copies of `data` that are cut short, or have a few bytes changed."""
    generator = np.random.default_rng(len(data))
    for _ in range(count):
        yield data[: generator.integers(len(data))]
        changed = np.frombuffer(data, np.uint8).copy()
        changed[generator.integers(len(data), size=2)] = generator.choice(list(data), 2)
        yield changed.tobytes()
