"""Operators that add random noise."""

from headrace._graph.publish import publish as _publish

_publish(globals())
