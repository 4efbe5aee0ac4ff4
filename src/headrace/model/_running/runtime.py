"""Sessions of ONNX Runtime, with ONNX's reference evaluator for what that cannot run."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import onnx

from headrace._errors import TRY_CHECK, ArgumentError
from headrace._files import FilePath
from headrace._machine import usable_cores
from headrace.model._core import files, schemas, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError, need_count, some
from headrace.model._core.graph import copy_without
from headrace.model._running import preparing

T = TypeVar("T")
_LACKS = re.compile(
    r"NOT_IMPLEMENTED|MLDataType for|[Oo]pset|not supported|complex|ai\.onnx\.preview"
)


def library() -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


@dataclasses.dataclass(frozen=True, kw_only=True)
class Runtime:
    """How to run a model.

    `provider` is one of ONNX Runtime's, such as "cpu", "cuda" or "tensorrt". `custom_ops` are
    shared libraries of operators. A run is stopped after `timeout` seconds.
    """

    provider: str = "cpu"
    provider_options: Mapping[str, str] = dataclasses.field(default_factory=dict)
    threads: int | None = None
    custom_ops: Sequence[FilePath] = ()
    timeout: float = 600

    def __post_init__(self) -> None:
        given = self.custom_ops
        paths = [given] if isinstance(given, str | os.PathLike) else given
        object.__setattr__(self, "custom_ops", tuple(map(os.path.abspath, paths)))
        for path in self.custom_ops:
            if not os.path.isfile(path):
                raise ArgumentError(f"The library of custom operators {path!r} does not exist.")
        if self.threads is not None:
            need_count("threads", self.threads)
        if not 0 < self.timeout <= threading.TIMEOUT_MAX:
            raise ArgumentError(f"`timeout` must be a time in seconds, not {self.timeout!r}.")

    @property
    def _threads(self) -> int:
        return self.threads or usable_cores()

    def _providers(self) -> list[str]:
        present = {_short(x): x for x in library().get_available_providers()}
        if (name := _short(self.provider)) not in present:
            hint = " Those for NVIDIA's GPUs come with onnxruntime-gpu." * (
                name in ("cuda", "tensorrt")
            )
            raise ArgumentError(
                f"ONNX Runtime has no provider {self.provider!r} here, only {some(present)}.{hint}"
            )
        chain = [name, "cuda", "cpu"] if name == "tensorrt" else [name, "cpu"]
        return [present[x] for x in dict.fromkeys(chain) if x in present]


def _short(provider: str) -> str:
    return provider.lower().removesuffix("executionprovider")


class RunError(ModelError):
    """`node` is the label of the node that failed, where the runtime names one."""

    node: str | None = None


class Session:
    """`configure` may change the options, and rules out the reference evaluator."""

    def __init__(
        self,
        document: Document,
        runtime: Runtime,
        *,
        prepared: bool = False,
        optimise: bool = False,
        configure: Callable[[Any], None] | None = None,
    ) -> None:
        self._runtime, self._title = runtime, document.title
        self._document = ready = document.copy() if prepared else preparing.runnable(document)
        self._outputs = list(dict.fromkeys(ready.graph.outputs))
        self._reference: Any = None
        self._deadline = [0.0]  # of its run; shared, so that it need not hold the session
        self._exotic: dict[str, tuple[str, str]] = {}
        kinds = {x: ready.graph._declared_type(x) for x in ready.graph._feeds}
        self._sparse = {name for name, x in kinds.items() if x and x.kind == "sparse"}
        self.session: Any = None
        self._quiet = library().RunOptions()
        self._quiet.log_severity_level = 4
        try:
            self.session = self._open(self._with_plain_ports(ready.copy()), optimise, configure)
        except RunError as error:
            if configure or runtime.custom_ops or _short(runtime.provider) != "cpu":
                raise
            self._fall_back(error)

    @property
    def engine(self) -> str:
        return (
            "ONNX's reference evaluator"
            if self._reference
            else f"ONNX Runtime, {_short(self._runtime.provider)}"
        )

    def _with_plain_ports(self, document: Document) -> Document:
        """ONNX Runtime exchanges NumPy's own types alone, so others cross as float32."""
        graph = document.graph
        document.set_ports(graph, "outputs", graph._output_names.values())
        for name in dict.fromkeys((*graph._feeds, *graph.outputs)):
            type_ = graph._declared_type(name)
            if (
                not type_
                or type_.kind != "tensor"
                or not type_.dtype
                or not types.is_exotic(type_.dtype)
            ):
                continue
            outer = document.fresh(f"{name}_float32")
            self._exotic[name] = outer, type_.dtype
            side = "inputs" if name in graph._input_names else "outputs"
            wide = types.declaration(outer, type_._replace(dtype="float32"))
            for kind in ("inputs", "outputs"):
                ports = getattr(graph, f"_{kind}")
                document.set_ports(graph, kind, (wide if x.name == name else x for x in ports))
            ends, dtype = ([outer], [name]), type_.dtype
            if side == "outputs":
                ends, dtype = ends[::-1], "float32"
            document.add(graph, onnx.helper.make_node("Cast", *ends, to=types.CODES[dtype]))
        return document

    def _open(self, document: Document, optimise: bool, configure: Any) -> Any:
        ort, runtime = library(), self._runtime
        options = ort.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = runtime._threads
        if not optimise:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        if not configure:  # an arena keeps what it once needed, and many sessions may be open
            options.enable_cpu_mem_arena = False
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        providers = runtime._providers()
        settings = [dict(runtime.provider_options)] + [{}] * (len(providers) - 1)
        header = copy_without(document.header, "training_info", "configuration")
        header.ir_version = min(
            header.ir_version, max(schemas.ir_version_for(min(document.opset(), 25)), 10)
        )
        document.header = header
        with contextlib.ExitStack() as stack:
            model = _hand_over(document, options, stack)
            try:
                for path in runtime.custom_ops:
                    options.register_custom_ops_library(path)
                if configure:
                    configure(options)
                session = ort.InferenceSession(
                    model, options, providers, settings, enable_fallback=False
                )
            except Exception as error:
                raise self._failure(error) from None
        if session.get_providers()[0] != providers[0]:
            raise ModelError(f"{providers[0]} did not start. Check its libraries and its device.")
        return session

    def _failure(self, error: Exception) -> RunError:
        text = " ".join(str(error).split())
        cause = re.sub(
            r"\[ONNXRuntimeError\] : \d+ : |/\S+\.(?:cc|h):\d+ (?:[^()]*\(.*?\)(?: const)? )?",
            "",
            text,
        )
        remedy = TRY_CHECK
        if "is not a registered function/op" in text:
            remedy = "Name its library with --custom-ops, or as Runtime(custom_ops=...)."
        failure = RunError(f"{self._title} does not run: {cause[:1500].rstrip('.')}. {remedy}")
        named = re.findall(r"Name:'(.*?)' Status|[Nn]ode \((.*?)\)|with name '(.*?)'", text)
        labels = ["".join(x) for x in named]
        failure.node = next((x for x in reversed(labels) if x in self._document.named), None)
        return failure

    def _fall_back(self, error: RunError) -> None:
        if not _LACKS.search(str(error)):
            raise error
        import onnx.reference

        document = self._document.copy()
        for graph in document.graphs():
            for name, ((_, weight), *_) in list(graph._weights.items()):
                if isinstance(weight, onnx.SparseTensorProto):
                    document.set_weight(
                        graph, name, tensors.from_array(document.store.array(weight))
                    )
        proto, deadline = files.whole_proto(document), self._deadline

        class Timed(onnx.reference.ReferenceEvaluator):
            """Subgraphs get this class too, so each turn of a loop looks at the clock."""

            def run(self, *arguments: Any, **options: Any) -> Any:
                if time.monotonic() > deadline[0]:
                    raise TimeoutError
                return super().run(*arguments, **options)

        try:
            self._reference, self._refusal = Timed(proto), error
        except Exception:
            raise error from None

    def run(self, feed: Mapping[str, Any]) -> dict[str, Any]:
        return self.guarded(lambda run: run(feed))

    def run_unguarded(self, feed: Mapping[str, Any]) -> dict[str, Any]:
        """On this thread, with no timeout. It saves the start of a thread."""
        return self._run_reference(feed) if self._reference else self._run(feed, self._quiet)

    def guarded(self, work: Callable[[Callable[[Mapping[str, Any]], dict[str, Any]]], T]) -> T:
        """Call `work` on a thread, so that Ctrl-C and the timeout can stop its runs."""
        if self._reference:
            return work(self._run_reference)
        options, results, errors, runs = library().RunOptions(), [], [], [0]
        options.log_severity_level = 4

        def run(feed: Mapping[str, Any]) -> dict[str, Any]:
            runs[0] += 1
            return self._run(feed, options)

        def target() -> None:
            try:
                results.append(work(run))
            except BaseException as error:
                errors.append(error)

        thread = threading.Thread(target=target, name="headrace-model", daemon=True)
        thread.start()
        try:
            seen = -1
            while thread.is_alive() and seen != (seen := max(runs[0], 1)):
                thread.join(self._runtime.timeout)
            if thread.is_alive():
                raise self._too_slow()
        finally:
            options.terminate = True
            thread.join(5)
        if errors:
            raise errors.pop()
        return results[0]

    def _too_slow(self) -> RunError:
        return RunError(
            f"{self._title} did not finish within {self._runtime.timeout:g} s. "
            "Look for an endless loop, or raise the timeout."
        )

    def _run(self, feed: Mapping[str, Any], options: Any) -> dict[str, Any]:
        given = {}
        for name, value in feed.items():
            if name in self._exotic:
                name, value = self._exotic[name][0], value.astype(np.float32)
            elif isinstance(value, np.ndarray) and name in self._sparse:
                value = _as_sparse(value)
            if value is not None:
                given[name] = value
        names = [self._exotic[x][0] if x in self._exotic else x for x in self._outputs]
        try:
            values = self.session.run(names, given, options)
        except Exception as error:
            raise self._failure(error) from None
        return {
            name: value.astype(types.DTYPES[self._exotic[name][1]])
            if name in self._exotic
            else value
            for name, value in zip(self._outputs, values, strict=True)
        }

    def _run_reference(self, feed: Mapping[str, Any]) -> dict[str, Any]:
        self._deadline[0] = time.monotonic() + self._runtime.timeout
        try:
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                values = self._reference.run(self._outputs, dict(feed))
        except TimeoutError:
            raise self._too_slow() from None
        except Exception:
            raise self._refusal from None
        arrays = (np.asarray(x) if isinstance(x, np.generic) else x for x in values)
        return dict(zip(self._outputs, arrays, strict=True))


def _as_sparse(dense: Any) -> Any:
    ort = library()
    places = np.flatnonzero(dense)
    tensor = ort.SparseTensor.sparse_coo_from_numpy(
        np.array(dense.shape), dense.ravel()[places], places, ort.OrtDevice.make("cpu", 0)
    )
    return ort.OrtValue.ort_value_from_sparse_tensor(tensor)


def _hand_over(document: Document, options: Any, stack: contextlib.ExitStack) -> bytes | str:
    """The model's bytes, with its data files left in place if they lie in one folder."""
    store, proto = document.store, document.to_proto()
    store.check_unchanged()
    stored = list(tensors.everywhere(proto))
    for tensor in stored:
        if tensors.is_external(tensor) and tensors.stored_bytes(tensor) <= tensors.SMALL:
            store.load_into(tensor)
    spans = [(x, store.span(x)) for x in stored if tensors.is_external(x)]
    folders = {span.path.parent for _, span in spans}
    if len(folders) > 1 or files.too_large([x for x in stored if not tensors.is_external(x)]):
        path = Path(
            stack.enter_context(tempfile.TemporaryDirectory(prefix="headrace-")), "model.onnx"
        )
        files.save(document, path, external_data=True)
        return str(path)
    for tensor, span in spans:
        tensors.point_at(tensor, span.path.name, span.offset, span.length)
    for folder in folders:
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", str(folder)
        )
    return files.serialized(proto)
