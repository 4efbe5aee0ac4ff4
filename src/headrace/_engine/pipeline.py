"""`Pipeline`."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from headrace import _machine
from headrace._backends.cpu.backend import Backend
from headrace._caller import call_site, warn
from headrace._engine import devices, settings
from headrace._engine.checkpoints import resuming
from headrace._engine.checkpoints.stored import Checkpoint, Counting, dump
from headrace._engine.clock import Mark
from headrace._engine.configuration import Configuration
from headrace._engine.explain import explain
from headrace._engine.folding import fold_constants
from headrace._engine.gpu_tensors import tensor_list
from headrace._engine.iteration import Setup
from headrace._engine.meter import Meter
from headrace._engine.profile import Profile
from headrace._engine.program import Program
from headrace._engine.scheduler import Scheduler
from headrace._engine.sources import Feeder
from headrace._engine.statistics import OutputSizes
from headrace._enums import DALIDataType
from headrace._errors import CLOSED, ArgumentError, Error, nearest
from headrace._files import FilePath, write_whole
from headrace._graph.calls import as_data_node
from headrace._graph.nodes import DataNode, Node, definitions
from headrace._graph.simplify import Graph, merge_repeats
from headrace._operators.schema import Operator
from headrace._tape import fusion


class Pipeline(Configuration):
    """A graph of operators, and the threads that run it.

    Args:
        batch_size: The samples in a batch; an external source may give fewer.
        num_threads: The workers. By default, the cores that this process may use.
        device_id: The GPU for operators and outputs that ask for one. By default, the current one.
        seed: Decides every random draw. By default it is random itself.
        prefetch_queue_depth: The batches in flight. Pipelines with no external source go deeper
            when their batches are quick, unless this is 1.
        exec_pipelined: False computes each batch only when it is asked for.
        set_affinity: Pin each worker to a core.
        enable_memory_stats: Collect `executor_statistics()`.
        enable_checkpointing: Warn at once if `checkpoint()` would be refused. It works without.
        checkpoint: What `checkpoint()` gave, to go on from there, or a list with every rank's.
        py_num_workers: The processes for external sources with `parallel=True`. With 0, those run
            in the calling thread.
        py_start_method: "fork", or "spawn" for fresh interpreters that get the sources pickled.
        py_callback_pickler: For "spawn": a module with `dumps` and `loads`, or a tuple of one and
            the keyword arguments for each.
        output_dtype, output_ndim, output_layout: Checked against every batch; one value, or a
            list with one for each output.
        disable_fusion: True, or the names of rules from `explain()`. Results stay the same.
        on_error: What a bad sample does. "raise" loses its batch. "skip" drops it from every
            output, and passes over a batch with none left. "replace" keeps the batch full with
            another sample of the readers, chosen by the seed and the position; with an external
            source, or after a Python function has run, it repeats a good sample of the batch.
            Both warn, and list it in `bad_samples`.
        max_bad_samples: Stop after more than this many different ones. By default: 100, or 5% of
            the samples read if that is more, but no more than 100 in a row.

    `exec_async`, `exec_dynamic`, `bytes_per_sample`, `max_streams`, `default_cuda_stream_priority`,
    `stream_policy` and `concurrency` are hints that change nothing here.
    """

    __module__ = "headrace"

    def _start_empty(self) -> None:
        self._graph_outputs: list[DataNode] = []
        self._kept: list[Node] = []
        self._scheduler: Scheduler | None = None
        self._closed = False
        self._restored: Checkpoint | None = None
        # An iterator's, which may hold a batch that the user has yet to get.
        self._standing: Callable[[], tuple[Mark, Counting] | None] = lambda: None
        # An infeed queue's, which may be further behind still.
        self._queued: Callable[[], tuple[Mark, Counting] | None] = lambda: None
        # A logger's. It hears of each batch, the seconds waited for it, and the depth before.
        self._listener: Callable[[Any, float, int], None] | None = None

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

    @staticmethod
    def push_current(pipeline: Pipeline | None) -> Pipeline | None:
        """Make `pipeline` the current one until `pop_current()`, and return the one before."""
        before = Pipeline.current()
        definitions.stack.append((pipeline, pipeline._kept if pipeline else []))
        return before

    @staticmethod
    def pop_current() -> None:
        if not definitions.stack:
            raise Error("There is no current pipeline. Call push_current() first.")
        definitions.stack.pop()

    def __enter__(self) -> Self:
        """Make this the current pipeline. Leaving the block does not close it."""
        Pipeline.push_current(self)
        return self

    def __exit__(self, *exception: object) -> None:
        Pipeline.pop_current()

    def add_sink(self, edge: DataNode) -> None:
        """Compute `edge` for every batch, although it is not an output."""
        if self._scheduler:
            raise ArgumentError("This pipeline is built, so its graph cannot change.")
        self._kept.append(edge._node)

    def enable_api_check(self, enable: bool) -> None:
        """Not needed: `run()` and `schedule_run()` may be mixed."""

    def set_outputs(self, *output_data_nodes: Any) -> None:
        """Choose what `run()` returns: nodes or constants, which may come in lists."""
        if self._scheduler:
            raise ArgumentError("This pipeline is built, so its outputs cannot change.")
        label = f"a constant output ({call_site()})"
        self._graph_outputs = [as_data_node(value, label) for value in _flat(output_data_nodes)]

    def define_graph(self) -> Any:
        """A subclass may build its graph here and return the outputs."""
        return None

    def iter_setup(self) -> None:
        """A subclass may call `feed_input` here, before each batch is started."""

    def _defined_graph(self, define: Callable[[], Any] | None = None) -> Graph:
        if define and self._graph_outputs:
            raise ArgumentError("This pipeline has its graph already, so leave `define_graph` out.")
        if not self._graph_outputs:
            with self:
                self.set_outputs((define or self.define_graph)())
        if not self._graph_outputs:
            raise ArgumentError("The pipeline has no outputs. Return some, or call set_outputs().")
        return Graph(self._graph_outputs, self._kept)

    def serialize(
        self, define_graph: Callable[[], Any] | None = None, filename: FilePath | None = None
    ) -> bytes:
        """Return the graph, batch size and seed as data, and write that to `filename` if given.

        It holds no code: a Python function is refused, and an external source loses its `source`,
        so it needs a name to be fed by. A custom operator is stored by its name.
        """
        from headrace._graph import stored

        data = stored.dump(*self._defined_graph(define_graph), self._stored_settings())
        if filename is not None:
            write_whole(filename, data)
        return data

    @classmethod
    def deserialize(
        cls,
        serialized_pipeline: bytes | str | None = None,
        filename: FilePath | None = None,
        **kwargs: Any,
    ) -> Pipeline:
        """Build a pipeline from what `serialize()` gave. `kwargs` replace its stored settings."""
        from headrace._graph import stored

        if (serialized_pipeline is None) == (filename is None):
            raise ArgumentError("Give either `serialized_pipeline` or `filename`.")
        source = "" if filename is None else os.fsdecode(filename)
        data = Path(source).read_bytes() if serialized_pipeline is None else serialized_pipeline
        graph = stored.load(data, source)
        # To DALI, -1 means "as stored".
        given = {key: value for key, value in kwargs.items() if value is not None and value != -1}
        pipe = Pipeline(**graph.settings | given)
        pipe._graph_outputs, pipe._kept = graph.outputs, graph.kept
        with stored.blamed(source):
            pipe.build()
        return pipe

    def deserialize_and_build(self, serialized_pipeline: bytes | str) -> None:
        """Take the graph from what `serialize()` gave, and keep this pipeline's settings."""
        from headrace._graph import stored

        graph = stored.load(serialized_pipeline)
        self.set_outputs(*graph.outputs)
        self._kept = graph.kept
        with stored.blamed():
            self.build()

    def save_graph_to_dot_file(
        self,
        filename: FilePath,
        *,
        show_tensors: bool = False,
        show_ids: bool | None = None,
        use_colors: bool = False,
    ) -> None:
        """Write the graph, as it was defined, for Graphviz. The colours tell devices apart."""
        from headrace._graph.dot import to_dot

        text = to_dot(
            *self._defined_graph(), tensors=show_tensors, ids=bool(show_ids), colours=use_colors
        )
        write_whole(filename, text.encode())

    def start_py_workers(self) -> None:
        """Start the processes of parallel external sources, which `build()` does otherwise.

        Call it to have them forked early, such as before CUDA is first used.
        """
        if not (self._scheduler or self._closed):
            program = Program(*self._defined_graph(), self._max_batch_size, self._seed)
            self._workers.start(program.sources, self._max_batch_size)

    def build(self) -> None:
        """Check the graph, find the data and start the threads. `run()` does so if need be."""
        if self._closed:
            raise Error(CLOSED)
        if self._scheduler:
            return
        graph = self._defined_graph()
        program = Program(*graph, self._max_batch_size, self._seed)  # checks the graph as written
        if own := resuming.own(program, self._saved):
            self._seed = own.seed
        elif self._enable_checkpointing and not self._saved and resuming.obstacle(program):
            warn(resuming.obstacle(program))
        self._workers.start(program.sources, self._max_batch_size)  # they fork before CUDA starts
        backend = self._new_backend(program, _machine.own_cores() if self._set_affinity else [])
        if fusion.FOLD_CONSTANTS in self._rules:
            graph = fold_constants(graph, backend, self._rules)
        if fusion.MERGE_REPEATS in self._rules:
            graph = merge_repeats(graph)
        program = Program(*graph, self._max_batch_size, self._seed)
        meter = Meter(self._max_batch_size)
        sizes = OutputSizes() if self._enable_memory_stats else None
        setup = Setup(program, backend, self._rules, meter, sizes, self._on_error)
        scheduler = self._new_scheduler(setup)
        weakref.finalize(self, scheduler.close)  # runs at exit too
        try:
            if outputs := scheduler.dry_run().outputs:
                settings.check_outputs(outputs, self._promises)
            if self._saved:
                restored = resuming.restore(scheduler, self._saved)
                self._restored = restored._replace(mark=scheduler.mark)
        except BaseException:
            scheduler.close()
            raise
        self._scheduler = scheduler

    def _new_backend(self, program: Program, cpus: Sequence[int]) -> Backend:
        if program.wants_gpu:
            return devices.backend_on(
                devices.usable_device(self._device_id), self._num_threads, cpus
            )
        if self._device_id is not None:
            devices.expect_driver()
        return Backend(self._num_threads, cpus)

    def _new_scheduler(self, setup: Setup) -> Scheduler:
        return Scheduler(setup, self._depth, self._workers, self._ledger)

    def _built(self) -> Scheduler:
        self.build()
        assert self._scheduler
        self._scheduler.check_usable()
        return self._scheduler

    def _before_draw(self) -> Callable[[], None] | None:
        return None if type(self).iter_setup is Pipeline.iter_setup else self.iter_setup

    def run(self, cuda_stream: object = None, /, **pipeline_inputs: Any) -> tuple[Any, ...]:
        """Return the next batch of each output. Keywords feed the external sources of those names.

        Raises StopIteration when an external source has ended, until `reset()`. Any other error
        costs its own batch, and the next call returns the one after. Outputs on a GPU are complete,
        so `cuda_stream`, like any other stream, can read them at once.
        """
        for name, data in pipeline_inputs.items():
            self.feed_input(name, data)
        while not (outputs := self._step()):
            pass
        return outputs

    def _step(self) -> tuple[Any, ...]:
        """Like `run()`, but a batch whose samples were all skipped gives no outputs."""
        try:
            scheduler, listener = self._built(), self._listener
            depth, start = (scheduler.ready, time.perf_counter()) if listener else (0, 0.0)
            batches = scheduler.next(self._before_draw())
        except Exception:
            if threading.current_thread().daemon and not threading.main_thread().is_alive():
                raise SystemExit from None  # the program is ending, and has closed the pipeline
            raise
        if not batches:
            return ()
        settings.check_outputs(batches, self._promises)
        outputs = tuple(map(tensor_list, batches, scheduler.program.devices))
        if listener:
            listener(outputs, time.perf_counter() - start, depth)
        return outputs

    def schedule_run(self) -> None:
        """Start the next batches without waiting for one."""
        self._built().schedule(self._before_draw())

    def outputs(self, cuda_stream: object = None) -> tuple[Any, ...]:
        """The same as `run()`."""
        return self.run()

    def share_outputs(self, cuda_stream: object = None) -> tuple[Any, ...]:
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

    def checkpoint(self, filename: FilePath | None = None) -> bytes:
        """Return where the pipeline stands, and write that to `filename` if given, in one step.

        A pipeline made with it as `checkpoint` gives the batches that follow the last one that you
        received, from `run()` or an iterator. It takes over this one's seed. The threads,
        prefetching, batch size and deterministic operators may differ; other data is refused.

        With another `num_shards`, give every new rank the list of all old ranks' checkpoints, and
        together they read the rest of the epoch, each sample once. Without `random_shuffle`, one
        rank's is enough, if all had made as many steps.
        """
        scheduler = self._built()
        mark, counting = self._queued() or self._standing() or (scheduler.mark, None)
        data = dump(resuming.take(scheduler, self._seed, mark, counting))
        if filename is not None:
            write_whole(filename, data)
        return data

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: object = None,
        use_copy_kernel: bool = False,
    ) -> None:
        """Queue a batch for the external source that is, or is named, `data_node`.

        Data on a GPU is read after its producer's stream, and `cuda_stream`, have written it.
        """
        self._feeder(data_node).feed(data, layout, cuda_stream)

    def input_feed_count(self, input_name: DataNode | str) -> int:
        """The batches to feed before the first `run()` to fill the queue. One is enough to run."""
        self._feeder(input_name)
        return self._depth

    def output_stream(self) -> None:
        """None, since outputs are complete when you get them."""

    def _feeder(self, data_node: DataNode | str) -> Feeder:
        feeders = self._built().feeders
        if isinstance(data_node, DataNode):
            operation = data_node._node.operation
            if isinstance(operation, Operator) and operation.split:
                data_node = data_node._node.inputs[0]
        for feeder in feeders:
            node = feeder.node
            if (
                data_node._node is node
                if isinstance(data_node, DataNode)
                else data_node == node.name
            ):
                return feeder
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
        return explain(scheduler.program, scheduler.stages(self._before_draw()), scheduler.backend)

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

    def external_source_shm_statistics(self) -> dict[str, list[int]]:
        """The bytes of each block of memory that is shared with the Python workers.

        `capacities` has their sizes, and `per_sample_capacities` those over their samples.
        """
        return self._workers.statistics()

    def close(self) -> None:
        """Stop the threads and free the memory, as deletion does. Your batches stay valid."""
        self._closed = True
        self._workers.close()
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
