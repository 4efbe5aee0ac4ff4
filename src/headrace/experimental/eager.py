"""The operators of `fn`, run at once on `TensorListCPU`s.

One with no inputs takes a `batch_size`. Random ones belong to an `rng_state`, and a reader gives an
iterable with one epoch for each iteration.
"""

import functools as _functools
import typing as _typing

from headrace import math as _math
from headrace._eager import immediate as _immediate
from headrace._eager.immediate import arithmetic, rng_state
from headrace._graph import mirror as _mirror

if _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> _typing.Any: ...


math = _mirror.wrapped(_math, f"{__name__}.math", lambda f: _functools.partial(_immediate.apply, f))
_mirror.mirror(
    globals(),
    lambda operator, module, name: _immediate.function_of(operator),
    arithmetic=arithmetic,
    math=math,
    rng_state=rng_state,
)
