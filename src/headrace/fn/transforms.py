"""Operators that make affine matrices."""

from headrace._graph.publish import publish as _publish

_publish(globals())
