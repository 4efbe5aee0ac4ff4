"""Functions that work on every element of DataNodes.

Operands may also be numbers, arrays or `types.Constant`s, and are broadcast as in NumPy. A function
that gives floats keeps a float input's type, and gives float32 for integers.
"""

from __future__ import annotations

from typing import Any

from headrace._graph.arithmetic import operate as _operate
from headrace._graph.nodes import DataNode

__all__ = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "ceil",
    "clamp",
    "cos",
    "cosh",
    "exp",
    "fabs",
    "floor",
    "fpow",
    "log",
    "log2",
    "log10",
    "max",
    "min",
    "pow",
    "rsqrt",
    "sin",
    "sinh",
    "sqrt",
    "tan",
    "tanh",
]


def sqrt(input: Any) -> DataNode:
    """The square root."""
    return _operate("sqrt", "math.sqrt", [input])


def rsqrt(input: Any) -> DataNode:
    """One over the square root."""
    return _operate("rsqrt", "math.rsqrt", [input])


def cbrt(input: Any) -> DataNode:
    """The cube root."""
    return _operate("cbrt", "math.cbrt", [input])


def exp(input: Any) -> DataNode:
    """e to the power of each value."""
    return _operate("exp", "math.exp", [input])


def log(input: Any) -> DataNode:
    """The natural logarithm."""
    return _operate("log", "math.log", [input])


def log2(input: Any) -> DataNode:
    """The logarithm to base 2."""
    return _operate("log2", "math.log2", [input])


def log10(input: Any) -> DataNode:
    """The logarithm to base 10."""
    return _operate("log10", "math.log10", [input])


def abs(input: Any) -> DataNode:
    """The magnitude, in the input's own type."""
    return _operate("absolute", "math.abs", [input])


def fabs(input: Any) -> DataNode:
    """The magnitude, as a float."""
    return _operate("fabs", "math.fabs", [input])


def floor(input: Any) -> DataNode:
    """Round down to a whole number, as a float."""
    return _operate("floor", "math.floor", [input])


def ceil(input: Any) -> DataNode:
    """Round up to a whole number, as a float."""
    return _operate("ceil", "math.ceil", [input])


def sin(input: Any) -> DataNode:
    """The sine of an angle in radians."""
    return _operate("sin", "math.sin", [input])


def cos(input: Any) -> DataNode:
    """The cosine of an angle in radians."""
    return _operate("cos", "math.cos", [input])


def tan(input: Any) -> DataNode:
    """The tangent of an angle in radians."""
    return _operate("tan", "math.tan", [input])


def asin(input: Any) -> DataNode:
    """The inverse sine, in radians."""
    return _operate("asin", "math.asin", [input])


def acos(input: Any) -> DataNode:
    """The inverse cosine, in radians."""
    return _operate("acos", "math.acos", [input])


def atan(input: Any) -> DataNode:
    """The inverse tangent, in radians."""
    return _operate("atan", "math.atan", [input])


def sinh(input: Any) -> DataNode:
    """The hyperbolic sine."""
    return _operate("sinh", "math.sinh", [input])


def cosh(input: Any) -> DataNode:
    """The hyperbolic cosine."""
    return _operate("cosh", "math.cosh", [input])


def tanh(input: Any) -> DataNode:
    """The hyperbolic tangent."""
    return _operate("tanh", "math.tanh", [input])


def asinh(input: Any) -> DataNode:
    """The inverse hyperbolic sine."""
    return _operate("asinh", "math.asinh", [input])


def acosh(input: Any) -> DataNode:
    """The inverse hyperbolic cosine."""
    return _operate("acosh", "math.acosh", [input])


def atanh(input: Any) -> DataNode:
    """The inverse hyperbolic tangent."""
    return _operate("atanh", "math.atanh", [input])


def min(left: Any, right: Any) -> DataNode:
    """The smaller of the two, in their promoted type. Where either is NaN, it is `right`."""
    return _operate("minimum", "math.min", [left, right])


def max(left: Any, right: Any) -> DataNode:
    """The larger of the two, in their promoted type. Where either is NaN, it is `right`."""
    return _operate("maximum", "math.max", [left, right])


def pow(base: Any, exponent: Any) -> DataNode:
    """`base ** exponent`, in their promoted type. Integers wrap, and fractions are cut off."""
    return _operate("power", "math.pow", [base, exponent])


def fpow(base: Any, exponent: Any) -> DataNode:
    """`base ** exponent`, as a float."""
    return _operate("float_power", "math.fpow", [base, exponent])


def atan2(x: Any, y: Any) -> DataNode:
    """The angle in radians, from -pi to pi, whose tangent is `x / y`."""
    return _operate("atan2", "math.atan2", [x, y])


def clamp(value: Any, lo: Any, hi: Any) -> DataNode:
    """`value`, raised to `lo` and then lowered to `hi`, in their promoted type. NaN stays."""
    return _operate("clamp", "math.clamp", [value, lo, hi])
