"""Operators that turn encoded bytes into pixels."""

from headrace._graph.publish import publish as _publish

_publish(globals())
