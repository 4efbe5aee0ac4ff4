"""The operators that `headrace.custom.operator` has made."""

from headrace._graph.publish import publish as _publish

_publish(globals())
