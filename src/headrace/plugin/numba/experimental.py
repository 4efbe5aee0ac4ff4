"""Operators that DALI marks as experimental, as classes."""

from __future__ import annotations

from typing import Any

from headrace.ops._classes import OperatorBase
from headrace.plugin.numba._operator import OPERATOR

__all__ = ["NumbaFunction"]


class NumbaFunction(OperatorBase):
    """`fn.experimental.numba_function` in two steps: make the operator, then call it on nodes."""

    _operator = OPERATOR

    def __init__(
        self,
        run_fn: Any,
        out_types: Any,
        in_types: Any,
        outs_ndim: Any,
        ins_ndim: Any,
        setup_fn: Any = None,
        device: str = "cpu",
        batch_processing: bool = False,
        **arguments: Any,
    ) -> None:
        super().__init__(
            run_fn=run_fn,
            out_types=out_types,
            in_types=in_types,
            outs_ndim=outs_ndim,
            ins_ndim=ins_ndim,
            setup_fn=setup_fn,
            device=device,
            batch_processing=batch_processing,
            **arguments,
        )
