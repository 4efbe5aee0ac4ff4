"""Values as stock TensorFlow operations."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import tensorflow as tf

from headrace._backends.portable.values import BOOL, Value, needed

_RENAMED = {
    "absolute": "abs",
    "power": "pow",
    "modulo": "floormod",
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}


def compute(results: Sequence[Value], known: Mapping[Value, Any]) -> list[Any]:
    """`known` has the tensors of one sample's inputs."""
    made = ChainMap(dict[Value, Any](), known)  # type: ignore[arg-type]
    for value in needed(results, made):
        with tf.name_scope("/".join(_scope(x.name) for x in value.units) or "step"):
            made[value] = tf.ensure_shape(_write(value, made), [None] * value.rank)
    return [made[x] for x in results]


def _scope(name: str) -> str:
    return "".join(x if x.isascii() and x.isalnum() else "." for x in name)


def _write(value: Value, known: Mapping[Value, Any]) -> Any:
    op, given = value.op, value.attributes
    if op == "choose":
        condition, then, otherwise = value.inputs
        sides = lambda: compute([then], known)[0], lambda: compute([otherwise], known)[0]
        return tf.cond(known[condition], *sides)
    x = [known[one] for one in value.inputs]
    match op:
        case "constant":
            return tf.constant(given["array"])
        case "cast":
            return tf.cast(*x, value.dtype)
        case "quotient":
            return tf.divide(*x) if value.dtype.kind == "f" else tf.truncatediv(*x)
        case "remainder":
            size = tf.math.floormod(tf.abs(x[0]), tf.abs(x[1]))
            return tf.where(x[0] < 0, -size, size)
        case "bitwise_and" | "bitwise_or" | "bitwise_xor" | "invert" if value.dtype != BOOL:
            return getattr(tf.bitwise, op)(*x)
        case "extent":
            return tf.shape(*x, tf.int64)[given["axis"]]
        case "where" | "reshape" | "matmul":
            return getattr(tf, op)(*x)
        case "expand":
            return tf.broadcast_to(*x)
        case "transpose":
            return tf.transpose(*x, given["order"])
        case "cut":
            return tf.slice(*x)
        case "take":
            return tf.gather(*x, axis=given["axis"])
        case "concat":
            return tf.concat(x, given["axis"])
        case "count":
            return tf.range(*x, dtype=tf.int64)
        case "pad":
            return tf.pad(x[0], tf.stack(x[1:], 1))
        case "sum" | "min" | "max":
            return getattr(tf, f"reduce_{op}")(*x, given["axes"], keepdims=True)
        case "cumsum":
            return tf.cumsum(*x, given["axis"])
        case "histogram":
            return tf.math.unsorted_segment_sum(tf.ones_like(x[0]), *x)
        case "power_spectrum":
            parts = tf.signal.rfft(*x, [given["nfft"]])
            return tf.math.real(parts) ** 2 + tf.math.imag(parts) ** 2
        case "unless":
            with tf.control_dependencies([tf.debugging.Assert(~x[0], [given["message"]])]):
                return tf.identity(x[1])
    return getattr(tf.math, _RENAMED.get(op, op))(*x)
