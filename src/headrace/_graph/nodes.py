"""Operator calls, and the handles that stand for their outputs."""

from __future__ import annotations

import contextlib
import itertools
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NoReturn

from headrace._errors import ArgumentError
from headrace._graph.operands import Arithmetic
from headrace._operators.schema import OPERATORS, Operator

if TYPE_CHECKING:
    from types import FrameType

    from headrace._enums import DALIDataType
    from headrace._graph.external import Source

_serials = itertools.count()


@dataclass(eq=False)
class Unit:
    """One call of an outlined function."""

    name: str


@dataclass(eq=False)
class Node:
    """One call of an operator or an external source."""

    operation: Operator | Source
    label: str  # as in `fn.crop (train.py:41)`
    device: str = "cpu"  # as the user asked
    name: str | None = None
    inputs: tuple[DataNode, ...] = ()
    constants: Mapping[str, Any] = field(default_factory=dict)
    per_sample: Mapping[str, DataNode] = field(default_factory=dict)
    serial: int = field(default_factory=_serials.__next__)  # so inputs always come earlier
    units: tuple[Unit, ...] = ()  # that it was made in, the outermost first
    handle: Callable[[Node, int, str], DataNode] | None = None  # makes its outputs, in debug mode
    draws: object = field(default_factory=object)  # nodes that share it draw the same numbers

    @property
    def needs(self) -> tuple[DataNode, ...]:
        return *self.inputs, *self.per_sample.values()

    def outputs(self, count: int) -> list[DataNode]:
        device = "cpu" if self.device == "cpu" else "gpu"
        return [(self.handle or DataNode)(self, index, device) for index in range(count)]


class DataNode(Arithmetic):
    """Stands for the batches that an operator will give once the pipeline runs."""

    __module__ = "headrace.data_node"

    def __init__(self, node: Node, index: int, device: str) -> None:
        self._node = node
        self._index = index
        self.device = device

    @property
    def name(self) -> str:
        return self._node.name or f"{self._node.label}[{self._index}]"

    def gpu(self) -> DataNode:
        """The same data, on the GPU where there is one."""
        return self._on("gpu")

    def cpu(self) -> DataNode:
        """The same data, in host memory."""
        return self._on("cpu")

    def _on(self, device: str) -> DataNode:
        return (self._node.handle or DataNode)(self._node, self._index, device)

    @property
    def source(self) -> Node:
        """The call that makes this data. It has a `name`, a `device` and `inputs`."""
        return self._node

    def shape(self, *, dtype: DALIDataType | None = None, device: str = "cpu") -> DataNode:
        """Each sample's shape, as a vector of `dtype`, by default INT64."""
        return self._ask("_shape", "DataNode.shape", dtype=dtype, device=device)

    def source_info(self, *, device: str = "cpu") -> DataNode:
        """The file or record that each sample came from, as a vector of bytes."""
        return self.property("source_info", device=device)

    # This hides the decorator of the same name from the rest of the class.
    def property(self, key: str, *, device: str = "cpu") -> DataNode:
        """Each sample's "source_info" or "layout", as a vector of bytes."""
        return self._ask("get_property", "DataNode.property", key=key, device=device)

    def _ask(self, name: str, shown: str, **arguments: Any) -> DataNode:
        import headrace._operators.metadata  # noqa: F401
        from headrace._graph.calls import call

        answer: DataNode = call(OPERATORS[name], [self], arguments, shown)
        return answer

    def __getitem__(self, index: Any) -> DataNode:
        """Index each sample as in NumPy: by integers, slices, `...` and `newaxis`.

        An index, a bound or a step may be a node with one integer for each sample.
        """
        from headrace._graph.indexing import subscript

        return subscript(self, index)

    __iter__ = None  # Python would otherwise loop by indexing, without end

    def __pos__(self) -> DataNode:
        return self

    def __bool__(self) -> NoReturn:
        raise ArgumentError(
            f"The output of {self._node.label} has no value while the pipeline is being defined, "
            f"so Python cannot use it as a condition. {definitions.advice(sys._getframe(1))}"
        )

    def __repr__(self) -> str:
        return f"DataNode(name={self.name!r}, device={self.device!r})"


Edge = tuple[Node, int]


def edge_of(data: DataNode) -> Edge:
    return data._node, data._index


def ancestors(roots: Iterable[Node]) -> list[Node]:
    """`roots` and all that they need, in the order of their definition."""
    found = set()
    stack = list(roots)
    while stack:
        node = stack.pop()
        if node not in found:
            found.add(node)
            stack.extend(edge._node for edge in node.needs)
    return sorted(found, key=lambda node: node.serial)


def _as_it_is(value: Any) -> Any:
    return value


class _Definitions(threading.local):
    def __init__(self) -> None:
        # The pipelines being defined, the innermost last, with the nodes that they must keep.
        self.stack: list[tuple[Any, list[Node]]] = []
        # Each sees every new node, the innermost first, and may change its inputs.
        self.hooks: list[Callable[[Node], None]] = []
        # Turns a batch that stands in place of a node into one, in debug mode.
        self.adopt: Callable[[Any], Any] = _as_it_is
        # The way out for the frame that took a node for a condition.
        self.advice: Callable[[FrameType], str] = lambda frame: (
            "For `if`, `and`, `or` and `not`, use @pipeline_def(enable_conditionals=True)."
        )


definitions = _Definitions()


@contextlib.contextmanager
def isolated() -> Iterator[list[Node]]:
    """The nodes made meanwhile are not the current pipeline's. Gives those that must be kept."""
    kept: list[Node] = []
    outer = definitions.hooks, definitions.adopt
    definitions.hooks, definitions.adopt = [], _as_it_is
    definitions.stack.append((None, kept))
    try:
        yield kept
    finally:
        definitions.stack.pop()
        definitions.hooks, definitions.adopt = outer


def announce(node: Node) -> Node:
    """Call with every node that a definition makes."""
    for hook in definitions.hooks[::-1]:
        hook(node)
    node.serial = next(_serials)  # a hook may have made new inputs for it
    return node
