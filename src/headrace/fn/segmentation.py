"""Operators on masks and polygons."""

from headrace._graph.publish import publish as _publish

_publish(globals())
