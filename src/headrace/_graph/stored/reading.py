"""From bytes, which may be anything, to a graph. Every call is checked as a user's would be."""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from headrace._errors import DataError, Error
from headrace._graph.calls import add_node, check_names
from headrace._graph.external import external_source
from headrace._graph.nodes import DataNode, Node, isolated
from headrace._graph.outlines import outline, path_of
from headrace._graph.stored import values
from headrace._operators.schema import find

# Functions that call functions could otherwise unfold into billions from a few kilobytes.
MOST_NODES = 100_000
_DEVICES = {"cpu": "cpu", "gpu": "gpu"}
_SETTINGS = {"batch_size", "num_threads", "device_id", "seed"}
_SETTINGS |= {"output_dtype", "output_ndim", "output_layout"}
_SOURCE_ARGUMENTS = {"layout", "dtype", "ndim", "repeat_last", "no_copy", "blocking"}
# A protobuf that starts with its thread count and batch size, and has an operator's "device".
_PROTOBUF = re.compile(rb"[\x08\x10].*device", re.DOTALL)


class Stored(NamedTuple):
    outputs: list[DataNode]
    kept: list[Node]
    settings: dict[str, Any]


def _refusal(source: str, reason: str) -> DataError:
    subject = repr(source) if source else "This serialized pipeline"
    return DataError(f"{subject} {reason}", source, reason)


@contextlib.contextmanager
def blamed(source: str = "") -> Iterator[None]:
    """Puts what no graph from `fn` could raise down to damage."""
    try:
        yield
    except (Error, OSError, MemoryError, Warning):
        raise
    except Exception as error:
        raise _refusal(source, f"is damaged ({error!r:.200}). Serialize it again.") from None


def load(data: bytes | str, source: str = "") -> Stored:
    """`source` is the file, for errors."""
    refuse = functools.partial(_refusal, source)
    try:
        document = json.loads(data)
    except (ValueError, RecursionError):
        if isinstance(data, bytes) and _PROTOBUF.match(data):
            raise refuse(
                "is a protobuf from NVIDIA DALI, which headrace does not read. Run the code that "
                "defined the pipeline with headrace, and serialize it again."
            ) from None
        raise refuse("is cut short, or was not made by Pipeline.serialize().") from None
    if not isinstance(document, dict) or document.get("format") != values.FORMAT:
        raise refuse("was not made by Pipeline.serialize().")
    if document.get("version") != values.VERSION:
        raise refuse(
            f"has format version {document.get('version')!r:.20}, and this headrace reads up to "
            f"{values.VERSION}. Upgrade headrace."
        )

    with isolated() as kept, blamed(source):
        try:
            return Stored(_outputs(document), kept, _settings(document))
        except Error as error:
            raise refuse(f"cannot be opened. {error}") from None


def _outputs(document: Mapping[str, Any]) -> list[DataNode]:
    results = _Reader(document["functions"]).body(document["nodes"], [])
    outputs = [(_at(results, ref), device) for ref, device in document["outputs"]]
    return [DataNode(data._node, data._index, _DEVICES[device]) for data, device in outputs]


def _settings(document: Mapping[str, Any]) -> dict[str, Any]:
    for name in document["settings"].keys() - _SETTINGS:
        raise ValueError(f"the setting {name!r}")
    return {name: values.decode(value) for name, value in document["settings"].items()}


def _at(results: Sequence[Sequence[DataNode]], ref: Sequence[int]) -> DataNode:
    """`results` starts with the function's inputs."""
    node, index = ref
    if node < -1 or index < 0:
        raise ValueError(f"the reference {ref}")
    return results[node + 1][index]


class _Reader:
    def __init__(self, functions: Sequence[Mapping[str, Any]]) -> None:
        self._functions = functions
        self._count = 0

    def body(
        self, entries: Sequence[Mapping[str, Any]], inputs: list[DataNode]
    ) -> list[list[DataNode]]:
        results = [inputs]
        draws = [object() for _ in entries]
        for place, entry in enumerate(entries):
            self._count += 1
            if self._count > MOST_NODES:
                raise Error(f"It has more than {MOST_NODES:,} operators, which is the limit.")
            given = [_at(results, ref) for ref in entry.get("inputs", ())]
            if "function" in entry:
                function = self._functions[entry["function"]]
                with outline(str(function["name"])):
                    inner = self.body(function["nodes"], given)
                results.append([_at(inner, ref) for ref in function["outputs"]])
                continue
            arguments = {key: values.decode(x) for key, x in entry.get("arguments", {}).items()}
            arguments |= {key: _at(results, x) for key, x in entry.get("per_sample", {}).items()}
            made = _make(entry, given, arguments, draws[entry.get("draws", place)])
            results.append(made if isinstance(made, list) else [made] * (made is not None))
        return results


def _make(
    entry: Mapping[str, Any], inputs: list[DataNode], arguments: dict[str, Any], draws: object
) -> Any:
    name, label = entry["operator"], str(entry["label"])
    common = {key: entry[key] for key in ("name", "device", "preserve") if key in entry}
    if name == values.EXTERNAL_SOURCE:
        for key in arguments.keys() - _SOURCE_ARGUMENTS:
            raise ValueError(f"an external source with the argument {key!r}")
        data = external_source(**common, **arguments)
        data._node.label = path_of(data._node) + label
        return data
    if (operator := find(name)) is None:
        raise Error(
            f"It uses the operator {name!r}, which is not known here. Import the module or load "
            "the library that declares it first, or upgrade headrace."
        )
    try:
        check_names(operator, arguments)
        return add_node(operator, label, inputs, common | arguments, draws)
    except Error as error:
        raise Error(f"{label}: {error}") from None
