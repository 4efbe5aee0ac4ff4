"""Iterators that give a pipeline's batches as JAX arrays, on one device or sharded."""

from __future__ import annotations

from headrace._extras import need_framework

need_framework("jax", __name__)

from headrace.plugin.base_iterator import LastBatchPolicy  # noqa: E402
from headrace.plugin.jax import fn  # noqa: E402
from headrace.plugin.jax._loader import Loader  # noqa: E402
from headrace.plugin.jax.iterator import DALIGenericIterator, data_iterator  # noqa: E402

__all__ = ["DALIGenericIterator", "LastBatchPolicy", "Loader", "data_iterator", "fn"]
