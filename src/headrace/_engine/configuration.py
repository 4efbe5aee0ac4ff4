"""The arguments of `Pipeline`, and the properties that show them."""

from __future__ import annotations

import enum
import os
from collections.abc import Mapping, Sequence
from typing import Any

from headrace import _machine
from headrace._engine import settings
from headrace._engine.bad_samples import BadSample, Ledger, check_policy
from headrace._engine.checkpoints import stored
from headrace._engine.workers import Workers
from headrace._enums import DALIDataType
from headrace._errors import NO_BATCH_SIZE, ArgumentError

CPU_ONLY_DEVICE_ID = -99999


class StreamPolicy(enum.Enum):
    """A hint on how to use CUDA streams."""

    __module__ = "headrace"
    UNSPECIFIED, SINGLE, PER_BACKEND, PER_OPERATOR = range(4)


class OperatorConcurrency(enum.Enum):
    """A hint on which operators may run at once."""

    __module__ = "headrace"
    UNSPECIFIED, NONE, BACKEND, FULL = range(4)


class Configuration:
    def __init__(
        self,
        batch_size: int | None = None,
        num_threads: int | None = None,
        device_id: int | None = None,
        seed: int | None = None,
        exec_pipelined: bool = True,
        prefetch_queue_depth: int | Mapping[str, int] = 2,
        exec_async: bool = True,
        bytes_per_sample: int = 0,
        set_affinity: bool = False,
        max_streams: int | None = None,
        default_cuda_stream_priority: int | None = None,
        *,
        enable_memory_stats: bool = False,
        enable_checkpointing: bool = False,
        checkpoint: bytes | Sequence[bytes] | None = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: object = None,
        output_dtype: DALIDataType | Sequence[DALIDataType | None] | None = None,
        output_ndim: int | Sequence[int | None] | None = None,
        output_layout: str | Sequence[str | None] | None = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: StreamPolicy | None = None,
        concurrency: OperatorConcurrency | None = None,
        disable_fusion: bool | str | Sequence[str] = False,
        on_error: str = "raise",
        max_bad_samples: int | None = None,
    ) -> None:
        if batch_size is None:
            raise ArgumentError(NO_BATCH_SIZE)
        self._own_threads = num_threads not in (None, -1)
        if not self._own_threads:
            num_threads = _machine.usable_cores()
        self._own_seed = seed is not None and settings.whole("seed", seed, *settings.SEEDS) >= 0
        if seed is None or not self._own_seed:
            seed = int.from_bytes(os.urandom(4))
        self._max_batch_size = settings.whole("batch_size", batch_size, *settings.BATCH_SIZES)
        self._num_threads = settings.whole("num_threads", num_threads, *settings.THREADS)
        cpu_only = device_id in (None, CPU_ONLY_DEVICE_ID)
        self._device_id = None if cpu_only else settings.whole("device_id", device_id, 0, 4096)
        self._seed = int(seed)
        self._prefetch_queue_depth = prefetch_queue_depth
        self._depth = settings.queue_depth(prefetch_queue_depth) if exec_pipelined else 1
        self._set_affinity = bool(set_affinity)
        self._enable_memory_stats = bool(enable_memory_stats)
        self._rules = settings.fusion_rules(disable_fusion)
        self._on_error, limit = check_policy(on_error, max_bad_samples)
        self._ledger = Ledger(on_error, limit)
        self._workers = Workers(py_num_workers, py_start_method, py_callback_pickler)
        promises = {
            "output_dtype": output_dtype,
            "output_ndim": output_ndim,
            "output_layout": output_layout,
        }
        self._promises = {name: value for name, value in promises.items() if value is not None}
        self._exec_pipelined = bool(exec_pipelined)
        self._exec_async = bool(exec_async)
        self._exec_dynamic = False not in (exec_dynamic, experimental_exec_dynamic)
        self._stream_policy = stream_policy
        self._concurrency = concurrency
        self._enable_checkpointing = bool(enable_checkpointing)
        self._saved = [] if checkpoint is None else stored.load_all(checkpoint)
        self._start_empty()

    def _start_empty(self) -> None:
        """A subclass sets up its own state here."""

    def _stored_settings(self) -> dict[str, Any]:
        """Those that a serialized pipeline carries. The others suit one machine, or one run."""
        threads = self._num_threads if self._own_threads else None
        given = {"batch_size": self.batch_size, "num_threads": threads, "device_id": self.device_id}
        return {**given, "seed": self.seed, **self._promises}

    @property
    def max_batch_size(self) -> int:
        return self._max_batch_size

    @property
    def batch_size(self) -> int:
        return self._max_batch_size

    @property
    def num_threads(self) -> int:
        return self._num_threads

    @property
    def device_id(self) -> int | None:
        return self._device_id

    @property
    def seed(self) -> int:
        """The seed in use, which repeats this run if none was given."""
        return self._seed

    @property
    def prefetch_queue_depth(self) -> int | Mapping[str, int]:
        return self._prefetch_queue_depth

    @property
    def on_error(self) -> str:
        return self._on_error

    @property
    def bad_samples(self) -> list[BadSample]:
        """The samples that were skipped or replaced in the batches so far, each file once."""
        return list(self._ledger.entries.values())

    @property
    def py_num_workers(self) -> int:
        return self._workers.count

    @property
    def py_start_method(self) -> str:
        return self._workers.start_method

    @property
    def set_affinity(self) -> bool:
        return self._set_affinity

    @property
    def enable_memory_stats(self) -> bool:
        return self._enable_memory_stats

    @property
    def exec_pipelined(self) -> bool:
        return self._exec_pipelined

    @property
    def exec_async(self) -> bool:
        return self._exec_async

    @property
    def exec_dynamic(self) -> bool:
        return self._exec_dynamic and self._exec_async and self._exec_pipelined

    @property
    def exec_separated(self) -> bool:
        return isinstance(self._prefetch_queue_depth, Mapping)

    @property
    def cpu_queue_size(self) -> int:
        return self._queue_size("cpu_size")

    @property
    def gpu_queue_size(self) -> int:
        return self._queue_size("gpu_size")

    def _queue_size(self, key: str) -> int:
        depth = self._prefetch_queue_depth
        return depth.get(key, self._depth) if isinstance(depth, Mapping) else depth

    @property
    def stream_policy(self) -> StreamPolicy | None:
        return self._stream_policy

    @property
    def concurrency(self) -> OperatorConcurrency | None:
        return self._concurrency

    @property
    def max_streams(self) -> int:
        return -1

    @property
    def default_cuda_stream_priority(self) -> int:
        return 0

    @property
    def is_restored_from_checkpoint(self) -> bool:
        return bool(self._saved)
