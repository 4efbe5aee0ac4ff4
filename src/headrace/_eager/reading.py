"""A reader outside a pipeline. It runs in one of its own, and so reads ahead."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from headrace._engine.pipeline import Pipeline
from headrace._graph.calls import call
from headrace._graph.nodes import isolated
from headrace._operators.schema import Operator


class Epochs:
    def __init__(self, operator: Operator, batch_size: int, arguments: Mapping[str, Any]) -> None:
        self.pipe = Pipeline(batch_size)
        with isolated(), self.pipe:
            outputs = call(operator, (), arguments)
            self.pipe.set_outputs([*outputs.values()] if operator.named_by else outputs)
        self.names: list[str] = [*outputs] if operator.named_by else []
        (self._meta,) = self.pipe.reader_meta().values()
        self.longest: int = -(-self._meta["epoch_size"] // self._meta["number_of_shards"])
        self.padded = bool(self._meta["pad_last_batch"])

    def size(self, epoch: int) -> int:
        """The samples of the shard that is read in `epoch`, without padding."""
        total, shards = self._meta["epoch_size"], self._meta["number_of_shards"]
        shard = (self._meta["shard_id"] + (0 if self._meta["stick_to_shard"] else epoch)) % shards
        return int((shard + 1) * total // shards - shard * total // shards)
