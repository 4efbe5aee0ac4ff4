"""Operators that Numba compiles."""

from headrace._extras import need_framework

need_framework("numba", __name__)

from headrace.plugin.numba import experimental, fn  # noqa: E402

__all__ = ["experimental", "fn"]
