"""Checks what a pipeline is given, and what it promised about its outputs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from headrace._enums import DALI_TYPES
from headrace._errors import ArgumentError, nearest
from headrace._operators.arguments import Kind, Strings
from headrace._tape.batch import Batch
from headrace._tape.fusion import RULES

BATCH_SIZES, THREADS, SEEDS = (1, 2**20), (1, 4096), (-(2**63), 2**64 - 1)  # the least and most


def whole(name: str, value: Any, least: int, most: int) -> int:
    number: int = Kind(int).constant(name, value)
    if not least <= number <= most:
        raise ArgumentError(f"`{name}` must be from {least} to {most:,}, not {number}.")
    return number


def queue_depth(value: int | Mapping[str, int]) -> int:
    if isinstance(value, Mapping):
        if not value or value.keys() - {"cpu_size", "gpu_size"}:
            raise ArgumentError('`prefetch_queue_depth` takes the keys "cpu_size" and "gpu_size".')
        return max(queue_depth(depth) for depth in value.values())
    return whole("prefetch_queue_depth", value, 1, 1024)


def fusion_rules(disabled: bool | str | Sequence[str]) -> frozenset[str]:
    if isinstance(disabled, bool):
        return frozenset(() if disabled else RULES)
    names = Kind(Strings).constant("disable_fusion", disabled)
    for name in set(names) - set(RULES):
        raise ArgumentError(
            f"There is no fusion rule `{name}`.{nearest(name, RULES)} "
            f"The rules are {', '.join(RULES)}."
        )
    return frozenset(RULES) - set(names)


def for_each_output(name: str, value: Any, count: int) -> list[Any]:
    values = list(value) if isinstance(value, (list, tuple)) else [value] * count
    if len(values) != count:
        raise ArgumentError(f"`{name}` has {len(values)} entries, for {count} outputs.")
    return values


def check_outputs(batches: Sequence[Batch], promises: Mapping[str, Any]) -> None:
    """`promises` holds `output_dtype`, `output_ndim` and `output_layout`, where given."""
    for name, promised in promises.items():
        for index, wanted in enumerate(for_each_output(name, promised, len(batches))):
            batch = batches[index]
            found = {
                "output_dtype": DALI_TYPES[batch.dtype],
                "output_ndim": batch.ndim,
                "output_layout": batch.layout,
            }[name]
            if wanted is not None and wanted != found:
                raise ArgumentError(
                    f"`{name}` says {wanted!r} for output {index}, but it is {found!r}. "
                    "Change one of them."
                )
