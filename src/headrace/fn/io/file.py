"""Operators on files whose paths come from other operators."""

from headrace._graph.publish import publish as _publish

_publish(globals())
