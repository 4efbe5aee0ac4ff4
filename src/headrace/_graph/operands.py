"""Python's operators, for DataNodes."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from headrace._graph.nodes import DataNode


def _operate(op: str, symbol: str, *operands: Any) -> DataNode:
    from headrace._graph.arithmetic import operate  # which needs DataNode itself

    return operate(op, f"`{symbol}`", operands)


def _unary(op: str, symbol: str) -> Callable[[Any], DataNode]:
    return lambda self: _operate(op, symbol, self)


def _binary(op: str, symbol: str) -> Callable[[Any, Any], DataNode]:
    return lambda self, other: _operate(op, symbol, self, other)


def _reflected(op: str, symbol: str) -> Callable[[Any, Any], DataNode]:
    def method(self: Any, other: Any) -> DataNode:
        # NumPy hands its scalars on to DALI as Python's numbers, so their own type is lost.
        scalar = isinstance(other, (np.generic, np.ndarray)) and not other.ndim
        return _operate(op, symbol, other.item() if scalar else other, self)

    return method


def _equality(op: str, symbol: str) -> Callable[[Any, Any], Any]:
    def method(self: Any, other: Any) -> Any:
        # A node may stand where None or a keyword could, and be compared with them.
        if other is None or isinstance(other, (str, type)):
            return NotImplemented
        return _operate(op, symbol, self, other)

    return method


class Arithmetic:
    """Each operator works on every element, and gives a new node."""

    __array_ufunc__ = None  # NumPy then leaves `array * node` to us
    __hash__ = object.__hash__

    __neg__ = _unary("negative", "-")
    __invert__ = _unary("invert", "~")
    __abs__ = _unary("absolute", "abs")

    __add__, __radd__ = _binary("add", "+"), _reflected("add", "+")
    __sub__, __rsub__ = _binary("subtract", "-"), _reflected("subtract", "-")
    __mul__, __rmul__ = _binary("multiply", "*"), _reflected("multiply", "*")
    __truediv__, __rtruediv__ = _binary("divide", "/"), _reflected("divide", "/")
    __floordiv__, __rfloordiv__ = _binary("quotient", "//"), _reflected("quotient", "//")
    __mod__, __rmod__ = _binary("remainder", "%"), _reflected("remainder", "%")
    __pow__, __rpow__ = _binary("power", "**"), _reflected("power", "**")

    __and__, __rand__ = _binary("bitwise_and", "&"), _reflected("bitwise_and", "&")
    __or__, __ror__ = _binary("bitwise_or", "|"), _reflected("bitwise_or", "|")
    __xor__, __rxor__ = _binary("bitwise_xor", "^"), _reflected("bitwise_xor", "^")
    __lshift__, __rlshift__ = _binary("left_shift", "<<"), _reflected("left_shift", "<<")
    __rshift__, __rrshift__ = _binary("right_shift", ">>"), _reflected("right_shift", ">>")

    __eq__, __ne__ = _equality("equal", "=="), _equality("not_equal", "!=")
    __lt__, __le__ = _binary("less", "<"), _binary("less_equal", "<=")
    __gt__, __ge__ = _binary("greater", ">"), _binary("greater_equal", ">=")
