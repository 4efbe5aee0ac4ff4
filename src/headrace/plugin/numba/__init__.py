"""Operators that Numba compiles."""

from headrace.plugin.numba import experimental, fn

__all__ = ["experimental", "fn"]
