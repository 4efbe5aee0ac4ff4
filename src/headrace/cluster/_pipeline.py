"""`RayPipeline`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from headrace import _machine
from headrace._backends.cpu.backend import Backend
from headrace._eager.debug import DebugPipeline
from headrace._engine import devices, settings
from headrace._engine.bad_samples import Ledger
from headrace._engine.checkpoints import stored
from headrace._engine.iteration import Setup
from headrace._engine.pipeline import Pipeline
from headrace._engine.program import Program
from headrace._errors import ArgumentError
from headrace._operators.arguments import Kind
from headrace.cluster._pool import Terms
from headrace.cluster._scheduler import RayScheduler
from headrace.cluster._turns import stays

_SHARE_OF_MEMORY = 0.25
_OUR_OPTIONS = ("max_concurrency", "max_restarts", "max_task_retries", "name", "lifetime")


class RayPipeline(Pipeline):
    """Gives the batches that `pipe` would give next, bit for bit, computed on Ray workers.

    Use it wherever a pipeline goes, after `ray.init()`. `pipe` lends its graph and settings, and
    does not move on. Every node must see the data under the same paths. External sources and Python
    functions run in this process, once and in order; a pure `custom.operator` runs on the workers.

    Args:
        pipe: To resume, make it with a `checkpoint`, of a local run or of a cluster.
        workers: How many to keep. Those for which the cluster has no room join when it does, and
            one that dies is replaced.
        threads_per_worker: Its threads, and the CPUs that it reserves.
        max_bytes: A limit on the batches that are computed ahead; one is, whatever its size. By
            default, a quarter of this process's share of the memory.
        timeout: The seconds after which a worker that does not answer is replaced, and after which
            having no worker at all is an error.
        ray_options: For each worker, as `ray.remote` takes them: `num_cpus`, `resources`,
            `runtime_env` and so on.
    """

    __module__ = "headrace.cluster"

    def __init__(
        self,
        pipe: Pipeline,
        workers: int,
        *,
        threads_per_worker: int = 1,
        max_bytes: int | None = None,
        timeout: float = 300,
        ray_options: Mapping[str, Any] | None = None,
    ) -> None:
        _check_pipeline(pipe)
        if max_bytes is None:
            max_bytes = int(_machine.usable_memory() * _SHARE_OF_MEMORY)
        if not (seconds := Kind(float).constant("timeout", timeout)) > 0:
            raise ArgumentError(f"`timeout` must be above 0 seconds, not {timeout}.")
        super().__init__(batch_size=1)
        vars(self).update({name: getattr(pipe, name) for name in vars(self)})
        self._start_empty()
        graph = pipe._defined_graph()
        self._graph_outputs, self._kept = list(graph.outputs), list(graph.kept)
        self._ledger = Ledger(pipe._on_error, pipe._ledger._limit)
        self._workers = pipe._workers.twin()
        self._saved = _standing(pipe)
        self._original = pipe
        self._terms = Terms(
            settings.whole("threads_per_worker", threads_per_worker, 1, 4096),
            settings.whole("max_bytes", max_bytes, 1, 2**62),
            seconds,
            _checked_options(ray_options),
        )
        self.workers = workers

    @property
    def workers(self) -> int:
        """How many are wanted. Set it at any time; those that leave finish their batches first."""
        return self._count

    @workers.setter
    def workers(self, count: int) -> None:
        self._count = settings.whole("workers", count, 1, 100_000)
        if isinstance(self._scheduler, RayScheduler):
            self._scheduler.pool.resize(self._count)

    def worker_statistics(self) -> list[dict[str, Any]]:
        """For each one at work: `host` and `pid`, and its `batches`, `bytes` and `cpu_seconds`."""
        scheduler = self._built()
        assert isinstance(scheduler, RayScheduler)
        names = "host", "pid", "batches", "bytes", "cpu_seconds"
        return [{name: getattr(hand, name) for name in names} for hand in scheduler.pool.hands()]

    def build(self) -> None:
        """Check the graph, find the data and ask for the workers, without waiting for them."""
        if self._scheduler and not self._closed:
            return
        super().build()
        assert isinstance(self._scheduler, RayScheduler)
        if all(call.state for call in self._scheduler.program.readers):  # none has `lazy_init`
            self._scheduler.start_workers()

    def explain(self) -> str:
        """Describe what runs where, and which steps were fused."""
        plan = super().explain().partition("\n")[2]
        program = self._built().program
        here = [*program.sources, *(x.node for x in program.calls if stays(x.operator))]
        lines = [
            f"Batches of {self.batch_size} on {self._count} Ray workers, "
            f"with threads_per_worker={self._terms.threads}"
        ]
        if here:
            lines += ["", "In this process", *(f"  {node.label}" for node in here)]
        return "\n".join([*lines, plan])

    def _new_backend(self, program: Program, cpus: Sequence[int]) -> Backend:
        if program.wants_gpu:
            devices.fall_back("Ray's workers use none")
        return Backend(self._num_threads, cpus)

    def _new_scheduler(self, setup: Setup) -> RayScheduler:
        return RayScheduler(
            setup, self._depth, self._workers, self._ledger, self._count, self._terms
        )

    def _before_draw(self) -> Callable[[], None] | None:
        return self._original._before_draw() and self._set_up_original

    def _set_up_original(self) -> None:
        """A subclass's `iter_setup` keeps its state in its own object, but must feed this one."""
        vars(self._original)["feed_input"] = self.feed_input
        try:
            self._original.iter_setup()
        finally:
            del vars(self._original)["feed_input"]


def _check_pipeline(pipe: object) -> None:
    if not isinstance(pipe, Pipeline):
        hint = " Call the function to get its pipeline." if callable(pipe) else ""
        raise ArgumentError(f"RayPipeline takes a pipeline, not {type(pipe).__name__}.{hint}")
    if isinstance(pipe, DebugPipeline):
        raise ArgumentError("In debug mode there is no graph for workers. Leave out debug=True.")
    if isinstance(pipe, RayPipeline):
        raise ArgumentError("This is a RayPipeline already. Set its `workers` instead.")


def _checked_options(options: Any) -> dict[str, Any]:
    if not isinstance(options, Mapping | None):
        raise ArgumentError(f"`ray_options` must be a dict, not {options!r:.80}.")
    for name in _OUR_OPTIONS:
        if name in (options or {}):
            raise ArgumentError(f"`ray_options` cannot have {name!r}: RayPipeline decides that.")
    return dict(options or {})


def _standing(pipe: Pipeline) -> list[stored.Checkpoint]:
    """The checkpoints that lead to where `pipe` is."""
    scheduler = pipe._scheduler
    if scheduler is None:
        return pipe._saved
    begun = scheduler.mark.step != (pipe._restored.mark.step if pipe._restored else 0)
    if not begun and scheduler.empty and not any(x.has_news for x in scheduler.feeders):
        return pipe._saved
    try:
        return stored.load_all(pipe.checkpoint())
    except ArgumentError as error:
        raise ArgumentError(
            f"This pipeline has begun, and cannot be taken over. Give a new one.\n{error}"
        ) from None
