"""The handle for an operator's output."""

from headrace._graph.nodes import DataNode

__all__ = ["DataNode"]
