"""Writes the source of an `nn.Module`. The model's names reach it through `Names` alone."""

from __future__ import annotations

import ast
import functools
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from headrace.model._core import tensors
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.graph import Graph, Node, function_name
from headrace.model._core.inference import Inference
from headrace.model._torch import arithmetic, layers, movement, naming  # noqa: F401
from headrace.model._torch.call import RULES, Call, Refusal, State, torch_type

_MODULE = '''\
"""A PyTorch module, written from an ONNX model. `load()` gives it with its weights."""

{imports}


class Model(nn.Module):
    def __init__(self) -> None:
{members}

    def forward({parameters}):
{body}


def load() -> Model:
    model = Model()
    with np.load(Path(__file__).with_suffix(".npz")) as weights:
        model.load_state_dict({{name: torch.from_numpy(weights[name]) for name in weights}})
    return model.eval()
'''
_IMPORTS = {
    "math.": "import math",
    "Sequence[": "from collections.abc import Sequence",
    "Path(": "from pathlib import Path",
    "Any": "from typing import Any",
    "np.": "\nimport numpy as np",
    "torch.": "import torch",
    "F.": "import torch.nn.functional as F",
    "nn.": "from torch import Tensor, nn",
}
_DEVICE = """

@property
def device(self) -> torch.device:
    return self.anchor.device"""


@functools.cache
def _helpers() -> dict[str, str]:
    text = Path(__file__).with_name("helpers.py").read_text()
    lines = re.sub(r"  # type: ignore.*", "", text).replace("Ints", "Sequence[int]").split("\n")
    functions = (x for x in ast.parse(text).body if isinstance(x, ast.FunctionDef))
    return {x.name: "\n".join(lines[x.lineno - 1 : x.end_lineno]) for x in functions}


def _used_by(source: str) -> list[str]:
    found, pending = set[str](), [source]
    while pending:
        called = set(re.findall(r"(?<![\w.])(\w+)\(", pending.pop())) & _helpers().keys() - found
        found |= called
        pending += (_helpers()[x] for x in called)
    return [text for name, text in _helpers().items() if name in found]


class Writer:
    def __init__(self, document: Document) -> None:
        self._document, self._inference = document, Inference(document)
        self.state = State()
        self._names = naming.Names((*naming.OF_FILE, *_helpers()))
        self._variables: dict[tuple[Graph | None, str], str] = {}
        self.refused: dict[str, list[Node]] = {}

    def source(self) -> str:
        graph = self._document.graph
        inputs = [self._bind(graph, x, self._names.take(x, "input")) for x in graph._feeds]
        lines = list(self._graph(graph))
        lines.append(f"return {', '.join(self._results(graph))}")
        if self.refused:
            label = self._document.label
            listed = (
                f"{what}, at {label(x[0])!r}" + f" and {len(x) - 1} more" * (len(x) > 1)
                for what, x in self.refused.items()
            )
            raise ModelError(
                f"{self._document.title} has parts with no translation to PyTorch. Replace them, "
                "or extract the rest:\n" + "\n".join(listed)
            )
        members, body = ["super().__init__()", *self.state.lines], "\n".join(lines)
        if uses_device := "self.device" in body:
            members.append('self.register_buffer("anchor", torch.zeros(()), persistent=False)')
        module = _MODULE.format(
            imports="{}",
            members=textwrap.indent("\n".join(members), " " * 8)
            + textwrap.indent(_DEVICE, "    ") * uses_device,
            parameters=", ".join(["self", *inputs]),
            body=textwrap.indent(body, " " * 8),
        )
        text = "\n\n".join([module, *(f"{x}\n" for x in _used_by(body))])
        return text.replace("{}", "\n".join(x for sign, x in _IMPORTS.items() if sign in text), 1)

    def _bind(self, graph: Graph, name: str, variable: str) -> str:
        self._variables[graph, name] = variable
        return variable

    def _value(self, graph: Graph, name: str) -> str:
        key = graph._home(name), name
        tensor = self._document.stored(graph, name)
        if tensor is None:
            return self._variables[key]
        read = functools.partial(self._document.store.array, tensor)
        return self.state.tensor(key, name, tensors.type_of(tensor), read)

    def _results(self, graph: Graph) -> list[str]:
        try:
            return [self._value(graph, x) for x in graph.outputs]
        except Refusal as refusal:
            raise ModelError(
                f"{self._document.title} gives {refusal}, which PyTorch lacks."
            ) from None

    def _graph(self, graph: Graph) -> Iterator[str]:
        """A variable is used again once its value is dead, which also frees that value's memory."""
        left = Counter(x for node in graph._nodes.values() for x in node._reads())
        spare: list[str] = []
        absorbed = set[int]()

        def release(names: Sequence[str]) -> None:
            for name in reversed(dict.fromkeys(names)):
                is_own = (graph, name) in self._variables and name in graph._writers
                if is_own and not left[name] and name not in graph._output_names:
                    spare.append(self._variables[graph, name])

        def variable(name: str) -> str:
            if name not in graph._readers:
                return "_"
            if name in graph._output_names:
                return self._bind(graph, name, self._names.take(name, "output"))
            return self._bind(graph, name, spare.pop() if spare else self._names.take("x"))

        for node in graph.nodes:
            if node.id in absorbed or node._is("Constant"):
                continue
            call = Call(
                node,
                self._document,
                self._inference,
                self.state,
                functools.partial(self._value, graph),
            )
            left.subtract(reads := node._reads())
            try:
                if node._is("If", "Loop", "Scan"):
                    yield from self._control(call, list(map(variable, node.outputs)))
                    release(reads)
                    continue
                expression = self._expression(call)
            except Refusal as refusal:
                what = function_name(node._key) + f" with {refusal}" * bool(refusal.args)
                self.refused.setdefault(what, []).append(node)
                expression = "None"
            release(reads)
            outputs = call.absorbed.outputs if call.absorbed else node.outputs
            absorbed.update([call.absorbed.id] if call.absorbed else ())
            targets = [*map(variable, outputs), *["_"] * (call.results or 1)][: call.results or 1]
            yield f"{', '.join(targets)}{',' * (call.results == 1)} = {expression}"

    def _expression(self, call: Call) -> str:
        node = call.node
        if (rule := RULES.get(function_name(node._key))) is None:
            raise Refusal
        for name in filter(None, (*node.inputs, *node.outputs)):
            type_ = self._inference.type(node.graph, name)
            if type_ and type_.kind == "tensor" and type_.dtype:
                torch_type(type_.dtype)
        try:
            expression = rule(call)
        except (TypeError, ValueError, IndexError):
            raise Refusal("these shapes and attributes") from None
        call.need_all_read()
        return expression

    def _block(self, graph: Graph, targets: Sequence[str], rows: Sequence[str] = ()) -> list[str]:
        lines = list(self._graph(graph))
        results = self._results(graph)
        lines += (f"{x}.append({y})" for x, y in zip(rows, results[len(targets) :], strict=False))
        if targets:
            lines.append(f"{', '.join(targets)} = {', '.join(results[: len(targets)])}")
        return [f"    {x}" for x in lines]

    def _control(self, call: Call, outputs: list[str]) -> Iterator[str]:
        node = call.node
        if node.op == "If":
            yield f"if {call[0]}:"
            yield from self._block(node.subgraphs["then_branch"], outputs)
            yield "else:"
            yield from self._block(node.subgraphs["else_branch"], outputs)
            return
        body, given, is_loop = node.subgraphs["body"], call.every(), node.op == "Loop"
        inner = [self._bind(body, x, self._names.take(x, "state")) for x in body.inputs]
        end = len(inner) - (0 if is_loop else call.get("num_scan_inputs"))
        states = inner[2 * is_loop : end]
        rows = [self._names.take("rows") for _ in body.outputs[is_loop + len(states) :]]
        yield from (f"{x} = {y}" for x, y in zip(states, given[2 * is_loop :], strict=False))
        yield from (f"{x} = []" for x in rows)

        def option(name: str, i: int) -> int:
            return int(call.get(name)[i]) if call.get(name) else 0

        if is_loop:
            yield f"{inner[0]} = torch.tensor(0, device=self.device)"
            yield f"{inner[1]} = {call[1] if call.has(1) else f'{inner[0]} == 0'}"
            yield f"while {inner[1]}{f' and {inner[0]} < {call[0]}' * call.has(0)}:"
            yield from self._block(body, inner[1:], rows)
            yield f"    {inner[0]} = {inner[0]} + 1"
        else:
            items = (
                f"{x}.unbind({option('scan_input_axes', i)})"
                + "[::-1]" * option("scan_input_directions", i)
                for i, x in enumerate(given[end:])
            )
            yield f"for ({', '.join(inner[end:])},) in zip({', '.join(items)}):"
            yield from self._block(body, states, rows)
        ends = [
            f"stack({x}{'[::-1]' * option('scan_output_directions', i)}, "
            f"{option('scan_output_axes', i)})"
            for i, x in enumerate(rows)
        ]
        yield from (f"{x} = {y}" for x, y in zip(outputs, states + ends, strict=False))
