"""Operators that reach storage from inside the graph."""

from headrace._graph.publish import publish as _publish

_publish(globals(), "file")
