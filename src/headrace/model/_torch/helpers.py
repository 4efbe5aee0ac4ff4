"""ONNX's operators that take more than one call in PyTorch.

This file is never imported: the functions that a written module uses are copied into it.
"""

import math
from collections.abc import Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

Ints = Sequence[int]


def reshape(x: Tensor, shape: Ints) -> Tensor:
    """A size of 0 is kept as it is."""
    return x.reshape([size or x.shape[i] for i, size in enumerate(shape)])


def expand(x: Tensor, shape: Ints) -> Tensor:
    return x.expand(torch.broadcast_shapes(x.shape, tuple(shape)))


def unsqueeze(x: Tensor, axes: Ints) -> Tensor:
    for axis in sorted(axis % (x.ndim + len(axes)) for axis in axes):
        x = x.unsqueeze(axis)
    return x


def flatten(x: Tensor, axis: int) -> Tensor:
    return x.reshape(math.prod(x.shape[:axis]), math.prod(x.shape[axis:]))


def cut(x: Tensor, starts: Ints, ends: Ints, axes: Ints | None, steps: Ints | None) -> Tensor:
    for i, axis in enumerate(range(len(starts)) if axes is None else axes):
        size, step = x.shape[axis], steps[i] if steps else 1
        start = max(starts[i], -size)
        places = range(*slice(start, ends[i], step).indices(size))
        if step > 0:
            x = x[(slice(None),) * (axis % x.ndim) + (slice(places.start, places.stop, step),)]
        else:
            x = x.index_select(axis, torch.tensor(places, dtype=torch.int64, device=x.device))
    return x


def split(x: Tensor, sizes: int | Ints, axis: int, keep: bool) -> list[Tensor]:
    return [part if keep else part.squeeze(axis) for part in x.split(sizes, axis)]


def gather(x: Tensor, indices: Tensor, axis: int) -> Tensor:
    return x[(slice(None),) * (axis % x.ndim) + (indices.long(),)]


def wrap(indices: Tensor, size: int) -> Tensor:
    return torch.where(indices < 0, indices + size, indices).long()


def gather_nd(x: Tensor, indices: Tensor, batch_dims: int) -> Tensor:
    rows = [
        torch.arange(size, device=x.device).view(-1, *[1] * (indices.ndim - 2 - axis))
        for axis, size in enumerate(x.shape[:batch_dims])
    ]
    return x[(*rows, *indices.unbind(-1))]


def scatter(x: Tensor, axis: int, indices: Tensor, updates: Tensor, how: str | None) -> Tensor:
    indices = wrap(indices, x.shape[axis])
    return (
        x.scatter_reduce(axis, indices, updates, how) if how else x.scatter(axis, indices, updates)
    )


def scatter_nd(x: Tensor, indices: Tensor, updates: Tensor, how: str | None) -> Tensor:
    places = torch.arange(x.numel(), device=x.device).view(x.shape)[indices.unbind(-1)]
    return scatter(x.flatten(), 0, places.flatten(), updates.flatten(), how).view(x.shape)


def one_hot(indices: Tensor, depth: Tensor, values: Tensor, axis: int) -> Tensor:
    hot = wrap(indices.long(), int(depth))[..., None] == torch.arange(
        int(depth), device=indices.device
    )
    return values[hot.long()].movedim(-1, axis)


def pad(x: Tensor, pads: Ints, mode: str, value: Any = 0, axes: Ints | None = None) -> Tensor:
    for i, axis in enumerate(range(x.ndim) if axes is None else axes):
        before, after = pads[i], pads[i + len(pads) // 2]
        start, stop = max(-before, 0), x.shape[axis] + min(after, 0)
        if mode == "constant":
            sides = [max(before, 0), max(after, 0)]
            x = F.pad(x, [0, 0] * (x.ndim - 1 - axis % x.ndim) + sides, value=value)
            x = x.narrow(axis, start, max(stop + sum(sides) - start, 0))
        elif before or after:
            before, after, size = max(before, 0), max(after, 0), stop - start
            at = torch.arange(-before, size + after, device=x.device)
            if mode == "reflect":
                at = size - 1 - (at % max(2 * size - 2, 1) - (size - 1)).abs()
            x = x.index_select(
                axis, start + (at % size if mode == "wrap" else at.clamp(0, size - 1))
            )
    return x


def same_pads(x: Tensor, kernel: Ints, strides: Ints, dilations: Ints, upper: bool) -> list[int]:
    totals = [
        max((size - 1) // stride * stride + (width - 1) * dilation + 1 - size, 0)
        for size, width, stride, dilation in zip(
            x.shape[2:], kernel, strides, dilations, strict=True
        )
    ]
    less, more = [x // 2 for x in totals], [x - x // 2 for x in totals]
    return less + more if upper else more + less


def pad_space(x: Tensor, pads: Ints, value: float = 0) -> Tensor:
    return pad(x, pads, "constant", value, range(2, x.ndim))


def windows(
    x: Tensor,
    kernel: Ints,
    strides: Ints,
    dilations: Ints,
    pads: Ints,
    ceil: bool,
    fill: Any,
    beyond: Any,
) -> Tensor:
    """Every pooling window, along a new last axis."""
    for i, (width, stride, dilation) in enumerate(zip(kernel, strides, dilations, strict=True)):
        axis, span, reach = i + 2, (width - 1) * dilation + 1, x.shape[i + 2] + pads[i]
        x = pad(x, [pads[i], pads[i + len(kernel)]], "constant", fill, [axis])
        count = (x.shape[axis] - span + (stride - 1) * ceil) // stride + 1
        count -= ceil and (count - 1) * stride >= reach
        x = pad(x, [0, (count - 1) * stride + span - x.shape[axis]], "constant", beyond, [axis])
    for i, (width, stride, dilation) in enumerate(zip(kernel, strides, dilations, strict=True)):
        x = x.unfold(i + 2, (width - 1) * dilation + 1, stride)[..., ::dilation]
    return x.flatten(-len(kernel))


def max_pool(x: Tensor, *window: Any) -> Tensor:
    least = -math.inf if x.is_floating_point() else torch.iinfo(x.dtype).min
    return windows(x, *window, fill=least, beyond=least).amax(-1)  # type: ignore[misc]


def average_pool(x: Tensor, *window: Any, count_pads: bool) -> Tensor:
    ones = torch.ones_like(x[:1, :1])
    counts = windows(ones, *window, fill=int(count_pads), beyond=0).sum(-1)  # type: ignore[misc]
    return windows(x, *window, fill=0, beyond=0).sum(-1) / counts  # type: ignore[misc]


def resize(
    x: Tensor,
    scales: Sequence[float] | None,
    sizes: Ints | None,
    axes: Ints | None,
    mode: str,
    coordinates: str,
    rounding: str,
    a: float,
) -> Tensor:
    for i, axis in enumerate(range(x.ndim) if axes is None else axes):
        old = x.shape[axis]
        scale = sizes[i] / old if sizes else scales[i] if scales else 1
        new = sizes[i] if sizes else int(torch.tensor(scale) * old)
        if new == old and scale == 1:
            continue
        at = torch.arange(new, dtype=torch.float32, device=x.device)
        if coordinates == "align_corners":
            at = at * (old - 1) / max(new - 1, 1)
        elif coordinates == "asymmetric" or (coordinates == "pytorch_half_pixel" and new == 1):
            at = at / scale
        else:
            at = (at + 0.5) / scale - 0.5
            at += (old - new / scale) / 2 if coordinates == "half_pixel_symmetric" else 0
        if mode == "nearest":
            half = 0.5 if rounding.startswith("round") else 0
            at = (
                (at + half).floor()
                if rounding in ("floor", "round_prefer_ceil")
                else (at - half).ceil()
            )
            x = x.index_select(axis, at.long().clamp(0, old - 1))
            continue
        total = 0
        for offset in (0, 1) if mode == "linear" else (-1, 0, 1, 2):
            d = (at - at.floor() - offset).abs()
            near, far = ((a + 2) * d - a - 3) * d * d + 1, (((d - 5) * d + 8) * d - 4) * a
            weight = 1 - d if mode == "linear" else torch.where(d <= 1, near, far)
            part = x.index_select(axis, (at.floor().long() + offset).clamp(0, old - 1))
            total += part * weight.view(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
        x = torch.as_tensor(total).to(x.dtype)
    return x


def depth_to_space(x: Tensor, size: int) -> Tensor:
    blocks = x.unflatten(1, (size * size, -1)).transpose(1, 2).flatten(1, 2)
    return F.pixel_shuffle(blocks, size)


def space_to_depth(x: Tensor, size: int) -> Tensor:
    return F.pixel_unshuffle(x, size).unflatten(1, (-1, size * size)).transpose(1, 2).flatten(1, 2)


def reduce(function: Any, x: Tensor, axes: Ints | None, keep: bool, noop: bool = False) -> Tensor:
    """With `noop`, no axes means none, and else all."""
    chosen = sorted(axis % x.ndim for axis in axes or (() if noop else range(x.ndim)))
    rest = [
        1 if axis in chosen else size
        for axis, size in enumerate(x.shape)
        if keep or axis not in chosen
    ]
    rows = x.movedim(chosen, list(range(-len(chosen), 0)))
    rows = rows.reshape(*rest, math.prod(x.shape[axis] for axis in chosen))
    if not rows.shape[-1] and function in (torch.amax, torch.amin):
        least = False if x.dtype == torch.bool else -math.inf
        return x.new_full(rest, math.inf if function is torch.amin else least)
    return function(
        rows if x.is_floating_point() or function is not torch.mean else rows.double(), dim=-1
    ).to(x.dtype)


def cumsum(x: Tensor, axis: int, exclusive: bool, reverse: bool) -> Tensor:
    sums = (x.flip(axis) if reverse else x).cumsum(axis, dtype=x.dtype)
    sums = pad(sums, [1, -1], "constant", 0, [axis]) if exclusive else sums
    return sums.flip(axis) if reverse else sums


def top_k(x: Tensor, count: int, axis: int, largest: bool) -> tuple[Tensor, Tensor]:
    """Of equal values, the first."""
    values, indices = x.sort(dim=axis, descending=largest, stable=True)
    return values.narrow(axis, 0, count), indices.narrow(axis, 0, count)


def suppress(
    boxes: Tensor, scores: Tensor, most: int, overlap: float, least: float | None, centred: bool
) -> Tensor:
    a, b = boxes[..., :2], boxes[..., 2:]
    lows, highs = (a - b / 2, a + b / 2) if centred else (torch.minimum(a, b), torch.maximum(a, b))
    kept = []
    for sample, (low, high) in enumerate(zip(lows, highs, strict=True)):
        areas = (high - low).prod(-1)
        for kind, row in enumerate(scores[sample]):
            left = row.argsort(descending=True, stable=True)
            left = left if least is None else left[row[left] > least]
            for _ in range(most):
                if not len(left):
                    break
                best, left = int(left[0]), left[1:]
                kept.append([sample, kind, best])
                sides = torch.minimum(high[left], high[best]) - torch.maximum(low[left], low[best])
                shared = sides.clamp(min=0).prod(-1)
                left = left[~(shared / (areas[left] + areas[best] - shared) > overlap)]
    return torch.tensor(kept, dtype=torch.int64, device=boxes.device).view(-1, 3)


def along(values: Tensor, axis: int, x: Tensor) -> Tensor:
    """One value for each index of x's `axis`, or one for all."""
    return (
        values.view(-1, *[1] * (x.ndim - 1 - axis % x.ndim))
        if values.numel() > 1
        else values.view(())
    )


def quantize(x: Tensor, scale: Tensor, zero: Tensor | None, axis: int, dtype: Any) -> Tensor:
    levels = (x / along(scale, axis, x)).round() + (0 if zero is None else along(zero, axis, x))
    return levels.clamp(torch.iinfo(dtype).min, torch.iinfo(dtype).max).to(dtype)


def dequantize(x: Tensor, scale: Tensor, zero: Tensor | None, axis: int) -> Tensor:
    return (x.int() - (0 if zero is None else along(zero, axis, x).int())) * along(scale, axis, x)


def recurrent(layer: Any, x: Tensor, *state: Tensor | None) -> tuple[Tensor, ...]:
    given = [part for part in state if part is not None]
    start = (
        tuple(torch.zeros_like(given[0]) if part is None else part for part in state)
        if given
        else None
    )
    y, last = layer(x, start[0] if start and len(start) == 1 else start)
    y = y.unflatten(2, (-1, layer.hidden_size)).transpose(1, 2)
    return (y, *last) if isinstance(last, tuple) else (y, last)


def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    heads: Ints,
    causal: bool,
    scale: float | None,
) -> Tensor:
    is_flat = q.ndim == 3
    if is_flat:
        counts = heads[0], heads[1], heads[1]
        q, k, v = (
            x.unflatten(2, (n, -1)).transpose(1, 2) for x, n in zip((q, k, v), counts, strict=True)
        )
    bias = q.new_zeros(q.shape[2], k.shape[2])
    if causal:
        bias = torch.full_like(bias, -math.inf).triu(1)
    if mask is not None:
        mask = torch.where(mask, 0, -math.inf).to(q.dtype) if mask.dtype == torch.bool else mask
        bias = bias + F.pad(mask, [0, k.shape[2] - mask.shape[-1]], value=-math.inf)
    y = F.scaled_dot_product_attention(q, k, v, bias, scale=scale, enable_gqa=True)
    return y.transpose(1, 2).flatten(2) if is_flat else y


def insert(items: list[Tensor], item: Tensor, at: int | None) -> list[Tensor]:
    return [*items, item] if at is None else [*items[:at], item, *items[at:]]


def erase(items: list[Tensor], at: int) -> list[Tensor]:
    return [item for i, item in enumerate(items) if i != at % len(items)]


def stack(rows: list[Tensor], axis: int) -> Tensor:
    return torch.stack(rows, axis) if rows else torch.zeros(0)


def count(start: float, stop: float, step: float, dtype: Any, device: Any) -> Tensor:
    steps = torch.arange(max(math.ceil((stop - start) / step), 0), device=device)
    return (
        (start + steps * step).to(dtype)
        if isinstance(step, int)
        else start + steps.to(dtype) * step
    )
