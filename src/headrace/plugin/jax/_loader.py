"""`Loader`, for JAX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import jax

from headrace._errors import ArgumentError
from headrace.plugin._loader import BaseLoader
from headrace.plugin.jax._arrays import Blocks, as_output, to_jax

if TYPE_CHECKING:
    from jax.sharding import Sharding

    from headrace import Pipeline


class Loader(BaseLoader[jax.Array]):
    __doc__ = f"""{BaseLoader.__doc__}\
    sharding: Makes each output one global array, of which the pipeline's batch is this
            process's rows. It needs `drop_last`.
    """
    __module__ = "headrace.plugin.jax"

    def __init__(
        self,
        pipeline: Pipeline,
        names: Sequence[str] | None = None,
        *,
        sharding: Sharding | None = None,
        **options: Any,
    ) -> None:
        super().__init__(pipeline, names, **options)
        self.__blocks = None if sharding is None else Blocks(sharding)
        if self.__blocks:
            self.__blocks.check(1, self.batch_size)
            uneven = options.get("ragged", "error") != "error" or pipeline.on_error == "skip"
            if uneven or not options.get("drop_last"):
                raise ArgumentError(
                    "Shards must be equal in shape, so sharding needs drop_last=True, and goes "
                    'with neither ragged nor on_error="skip". For every sample once, use '
                    "data_iterator and its is_nonpadding."
                )

    def _to_framework(self, array: Any, on_gpu: bool, device_id: int | None) -> jax.Array:
        output = as_output(array, on_gpu, device_id)
        return self.__blocks.join("An output", [output]) if self.__blocks else to_jax(output)

    def _ranks(self) -> tuple[int, int]:
        return self.__blocks.rank if self.__blocks else (jax.process_index(), jax.process_count())
