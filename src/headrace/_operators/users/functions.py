"""`fn.python_function` and its variants."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from headrace._errors import ArgumentError
from headrace._operators.context import Context
from headrace._operators.schema import OPERATORS, Operator
from headrace._operators.users import calling
from headrace._tape.batch import Array, Batch


@dataclass(frozen=True)
class Function:
    """`function` returns one value, a tuple of `num_outputs`, or with `num_outputs=0` nothing. It
    gets copies, so it may write to them, and it may reuse the buffers that it returns.

    It runs once for each sample, or with `batch_processing` once for each batch, with a list for
    each input and each output. It runs even if nothing uses its results, in order, on one thread
    beside your loop, up to `prefetch_queue_depth` batches early. If it raises, that batch is lost.

    Outputs have no layout unless `output_layouts` gives one for all, or a list for the first ones.
    """

    function: Any
    num_outputs: int = 1
    output_layouts: Any = None

    def run(
        self, ctx: Context, inputs: Sequence[Batch], batched: bool, wrap: Callable[[Array], Any]
    ) -> calling.Outputs:
        """`wrap` turns a sample into what the function takes."""
        function, rows = self.function, range(len(ctx))
        layouts = calling.output_layouts(self.output_layouts, self.num_outputs)
        getters = [calling.copier(ctx, batch) for batch in inputs]
        if batched:
            return calling.at_once(
                ctx, lambda: function(*[[wrap(get(r)) for r in rows] for get in getters]), layouts
            )
        return calling.in_order(
            ctx, lambda row: function(*[wrap(get(row)) for get in getters]), layouts
        )


def _count_outputs(constants: Mapping[str, Any], inputs: int) -> int:
    count: int = constants.get("num_outputs", 1)
    if not 0 <= count <= 256:
        raise ArgumentError(f"`num_outputs` must be from 0 to 256, not {count}.")
    if not callable(constants["function"]):
        raise ArgumentError(f"`function` must be callable, not {constants['function']!r:.80}.")
    calling.output_layouts(constants.get("output_layouts"), count)
    return count


def declare(function: Callable[..., Any]) -> Operator:
    """An operator with the name of `function`, which takes a `Function`."""
    devices = "cpu", "gpu"
    return Operator(
        function.__name__, function, devices, _count_outputs, stateful=True, python=True, kept=True
    )


def python_function(
    ctx: Context, /, *inputs: Batch, call: Function, batch_processing: bool = False
) -> calling.Outputs:
    """Call a Python function on NumPy arrays."""
    return call.run(ctx, inputs, batch_processing, lambda array: array)


def dl_tensor_python_function(
    ctx: Context,
    /,
    *inputs: Batch,
    call: Function,
    batch_processing: bool = True,
    synchronize_stream: bool = True,
) -> calling.Outputs:
    """Call a Python function on DLPack capsules. It returns capsules, or arrays of any library.

    `synchronize_stream` is a hint that changes nothing for data in host memory.
    """
    return call.run(ctx, inputs, batch_processing, lambda array: array.__dlpack__())


OPERATORS.update({x.__name__: declare(x) for x in (python_function, dl_tensor_python_function)})
