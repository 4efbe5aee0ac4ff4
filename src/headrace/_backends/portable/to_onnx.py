"""Values as an ONNX graph, in operators whose form is the same from opset 18 on."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from headrace._backends.portable.values import BOOL, I64, Value, needed

OPSET = 18
_SAME = """floor ceil sqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh
    equal less where"""
_PLAIN = {
    **{x: x.title() for x in _SAME.split()},
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mul",
    "quotient": "Div",
    "modulo": "Mod",
    "negative": "Neg",
    "absolute": "Abs",
    "minimum": "Min",
    "maximum": "Max",
    "power": "Pow",
    "less_equal": "LessOrEqual",
    "rint": "Round",
    "matmul": "MatMul",
    "expand": "Expand",
}
_LOGIC = {"bitwise_and": "And", "bitwise_or": "Or", "bitwise_xor": "Xor", "invert": "Not"}
Known = ChainMap[Value, str]


def _code(dtype: np.dtype[Any]) -> int:
    return int(helper.np_dtype_to_tensor_dtype(dtype))


def _port(name: str, dtype: np.dtype[Any], rank: int) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, _code(dtype), [None] * rank)


class Writer:
    """`units` has, by node, the calls of outlined functions that it belongs to."""

    def __init__(self, prefix: str) -> None:
        self._prefix, self._numbers = prefix, itertools.count()
        self._nodes: list[onnx.NodeProto] = []
        self._units: tuple[Any, ...] = ()
        self.units: dict[str, tuple[Any, ...]] = {}

    def batched(
        self, inputs: Mapping[str, Value], outputs: Mapping[str, Value]
    ) -> list[onnx.NodeProto]:
        """A Loop over the samples of the tensors named `inputs`."""
        index, going = self._name("sample"), self._name("going")
        known: Known = ChainMap(
            {x: self._node("Gather", name, index) for name, x in inputs.items()}
        )
        more = helper.make_tensor_value_info(self._node("Identity", going), _code(BOOL), [])
        body = self._graph(list(outputs.values()), known, self._nodes)
        body.input.extend([_port(index, I64, 0), _port(going, BOOL, 0)])
        body.output.insert(0, more)
        self._nodes, self._units = [], ()
        size = self._node("Gather", self._node("Shape", next(iter(inputs))), self._constant(0))
        loop = helper.make_node(
            "Loop", [size, self._constant(True)], list(outputs), self._name("samples"), body=body
        )
        return [*self._nodes, loop]

    def _name(self, stem: str) -> str:
        return f"{self._prefix}{stem}_{next(self._numbers)}"

    def _node(self, op: str, *inputs: str, note: str = "", **attributes: Any) -> str:
        name = self._name(op)
        self._nodes.append(
            helper.make_node(op, inputs, [name], f"{name}: {note}" if note else name, **attributes)
        )
        self.units[self._nodes[-1].name] = self._units
        return name

    def _constant(self, value: Any, dtype: Any = None) -> str:
        return self._node("Constant", value=numpy_helper.from_array(np.asarray(value, dtype)))

    def _graph(
        self, results: Sequence[Value], known: Known, start: Sequence[onnx.NodeProto] = ()
    ) -> onnx.GraphProto:
        outer, units, self._nodes = self._nodes, self._units, list(start)
        for value in needed(results, known):
            self._units = value.units
            known[value] = self._write(value, known)
        self._units = units
        ports = [_port(self._node("Identity", known[x]), x.dtype, x.rank) for x in results]
        graph = helper.make_graph(self._nodes, self._name("graph"), [], ports)
        self._nodes = outer
        return graph

    def _write(self, value: Value, known: Known) -> str:
        op, given, node, constant = value.op, value.attributes, self._node, self._constant
        if op == "choose":
            then, otherwise = (self._graph([x], known.new_child()) for x in value.inputs[1:])
            return node("If", known[value.inputs[0]], then_branch=then, else_branch=otherwise)
        x = [known[one] for one in value.inputs]
        if op in _PLAIN:
            return node(_PLAIN[op], *x)
        if op in _LOGIC:
            return node("Bitwise" * (value.dtype != BOOL) + _LOGIC[op], *x)
        match op:
            case "constant":
                return constant(given["array"])
            case "cast":
                return node("Cast", *x, to=_code(value.dtype))
            case "remainder":
                return node("Mod", *x, fmod=1)
            case "extent":
                return node("Gather", node("Shape", *x), constant(given["axis"]))
            case "reshape":
                return node("Reshape", *x)
            case "transpose":
                return node("Transpose", *x, perm=given["order"])
            case "cut":
                return node("Slice", x[0], x[1], node("Add", x[1], x[2]))
            case "take" | "concat":
                return node("Gather" if op == "take" else "Concat", *x, axis=given["axis"])
            case "count":
                return node("Range", constant(0), *x, constant(1))
            case "pad":
                return node("Pad", x[0], node("Concat", *x[1:], axis=0))
            case "sum" | "min" | "max":
                return node(f"Reduce{op.title()}", *x, constant(given["axes"]))
            case "cumsum":
                return node("CumSum", *x, constant(given["axis"]))
            case "histogram":
                zeros = node("Expand", constant(0), node("Reshape", x[1], constant([1])))
                ones = node("Expand", constant(1), node("Shape", x[0]))
                return node("ScatterElements", zeros, x[0], ones, reduction="add")
            case "power_spectrum":
                # At rank 3, every opset's default axis is the middle one.
                parts = node("DFT", node("Unsqueeze", *x, constant([2])), onesided=1)
                return node("ReduceSumSquare", parts, constant([2]), keepdims=0)
        assert op == "unless", op
        # ONNX cannot assert. An index out of range fails, and runtimes then show the node's name.
        zero = node(
            "Gather", constant([0]), node("Cast", x[0], to=_code(I64)), note=given["message"]
        )
        return node("Reshape", x[1], node("Add", node("Shape", x[1]), zero))
