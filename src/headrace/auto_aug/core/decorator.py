"""`@augmentation`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, overload

from headrace._errors import ArgumentError
from headrace._graph.nodes import DataNode
from headrace.auto_aug.core._augmentation import Augmentation, MagRange

__all__ = ["augmentation"]

_Function = Callable[..., DataNode]


@overload
def augmentation(function: _Function, **settings: Any) -> Augmentation: ...
@overload
def augmentation(**settings: Any) -> Callable[[_Function], Augmentation]: ...
def augmentation(  # type: ignore[misc]
    function: _Function | None = None,
    *,
    mag_range: MagRange | None = None,
    randomly_negate: bool | None = None,
    mag_to_param: Callable[[Any], Any] | None = None,
    param_device: str | None = None,
    name: str | None = None,
    augmentation_cls: type[Augmentation] | None = None,
) -> Any:
    """Make `function(data, parameter, **options)` a step that policies can apply.

    Args:
        mag_range: The magnitudes of the first and the last bin, with even steps between them, or a
            NumPy array with one for each bin. Without it, the parameter is None.
        randomly_negate: Negate the magnitude for half of the samples.
        mag_to_param: Turns a magnitude into the parameter: a number or an array, always of one type
            and shape. It runs while the pipeline is defined, so it may be slow.
        param_device: "cpu" (the default), "gpu", or "auto" for that of `data`.
        name: By default, the function's.
        augmentation_cls: A subclass to make instead of the usual class.
    """

    def decorate(op: _Function) -> Augmentation:
        if isinstance(op, Augmentation):
            raise ArgumentError(
                f"`{op.name}` is an augmentation already. Change its settings with its method "
                "`augmentation`, or decorate its `op`."
            )
        if not callable(op):
            raise ArgumentError(f"@augmentation takes a function, not {op!r:.80}.")
        return (augmentation_cls or Augmentation)(
            op,
            mag_range=mag_range,
            randomly_negate=randomly_negate,
            mag_to_param=mag_to_param,
            param_device=param_device,
            name=name,
        )

    return decorate if function is None else decorate(function)
