"""Runs a call in headrace or in NVIDIA DALI, by the same code.

DALI lives in another interpreter, so this module needs only NumPy, and calls are plain data.
"""

import importlib.util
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
    per_frame: bool = False  # the first axis of each value is then its frames


class Call(NamedTuple):
    operator: str
    inputs: tuple  # each a list of samples
    arguments: dict
    layout: str | tuple = ""  # of the first input, or of each
    batch_size: int = 3  # where there is no input to tell


class Program(NamedTuple):
    """Source text, written for DALI, that defines `graph(*inputs)`. It has `fn`, `types`, `np`."""

    source: str
    inputs: tuple
    options: dict
    layout: str | tuple = ""
    batch_size: int = 3


class Output(NamedTuple):
    samples: list
    layout: str


def _feed(library, samples, layout=""):
    return library.fn.external_source(source=lambda: samples, layout=layout or None)


def _inputs(library, call):
    layouts = [call.layout] if isinstance(call.layout, str) else list(call.layout)
    layouts += [""] * len(call.inputs)
    # In a pipeline with conditionals, DALI has a `zip` of its own, without `strict`.
    return [_feed(library, x, layouts[index]) for index, x in enumerate(call.inputs)]


def _apply(library, call):
    fn, types = library.fn, library.types

    def argument(value):
        if isinstance(value, Named):
            return getattr(types, value.name)
        if not isinstance(value, Each):
            return value
        dtype = "int32" if value.dtype == "filter" else value.dtype
        node = _feed(library, [np.array(item, dtype) for item in value.values])
        if value.dtype == "filter" and library.__name__ == "nvidia.dali":
            return fn.reinterpret(node, dtype=types.DALIDataType.INTERP_TYPE)
        return fn.per_frame(node) if value.per_frame else node

    function = fn
    for name in call.operator.split("."):
        function = getattr(function, name)
    arguments = {name: argument(x) for name, x in call.arguments.items()}
    return function(*_inputs(library, call), **arguments)


def _graph_of(library, program, folder):
    # Conditionals read a function's source, so it has to be in a file.
    path = Path(folder) / "program.py"
    header = "import numpy as np\nfrom nvidia.dali import fn, types\n"
    path.write_text((header + program.source).replace("nvidia.dali", library.__name__))
    spec = importlib.util.spec_from_file_location("program", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.graph


def _as_tuple(nodes):
    return tuple(nodes) if isinstance(nodes, (list, tuple)) else (nodes,)


def pipeline(library, call, **options):
    size = len(call.inputs[0]) if call.inputs else call.batch_size
    options |= {"batch_size": size, "num_threads": 1, "device_id": None, "seed": 1}
    options["prefetch_queue_depth"] = 1
    if isinstance(call, Program):
        with tempfile.TemporaryDirectory() as folder:
            graph = _graph_of(library, call, folder)

            @library.pipeline_def(**options | call.options)
            def define():
                return _as_tuple(graph(*_inputs(library, call)))

            pipe = define()
    else:
        with library.Pipeline(**options) as pipe:
            pipe.set_outputs(*_as_tuple(_apply(library, call)))
    return pipe


def run(library, call, **options):
    """One batch of `call`, as a list of `Output`. `options` go to the pipeline."""
    pipe = pipeline(library, call, **options)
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
        except Exception as error:
            results.append(str(error))
    Path(exchange).write_bytes(pickle.dumps(results))
