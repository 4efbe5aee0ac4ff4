"""Operators that work on PyTorch tensors."""

from __future__ import annotations

from headrace._graph.publish import function_of
from headrace.plugin.pytorch._function import OPERATOR

__all__ = ["torch_python_function"]

torch_python_function = function_of(OPERATOR, __name__, OPERATOR.name)
