"""The preprocessing and the model, as a SavedModel."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tensorflow as tf

from headrace._backends.portable import to_tensorflow
from headrace._errors import ArgumentError, Error
from headrace.serve._export import models, tf_decoders
from headrace.serve._export.inputs import Input
from headrace.serve._export.tracing import Trace


def _function(trace: Trace, inputs: Sequence[Input], model: Any) -> tuple[Any, Any]:
    """The preprocessing alone, and the whole."""

    def one_sample(given: Sequence[Any]) -> list[Any]:
        decoded = (
            tf_decoders.decode(x, y) if x.decoder else y for x, y in zip(inputs, given, strict=True)
        )
        known = dict(zip(trace.inputs.values(), decoded, strict=True))
        results = to_tensorflow.compute(trace.outputs, known)
        return list(map(tf.ensure_shape, results, trace.shapes))

    def preprocess(*given: Any) -> list[Any]:
        forms = [
            tf.TensorSpec(y, x.dtype) for x, y in zip(trace.outputs, trace.shapes, strict=True)
        ]
        return list(
            tf.map_fn(one_sample, list(given), fn_output_signature=forms, parallel_iterations=8)
        )

    def serve(*given: Any) -> dict[str, Any]:
        prepared = preprocess(*given)
        return models.call_tensorflow(model or (lambda *x: x), prepared)

    entries = [x.entry for x in inputs]
    specs = [
        tf.TensorSpec([None], tf.string, x.name)
        if x.is_encoded
        else tf.TensorSpec((None, *x.shape), x.dtype, x.name)
        for x in entries
    ]
    return tuple(
        tf.function(x, input_signature=specs, autograph=False) for x in (preprocess, serve)
    )


def write(trace: Trace, inputs: Sequence[Input], model: Any, folder: Path) -> Any:
    """Return a function from inputs to the preprocessing's results, and the outputs."""
    for one in inputs:
        if not (
            one.entry.name.isidentifier() and one.entry.name.isascii() and one.entry.name[0] != "_"
        ):
            raise ArgumentError(
                f"A SavedModel cannot have an input {one.entry.name!r}. Use letters, digits and _."
            )
    preprocess, serve = _function(trace, inputs, model)
    try:
        signature = serve.get_concrete_function()
    except ArgumentError:
        raise
    except (ValueError, TypeError) as error:
        raise ArgumentError(f"The model does not take what the pipeline gives: {error}") from None
    # Only the variables are tracked, so that none of Keras's own objects is needed to load it.
    root = tf.Module()
    root.weights, root.serve = list(signature.variables), serve
    root.resources = (
        model if isinstance(model, tf.Module) and models.kind_of(model) != "keras" else None
    )
    tf.saved_model.save(root, str(folder), {"serving_default": signature})
    loaded = tf.saved_model.load(str(folder))

    def run(feed: Mapping[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        given = {name: tf.constant(x) for name, x in feed.items()}
        try:
            outputs = loaded.signatures["serving_default"](**given)
            return [x.numpy() for x in preprocess(*given.values())], {
                k: x.numpy() for k, x in outputs.items()
            }
        except tf.errors.OpError as error:
            raise Error(f"The SavedModel fails on a sample: {error.message[-500:]}") from None

    return run
