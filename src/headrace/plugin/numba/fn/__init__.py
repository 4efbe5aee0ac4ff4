"""Operators that Numba compiles, as functions."""

from headrace.plugin.numba.fn import experimental

__all__ = ["experimental"]
