from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.convolve import Convolve, Correlate


@forms(Convolve)
def _convolve(op: Convolve, batches: Sequence[Batch]) -> Form:
    result, frame_axis = batches[-1], op.parameters.frame_axis
    terms, axes, size = len(op.terms), len(op.terms[0]), elements(result)
    windows = (1 if frame_axis < 0 else result.shape[frame_axis]) * terms * axes
    longest = sum(result.shape[op.first_axis : op.first_axis + axes])
    images = axes if terms > 1 else axes - 1
    passes = [("convolve_axis", few_each(size, 2))] * (terms * axes)
    scratch = windows * 16 * (longest + 1) + 4 * images * size
    return Form([("convolve_windows", windows), *passes], scratch)


@forms(Correlate)
def _correlate(op: Correlate, batches: Sequence[Batch]) -> Form:
    kernels = elements(batches[-1].inputs[1], 0, -op.axes)
    return Form([("correlate_bits", kernels), ("correlate", elements(batches[-1]))], 4 * kernels)
