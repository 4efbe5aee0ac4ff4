"""A dataset whose pipeline takes its input from other datasets."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from headrace.plugin.tf._dataset import DALIDataset
from headrace.plugin.tf._inputs import Input

if TYPE_CHECKING:
    from headrace import Pipeline

__all__ = ["DALIDatasetWithInputs", "Input"]


class DALIDatasetWithInputs(DALIDataset):
    """A `DALIDataset` whose external sources are fed from datasets. It ends when one of them does.

    `input_datasets` has, by each source's `name`, an `Input` or a dataset of single samples. The
    last batch may be short, and is left out if `output_shapes` fixes the batch size.
    """

    def __init__(
        self,
        pipeline: Pipeline,
        *args: Any,
        input_datasets: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        self.__given = {} if input_datasets is None else input_datasets
        super().__init__(pipeline, *args, **kwargs)

    def _input_datasets(self) -> Mapping[str, Any]:
        return self.__given
