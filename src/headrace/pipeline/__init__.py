"""Pipelines, and the decorator that defines them."""

from headrace._engine.configuration import OperatorConcurrency, StreamPolicy
from headrace._engine.decorator import pipeline_def
from headrace._engine.pipeline import Pipeline
from headrace._graph.conditionals.convert import do_not_convert
from headrace._graph.nodes import DataNode
from headrace.pipeline import experimental

__all__ = [
    "DataNode",
    "OperatorConcurrency",
    "Pipeline",
    "StreamPolicy",
    "do_not_convert",
    "experimental",
    "pipeline_def",
]
