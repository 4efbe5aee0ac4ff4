"""The handle for an operator's output."""

from headrace._graph.indexing import NewAxis as _NewAxis
from headrace._graph.nodes import DataNode

newaxis = _NewAxis()

__all__ = ["DataNode", "newaxis"]
