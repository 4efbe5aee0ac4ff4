"""Elementwise arithmetic, with DALI's types and NumPy's broadcasting.

A tree of it runs as one pass over a sample. Small data that is in memory is computed at once, by
the same kernel:

    scaled = apply("multiply", images, per_sample(gain, images))
    result = cast(where(apply("less", images, 128), scaled, images), images.dtype)

Operations on one operand: negative, absolute, fabs, invert, floor, ceil, sqrt, rsqrt, cbrt, exp,
log, log2, log10, and sin, cos and tan with their inverse and hyperbolic forms. On two: add,
subtract, multiply, divide (gives floats), quotient (integers are cut toward 0), remainder, minimum,
maximum, power, float_power, atan2, bitwise_and, bitwise_or, bitwise_xor, left_shift, right_shift,
equal, not_equal, less, less_equal, greater and greater_equal. On three: clamp and where.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeAlias

import numpy as np

from headrace import _native
from headrace._tape import primitives, xp
from headrace._tape.batch import Array, Batch, Primitive
from headrace._tape.fusion import MERGE_EXPRESSIONS
from headrace._tape.primitives.steps import Recipe, Step, Type, recipe
from headrace._tape.xp import Column

# An array is the same for all samples. Python's numbers are bool, int32 and float32.
Operand: TypeAlias = Batch | Array | np.generic | float

SMALL = 64  # elements of a sample that are cheaper to compute than to plan for
_MOST_AXES = 7  # of a sample, since the batch takes one


@dataclass(slots=True)
class Expression(Primitive):
    """The last of `steps`, broadcast to the result's shape.

    An operand is a constant, or None for the next of the inputs.
    """

    joined_by: ClassVar[str] = MERGE_EXPRESSIONS

    operands: Sequence[Array | None]
    steps: tuple[Step, ...]
    spread: tuple[int, ...]  # the inputs that, if joined, would be computed again for each repeat

    @property
    def structure(self) -> tuple[int, ...]:
        return self.spread


def constant(value: Array | np.generic | float) -> Array:
    if isinstance(value, (np.ndarray, np.generic, bool)):
        return np.asarray(value, order="C")
    if isinstance(value, int):
        wide = np.int64 if value < 2**63 else np.uint64
        return np.array(value, np.int32 if -(2**31) <= value < 2**31 else wide)
    with np.errstate(over="ignore"):
        return np.array(value, np.float32)


def per_sample(column: Column, like: Batch, dtype: Any = np.float32) -> Operand:
    """A column as an operand: one scalar for each sample of `like`."""
    data = np.array(column, dtype)
    return Batch(None, (), data.dtype, (), "", like.positions, None, data) if data.ndim else data


def _is_one(extent: Column) -> bool:
    return xp.is_uniform(extent) and bool(extent == 1)


def broadcast(a: Sequence[Column], b: Sequence[Column]) -> tuple[Column, ...]:
    """The shape that both broadcast to, where they do not `clash`."""
    if len(a) < len(b):
        a, b = b, a
    extra = len(a) - len(b)
    common = (
        x if x is y or _is_one(y) else y if xp.is_uniform(y) else xp.where(x == 1, y, x)
        for x, y in zip(a[extra:], b, strict=True)
    )
    return (*a[:extra], *common)


def clash(a: Sequence[Column], b: Sequence[Column]) -> Column:
    """The samples whose two shapes cannot be broadcast."""
    found: Column = False
    for x, y in zip(reversed(a), reversed(b), strict=False):
        if x is not y:
            found = xp.either(found, xp.both(xp.both(x != 1, y != 1), x != y))
    return found


def _compute(how: Recipe, operands: Sequence[Batch | Array], shape: Sequence[Column]) -> Any:
    """The result, if the operands are in memory and it is small."""
    if shape and not (
        len(shape) <= _MOST_AXES and all(map(xp.is_uniform, shape)) and math.prod(shape) <= SMALL
    ):
        return None
    arrays, rows = [], 0
    for operand in operands:
        if not isinstance(operand, Batch):
            arrays.append(np.ascontiguousarray(operand)[None] if operand.ndim else operand)
        elif type(operand.data) is np.ndarray and (rows := len(operand.data)):
            arrays.append(operand.data)
        else:
            return None
    result = np.empty((rows, *shape), how.dtype)
    _native.evaluate(how.code, arrays, result)
    return result


def scalars_now(op: str, operands: Sequence[Batch | Array]) -> Batch | None:
    """`apply`, if all operands are scalars in memory. Policies of augmentation have hundreds."""
    arrays, types, last = [], [], None
    for operand in operands:
        if operand.shape:
            return None
        array: Any = operand
        if type(operand) is Batch:
            last, array = operand, operand.data
            if type(array) is not np.ndarray:
                return None
        arrays.append(array)
        types.append(operand.dtype)
    assert last is not None
    _, dtype, code = recipe(op, *types)
    result = np.empty(len(last.positions), dtype)
    _native.evaluate(code, arrays, result)
    return Batch(None, (), dtype, (), "", last.positions, last.source, result)


def _record(
    op: str | Type, operands: Sequence[Batch | Array], shape: tuple[Column, ...], layout: str
) -> Batch:
    how = recipe(op, *[operand.dtype for operand in operands])
    inputs = [operand for operand in operands if type(operand) is Batch]
    positions, source = inputs[0].positions, inputs[0].source or inputs[-1].source
    if (data := _compute(how, operands, shape)) is not None:
        return Batch(None, (), how.dtype, shape, layout, positions, source, data)
    constants = [None if isinstance(operand, Batch) else operand for operand in operands]
    spread = tuple([place for place, x in enumerate(inputs) if _is_spread(x.shape, shape)])
    expression = Expression(constants, how.steps, spread)
    taken = tuple([_take_cast(batch) for batch in inputs])
    return Batch(expression, taken, how.dtype, shape, layout, positions, source)


def _is_spread(own: Sequence[Column], shape: Sequence[Column]) -> bool:
    """Whether broadcasting repeats `own` in every sample. The kernel computes a scalar once."""
    if own is shape or not own:
        return False
    padded = (1,) * (len(shape) - len(own)) + tuple(own)
    return any(_is_one(x) and not _is_one(y) for x, y in zip(padded, shape, strict=True))


def _take_cast(batch: Batch) -> Batch:
    """A plain cast joins the expression that reads it, so that its wide result is never stored."""
    op = batch.op
    if type(op) is not primitives.Convert or op.mean:
        return batch
    joined = _record(batch.dtype, batch.inputs, batch.shape, batch.layout)
    joined.origin, joined.device = batch.origin, batch.device
    return joined


def _known_shape(value: Batch | Array) -> tuple[Column, ...]:
    """Samples that might have differed in shape may have turned out equal."""
    if isinstance(value, Batch) and type(value.data) is np.ndarray and len(value.data):
        return value.data.shape[1:]
    return value.shape


def apply(op: str, *operands: Operand) -> Batch:
    """At least one operand is a batch, and no two shapes `clash`.

    The layout is the first that names all of the result's axes.
    """
    values = [x if isinstance(x, (Batch, np.ndarray)) else constant(x) for x in operands]
    shape: tuple[Column, ...] = ()
    layout = ""
    for value in values:
        if value.shape:
            own = _known_shape(value)
            shape = broadcast(shape, own) if shape else own
            if type(value) is Batch and len(value.layout) > len(layout):
                layout = value.layout
    return _record(op, values, shape, layout if len(layout) == len(shape) else "")


def where(condition: Operand, then: Operand, otherwise: Operand) -> Batch:
    return apply("where", condition, then, otherwise)


def cast(x: Batch, dtype: Type) -> Batch:
    """`primitives.cast`, but as a part of the expression that makes `x`, if one does."""
    if dtype == x.dtype:
        return x
    if type(x.op) is Expression or x.data is not None:
        result = _record(dtype, (x,), x.shape, x.layout)
        if x.data is None or result.data is not None:
            return result
    return primitives.cast(x, dtype)


def expand(x: Batch, shape: Sequence[Column], layout: str = "") -> Batch:
    """`x`, broadcast to `shape`."""
    return _record("copy", (x,), tuple(shape), layout)


def tile(value: Array, rows: int) -> Array:
    """A copy of `value` for each row, made without letting go of the GIL."""
    copies = bytearray(value.tobytes()) * rows
    return np.ndarray((rows, *value.shape), value.dtype, copies)


def cast_array(values: Array, dtype: Type) -> Array:
    """What `cast` does to a sample."""
    result = np.empty(values.size, dtype)
    _native.evaluate(recipe(dtype, values.dtype).code, [values.ravel()], result)
    return result.reshape(values.shape)
