from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from headrace import _native
from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.compiled import CompiledFunction


@functools.cache
def _kernel(address: int) -> str:
    name = f"plugin at {address:#x}"
    _native.add_plugin_kernel(name, address)
    return name


@lowers(CompiledFunction)
def _compiled(op: CompiledFunction, batches: Sequence[Batch]) -> KernelCall:
    layouts = np.array([layout.encode()[:15] for layout in op.layouts], "S16").view(np.uint8)
    return KernelCall(_kernel(op.address), op.arguments, [layouts], op.key)
