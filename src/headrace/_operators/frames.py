"""Arguments that may differ from frame to frame of a video."""

from __future__ import annotations

from typing import Any

import numpy as np

from headrace._errors import ArgumentError
from headrace._operators.context import Context, Undetermined
from headrace._tape import xp
from headrace._tape.batch import Array, Batch
from headrace._tape.xp import Column


def is_per_frame(value: Any) -> bool:
    """Whether an argument went through `fn.per_frame`."""
    return isinstance(value, Batch) and value.layout.startswith("F")


def require_frames(ctx: Context, layout: str, frames: Column, name: str, value: Batch) -> None:
    """Check that `value` has one entry for each frame, or one for all."""
    if not layout.startswith("F"):
        raise ArgumentError(
            f'`{name}` is given per frame, but the input\'s layout "{layout}" does not start '
            "with F."
        )
    _require_length(ctx, name, value.shape[0], frames)


def _require_length(ctx: Context, name: str, length: Column, frames: Column) -> None:
    ctx.reject(
        xp.both(length != frames, length != 1),
        lambda row: (
            f"`{name}` has values for {xp.at(length, row)} frames, but there are "
            f"{xp.at(frames, row)}. Give it one for each frame, or one for all."
        ),
    )


class Frames:
    """Lines up `Ragged` arguments, each a constant, per sample or per frame, as *entries*.

    Every sample has one entry, or if any argument is per frame, one for each frame. `data` is the
    input that has the frames; without it, the arguments settle their number among themselves.
    """

    def __init__(self, ctx: Context, data: Batch | None, **arguments: Any) -> None:
        self._ctx = ctx
        self._arguments = arguments
        varying = {name: value for name, value in arguments.items() if is_per_frame(value)}
        self.per_frame = bool(varying)
        self.counts: Column = 1  # entries of each sample
        if varying and data is not None:
            if "F" not in data.layout:
                raise ArgumentError(
                    f"`{next(iter(varying))}` is given per frame, but the input's layout "
                    f'"{data.layout}" has no F axis.'
                )
            self.counts = data.shape[data.layout.index("F")]
        elif varying:
            for value in varying.values():
                self.counts = xp.where(self.counts == 1, value.shape[0], self.counts)
        for name, value in varying.items():
            _require_length(ctx, name, value.shape[0], self.counts)

    def __len__(self) -> int:
        """The entries of all samples."""
        counts = self.counts
        return int(counts * len(self._ctx) if xp.is_uniform(counts) else counts.sum())

    def values(self, name: str, dtype: Any = np.float32) -> Array:
        """An argument with the entries along its first axis, which for a constant has length 1."""
        ctx, value = self._ctx, self._arguments[name]
        if not isinstance(value, Batch):
            return np.array([value], dtype)
        own = value.shape[is_per_frame(value) :]
        if not len(ctx):
            if not all(map(xp.is_uniform, own)):
                raise Undetermined
            return np.empty((0, *own), dtype)
        for extent in own:
            ctx.reject(
                extent != xp.at(extent, 0),
                lambda row: f"`{name}` differs in shape from the first sample's. Keep it the same.",
            )
        data = ctx.demand(value)
        if not is_per_frame(value):
            table = np.asarray(data if isinstance(data, np.ndarray) else list(data), dtype)
            return np.repeat(table, self.counts, axis=0) if self.per_frame else table
        shapes = [(xp.at(self.counts, row), *x.shape[1:]) for row, x in enumerate(data)]
        return np.concatenate(list(map(np.broadcast_to, data, shapes))).astype(dtype)

    def traced(self, name: str) -> tuple[Column, ...] | None:
        """See `Context.traced`. The columns are float32."""
        columns = None if self.per_frame else self._ctx.traced(self._arguments[name])
        return columns and tuple(map(xp.float32, columns))

    def scalars(self, name: str, dtype: Any = np.float32) -> Array:
        """The same for an argument that is one number, as a vector."""
        values = self.values(name, dtype)
        if any(extent != 1 for extent in values.shape[1:]):
            raise ArgumentError(f"`{name}` takes one number, not data of shape {values.shape[1:]}.")
        return values.reshape(len(values))

    def spread(self, column: Column) -> Column:
        """A column over the samples, as one over the entries."""
        if self.per_frame and not xp.is_uniform(column):
            return np.repeat(column, self.counts)
        return column

    def rows(self, mask: Array) -> Column:
        """The samples that have an entry in `mask`, for `ctx.reject`."""
        if not self.per_frame or len(mask) == 1:
            return mask if len(mask) == len(self._ctx) else bool(mask.any())
        owners = np.repeat(np.arange(len(self._ctx)), self.counts)
        return np.bincount(owners[mask], minlength=len(self._ctx)) > 0

    def batch(self, entries: Array, layout: str = "") -> Batch:
        """Values computed for the entries, as samples whose first axis is their own entries."""
        ctx, shape = self._ctx, entries.shape[1:]
        if len(entries) != len(self):
            entries = np.broadcast_to(entries, (len(self), *shape))
        entries = np.ascontiguousarray(entries)
        if xp.is_uniform(self.counts) or not len(ctx):
            count = self.counts if xp.is_uniform(self.counts) else 0
            return ctx.batch(entries.reshape(len(ctx), count, *shape), layout)
        return ctx.batch(np.split(entries, np.cumsum(self.counts)[:-1]), layout)
