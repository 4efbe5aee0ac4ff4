"""Operators that reduce axes to one value."""

from headrace._graph.publish import publish as _publish

_publish(globals())
