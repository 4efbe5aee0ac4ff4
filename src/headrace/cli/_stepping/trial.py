"""One fresh definition of a user's pipeline, with some of its arguments changed."""

from __future__ import annotations

import ast
import contextlib
import dataclasses
import enum
import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from headrace import Pipeline, types
from headrace._engine.explain import Stage
from headrace._enums import to_dali_type
from headrace._errors import ArgumentError
from headrace._graph.external import Source
from headrace._graph.nodes import DataNode, Node
from headrace._operators.schema import REQUIRED, Operator
from headrace.cli import _programs

_BATCH = 32  # for a pipeline that has no size of its own


@dataclasses.dataclass(frozen=True)
class Recipe:
    """`changes` are Python literals by a node's `key_of` and an argument. "" gives the default.

    `files` feed the external sources that have no source of their own.
    """

    source: str
    arguments: list[str]
    seed: int = 0  # for a pipeline that has none
    changes: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    files: Sequence[str] = ()


def literal(value: Any) -> str:
    if isinstance(value, np.dtype):
        value = to_dali_type(value)
    if isinstance(value, enum.Enum):
        return f"types.{value.name}"
    if isinstance(value, np.ndarray):
        return literal(value.tolist()) if value.size <= 64 else f"{value.dtype}{[*value.shape]}"
    if isinstance(value, tuple | list):
        return "[" + ", ".join([*map(literal, value[:64]), *["…"] * (len(value) > 64)]) + "]"
    return getattr(value, "__name__", repr(value)) if callable(value) else repr(value)


def _parsed(text: str) -> Any:
    name = text.strip().removeprefix("types.")
    if isinstance(member := getattr(types, name, None), enum.Enum):
        return member
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return {"true": True, "false": False}.get(name.lower(), text)


def key_of(number: int, node: Node) -> str:
    """The name keeps a change off another operator, once the program has been edited."""
    return f"{number} {getattr(node.operation, 'name', '')}"


def can_change(operator: Operator, name: str) -> bool:
    """Not what names a file or code, since the page must not reach others that way."""
    kind = operator.arguments[name].kind.element.public_type
    is_text = kind == "str" and (operator.reads or operator.library or "file" in name)
    return not (is_text or "PathLike" in kind or kind == "Any")


class Trial:
    """`nodes` are numbered in the order of their definition, which no change affects."""

    def __init__(self, recipe: Recipe) -> None:
        pipe = _programs.require(recipe.source, recipe.arguments, _BATCH)
        self.outputs, self.kept = pipe._defined_graph()
        self.nodes = pipe._defined_graph().nodes()
        if pipe._scheduler:
            pipe.close()
            pipe = Pipeline(**pipe._stored_settings(), on_error=pipe.on_error)
            pipe._graph_outputs, pipe._kept = list(self.outputs), list(self.kept)
        pipe._seed = pipe.seed if pipe._own_seed else recipe.seed
        pipe._ledger.warns = False
        self.pipe, self._files = pipe, recipe.files
        self.given = [dict(x.constants) for x in self.nodes]
        self.sites = [x.label for x in self.nodes]
        for number, node in enumerate(self.nodes):
            for name, text in recipe.changes.get(key_of(number, node), {}).items():
                _change(node, name, text)
        # Costs are counted by label, and one line may make several nodes.
        for number, node in enumerate(self.nodes):
            if self.sites.count(node.label) > 1:
                node.label += f" #{number}"

    @property
    def fed(self) -> list[Node]:
        """The external sources that wait for a caller."""
        if self.pipe._before_draw():
            return []
        return [
            x for x in self.nodes if isinstance(x.operation, Source) and x.operation.source is None
        ]

    def results(self, node: Node) -> list[DataNode]:
        operation = node.operation
        if isinstance(operation, Operator):
            return node.outputs(operation.count_outputs(node.constants, len(node.inputs)))
        return node.outputs(len(operation.outputs))

    def plan(self) -> list[Stage]:
        """It uses the trial up."""
        with contextlib.closing(self.pipe):
            self.step()
            return self.pipe._built().stages(self.pipe._before_draw())

    def step(self) -> list[Any]:
        """The next batch of each output, with its samples' positions."""
        scheduler = self.pipe._built()
        while True:
            for node in self.fed:
                self._feed(node)
            if batches := scheduler.next(self.pipe._before_draw()):
                return batches

    def _feed(self, node: Node) -> None:
        if not self._files:
            raise ArgumentError(
                f"{node.label} is fed by its caller. Choose some files as the input, or start "
                "with --input."
            )
        paths = itertools.islice(itertools.cycle(map(Path, self._files)), self.pipe.batch_size)
        samples = [
            np.load(x, allow_pickle=False) if x.suffix == ".npy" else np.fromfile(x, np.uint8)
            for x in paths
        ]
        self.pipe.feed_input(node.outputs(1)[0], samples)


def _change(node: Node, name: str, text: str) -> None:
    operator = node.operation
    if not (
        isinstance(operator, Operator) and name in operator.arguments and can_change(operator, name)
    ):
        raise ArgumentError(f"{node.label}: `{name}` can only be changed in the program.")
    constants = {key: x for key, x in node.constants.items() if key != name}
    argument = operator.arguments[name]
    try:
        if text.strip() not in ("", "None"):
            constants[name] = argument.kind.constant(name, _parsed(text))
        elif argument.default is REQUIRED:
            raise ArgumentError(f"the argument `{name}` is required.")
    except ArgumentError as error:
        raise ArgumentError(f"{node.label}: {error}") from None
    node.constants = constants
    node.per_sample = {key: x for key, x in node.per_sample.items() if key != name}
