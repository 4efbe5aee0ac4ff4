"""Operators that work on JAX arrays."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import jax
import numpy as np

from headrace._errors import ArgumentError
from headrace._graph.calls import call
from headrace._operators.context import Context, Undetermined
from headrace._operators.users import calling
from headrace._operators.users.functions import Function, declare
from headrace._tape.batch import Array, Batch
from headrace.plugin.jax._arrays import Blocks, Output, to_jax

if TYPE_CHECKING:
    from jax.sharding import Sharding

__all__ = ["jax_function"]


def jax_function(
    function: Callable[..., Any] | None = None,
    num_outputs: int = 1,
    output_layouts: str | Sequence[str] | None = None,
    sharding: Sharding | None = None,
    device: str | None = None,
    preserve: bool = True,
) -> Any:
    """Turn a function of JAX arrays into an operator, to be called on a pipeline's nodes.

    The function may be jitted. It runs once for each batch, in order. Each argument and result is
    a whole batch, so an input's samples must share one shape.

    Args:
        num_outputs: How many arrays it returns. Several come as a tuple.
        output_layouts: Of a sample: one for all outputs, or one for each. By default an output
            has the layout of the input in its place, if their ranks agree.
        sharding: The function gets and returns global arrays, of which the pipeline's batch is
            this process's rows.
        device: "cpu" or "gpu". By default "gpu" if an input is there.
        preserve: Run it even if nothing uses its results.
    """
    options = locals()
    if function is None:
        return lambda function: jax_function(**options | {"function": function})
    if not callable(function):
        raise ArgumentError(f"jax_function takes a function, not {function!r:.80}.")
    operator = dataclasses.replace(_OPERATOR, kept=bool(preserve))
    keywords = {
        "function": _Placed(function, None if sharding is None else Blocks(sharding)),
        "num_outputs": num_outputs,
        "output_layouts": output_layouts,
        "device": device,
    }

    @functools.wraps(function, updated=())
    def add_node(*inputs: Any) -> Any:
        return call(operator, inputs, keywords, "jax_function")

    return add_node


@dataclasses.dataclass(frozen=True)
class _Placed:
    function: Callable[..., Any]
    blocks: Blocks | None

    def __call__(self, inputs: Sequence[Output]) -> Any:
        if not (blocks := self.blocks):
            return self.function(*map(to_jax, inputs))
        result = self.function(*[blocks.join(f"Input {i}", [x]) for i, x in enumerate(inputs)])
        return jax.tree.map(blocks.own_rows, result)


def _jax_function(ctx: Context, /, *inputs: Batch, call: Function) -> calling.Outputs:
    if not len(ctx):
        raise Undetermined
    arrays = [Output(_dense(ctx, x, i), ctx.device == "gpu") for i, x in enumerate(inputs)]
    outputs = calling.at_once(
        ctx,
        lambda: call.function(arrays),
        calling.output_layouts(call.output_layouts, call.num_outputs),
        immutable=(jax.Array,),
    )
    if call.output_layouts is None:
        for output, batch in zip(outputs, inputs, strict=False):
            if output.ndim == batch.ndim:
                output.layout = batch.layout
    return outputs


def _dense(ctx: Context, batch: Batch, index: int) -> Array:
    data = ctx.demand(batch)
    if isinstance(data, np.ndarray):
        return data
    shapes = [sample.shape for sample in data]
    ctx.reject(
        np.array([shape != shapes[0] for shape in shapes]),
        lambda row: (
            f"input {index} is {shapes[row]} here, but {shapes[0]} for the batch's first sample, "
            "so it makes no single array. Resize, crop or pad first."
        ),
    )
    return np.stack(list(data))


_OPERATOR = declare(_jax_function)
