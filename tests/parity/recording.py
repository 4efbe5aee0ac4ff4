"""DALI's results, kept in a file so that the tests run without DALI.

After changing a table, record them again, from the `tests` folder:

    HEADRACE_DALI_PYTHON=/path/to/python ../.venv/bin/python -m parity.recording
"""

import json
import lzma
import math
from pathlib import Path

import numpy as np
from parity.calls import CALLS
from parity.distributions import DISTRIBUTIONS, quantiles
from parity.runner import Output, run_in_dali

# One line of JSON with the names, layouts, types and shapes, and then all samples' bytes.
FILE = Path(__file__).with_name("dali-1.53.xz")


def ask_dali():
    """The outputs of every call, by its name."""
    calls = CALLS | DISTRIBUTIONS
    results = dict(zip(calls, run_in_dali(calls.values()), strict=True))
    refused = {name: text for name, text in results.items() if isinstance(text, str)}
    assert not refused, refused
    for name, call in DISTRIBUTIONS.items():
        results[name] = [quantiles(call, results[name][0])]
    return results


def save(results):
    index = {
        name: [(layout, [(x.dtype.str, x.shape) for x in samples]) for samples, layout in outputs]
        for name, outputs in results.items()
    }
    data = [x.tobytes() for outputs in results.values() for out in outputs for x in out.samples]
    FILE.write_bytes(lzma.compress(b"".join([json.dumps(index).encode(), b"\n", *data])))


def load():
    with lzma.open(FILE) as file:

        def read(dtype, shape):
            data = file.read(math.prod(shape) * np.dtype(dtype).itemsize)
            return np.frombuffer(data, dtype).reshape(shape)

        return {
            name: [Output([read(*x) for x in samples], layout) for layout, samples in outputs]
            for name, outputs in json.loads(file.readline()).items()
        }


if __name__ == "__main__":
    save(ask_dali())
