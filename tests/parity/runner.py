"""Runs a call in headrace or in NVIDIA DALI, by the same code.

DALI lives in another interpreter, so this module needs only NumPy, and calls are plain data.
"""

import os
import pickle
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Named(NamedTuple):
    """`types.<name>`, in whichever library runs the call."""

    name: str


class Each(NamedTuple):
    """An argument with its own value for each sample."""

    values: list
    dtype: str = "float32"  # or "filter"


class Call(NamedTuple):
    operator: str
    inputs: tuple  # each a list of samples
    arguments: dict
    layout: str = ""
    batch_size: int = 3  # where there is no input to tell


class Output(NamedTuple):
    samples: list
    layout: str


def run(library, call, **options):
    """One batch of `call`, as a list of `Output`. `options` go to the pipeline."""
    fn, types = library.fn, library.types

    def feed(samples, layout=""):
        return fn.external_source(source=lambda: samples, layout=layout or None)

    def argument(value):
        if isinstance(value, Named):
            return getattr(types, value.name)
        if not isinstance(value, Each):
            return value
        dtype = "int32" if value.dtype == "filter" else value.dtype
        node = feed([np.array(item, dtype) for item in value.values])
        if value.dtype == "filter" and library.__name__ == "nvidia.dali":
            return fn.reinterpret(node, dtype=types.DALIDataType.INTERP_TYPE)
        return node

    function = fn
    for name in call.operator.split("."):
        function = getattr(function, name)
    size = len(call.inputs[0]) if call.inputs else call.batch_size
    pipe = library.Pipeline(
        batch_size=size, num_threads=1, device_id=None, seed=1, prefetch_queue_depth=1, **options
    )
    with pipe:
        inputs = [feed(x, "" if index else call.layout) for index, x in enumerate(call.inputs)]
        nodes = function(*inputs, **{name: argument(x) for name, x in call.arguments.items()})
        pipe.set_outputs(*(nodes if isinstance(nodes, (list, tuple)) else [nodes]))
    pipe.build()
    return [
        Output([np.array(batch[row]) for row in range(len(batch))], batch.layout())
        for batch in pipe.run()
    ]


def run_in_dali(calls):
    """For each call, its outputs in DALI, or the text of DALI's error."""
    python = os.environ.get("HEADRACE_DALI_PYTHON")
    if not python:
        raise RuntimeError("Set HEADRACE_DALI_PYTHON to an interpreter that has NVIDIA DALI.")
    with tempfile.TemporaryDirectory() as folder:
        exchange = Path(folder) / "exchange.pickle"
        exchange.write_bytes(pickle.dumps(list(calls)))
        program = "import sys, parity.runner; parity.runner.answer(sys.argv[1])"
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        subprocess.run([python, "-B", "-c", program, exchange], env=environment, check=True)
        return pickle.loads(exchange.read_bytes())


def answer(exchange):
    """The other side of `run_in_dali`."""
    from nvidia import dali

    results = []
    for call in pickle.loads(Path(exchange).read_bytes()):
        try:
            results.append(run(dali, call))
        except (RuntimeError, TypeError, ValueError, IndexError) as error:
            results.append(str(error))
    Path(exchange).write_bytes(pickle.dumps(results))
