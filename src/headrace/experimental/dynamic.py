"""Dynamic mode: the operators of `fn` as plain functions of tensors and batches.

A call with a `Batch`, or with a `batch_size`, gives batches, and its other inputs serve every
sample. Otherwise it gives tensors. Random operators take an `rng`. Readers are classes.
"""

import functools as _functools
import sys as _sys
import typing as _typing

from headrace import math as _math
from headrace._eager.dynamic import calls as _calls
from headrace._eager.dynamic import context as _context
from headrace._eager.dynamic.arrays import Batch, Tensor, as_batch, as_tensor, batch, tensor
from headrace._eager.dynamic.calls import imread
from headrace._eager.dynamic.context import Device, EvalContext, EvalMode, device
from headrace._eager.dynamic.dtypes import TYPES as _TYPES
from headrace._eager.dynamic.dtypes import DType, dtype, type_id
from headrace._graph import mirror as _mirror
from headrace._operators.schema import Operator as _Operator

if _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any: ...


def _name(operator: _Operator) -> str:
    name = operator.name.rpartition(".")[2]
    return _mirror.class_name(name) if _calls.is_reader(operator) else name


def _make(operator: _Operator, module: str, name: str) -> object:
    make = _calls.class_of if _calls.is_reader(operator) else _calls.function_of
    return make(operator, module, name)


math = _mirror.wrapped(_math, f"{__name__}.math", lambda f: _functools.partial(_calls.apply, f))
ops = _mirror.new_module(f"{__name__}.ops", "The operators as classes.")
_mirror.mirror(vars(ops), _calls.class_of, _mirror.class_name_of)
_NAMED = Batch, Device, DType, EvalContext, EvalMode, Tensor
_FUNCTIONS = as_batch, as_tensor, batch, device, dtype, imread, tensor, type_id
_others: dict[str, object] = {one.__name__: one for one in (*_NAMED, *_FUNCTIONS)}
_mirror.mirror(globals(), _make, _name, math=math, ops=ops, **_TYPES, **_others)
_random = {name: getattr(_context, name) for name in ("RNG", "get_default_rng", "set_seed")}
_mirror.mirror(
    vars(_sys.modules[f"{__name__}.random"]), _make, _name, "headrace.fn.random", **_random
)
