"""How sources reach workers that are spawned."""

from __future__ import annotations

import functools
import io
import pickle
import sys
import types
from collections.abc import Callable
from typing import Any, NamedTuple

from headrace._errors import ArgumentError

BY_VALUE = "_headrace_pickle_by_value"  # an attribute of a function


class Pickler(NamedTuple):
    dumps: Callable[[Any], bytes]
    loads: Callable[[bytes], Any]

    @classmethod
    def of(cls, given: Any) -> Pickler:
        """From `py_callback_pickler`."""
        if given is None:
            return cls(_dumps, pickle.loads)
        parts = list(given) if isinstance(given, (tuple, list)) else [given]
        padded: list[Any] = [*parts, None, None, None]
        module, for_dumps, for_loads = padded[:3]
        if len(parts) > 3 or not (hasattr(module, "dumps") and hasattr(module, "loads")):
            raise ArgumentError(
                "`py_callback_pickler` must have `dumps` and `loads`, or be a tuple of such a "
                f"module and the keyword arguments for each, not {given!r:.80}."
            )
        return cls(
            functools.partial(module.dumps, **for_dumps or {}),
            functools.partial(module.loads, **for_loads or {}),
        )


def _is_in_script(value: Any) -> bool:
    """Whether a worker finds `value` by name, once it has run the main script again."""
    main = sys.modules["__main__"]
    path = getattr(main, "__file__", None) or "<stdin>"
    return (
        value.__module__ == "__main__"
        and not path.endswith(("<stdin>", "__main__.py"))
        and getattr(main, value.__qualname__, None) is value
    )


def _dumps(value: Any) -> bytes:
    """By name where a worker can import it, so that the globals that it uses need no pickling."""
    import cloudpickle

    file = io.BytesIO()

    class Flexible(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, obj: Any) -> Any:
            if isinstance(obj, types.FunctionType) and hasattr(obj, BY_VALUE):
                obj = _twin(obj)
            elif isinstance(obj, (type, types.FunctionType)) and _is_in_script(obj):
                return NotImplemented
            return super().reducer_override(obj)

    Flexible(file).dump(value)
    return file.getvalue()


def _twin(function: types.FunctionType) -> types.FunctionType:
    """An equal function that its name does not lead to, which cloudpickle takes by value."""
    twin = types.FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    twin.__kwdefaults__ = function.__kwdefaults__
    twin.__dict__.update(function.__dict__)
    return twin
