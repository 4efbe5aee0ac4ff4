"""DALI 1.53's results, kept in files so that the tests run without DALI.

After changing a table, record it again: `make record FAMILY=images`.
"""

import json
import lzma
import math
import sys
from pathlib import Path

import numpy as np
from parity.runner import Output, run_in_dali
from parity.table import FAMILIES, table_of


def _file(family):
    """One line of JSON with the names, layouts, types and shapes, and then all samples' bytes."""
    return Path(__file__).with_name("recorded") / f"{family}.xz"


def ask_dali(family):
    """The digest of every case, by its name."""
    cases = table_of(family).cases
    results = dict(zip(cases, run_in_dali(case.call for case in cases.values()), strict=True))
    refused = [f"{name}: {text}" for name, text in results.items() if isinstance(text, str)]
    assert not refused, "\n\n".join(refused)
    return {name: cases[name].digest(outputs) for name, outputs in results.items()}


def save(family, results):
    index = {
        name: [(layout, [(x.dtype.str, x.shape) for x in samples]) for samples, layout in outputs]
        for name, outputs in results.items()
    }
    data = [x.tobytes() for outputs in results.values() for out in outputs for x in out.samples]
    _file(family).write_bytes(lzma.compress(b"".join([json.dumps(index).encode(), b"\n", *data])))


def load(family):
    with lzma.open(_file(family)) as file:

        def read(dtype, shape):
            data = file.read(math.prod(shape) * np.dtype(dtype).itemsize)
            return np.frombuffer(data, dtype).reshape(shape)

        return {
            name: [Output([read(*x) for x in samples], layout) for layout, samples in outputs]
            for name, outputs in json.loads(file.readline()).items()
        }


if __name__ == "__main__":
    for name in sys.argv[1:] or FAMILIES:
        save(name, ask_dali(name))
