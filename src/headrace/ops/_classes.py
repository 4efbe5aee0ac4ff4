"""Makes the classes of `ops` and its modules from the operators' declarations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from headrace._caller import call_site
from headrace._errors import ArgumentError
from headrace._graph.calls import call, check_names
from headrace._graph.mirror import class_name
from headrace._graph.nodes import DataNode
from headrace._graph.publish import signature_of
from headrace._operators.schema import Operator, all_operators

_ROOT = "headrace.ops"


def _schema_name(operator: Operator) -> str:
    *modules, name = operator.name.split(".")
    return "__".join([*modules, class_name(name)])


class OperatorBase:
    """Takes arguments when it is made, and inputs and more arguments each time it is called."""

    _operator: ClassVar[Operator]

    def __init__(self, *values: Any, **arguments: Any) -> None:
        # Only the classes that run a Python function take anything by position.
        names = [name for name in ("function", "num_outputs") if name in self._operator.arguments]
        try:
            if len(values) > len(names):
                raise ArgumentError("give its arguments by keyword, and its inputs in a call.")
            check_names(self._operator, arguments)
        except ArgumentError as error:
            raise ArgumentError(f"{self._label()}: {error}") from None
        arguments = dict(zip(names, values, strict=False)) | arguments
        self._arguments = {name: value for name, value in arguments.items() if value is not None}

    def _label(self) -> str:
        return f"ops.{self.schema_name.replace('__', '.')} ({call_site()})"

    @property
    def schema_name(self) -> str:
        return _schema_name(self._operator)

    @property
    def device(self) -> str:
        return str(self._arguments.get("device", self._operator.devices[0]))

    @property
    def preserve(self) -> bool:
        return bool(self._arguments.get("preserve"))

    def __call__(self, *inputs: Any, **arguments: Any) -> Any:
        arguments = {name: value for name, value in arguments.items() if value is not None}
        for name in arguments.keys() & self._arguments.keys() - {"name"}:
            raise ArgumentError(
                f"{self._label()}: `{name}` was given when the operator was made. Give it once."
            )
        return call(self._operator, inputs, self._arguments | arguments)


class Compose:
    """Chains operators: each one's outputs are the next one's inputs."""

    __module__ = _ROOT

    def __init__(self, op_list: Sequence[Callable[..., Any]]) -> None:
        self._steps = list(op_list)

    def __call__(self, *inputs: DataNode) -> Any:
        result: Any = inputs[0] if len(inputs) == 1 else list(inputs)
        for step in self._steps:
            result = step(*result) if isinstance(result, (list, tuple)) else step(result)
        return result


def _on(device: str) -> set[str]:
    public = (x for x in all_operators().values() if not x.name.startswith("_"))
    return {_schema_name(operator) for operator in public if device in operator.devices}


def cpu_ops() -> set[str]:
    """The names of the operators that take `device="cpu"`."""
    return _on("cpu")


def gpu_ops() -> set[str]:
    """The names of the operators that take `device="gpu"`."""
    return _on("gpu")


def mixed_ops() -> set[str]:
    """The names of the operators that take `device="mixed"`."""
    return _on("mixed")


def make_class(operator: Operator, module: str, name: str) -> type:
    members = {"_operator": operator, "__doc__": operator.doc, "__module__": module}
    members["__signature__"] = signature_of(operator, inputs=False)
    return type(name, (OperatorBase,), members)
