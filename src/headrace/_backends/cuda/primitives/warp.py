from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from headrace._backends.cuda.primitives import Form, elements, few_each, forms
from headrace._enums import DALIInterpType
from headrace._tape.batch import Batch
from headrace._tape.primitives.warp import Affine, Warp

_MATRIX_BYTES = 96


def _singular(*numbers: float) -> str:
    return "the matrix has no inverse, which inverse_map=False needs. Check that no scale is 0."


@forms(Warp)
def _warp(op: Warp, batches: Sequence[Batch]) -> Form:
    result, dtype = batches[-1], batches[-1].inputs[0].dtype
    kernel = "warp_general"
    if op.filter == DALIInterpType.INTERP_NN:
        kernel = "warp_nearest"
    elif op.filter == DALIInterpType.INTERP_LINEAR and op.axes == 2 and np.can_cast(dtype, "f4"):
        kernel = "warp_linear"
    launch = kernel, few_each(elements(result, 0, op.first_axis + op.axes), 2)
    if not isinstance(op.mapping, Affine):
        return Form([launch])
    planes = elements(result, 0, op.first_axis)
    return Form([("warp_matrices", planes), launch], planes * _MATRIX_BYTES, faults=[_singular])
