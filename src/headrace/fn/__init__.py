"""The operators, as functions that build a pipeline's graph."""

from headrace._graph.conditionals import by_hand as _conditional  # noqa: F401
from headrace._graph.external import external_source  # noqa: F401
from headrace._graph.publish import publish as _publish

_publish(
    globals(),
    "custom",
    "decoders",
    "experimental",
    "external_source",
    "io",
    "noise",
    "random",
    "readers",
    "reductions",
    "segmentation",
    "transforms",
)
