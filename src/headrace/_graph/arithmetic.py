"""The nodes that Python's operators and the functions of `math` make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import headrace._operators.arithmetic  # noqa: F401
from headrace._caller import call_site
from headrace._errors import ArgumentError
from headrace._graph.calls import call
from headrace._graph.nodes import DataNode, definitions
from headrace._operators.constant import to_operand
from headrace._operators.schema import OPERATORS


def operate(op: str, shown: str, operands: Sequence[Any]) -> DataNode:
    """`op` is a name that `expression.apply` knows, and `shown` what errors call it."""
    operands = list(map(definitions.adopt, operands))
    inputs = [x for x in operands if isinstance(x, DataNode)]
    try:
        constants = [None if isinstance(x, DataNode) else to_operand(x) for x in operands]
    except ArgumentError as error:
        raise ArgumentError(f"{shown} ({call_site()}): {error}") from None
    if not inputs:
        inputs.append(call(OPERATORS["_constant"], (), {"value": constants[0]}, shown))
        constants[0] = None
    given = {"op": op, "constants": tuple(constants)}
    result: DataNode = call(OPERATORS["_arithmetic"], inputs, given, shown)
    return result
