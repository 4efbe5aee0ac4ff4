"""Debug mode: the function that defines a pipeline runs for every batch, on real data."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable
from typing import Any, NoReturn

import numpy as np

from headrace import _native
from headrace._backends.cuda.foreign import is_on_gpu
from headrace._caller import warn
from headrace._eager.runner import Runner, stand_in
from headrace._engine import settings
from headrace._engine.gpu_tensors import TensorListGPU, as_tensor_list, tensor_list
from headrace._engine.pipeline import Pipeline
from headrace._engine.program import Call, random_key
from headrace._engine.sources import Feeder
from headrace._engine.tensors import Tensor, TensorList
from headrace._errors import CLOSED, ArgumentError, DataError, Error
from headrace._graph.nodes import DataNode, Edge, Node, definitions, edge_of
from headrace._graph.simplify import constants_key
from headrace._operators.schema import Operator
from headrace._tape.batch import Array, Batch, from_data


class DataNodeDebug(DataNode):
    """A node that has its batch."""

    def __init__(self, node: Node, index: int, device: str, step: _Step) -> None:
        super().__init__(node, index, device)
        self._step = step

    def get(self) -> Any:
        """The samples: in a branch, only those that take it. Later operators see your changes."""
        return tensor_list(self._step.placed(self), self.device)

    def shape(self, **arguments: Any) -> Any:
        """Each sample's shape: in a list, or as a node if given a `dtype` or a `device`."""
        return super().shape(**arguments) if arguments else self.get().shape()

    def __repr__(self) -> str:
        return f"DataNodeDebug(name={self.name!r}, data={self.get()})"


class DebugPipeline(Pipeline):
    """With the same seed, it gives the ordinary batches, unless a random result goes unused."""

    def __init__(self, define: Callable[[Pipeline], None], **arguments: Any) -> None:
        super().__init__(**arguments)
        if self._saved:
            raise ArgumentError("Debug mode cannot resume from a checkpoint. Leave out debug=True.")
        if self._on_error != "raise":
            told = f"Debug mode raises for a bad sample, in spite of on_error={self._on_error!r}."
            warn(told)
            self._on_error = "raise"
        self._define = define
        self._runner = Runner(self.num_threads, self._rules)
        self._position = 0
        self._ended = False
        # What lasts from batch to batch, by the user's line and the nth time that it is reached.
        self._calls: dict[Hashable, Call] = {}
        self._ordinals: dict[Hashable, int] = {}
        self._feeders: dict[Hashable, Feeder] = {}
        self._fed: dict[str | None, deque[tuple[Any, str | None]]] = defaultdict(deque)

    def build(self) -> None:
        """Not needed: operators are checked as `run()` reaches them."""

    def _built(self) -> NoReturn:
        raise Error("This needs a whole graph, which debug mode never has. Leave out debug=True.")

    def _defined_graph(self, define: object = None) -> NoReturn:
        self._built()

    def run(self, cuda_stream: object = None, /, **inputs: Any) -> tuple[Any, ...]:
        """Call the pipeline's function once, and return its outputs."""
        if self._closed:
            raise Error(CLOSED)
        for name, data in inputs.items():
            self.feed_input(name, data)
        step = _Step(self)
        outer = definitions.hooks, definitions.adopt
        definitions.hooks, definitions.adopt = [step.visit], step.adopt
        try:
            self._define(self)
            batches = [step.placed(data) for data in self._graph_outputs]
            settings.check_outputs(batches, self._promises)
            return tuple(map(tensor_list, batches, (x.device for x in self._graph_outputs)))
        except StopIteration:
            self._ended = True
            raise
        finally:
            definitions.hooks, definitions.adopt = outer
            self._graph_outputs = []
            self._kept.clear()
            self._position += 0 if step.positions is None else len(step.positions)

    def close(self) -> None:
        super().close()
        self._runner.close()

    def schedule_run(self) -> None:
        """Not needed: nothing runs ahead in debug mode."""

    def reset(self) -> None:
        for feeder in self._feeders.values() if self._ended else ():
            feeder.restart()
        self._ended = False

    def feed_input(
        self,
        data_node: DataNode | str,
        data: Any,
        layout: str | None = None,
        cuda_stream: object = None,
        use_copy_kernel: bool = False,
    ) -> None:
        name = data_node._node.name if isinstance(data_node, DataNode) else data_node
        if name is None:
            raise ArgumentError("In debug mode, an external source needs a `name` to be fed by.")
        if is_on_gpu(data):
            data = TensorListGPU(data, stream=cuda_stream)
        self._fed[name].append((as_tensor_list(data)._make_copy(), layout))


class _Step:
    """One run of the function."""

    def __init__(self, pipe: DebugPipeline) -> None:
        self.positions: Array | None = None
        self._pipe = pipe
        self._values: dict[Edge, Batch] = {}
        self._waiting: dict[Node, Call] = {}
        self._visits: Counter[str] = Counter()
        self._draws: dict[object, Hashable] = {}

    def _sized(self, size: int, label: str) -> Array:
        if self.positions is None:
            self.positions = _native.count_from(self._pipe._position, size)
        if size != len(self.positions):
            raise DataError(
                f"{label}: it has {size} samples, but this batch has {len(self.positions)}. In "
                "debug mode, a source that gives smaller batches must come before any reader."
            )
        return self.positions

    def adopt(self, value: Any) -> Any:
        """Data that the function made itself, as a node."""
        listed = isinstance(value, list) and len(value) == self._pipe.max_batch_size
        if listed and all(isinstance(x, Tensor | np.ndarray) and x.ndim for x in value):
            value = as_tensor_list(value)
        if not isinstance(value, TensorList):
            return value
        data = stand_in(value.device)
        self._values[edge_of(data)] = value._as_batch(self._sized(len(value), "A given batch"))
        return data

    def visit(self, node: Node) -> None:
        node.handle = lambda node, index, device: DataNodeDebug(node, index, device, self)
        self._visits[node.label] += 1
        place = node.label, self._visits[node.label]
        if not isinstance(node.operation, Operator):
            self._draw(node, place)
            return
        pipe, operator, key = self._pipe, node.operation, 0
        if operator.random:
            first = self._draws.setdefault(node.draws, place)
            ordinal = pipe._ordinals.setdefault(first, len(pipe._ordinals) + 1)
            key = random_key(node, pipe.seed, ordinal)
        call, before = Call(node, operator, key), pipe._calls.get(place)
        same = before and (operator.reads or constants_key(before.node) == constants_key(node))
        if same and before and before.operator is operator:
            call.state = before.state
        pipe._calls[place] = self._waiting[node] = call
        # The others wait, since an external source may yet make this batch a smaller one.
        if node.needs or operator.reads or operator.stateful:
            self._run(node)

    def value(self, edge: Edge) -> Batch:
        if edge[0] in self._waiting:
            self._run(edge[0])
        if edge not in self._values:
            raise ArgumentError(
                f"The output of {edge[0].label} was not made in this run of the function. In debug "
                "mode, every operator is called inside it."
            )
        return self._values[edge]

    def placed(self, data: DataNode) -> Batch:
        """Its value, on its own device."""
        return self._pipe._runner.move(self.value(edge_of(data)), data.device, self._pipe.device_id)

    def _run(self, node: Node) -> None:
        call, pipe = self._waiting.pop(node), self._pipe
        values = {edge: self.value(edge) for edge in call.needs}
        if self.positions is None:
            self._sized(pipe.max_batch_size, node.label)
        assert self.positions is not None
        edges = [(node, index) for index in range(call.outputs)]
        size = pipe.max_batch_size
        readers = [one for one in pipe._calls.values() if one.operator.reads and one.state]
        batches = pipe._runner.run(
            [call],
            edges,
            values,
            self.positions,
            batch_size=size,
            readers=readers,
            places=["cpu" if node.device == "cpu" else "gpu"] * len(edges),
            device_id=pipe.device_id,
        )
        self._values |= zip(edges, batches, strict=True)

    def _draw(self, node: Node, place: Hashable) -> None:
        pipe = self._pipe
        if place not in pipe._feeders:
            backend = pipe._runner.backend(node.device == "gpu", pipe.device_id)
            pipe._feeders[place] = Feeder(node, pipe.max_batch_size, backend, None)
        feeder = pipe._feeders[place]
        while pipe._fed[node.name]:
            feeder.feed(*pipe._fed[node.name].popleft())
        if not feeder.ready(True):
            raise ArgumentError(f"it has no data. Call pipe.feed_input({node.name!r}, data) first.")
        for index, drawn in enumerate(feeder.draw()):
            batch = from_data(drawn.data, self._sized(len(drawn.data), node.label), drawn.layout)
            edge, lent = (node, index), [batch] * feeder.lends
            (self._values[edge],) = pipe._runner.run(
                (),
                [edge],
                {edge: batch},
                batch.positions,
                lent=lent,
                places=[node.device],
                device_id=pipe.device_id,
            )
