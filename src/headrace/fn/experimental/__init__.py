"""Operators that DALI marks as experimental."""

from headrace._graph.publish import publish as _publish

_publish(globals(), "decoders", "inputs", "readers")
