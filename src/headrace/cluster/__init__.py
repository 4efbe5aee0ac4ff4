"""Pipelines whose batches are computed on a Ray cluster."""

from headrace._errors import ClusterError
from headrace.cluster._pipeline import RayPipeline

__all__ = ["ClusterError", "RayPipeline"]
