"""The decoders, under their experimental names."""

from headrace._graph.publish import publish as _publish

_publish(globals())
