"""DALI's iterators, for PyTorch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch

from headrace._errors import ArgumentError, ShapeError
from headrace.plugin import _checks, _outputs
from headrace.plugin._generic import ClassificationIterator, GenericIterator
from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from headrace.plugin.pytorch._tensors import to_torch

if TYPE_CHECKING:
    from headrace import Pipeline


class DALIGenericIterator(GenericIterator[torch.Tensor]):
    __doc__ = GenericIterator.__doc__
    __module__ = "headrace.plugin.pytorch"
    _to_framework = staticmethod(to_torch)


class DALIClassificationIterator(ClassificationIterator[torch.Tensor], DALIGenericIterator):
    __doc__ = ClassificationIterator.__doc__
    __module__ = "headrace.plugin.pytorch"


class DALIRaggedIterator(_DaliBaseIterator[Any]):
    """Like `DALIGenericIterator`, with a form for each output, whose samples may differ in shape.

    `output_types` has a tag for each output. `DENSE_TAG`, the default, gives one tensor, and
    `SPARSE_LIST_TAG` a list with one for each sample. `SPARSE_COO_TAG` gives a sparse tensor with
    a row for each sample, as long as the longest. Its samples may differ on their first axis only.
    """

    __module__ = "headrace.plugin.pytorch"
    _to_framework = staticmethod(to_torch)

    DENSE_TAG = "dense"
    SPARSE_LIST_TAG = "sparse_list"
    SPARSE_COO_TAG = "sparse_coo"

    def __init__(
        self,
        pipelines: Pipeline | Sequence[Pipeline],
        output_map: Sequence[str],
        size: int = -1,
        reader_name: str | None = None,
        output_types: Sequence[str] | None = None,
        auto_reset: bool | str | None = False,
        fill_last_batch: bool | None = None,
        dynamic_shape: bool | None = False,
        last_batch_padded: bool = False,
        last_batch_policy: LastBatchPolicy = LastBatchPolicy.FILL,
        prepare_first_batch: bool = True,
    ) -> None:
        names = _checks.names(output_map, "output_map")
        tags = [self.DENSE_TAG] * len(names) if output_types is None else list(output_types)
        if len(tags) != len(names) or not all(tag in list(_FORMS) for tag in tags):
            raise ArgumentError(
                f"output_types must have DALIRaggedIterator.DENSE_TAG, .SPARSE_LIST_TAG or "
                f".SPARSE_COO_TAG for each of {names}, but is {output_types!r}."
            )
        self.__wanted = [
            _outputs.Wanted(x, _FORMS[tag]) for x, tag in zip(names, tags, strict=True)
        ]
        super().__init__(
            pipelines,
            names,
            size=size,
            reader_name=reader_name,
            auto_reset=auto_reset,
            fill_last_batch=fill_last_batch,
            last_batch_padded=last_batch_padded,
            last_batch_policy=last_batch_policy,
            prepare_first_batch=prepare_first_batch,
        )

    def _wishes(self, ragged: _outputs.Ragged, pad_value: float) -> list[_outputs.Wanted]:
        return self.__wanted

    def __next__(self) -> list[dict[str, Any]]:
        step = super().__next__()
        for batch in step:
            for name in (str(one.name) for one in self.__wanted if one.form == "flat"):
                batch[name] = _sparse(name, *batch[name])
        return step


_FORMS: dict[str, Any] = {
    DALIRaggedIterator.DENSE_TAG: "error",
    DALIRaggedIterator.SPARSE_LIST_TAG: "list",
    DALIRaggedIterator.SPARSE_COO_TAG: "flat",
}


def _sparse(name: str, elements: torch.Tensor, shapes: torch.Tensor) -> torch.Tensor:
    """The sample and its first axis are the sparse axes. A scalar counts as one element."""
    lengths = shapes[:, 0] if shapes.shape[1] else shapes.new_ones(len(shapes))
    inner = {tuple(shape[1:]) for shape in shapes.tolist()} or {(0,) * (shapes.shape[1] - 1)}
    if len(inner) > 1:
        raise ShapeError(
            f"Output {name!r} cannot become a sparse tensor, since its samples differ after their "
            f"first axis: {sorted(inner)[:4]}. Use SPARSE_LIST_TAG."
        )
    rows = torch.repeat_interleave(lengths)
    columns = torch.arange(len(rows)) - (lengths.cumsum(0) - lengths)[rows]
    values = elements.reshape(len(rows), *inner.pop())
    size = len(shapes), max(lengths.tolist(), default=0), *values.shape[1:]
    indices = torch.stack([rows, columns]).to(values.device)
    return torch.sparse_coo_tensor(indices, values, size, check_invariants=False, is_coalesced=True)
