"""Iterators that hand a pipeline's batches to a deep-learning framework."""

__all__: list[str] = []
