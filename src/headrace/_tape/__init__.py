"""Lazy batches, the primitives that make them, and fusion."""
