"""Integers, replaced by their entries in a table."""

from __future__ import annotations

from dataclasses import dataclass

from headrace._tape.batch import Array, Batch, Primitive, Result, record


@dataclass(slots=True)
class Lookup(Primitive):
    """See `lookup`. Where `table` is None, the second input holds each sample's own."""

    table: Array | None
    axis: int


def lookup(x: Batch, table: Batch | Array, axis: int = 0) -> Batch:
    """`table[x]`, in the table's type. An index that is out of range gives the last entry.

    A table is a vector that is not empty, or a matrix with a row for each index of `x`'s `axis`.
    An array is the same for all samples. Rows of 256 entries are the fastest for uint8.
    """
    result = Result(table.dtype, x.shape, x.layout)
    if isinstance(table, Batch):
        return record(Lookup(None, axis), (x, table), result)
    return record(Lookup(table, axis), (x,), result)
