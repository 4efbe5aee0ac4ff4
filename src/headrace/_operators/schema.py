"""`@operator`: a function's signature and docstring are its whole declaration."""

from __future__ import annotations

import dataclasses
import functools
import importlib
import inspect
import pkgutil
import typing
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from headrace._operators.arguments import Kind
from headrace._operators.context import Context
from headrace._tape.batch import Batch, HostData

F = TypeVar("F", bound=Callable[..., Any])
REQUIRED: Any = inspect.Parameter.empty

OPERATORS: dict[str, Operator] = {}


class Argument(NamedTuple):
    kind: Kind
    default: Any
    group: str | None  # the parameter whose dataclass holds it


@dataclass
class Operator:
    """See `operator` for the fields."""

    name: str
    function: Callable[..., Any]
    devices: tuple[str, ...]
    outputs: int | Callable[[Mapping[str, Any], int], int]
    renamed: Mapping[str, str] = field(default_factory=dict)
    ignored: tuple[str, ...] = ()
    reads: bool = False
    stateful: bool = False
    replaced_by: str | None = None  # for a deprecated name
    unfoldable: bool = False
    python: bool = False  # it calls a user's Python function
    kept: bool = False  # it runs even if no output needs it
    named_by: str = ""  # the argument whose keys name the outputs, which then come as a dict
    # For one that is fed. Given its constants, the batch size and a fed batch, its input batches.
    split: Callable[[Mapping[str, Any], int, HostData], Sequence[HostData]] | None = None
    counts: bool = False
    pure: bool = False  # a user's function that is promised to keep no state
    library: str = ""  # the path of the plugin that has it

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return typing.get_type_hints(self.function, include_extras=True)

    @cached_property
    def inputs(self) -> list[inspect.Parameter]:
        return [p for p in self._parameters if p.kind in (p.POSITIONAL_ONLY, p.VAR_POSITIONAL)]

    @cached_property
    def groups(self) -> dict[str, type]:
        return {
            name: hint
            for name, hint in self._hints.items()
            if isinstance(hint, type) and dataclasses.is_dataclass(hint)
        }

    @cached_property
    def arguments(self) -> dict[str, Argument]:
        found = {}
        for p in self._parameters[len(self.inputs) :]:
            if p.name not in self.groups:
                found[p.name] = Argument(Kind(self._hints[p.name]), p.default, None)
                continue
            hints = typing.get_type_hints(self.groups[p.name], include_extras=True)
            for member in dataclasses.fields(self.groups[p.name]):
                default = REQUIRED if member.default is dataclasses.MISSING else member.default
                found[member.name] = Argument(Kind(hints[member.name]), default, p.name)
        return found

    @property
    def random(self) -> bool:
        return "seed" in self.arguments

    @property
    def doc(self) -> str:
        if self.replaced_by:
            return f"Deprecated. Use `{self.replaced_by}`."
        parts = [self.function, *self.groups.values()]
        return "\n\n".join(inspect.cleandoc(part.__doc__ or "") for part in parts)

    def count_outputs(self, constants: Mapping[str, Any], inputs: int) -> int:
        return self.outputs if isinstance(self.outputs, int) else self.outputs(constants, inputs)

    def bind(self, values: Mapping[str, Any]) -> dict[str, Any]:
        """The function's keyword arguments, given converted `values` by their public names."""
        direct: dict[str, Any] = {}
        grouped: dict[str, dict[str, Any]] = {name: {} for name in self.groups}
        for name, value in values.items():
            group = self.arguments[name].group
            (direct if group is None else grouped[group])[name] = value
        return direct | {name: self.groups[name](**members) for name, members in grouped.items()}

    def run(
        self, ctx: Context, inputs: Sequence[Batch], keywords: Mapping[str, Any]
    ) -> tuple[Batch, ...]:
        result = self.function(ctx, *inputs, **keywords)
        return result if isinstance(result, tuple) else (result,)


def operator(
    name: str,
    *,
    devices: tuple[str, ...] = ("cpu", "gpu"),
    outputs: int | Callable[[Mapping[str, Any], int], int] = 1,
    renamed: Mapping[str, str] | None = None,
    ignored: tuple[str, ...] = (),
    reads: bool = False,
    stateful: bool = False,
    unfoldable: bool = False,
    counts: bool = False,
) -> Callable[[F], F]:
    """Declare `fn.<name>`.

    The function takes a `Context`, its input batches by position only (`*inputs` for any number),
    and its arguments by keyword only. A parameter whose type is a dataclass stands for that class's
    fields, so that operators can share arguments; the class's docstring joins the operator's. An
    argument named `seed` makes the operator random, with its key in the context.

    `outputs` may depend on the constant arguments that were given, and the number of inputs.
    `renamed` maps deprecated argument names to today's, and `ignored` lists deprecated ones with no
    effect; both warn. `reads` marks a reader, which is started some batches early. A `stateful`
    operator runs users' code or has an effect, so it is never merged or folded. An `unfoldable` one
    gives a sample a result that depends on the other samples or on a file, so it is not folded
    either. Nor is one that `counts`: its result depends on the sample's place in the stream.
    """

    def declare(function: F) -> F:
        OPERATORS[name] = Operator(
            name,
            function,
            devices,
            outputs,
            renamed or {},
            ignored,
            reads,
            stateful,
            unfoldable=unfoldable,
            counts=counts,
        )
        return function

    return declare


def alias(name: str, of: str, *, instead: str = "") -> None:
    """Declare `fn.<name>` as a deprecated name of an operator that is declared already.

    `instead` is what users are told to call, where `of` is private.
    """
    replaced_by = instead or f"fn.{of}"
    OPERATORS[name] = dataclasses.replace(OPERATORS[of], name=name, replaced_by=replaced_by)


@functools.cache
def all_operators() -> dict[str, Operator]:
    """Import every family. Until a rarer operator is asked for, start-up does without them."""
    package = importlib.import_module(__name__.rpartition(".")[0])
    for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        importlib.import_module(module.name)
    return OPERATORS


def find(name: str) -> Operator | None:
    return OPERATORS.get(name) or all_operators().get(name)
