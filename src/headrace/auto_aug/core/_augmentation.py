"""A function of images and a parameter, which is called with a magnitude bin instead."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from headrace import types
from headrace._errors import ArgumentError
from headrace._graph.conditionals.convert import converted
from headrace._graph.nodes import DataNode
from headrace._tape.batch import Array
from headrace.auto_aug.core._bins import SignedBin, entry, signed_bin, whole

MagRange: TypeAlias = tuple[float, float] | Array
Bin: TypeAlias = int | DataNode | SignedBin


class _Same:
    def __repr__(self) -> str:
        return "unchanged"


_SAME: Any = _Same()


def _has_node(value: Any) -> bool:
    nested = isinstance(value, (list, tuple))
    return any(map(_has_node, value)) if nested else isinstance(value, DataNode)


class Augmentation:
    """What `@augmentation` makes; see there for the arguments."""

    def __init__(
        self,
        op: Callable[..., DataNode],
        mag_range: MagRange | None = None,
        randomly_negate: bool | None = None,
        mag_to_param: Callable[[Any], Any] | None = None,
        param_device: str | None = None,
        name: str | None = None,
    ) -> None:
        self._op = op
        self._settings: dict[str, Any] = {
            "mag_range": mag_range,
            "mag_to_param": mag_to_param,
            "randomly_negate": randomly_negate,
            "param_device": param_device,
            "name": name,
        }
        parameters = list(inspect.signature(op).parameters.values())
        if sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in parameters) < 2:
            raise ArgumentError(
                f"The augmentation `{self.name}` must take two positional arguments: the samples "
                "and a parameter."
            )
        self._options = {
            p.name: p.default is p.empty  # whether it is required
            for p in parameters[2:]
            if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)
        }

    @property
    def op(self) -> Callable[..., DataNode]:
        """The decorated function."""
        return self._op

    @property
    def mag_range(self) -> MagRange | None:
        mag_range: MagRange | None = self._settings["mag_range"]
        return mag_range

    @property
    def mag_to_param(self) -> Callable[[Any], Any]:
        return self._settings["mag_to_param"] or np.array

    @property
    def randomly_negate(self) -> bool:
        return bool(self._settings["randomly_negate"])

    @property
    def param_device(self) -> str:
        return self._settings["param_device"] or "cpu"

    @property
    def name(self) -> str:
        return str(self._settings["name"] or getattr(self._op, "__name__", self._op))

    def __repr__(self) -> str:
        given = [f", {key}={one!r}" for key, one in self._settings.items() if one is not None]
        return f"Augmentation({self._op!r}{''.join(given)})"

    def augmentation(
        self,
        mag_range: MagRange | None = _SAME,
        randomly_negate: bool | None = _SAME,
        mag_to_param: Callable[[Any], Any] | None = _SAME,
        param_device: str | None = _SAME,
        name: str | None = _SAME,
        augmentation_cls: type[Augmentation] | None = None,
    ) -> Augmentation:
        """The same function with other settings. Those that are not given stay."""
        values = mag_range, mag_to_param, randomly_negate, param_device, name
        settings: dict[str, Any] = {
            key: old if new is _SAME else new
            for (key, old), new in zip(self._settings.items(), values, strict=True)
        }
        return (augmentation_cls or type(self))(self._op, **settings)

    def __call__(
        self,
        data: DataNode,
        *,
        magnitude_bin: Bin | None = None,
        num_magnitude_bins: int | None = None,
        **kwargs: Any,
    ) -> DataNode:
        """Apply the function with the magnitude in `magnitude_bin`, one of `num_magnitude_bins`.

        The bin is a number, a DataNode, or a `signed_bin`. Of `kwargs`, the function gets those
        that it names.
        """
        missing = [key for key, required in self._options.items() if required and key not in kwargs]
        if missing:
            raise ArgumentError(
                f"The augmentation `{self.name}` needs the argument `{missing[0]}`. Pass it by "
                "keyword, here or to the function that applies the policy."
            )
        parameter = None
        if self.mag_range is not None:
            parameter = self._parameter(self._magnitudes(num_magnitude_bins), magnitude_bin)
            if (data.device if self.param_device == "auto" else self.param_device) == "gpu":
                parameter = parameter.gpu()
        options = {key: value for key, value in kwargs.items() if key in self._options}
        return converted(self._op)(data, parameter, **options)

    def _magnitudes(self, count: int | None) -> Array:
        ends: Any = self.mag_range
        if isinstance(ends, np.ndarray):
            if count not in (None, len(ends)):
                raise ArgumentError(
                    f"The augmentation `{self.name}` lists {len(ends)} magnitudes, but "
                    f"`num_magnitude_bins` is {count}."
                )
            return ends
        if np.shape(ends) != (2,):
            raise ArgumentError(
                f"The `mag_range` of `{self.name}` must be a pair (first, last) or a NumPy array "
                f"of all magnitudes, not {ends!r:.80}."
            )
        count = whole(f"`num_magnitude_bins` for `{self.name}`", count, 1)
        return np.linspace(float(ends[0]), float(ends[1]), count, dtype=np.float32)

    def _parameter(self, magnitudes: Array, given: Any) -> DataNode:
        plain: Any = given.bin if isinstance(given, SignedBin) else given
        varies = isinstance(plain, DataNode)
        if not varies:
            plain = whole(f"`magnitude_bin` for `{self.name}`", plain, 0, len(magnitudes) - 1)
            magnitudes = magnitudes[plain : plain + 1]
        if self.randomly_negate:
            signed = given if isinstance(given, SignedBin) else signed_bin(plain)
            table = self._table([one for size in magnitudes for one in (size, -size)])
            return entry(table, signed.signed_magnitude_idx if varies else signed.random_sign)
        table = self._table(list(magnitudes))
        if varies:
            return entry(table, plain)
        constant: DataNode = types.Constant(table[0, ...], device="cpu")
        return constant

    def _table(self, magnitudes: list[Any]) -> Array:
        results = [self.mag_to_param(magnitude) for magnitude in magnitudes]
        if _has_node(results):
            raise ArgumentError(
                f"The `mag_to_param` of `{self.name}` must return numbers or an array, not a "
                "DataNode. Call operators in the augmentation itself."
            )
        arrays = [np.asarray(result) for result in results]
        kinds = dict.fromkeys(f"{array.dtype} of shape {array.shape}" for array in arrays)
        if len(kinds) > 1:
            raise ArgumentError(
                f"The `mag_to_param` of `{self.name}` must return one type and shape for all "
                f"magnitudes, not {' and '.join(kinds)}."
            )
        return np.stack(arrays)
