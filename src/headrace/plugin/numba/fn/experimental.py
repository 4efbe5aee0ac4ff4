"""Operators that DALI marks as experimental."""

from headrace._graph.publish import function_of
from headrace.plugin.numba._operator import OPERATOR

__all__ = ["numba_function"]

numba_function = function_of(OPERATOR, __name__, "numba_function")
