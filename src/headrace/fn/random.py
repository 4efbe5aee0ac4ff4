"""Operators that draw random numbers."""

from headrace._graph.publish import publish as _publish

_publish(globals())
