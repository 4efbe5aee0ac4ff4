"""`Pipeline`."""

from __future__ import annotations

import os
import warnings
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

from headrace import _machine
from headrace._backends.cpu.backend import Backend
from headrace._engine import settings
from headrace._engine.explain import explain
from headrace._engine.iteration import Setup
from headrace._engine.meter import Meter
from headrace._engine.profile import Profile
from headrace._engine.program import Program
from headrace._engine.scheduler import Scheduler
from headrace._engine.statistics import OutputSizes
from headrace._engine.tensors import TensorListCPU
from headrace._enums import DALIDataType
from headrace._errors import ArgumentError, Error
from headrace._graph.calls import as_data_node, nearest
from headrace._graph.nodes import DataNode, Node, caller, definitions

_CPU_ONLY = (None, -99999)


class Pipeline:
    """A graph of operators, and the threads that run it.

    Args:
        batch_size: The samples in a batch; an external source may give fewer.
        num_threads: The workers. By default, the cores that this process may use.
        device_id: The GPU for outputs that ask for one. All work is done on the CPU.
        seed: Decides every random draw. By default it is random itself.
        prefetch_queue_depth: The batches in flight. Pipelines with no external source go deeper
            when their batches are quick, unless this is 1.
        exec_pipelined: False computes each batch only when it is asked for.
        set_affinity: Pin each worker to a core.
        enable_memory_stats: Collect `executor_statistics()`.
        output_dtype, output_ndim, output_layout: Checked against every batch; one value, or a
            list with one for each output.
        disable_fusion: True, or the names of rules from `explain()`. Results stay the same.

    `exec_async`, `exec_dynamic`, `bytes_per_sample`, `max_streams`, `default_cuda_stream_priority`,
    `stream_policy`, `concurrency` and the `py_` arguments are hints that change nothing here.
    Checkpoints are not supported.
    """

    __module__ = "headrace"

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
        checkpoint: str | bytes | None = None,
        py_num_workers: int = 1,
        py_start_method: str = "fork",
        py_callback_pickler: object = None,
        output_dtype: DALIDataType | Sequence[DALIDataType | None] | None = None,
        output_ndim: int | Sequence[int | None] | None = None,
        output_layout: str | Sequence[str | None] | None = None,
        exec_dynamic: bool | None = None,
        experimental_exec_dynamic: bool | None = None,
        stream_policy: object = None,
        concurrency: object = None,
        disable_fusion: bool | str | Sequence[str] = False,
    ) -> None:
        if enable_checkpointing or checkpoint is not None:
            raise ArgumentError("`enable_checkpointing` and `checkpoint` are not supported.")
        if batch_size is None:
            raise ArgumentError("A pipeline needs a `batch_size`.")
        if num_threads in (None, -1):
            num_threads = _machine.usable_cores()
        if seed is None or settings.whole("seed", seed, -(2**63), 2**64 - 1) < 0:
            seed = int.from_bytes(os.urandom(4))
        self._max_batch_size = settings.whole("batch_size", batch_size, 1, 2**20)
        self._num_threads = settings.whole("num_threads", num_threads, 1, 4096)
        self._device_id = (
            None if device_id in _CPU_ONLY else settings.whole("device_id", device_id, 0, 4096)
        )
        self._seed = int(seed)
        self._prefetch_queue_depth = prefetch_queue_depth
        self._depth = settings.queue_depth(prefetch_queue_depth) if exec_pipelined else 1
        self._set_affinity = bool(set_affinity)
        self._enable_memory_stats = bool(enable_memory_stats)
        self._rules = settings.fusion_rules(disable_fusion)
        promises = {
            "output_dtype": output_dtype,
            "output_ndim": output_ndim,
            "output_layout": output_layout,
        }
        self._promises = {name: value for name, value in promises.items() if value is not None}
        self._graph_outputs: list[DataNode] = []
        self._kept: list[Node] = []
        self._scheduler: Scheduler | None = None
        self._closed = False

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
    def set_affinity(self) -> bool:
        return self._set_affinity

    @property
    def enable_memory_stats(self) -> bool:
        return self._enable_memory_stats

    @property
    def num_outputs(self) -> int:
        return len(self._built().program.outputs)

    def output_dtype(self) -> list[DALIDataType | None]:
        """For each output, the type that the constructor was given, or None."""
        return self._promised("output_dtype")

    def output_ndim(self) -> list[int | None]:
        """For each output, the rank that the constructor was given, or None."""
        return self._promised("output_ndim")

    def _promised(self, name: str) -> list[Any]:
        return settings.for_each_output(name, self._promises.get(name), self.num_outputs)

    @staticmethod
    def current() -> Pipeline | None:
        """The pipeline that this thread is defining."""
        return definitions.stack[-1][0] if definitions.stack else None

    def __enter__(self) -> Self:
        """Make this the current pipeline. Leaving the block does not close it."""
        definitions.stack.append((self, self._kept))
        return self

    def __exit__(self, *exception: object) -> None:
        definitions.stack.pop()

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Choose what `run()` returns: nodes or constants, which may come in lists."""
        if self._scheduler:
            raise ArgumentError("This pipeline is built, so its outputs cannot change.")
        label = f"a constant output ({caller()[0]})"
        self._graph_outputs = [as_data_node(value, label) for value in _flat(output_data_nodes)]

    def define_graph(self) -> Any:
        """A subclass may build its graph here and return the outputs."""
        return None

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` here, before each batch is started."""

    def build(self) -> None:
        """Check the graph, find the data and start the threads. `run()` does so if need be."""
        if self._closed:
            raise Error("This pipeline is closed. Make a new one.")
        if self._scheduler:
            return
        if not self._graph_outputs:
            with self:
                self.set_outputs(self.define_graph())
        if not self._graph_outputs:
            raise ArgumentError("The pipeline has no outputs. Return some, or call set_outputs().")
        program = Program(self._graph_outputs, self._kept, self._max_batch_size, self._seed)
        if program.wants_gpu or self._device_id is not None:
            warnings.warn(
                "This pipeline asks for a GPU, but headrace does all its work on the CPU.",
                stacklevel=caller()[1],
            )
        meter = Meter(self._max_batch_size)
        backend = Backend(self._num_threads, _machine.own_cores() if self._set_affinity else [])
        sizes = OutputSizes() if self._enable_memory_stats else None
        scheduler = Scheduler(Setup(program, backend, self._rules, meter, sizes), self._depth)
        weakref.finalize(self, scheduler.close)  # runs at exit too
        try:
            if outputs := scheduler.dry_run().outputs:
                settings.check_outputs(outputs, self._promises)
        except BaseException:
            scheduler.close()
            raise
        self._scheduler = scheduler

    def _built(self) -> Scheduler:
        self.build()
        assert self._scheduler
        self._scheduler.check_usable()
        return self._scheduler

    def _before_draw(self) -> Callable[[], None] | None:
        return None if type(self).iter_setup is Pipeline.iter_setup else self.iter_setup

    def run(
        self, cuda_stream: object = None, /, **pipeline_inputs: Any
    ) -> tuple[TensorListCPU, ...]:
        """Return the next batch of each output. Keywords feed the external sources of those names.

        Raises StopIteration when an external source has ended, until `reset()`. Any other error
        costs its own batch, and the next call returns the one after.
        """
        scheduler = self._built()
        for name, data in pipeline_inputs.items():
            self.feed_input(name, data)
        batches = scheduler.next(self._before_draw())
        settings.check_outputs(batches, self._promises)
        return tuple(map(TensorListCPU._of, batches, scheduler.program.devices))

    def schedule_run(self) -> None:
        """Start the next batches without waiting for one."""
        self._built().schedule(self._before_draw())

    def outputs(self, cuda_stream: object = None) -> tuple[TensorListCPU, ...]:
        """The same as `run()`."""
        return self.run()

    def share_outputs(self, cuda_stream: object = None) -> tuple[TensorListCPU, ...]:
        """The same as `run()`."""
        return self.run()

    def release_outputs(self) -> None:
        """Not needed: a batch's memory is reused once nothing refers to it."""

    def empty(self) -> bool:
        """Whether no batch is in flight."""
        return self._scheduler is None or self._scheduler.empty

    def reset(self) -> None:
        """Start the external sources' next epoch, if one of them has ended."""
        self._built().reset()

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: object = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queue a batch for the external source that is, or is named, `data_node`."""
        feeders = self._built().feeders
        for feeder in feeders:
            if data_node == feeder.node.name or getattr(data_node, "_node", None) is feeder.node:
                feeder.feed(data, layout)
                return
        names = [feeder.node.name for feeder in feeders if feeder.node.name]
        raise ArgumentError(
            f"No output of this pipeline depends on an external source {data_node!r}."
            f"{nearest(str(data_node), names)}"
        )

    def reader_meta(self, name: str | None = None) -> dict[str, Any]:
        """The size and sharding of the reader called `name`, or of every reader by name."""
        readers = self._built().readers()
        if name is None:
            return {key: dict(reader.meta) for key, reader in readers.items()}
        if name not in readers:
            raise ArgumentError(
                f"This pipeline has no reader named {name!r}.{nearest(name, readers)} "
                f"Pass name={name!r} to the reader."
            )
        return dict(readers[name].meta)

    def epoch_size(self, name: str | None = None) -> Any:
        """The samples in a reader's epoch, over all shards and padded; or every reader's."""
        if name is not None:
            return self.reader_meta(name)["epoch_size_padded"]
        return {key: meta["epoch_size_padded"] for key, meta in self.reader_meta().items()}

    def explain(self) -> str:
        """Describe what runs where, and which steps were fused."""
        scheduler = self._built()
        return explain(scheduler.program, scheduler.stages(self._before_draw()), self._num_threads)

    def profile(self, *, reset: bool = False) -> Profile:
        """Report on the batches so far: where the time goes, who waits, and the likely remedy.

        It runs no batch itself. With `reset`, the next report starts from here.
        """
        return self._built().profile(reset)

    def executor_statistics(self) -> dict[str, dict[str, list[int]]]:
        """The bytes of each operator's outputs, at their largest. Needs `enable_memory_stats`.

        `real_memory_size` is a batch's and `max_real_memory_size` a sample's. The two `reserved`
        sizes are the same, or 0 for an output that is never stored as a batch.
        """
        scheduler = self._built()
        return scheduler.setup.sizes.report() if scheduler.setup.sizes else {}

    def close(self) -> None:
        """Stop the threads and free the memory, as deletion does. Your batches stay valid."""
        self._closed = True
        if self._scheduler:
            self._scheduler.close()


def _flat(values: Sequence[Any]) -> list[Any]:
    flat = []
    for value in values:
        if isinstance(value, (list, tuple)) and _holds_node(value):
            flat += _flat(value)
        elif value is not None or len(values) > 1:
            flat.append(value)
    return flat


def _holds_node(value: Any) -> bool:
    if isinstance(value, (list, tuple)):
        return any(map(_holds_node, value))
    return isinstance(value, DataNode)
