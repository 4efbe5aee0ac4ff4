"""Stand-ins for numbers that are not known yet, such as an exported model's image size."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np


def _binary(op: str, swap: bool = False) -> Callable[[Symbol, Any], Symbol]:
    return lambda self, other: Symbol(op, other, self) if swap else Symbol(op, self, other)


class Symbol:
    """An expression: `op` names a NumPy function, or "input", and `args` are its operands."""

    __slots__ = ("args", "op")

    def __init__(self, op: str, *args: Any) -> None:
        self.op = op
        self.args = args

    def __array_ufunc__(self, function: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return (
            NotImplemented if options or method != "__call__" else Symbol(function.__name__, *args)
        )

    def __array__(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A traced value cannot go into an array.")

    def astype(self, dtype: Any) -> Symbol:
        return Symbol(np.dtype(dtype).name, self)

    def __bool__(self) -> NoReturn:
        raise TypeError("A traced value cannot steer an `if`; use xp.where.")

    def __repr__(self) -> str:
        return f"{self.op}({', '.join(map(repr, self.args))})"

    def __neg__(self) -> Symbol:
        return Symbol("negative", self)

    def __abs__(self) -> Symbol:
        return Symbol("absolute", self)

    def __invert__(self) -> Symbol:
        return Symbol("invert", self)

    __mod__ = _binary("remainder")
    __add__, __radd__ = _binary("add"), _binary("add", swap=True)
    __sub__, __rsub__ = _binary("subtract"), _binary("subtract", swap=True)
    __mul__, __rmul__ = _binary("multiply"), _binary("multiply", swap=True)
    __truediv__, __rtruediv__ = _binary("divide"), _binary("divide", swap=True)
    __floordiv__, __rfloordiv__ = _binary("floor_divide"), _binary("floor_divide", swap=True)
    __pow__ = _binary("power")
    __and__ = __rand__ = _binary("bitwise_and")
    __or__ = __ror__ = _binary("bitwise_or")
    __lt__, __le__ = _binary("less"), _binary("less_equal")
    __gt__, __ge__ = _binary("greater"), _binary("greater_equal")
    __eq__, __ne__ = _binary("equal"), _binary("not_equal")  # type: ignore[assignment]
