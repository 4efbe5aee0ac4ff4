"""Operators that read data sets."""

from headrace._graph.publish import publish as _publish

_publish(globals())
