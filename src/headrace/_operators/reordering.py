"""Axes, frames and samples in another order."""

from __future__ import annotations

import numpy as np

from headrace import _native
from headrace._errors import ArgumentError
from headrace._operators import axes, checks
from headrace._operators.arguments import Ints, Ragged, vectors
from headrace._operators.context import Context
from headrace._operators.schema import operator
from headrace._operators.windows import view
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.primitives import links
from headrace._tape.primitives.gather import gather


@operator("transpose")
def transpose(
    ctx: Context,
    data: Batch,
    /,
    *,
    perm: Ints | None = None,
    transpose_layout: bool = True,
    output_layout: str = "",
) -> Batch:
    """Reorder the axes: axis `i` of the result is axis `perm[i]`. By default they are reversed.

    The layout's letters move with their axes, or stay in place if `transpose_layout` is False.
    `output_layout` sets them instead.
    """
    order = axes.by_index("perm", perm or range(data.ndim)[::-1], data.ndim)
    if len(order) != data.ndim:
        raise ArgumentError(f"`perm` is {order}. List each of the input's {data.ndim} axes.")
    axes.require_layout("output_layout", output_layout, data.ndim)
    layout = data.layout
    if layout and transpose_layout:
        layout = "".join(layout[axis] for axis in order)
    return view(data, {}, order, output_layout or layout)


@operator("copy")
def copy(ctx: Context, data: Batch, /) -> Batch:
    """Copy each sample into memory of its own."""
    return view(data, {})


def _require_frames(data: Batch) -> None:
    if not data.ndim:
        raise ArgumentError("the input is a scalar. It needs a first axis, for its frames.")
    if data.layout[:1] not in ("", "F"):
        raise ArgumentError(
            f'the input\'s layout is "{data.layout}". Transpose it so that F comes first, or call '
            "its first axis F with fn.per_frame and replace=True."
        )


def _require_frame(ctx: Context, name: str, data: Batch, low: xp.Column, high: xp.Column) -> None:
    """`low` and `high` are each sample's least and greatest index."""
    checks.require(ctx, name, low, low >= 0, "0 or more")
    ctx.reject(
        high >= data.shape[0],
        lambda row: (
            f"`{name}` asks for frame {xp.at(high, row)}, counting from 0, but there are only "
            f"{xp.at(data.shape[0], row)}. Pad the sequence, or ask for an earlier one."
        ),
    )


@operator("element_extract", outputs=lambda constants, inputs: len(constants["element_map"]))
def element_extract(ctx: Context, sequences: Batch, /, *, element_map: Ints) -> tuple[Batch, ...]:
    """Give one output for each index in `element_map`: that frame, without the first axis."""
    _require_frames(sequences)
    if not element_map:
        raise ArgumentError("`element_map` is empty. List at least one frame.")
    _require_frame(ctx, "element_map", sequences, min(element_map), max(element_map))
    if sequences.ndim == 1:
        return tuple(links.reshape(view(sequences, {0: (index, 1)}), ()) for index in element_map)
    # With the frames end to end, each result is a window, and later steps can read it in place.
    frames, rows, *rest = sequences.shape
    strip = links.reshape(sequences, (frames * rows, *rest), sequences.layout[1:])
    return tuple(view(strip, {0: (index * rows, rows)}) for index in element_map)


@operator("sequence_rearrange")
def sequence_rearrange(ctx: Context, sequences: Batch, /, *, new_order: Ragged[Ints]) -> Batch:
    """Pick frames, along the first axis: frame `i` of the result is frame `new_order[i]`.

    Frames may be repeated or left out, and the lists of two samples may differ in length.
    """
    _require_frames(sequences)
    if not isinstance(new_order, Batch):
        if new_order:
            _require_frame(ctx, "new_order", sequences, min(new_order), max(new_order))
        table = np.empty((len(ctx), len(new_order)), np.int64)
        table[:] = new_order if len(ctx) else 0
        return gather(sequences, 0, ctx.batch(table))
    if new_order.ndim != 1 or new_order.dtype.kind not in "iu":
        raise ArgumentError(
            f"`new_order` is {new_order.ndim}-D {new_order.dtype}. Pass a vector of integers."
        )
    given = ctx.demand(new_order)
    if isinstance(given, np.ndarray):
        table = given.astype(np.int64)
        indices = ctx.batch(table)
        low, high = table.min(1, initial=0), table.max(1, initial=-1)
    else:
        lists = [order.astype(np.int64) for order in given]
        indices = ctx.batch(lists)
        low, high = np.array([(x.min(initial=0), x.max(initial=-1)) for x in lists]).T
    _require_frame(ctx, "new_order", sequences, low, high)
    return gather(sequences, 0, indices)


@operator("permute_batch", unfoldable=True)
def permute_batch(ctx: Context, data: Batch, /, *, indices: Ragged[Ints]) -> Batch:
    """Reorder the batch: sample `i` of the result is sample `indices[i]`.

    `indices` is a list as long as the batch, or a node with one index for each sample, such as
    `fn.batch_permutation()`. Samples may be repeated or left out.
    """
    rows = _rows(ctx, indices)
    if not len(ctx):
        return data
    ctx.compute(data)
    picked = links.pick(data, rows, ctx.positions)
    # The samples are not copied unless they are an output, which then gets memory of its own.
    return links.reshape(picked, picked.shape, picked.layout)


def _rows(ctx: Context, indices: Ints | Batch) -> Array:
    count, left = len(ctx), ctx.slots_left
    if isinstance(indices, Batch):
        table = vectors(ctx, "indices", indices)
        if table.shape[1] != 1 or table.dtype.kind not in "iu":
            raise ArgumentError(
                f"`indices` takes one integer for each sample, not {table.shape[1]} of "
                f"{table.dtype}."
            )
        rows = ctx.rows_at(table[:, 0])
    elif left is not None and len(indices) == len(left) and left.sum() == count:
        slots = order = np.array(indices, np.float64)
        for _ in range(len(left) - count):  # what was to take a dropped sample takes its choice
            lost = np.isin(slots, np.flatnonzero(~left))
            slots = np.where(lost, order[np.where(lost, slots, 0).astype(np.int64)], slots)
        rows = ctx.rows_at(slots[left])
    elif count and len(indices) != count:
        raise ArgumentError(
            f"`indices` has {len(indices)} values, but the batch has {count} samples. Give one "
            "for each."
        )
    else:
        rows = np.array(indices[:count], np.float64)
    checks.require(ctx, "indices", rows, (rows >= 0) & (rows < count), f"0 to {count - 1}")
    return rows.astype(np.int64)


@operator("batch_permutation", devices=("cpu",), unfoldable=True)
def batch_permutation(
    ctx: Context,
    /,
    *,
    allow_repetitions: bool = False,
    no_fixed_points: bool = False,
    seed: int = -1,
) -> Batch:
    """Draw an order for `fn.permute_batch`: an int32 index into the batch for each sample.

    With `allow_repetitions`, the indices are drawn independently. With `no_fixed_points`, no sample
    gets its own index, unless it is alone; a permutation is then one cycle through the batch.

    `seed` fixes this operator's draws; -1 derives them from the pipeline's seed.
    """
    count = len(ctx)
    unit = _native.uniform(ctx.key, ctx.positions, 1)
    moving = no_fixed_points and count > 1
    if allow_repetitions:
        indices = (unit * (count - moving)).astype(np.int32)
        if moving:
            indices += indices >= _native.count_from(0, count)
        return ctx.batch(indices)
    # NumPy's sorts let go of the GIL.
    order = sorted(range(count), key=unit.tolist().__getitem__)
    if moving:
        following = dict(zip(order, order[1:] + order[:1], strict=True))
        order = [following[row] for row in range(count)]
    return ctx.batch(np.array(order, np.int32))


@operator("_conditional.batch_permutation", devices=("cpu",))
def branch_permutation(
    ctx: Context,
    members: Batch,
    /,
    *,
    allow_repetitions: bool = False,
    no_fixed_points: bool = False,
    seed: int = -1,
) -> Batch:
    """The same inside a conditional, among the samples that take the branch."""
    return batch_permutation(
        ctx, allow_repetitions=allow_repetitions, no_fixed_points=no_fixed_points
    )
