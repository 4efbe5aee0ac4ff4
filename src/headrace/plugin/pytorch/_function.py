"""`fn.python_function` for PyTorch tensors."""

from __future__ import annotations

import torch

from headrace._operators.context import Context
from headrace._operators.users.calling import Outputs
from headrace._operators.users.functions import Function, declare
from headrace._tape.batch import Batch
from headrace.ops._classes import make_class


def torch_python_function(
    ctx: Context, /, *inputs: Batch, call: Function, batch_processing: bool = False
) -> Outputs:
    """Call a Python function on PyTorch tensors, which are in host memory."""
    return call.run(ctx, inputs, batch_processing, torch.from_numpy)


OPERATOR = declare(torch_python_function)
TorchPythonFunction = make_class(OPERATOR, "headrace.plugin.pytorch", "TorchPythonFunction")
