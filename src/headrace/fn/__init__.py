"""The operators, as functions that build a pipeline's graph."""

from headrace._graph.external import external_source  # noqa: F401
from headrace._graph.publish import publish as _publish
from headrace.fn import decoders, random, readers  # noqa: F401

_publish(globals(), "decoders", "external_source", "random", "readers")
