"""A model file, from a request's values to predictions."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

import numpy as np

from headrace._errors import ArgumentError, Error, ShapeError, nearest
from headrace._files import FilePath
from headrace._tape.batch import Array
from headrace.serve import _manifest
from headrace.serve._preprocessing import Preprocessor, Samples, read_sample

if TYPE_CHECKING:
    from headrace.model import Runtime

T = TypeVar("T")
Values = dict[str, Any]


class Port(NamedTuple):
    """An input or output. `dtype` is NumPy's name, "bytes" for files, or "string". Open is None."""

    name: str
    dtype: str
    shape: tuple[int | None, ...] | None


class Predictor:
    """Made by `load`. Several threads may call it."""

    __module__ = "headrace.serve"

    def __init__(self, path: FilePath, batch_size: int, runtime: Runtime | None) -> None:
        import headrace.model as tools
        from headrace.serve._network import Network

        model, self.name = tools.load(path), Path(path).stem
        manifest, runtime = (
            _manifest.read(model.metadata, os.fspath(path)),
            runtime or tools.Runtime(),
        )
        self._batch_size, self._entries = batch_size, manifest.inputs if manifest else []
        self._handover = manifest.handover if manifest else []
        self._network = Network(
            tools.extract(model, inputs=self._handover) if manifest else model, runtime
        )
        self._preprocessor = manifest and Preprocessor(
            manifest.pipeline, self._entries, batch_size, runtime.threads
        )
        self.outputs = [Port(*x) for x in self._network.outputs]
        self.inputs = [
            Port(x.name, "bytes", (None,))
            if x.is_encoded
            else Port(x.name, x.dtype, (None, *x.shape))
            for x in self._entries
        ] or [Port(*x) for x in self._network.inputs]
        self._merges = self._network.is_batched and (
            not self._preprocessor or self._preprocessor.is_independent
        )

    def __repr__(self) -> str:
        return f"<Predictor {self.name!r} of {[x.name for x in self.inputs]}>"

    def predict(self, inputs: Any = None, /, **named: Any) -> dict[str, Array]:
        """Takes a batch for each input: by keyword, in a dict, or alone if there is one input.

        Files are given as bytes or `Path`s, in a list or alone. The outputs have a row for each.
        """
        if inputs is not None and not isinstance(inputs, Mapping):
            if len(self.inputs) != 1:
                raise ArgumentError(f"Name the inputs, which are {[x.name for x in self.inputs]}.")
            inputs = {self.inputs[0].name: inputs}
        values = {**(inputs or {}), **named}
        for port in self.inputs:
            if port.dtype == "bytes" and port.name in values:
                given = values[port.name]
                files = [given] if isinstance(given, os.PathLike) else given
                values[port.name] = (
                    [_read(x) for x in files] if isinstance(files, list | tuple) else files
                )
        return self._run([self._checked(values)])[0]

    __call__ = predict

    def predict_each(self, requests: Sequence[Mapping[str, Any]]) -> list[dict[str, Array] | Error]:
        """For a server of your own. They run as one batch, and a bad one gives its error."""
        checked = [_or_error(self._checked, x) for x in requests]
        results = iter(self._run_each([x for x in checked if not isinstance(x, Error)]))
        return [x if isinstance(x, Error) else next(results) for x in checked]

    def _run_each(self, requests: Sequence[Values]) -> list[dict[str, Array] | Error]:
        """A batch that fails is halved until the bad requests stand alone."""
        if len(requests) == 1 or (requests and self._merges):
            results = _or_error(self._run, requests)
            if not isinstance(results, Error):
                return [*results]
            if len(requests) == 1:
                return [results]
        half = len(requests) // 2
        return self._run_each(requests[:half]) + self._run_each(requests[half:]) if requests else []

    def close(self) -> None:
        if self._preprocessor:
            self._preprocessor.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _checked(self, values: Mapping[str, Any]) -> Values:
        known = [x.name for x in self.inputs]
        for name in values.keys() - known:
            raise ArgumentError(
                f"The model has no input {name!r}, only {known}.{nearest(name, known)}"
            )
        for name in (x for x in known if x not in values):
            raise ArgumentError(f"The input {name!r} is missing.")
        checked = {
            x.name: _fitted(x, values[x.name], bool(self._preprocessor)) for x in self.inputs
        }
        if self._preprocessor or self._merges:
            counts = {name: len(x) for name, x in checked.items()}
            if len(set(counts.values())) > 1 or 0 in counts.values():
                raise ArgumentError(
                    f"The inputs need the same number of samples, from 1 up: {counts}."
                )
        return checked

    def _size(self, values: Values) -> int:
        return len(next(iter(values.values()))) if self._preprocessor or self._merges else 1

    def _run(self, requests: Sequence[Values]) -> list[dict[str, Array]]:
        """Several requests only if `_merges`. Those whose tensors are alike run as one batch."""
        feeds = self._preprocessed(requests) if self._preprocessor else requests
        if not self._merges:
            return [self._network.run(x) for x in feeds]
        groups: dict[Any, list[int]] = {}
        for i, feed in enumerate(feeds):
            groups.setdefault(tuple(x.shape[1:] for x in feed.values()), []).append(i)
        results: list[Any] = [None] * len(feeds)
        for group in groups.values():
            joined = {name: _joined([feeds[i][name] for i in group]) for name in feeds[0]}
            ends = np.cumsum([len(next(iter(feeds[i].values()))) for i in group]).tolist()
            parts = [self._network.run(x) for x in self._batches(joined)]
            outputs = {name: _joined([x[name] for x in parts]) for name in parts[0]}
            for i, start, end in zip(group, [0, *ends], ends, strict=False):
                results[i] = {name: x[start:end] for name, x in outputs.items()}
        return results

    def _batches(self, values: Values) -> list[Values]:
        starts = range(0, len(next(iter(values.values()))), self._batch_size)
        return [{name: x[i : i + self._batch_size] for name, x in values.items()} for i in starts]

    def _preprocessed(self, requests: Sequence[Values]) -> list[Values]:
        assert self._preprocessor
        merged = {name: [y for x in requests for y in x[name]] for name in requests[0]}
        batches = [self._preprocessor.run(x) for x in self._batches(merged)]
        columns = [
            x[0] if len(x) == 1 else [y for part in x for y in part]
            for x in zip(*batches, strict=True)
        ]
        feeds, start = [], 0
        for size in map(self._size, requests):
            parts = (_dense(x[start : start + size]) for x in columns)
            feeds.append(dict(zip(self._handover, parts, strict=True)))
            start += size
        return feeds


def _or_error(function: Callable[[Any], T], argument: Any) -> T | Error:
    try:
        return function(argument)
    except Error as error:
        return error.with_traceback(None)


def _joined(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _dense(samples: Samples) -> Array:
    if isinstance(samples, np.ndarray):
        return samples
    if len(shapes := sorted({x.shape for x in samples})) > 1:
        raise ShapeError(
            f"After preprocessing, the samples have the shapes {shapes[0]} and {shapes[1]}, and so "
            "make no batch. Give them one at a time."
        )
    return np.stack(samples)


def _read(file: Any) -> Any:
    return read_sample(file) if isinstance(file, os.PathLike) else file


def _fitted(port: Port, value: Any, may_be_ragged: bool) -> Any:
    if port.dtype == "bytes":
        is_one = isinstance(value, bytes | bytearray | memoryview) or (
            isinstance(value, np.ndarray) and value.dtype == np.uint8 and value.ndim == 1
        )
        files = (
            [value]
            if is_one
            else value.ravel()
            if getattr(value, "dtype", None) == np.dtype(object)
            else value
        )
        try:
            if any(getattr(x, "ndim", 1) != 1 or getattr(x, "itemsize", 1) != 1 for x in files):
                raise TypeError
            return [np.frombuffer(x, np.uint8) for x in files]
        except (TypeError, ValueError):
            raise ArgumentError(
                f"The input {port.name!r} takes encoded files: bytes, or in Python a Path too."
            ) from None
    if (
        may_be_ragged
        and isinstance(value, list)
        and value
        and all(isinstance(x, np.ndarray) for x in value)
    ):
        return [_array(port, x[None])[0, ...] for x in value]
    array = _array(port, value)
    return [array[i, ...] for i in range(len(array))] if may_be_ragged else array


def _array(port: Port, value: Any) -> Array:
    from headrace.model import Type
    from headrace.model._running.inputs import fitted

    try:
        return np.asarray(fitted(port.name, value, Type(port.dtype, port.shape)), order="C")
    except ArgumentError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise ArgumentError(
            f"The input {port.name!r} is no tensor of {port.dtype}: {error}"
        ) from None


def load(path: FilePath, *, batch_size: int = 32, runtime: Runtime | None = None) -> Predictor:
    """Open an exported or a plain ONNX file. It needs none of the code that defined the model.

    An export's preprocessing runs natively, from encoded files on. More than `batch_size` samples
    are computed in parts. `runtime` is a `headrace.model.Runtime`.
    """
    if isinstance(batch_size, bool) or not isinstance(batch_size, int) or batch_size < 1:
        raise ArgumentError(f"`batch_size` must be a whole number from 1 up, not {batch_size!r}.")
    if os.path.exists(os.path.join(path, "saved_model.pb")) or os.path.exists(
        os.path.join(path, "1", "saved_model.pb")
    ):
        raise ArgumentError(
            f"{os.fspath(path)!r} is a SavedModel, for TensorFlow Serving or tf.saved_model.load."
        )
    return Predictor(path, batch_size, runtime)
