"""Pipelines and models to export, and the tables of calls as exports."""

import numpy as np
from parity import runner
from parity.table import FAMILIES, table_of

import headrace
from headrace import fn, pipeline_def, types
from headrace._graph.external import Source

MEAN, STD = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]


@pipeline_def(batch_size=8, num_threads=1, device_id=None)
def validation(side=16):
    images = fn.decoders.image(fn.external_source(name="image", dtype=types.UINT8))
    images = fn.resize(images, resize_shorter=side * 8 // 7)
    return fn.crop_mirror_normalize(images, crop=(side, side), mean=MEAN, std=STD)


def through(pipe, **inputs):
    """The pipeline's own first output."""
    given = {
        k: [np.frombuffer(y, np.uint8) if isinstance(y, bytes) else y for y in x]
        for k, x in inputs.items()
    }
    return pipe.run(**given)[0].as_array()


def jpegs(folder, count=4):
    return [path.read_bytes() for path in sorted(folder.rglob("*.jpg"))[:count]]


def calls():
    """The deterministic ones, by name."""
    cases = ((name, case) for family in FAMILIES for name, case in table_of(family).cases.items())
    return {name: case.call for name, case in cases if not case.measure and case.call.inputs}


def export_call(call, path, **options):
    """Its inputs and arguments for each sample become the export's inputs. Empty samples go."""
    pipe = runner.pipeline(headrace, call)
    sources = [x for x in pipe._defined_graph().nodes() if isinstance(x.operation, Source)]
    batches = [list(map(np.asarray, x.operation.source())) for x in sources]
    rows = [row for row in zip(*batches, strict=True) if all(x.size for x in row)]
    for i, node in enumerate(sources):
        node.name = f"input_{i}"
    sample = {node.name: [row[i] for row in rows] for i, node in enumerate(sources)}
    return headrace.export(pipe, path, sample=sample, **options) if rows else None
