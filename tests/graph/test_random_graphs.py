"""However a random graph is run, its results have the same bits."""

import numpy as np
import pytest
from support.graphs import STEPS, apply_graph, draw_graph
from support.photos import encode
from support.pipes import samples_of

import headrace
from headrace import Pipeline, fn
from headrace.pipeline.experimental import pipeline_def

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def draw_batches(seed):
    """Of three sizes. Odd seeds give files, and every tenth an image with no pixels."""
    rng = np.random.default_rng(seed)
    for count in (6, rng.integers(1, 7), 1):
        sizes = rng.integers(1, 40, (count if rng.random() < 0.7 else 1, 2))
        images = [
            rng.integers(0, 256, (*size, 3), np.uint8) for size in np.resize(sizes, (count, 2))
        ]
        if seed % 10 == 0:
            images[0] = images[0][:0]
        yield list(map(encode, images)) if seed % 2 else images, rng.random((count, 4), np.float32)


def define(seed):
    images = fn.external_source(name="images", layout=None if seed % 2 else "HWC")
    numbers = fn.external_source(name="numbers")
    outputs = apply_graph(
        draw_graph(seed), fn.decoders.image(images) if seed % 2 else images, numbers
    )
    return *outputs, fn.shapes(images), numbers


def results(pipe, seed):
    """All batches are kept until the last is made, so that none may overwrite another."""
    batches = []
    for images, numbers in draw_batches(seed):
        try:
            batches.append(pipe.run(images=images, numbers=numbers))
        except headrace.DataError:
            assert seed % 10 == 0
            batches.append(())
    return [
        [(x.layout(), [(one.shape, one.tobytes()) for one in samples_of(x)]) for x in batch]
        for batch in batches
    ]


@pytest.mark.parametrize("seed", range(100))
def test_fusion_threads_serializing_and_debug_mode_change_nothing(seed):
    make = pipeline_def(define, batch_size=6, num_threads=2, seed=1, enable_conditionals=True)
    names = [step.name for step in draw_graph(seed).steps]
    others = {"unfused": make(seed, disable_fusion=True, num_threads=1, prefetch_queue_depth=1)}
    if seed % 10:  # debug mode runs the unused steps too, which may refuse an empty image
        others["debug"] = make(seed, debug=True)
    if "python" not in names:
        others["stored"] = Pipeline.deserialize(make(seed).serialize(), num_threads=3)

    expected = results(make(seed), seed)

    for form, pipe in others.items():
        assert results(pipe, seed) == expected, (form, names)


def test_the_graphs_have_every_step():
    assert {step.name for seed in range(100) for step in draw_graph(seed).steps} == set(STEPS)
