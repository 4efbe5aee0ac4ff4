"""Operators that are given their data by `feed_input`."""

from headrace._graph.publish import publish as _publish

_publish(globals())
