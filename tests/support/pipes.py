"""Runs a few operators on given samples."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np

from headrace import Pipeline, fn, pipeline_def


def samples_of(tensor_list):
    return [tensor_list.at(row) for row in range(len(tensor_list))]


def make(function, *inputs, layout=None, **settings):
    """A pipeline that applies `function` to `inputs`, each a list of samples, in every batch."""
    layouts = layout if isinstance(layout, list) else [layout] + [None] * len(inputs)
    size = len(inputs[0]) if inputs else 4
    pipe = Pipeline(**{"batch_size": size, "num_threads": 2, "seed": 1} | settings)
    with pipe:
        nodes = [
            fn.external_source([samples], cycle=True, layout=one)
            for samples, one in zip(inputs, layouts, strict=False)
        ]
        pipe.set_outputs(function(*nodes))
    return pipe


def run_op(function, *inputs, layout=None, **settings):
    """One batch as a list of arrays, or a list of those for several outputs.

    `layout` is the first input's, or a list with one for each.
    """
    outputs = make(function, *inputs, layout=layout, **settings).run()
    return samples_of(outputs[0]) if len(outputs) == 1 else list(map(samples_of, outputs))


@pipeline_def(batch_size=8, num_threads=2, seed=1)
def train(root, **reader):
    """The usual training pipeline, with small outputs."""
    jpegs, labels = fn.readers.file(file_root=root, name="Reader", **reader)
    images = fn.resize(fn.decoders.image_random_crop(jpegs), size=(32, 32))
    mirror = fn.random.coin_flip()
    return fn.crop_mirror_normalize(images, mirror=mirror, mean=128, std=64), labels


def take(pipe, batches, output=0):
    """The next batches of a dense output, joined."""
    return np.concatenate([pipe.run()[output].as_array() for _ in range(batches)])


def run_python(code, *args, timeout=120, **environment):
    """Run `code` in a new interpreter, which can import `support`."""
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, args)],
        capture_output=True,
        text=True,
        timeout=timeout,
        env=os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])} | environment,
    )
