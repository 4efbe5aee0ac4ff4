"""The kinds of model that can be exported."""

from __future__ import annotations

import contextlib
import inspect
import io
import os
import tempfile
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from headrace._errors import ArgumentError, Error
from headrace._extras import need
from headrace._tape.batch import Array

if TYPE_CHECKING:
    from headrace.model import Model

Shape = tuple[int | None, ...]


def kind_of(model: Any) -> str:
    packages = {base.__module__.partition(".")[0] for base in type(model).__mro__}
    if isinstance(model, str | os.PathLike) or packages & {"onnx", "headrace"}:
        return "onnx"
    if packages & {"keras", "tf_keras"}:
        return "keras"
    if "torch" in packages:
        return "torch"
    if "tensorflow" in packages and callable(model):
        return "tensorflow"
    raise ArgumentError(
        "`model` must be an ONNX model or its file, a PyTorch module, a Keras model or a "
        f"tf.function, not a {type(model).__name__}."
    )


def opened(model: Any) -> Any:
    if model is None or kind_of(model) != "onnx":
        return model
    from headrace.model._editing.model import as_model

    return as_model(model)


def count_inputs(model: Any) -> int | None:
    """None if it takes whatever there is."""
    kind = kind_of(model)
    if kind == "onnx":
        return len(model.graph._feeds)
    if kind == "keras":
        return len(getattr(model, "inputs", None) or ()) or None
    with contextlib.suppress(ValueError):
        parameters = inspect.signature(
            model.forward if kind == "torch" else model
        ).parameters.values()
        return (
            sum(x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD for x in parameters)
            or None
        )
    return None


def call_tensorflow(model: Any, tensors: Sequence[Any]) -> dict[str, Any]:
    """The outputs, by their own names where they have any."""
    if hasattr(model, "compute_output_spec") or hasattr(model, "compute_output_shape"):  # Keras
        import tensorflow as tf

        form = getattr(model, "_inputs_struct", None)
        given = tensors[0] if len(tensors) == 1 else list(tensors)
        result = model(
            given if form is None else tf.nest.pack_sequence_as(form, tensors), training=False
        )
    else:
        result = model(*tensors)
    if isinstance(result, dict) or hasattr(result, "_asdict"):
        return dict(result if isinstance(result, dict) else result._asdict())
    results = list(result) if isinstance(result, list | tuple) else [result]
    names = getattr(model, "output_names", None) or ()
    if len(names) != len(results):
        names = [f"output_{i}" for i in range(len(results))] if len(results) > 1 else ["output"]
    return dict(zip(names, results, strict=True))


def to_onnx(
    model: Any, examples: Sequence[Array], shapes: Sequence[Shape], tolerance: float
) -> Model:
    """With an open batch. `examples` are a batch of two."""
    import headrace.model as tools

    kind = kind_of(model)
    if kind == "onnx":
        firsts = [getattr(model.type_of(x), "shape", None) or (None,) for x in model.graph._feeds]
        if not any(isinstance(x[0], int) for x in firsts):
            return model.copy()  # type: ignore[no-any-return]
        outcome = tools.convert(model, batch="batch")
    elif kind == "torch":
        sizes = [
            [x or f"size_{i}_{axis}" for axis, x in enumerate(y)] for i, y in enumerate(shapes)
        ]
        kinds = [
            tools.Type(x.dtype.name, ("batch", *y)) for x, y in zip(examples, sizes, strict=True)
        ]
        outcome = tools.from_torch(model, list(zip(kinds, examples, strict=True)))
    else:
        return _from_tensorflow(model, examples, shapes, tolerance)
    if outcome.notes or not outcome.drift or outcome.drift.relative > tolerance:
        cause = " ".join(outcome.notes) or "Its outputs change."
        raise Error(f"The model cannot be given an open batch, in ONNX. {cause}")
    return outcome.model


def _from_tensorflow(
    model: Any, examples: Sequence[Array], shapes: Sequence[Shape], tolerance: float
) -> Model:
    import headrace.model as tools
    from headrace.model._running.differences import difference

    tf, converter = need("tensorflow", "This model"), need("tf2onnx", "Exporting it as ONNX")
    expected = call_tensorflow(model, [tf.constant(x) for x in examples])
    specs = [
        tf.TensorSpec((None, *y), x.dtype, f"features_{i}")
        for i, (x, y) in enumerate(zip(examples, shapes, strict=True))
    ]
    function = tf.function(lambda *tensors: call_tensorflow(model, tensors), autograph=False)
    with (
        tempfile.TemporaryDirectory(prefix="headrace-") as folder,
        warnings.catch_warnings(),
        contextlib.redirect_stdout(io.StringIO()),
    ):
        warnings.simplefilter("ignore")
        converter.convert.from_function(
            function, specs, opset=18, output_path=(path := f"{folder}/model.onnx")
        )
        converted = tools.load(path)
    converted._document.path = None
    found = tools.run(converted, dict(zip(converted.graph._feeds, examples, strict=True)))
    for name, value in expected.items():
        if (
            name not in found
            or difference(name, np.asarray(value), found[name]).relative > tolerance
        ):
            raise Error(f"tf2onnx changes the output {name!r}. Export a SavedModel instead.")
    return converted
