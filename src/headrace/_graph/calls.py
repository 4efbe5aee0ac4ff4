"""What happens when a user calls `fn.something`: the checks, and a new node."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from headrace._caller import call_site, warn
from headrace._errors import ArgumentError, nearest
from headrace._graph import sound_rates
from headrace._graph.nodes import DataNode, Node, announce, definitions
from headrace._operators import constant
from headrace._operators.schema import OPERATORS, REQUIRED, Operator

_MOST_INPUTS = 999
# Every operator takes these too.
COMMON_ARGUMENTS: dict[str, tuple[str, Any]] = {
    "name": ("str", None),
    "device": ("str", None),
    "preserve": ("bool", False),
    "bytes_per_sample_hint": ("Sequence[int] | int", None),
}


def as_data_node(value: Any, label: str) -> DataNode:
    """`value` itself, or a constant that gives it for every sample."""
    if isinstance(value := definitions.adopt(value), DataNode):
        return value
    constants = {"value": constant.to_array(value)}
    return announce(Node(OPERATORS["_constant"], label, constants=constants)).outputs(1)[0]


def keep(node: Node) -> None:
    """Have the current pipeline run `node` even if no output needs it."""
    if not definitions.stack:
        raise ArgumentError("`preserve` needs a current pipeline. Use it inside @pipeline_def.")
    definitions.stack[-1][1].append(node)


def call(
    operator: Operator, inputs: Sequence[Any], keywords: Mapping[str, Any], shown: str = ""
) -> Any:
    """`shown` is what the user wrote, where that is not `fn.<name>`."""
    label = f"{shown or f'fn.{operator.name}'} ({call_site()})"
    given = {name: value for name, value in keywords.items() if value is not None}
    try:
        for notice in _drop_deprecated(operator, given):
            warn(f"{label}: {notice}", DeprecationWarning)
        check_names(operator, keywords)
        return _add_nodes(operator, label, _input_sets(inputs), given)
    except ArgumentError as error:
        # In debug mode the operator has run, and its error has the label already.
        raise ArgumentError(f"{label}: {str(error).removeprefix(f'{label}: ')}") from None


def _add_nodes(operator: Operator, label: str, sets: list[list[Any]], given: dict[str, Any]) -> Any:
    """Several sets of inputs draw alike, as for an image and its mask. Each output is a list."""
    results, draws, name = [], object(), given.get("name")
    for index, inputs in enumerate(sets):
        own = {"name": f"{name}[{index}]"} if index and name else {}
        results.append(add_node(operator, label, inputs, given | own, draws))
    if operator.named_by:
        outputs = results[0] if isinstance(results[0], list) else results
        return dict(zip(given[operator.named_by], outputs, strict=True))
    if len(results) == 1:
        return results[0]
    if isinstance(results[0], list):
        return [list(output) for output in zip(*results, strict=True)]
    return results


def _drop_deprecated(operator: Operator, given: dict[str, Any]) -> list[str]:
    notices = []
    if operator.replaced_by:
        notices.append(f"this name is deprecated. Use {operator.replaced_by}.")
    for old, new in operator.renamed.items():
        if old in given and new in given:
            raise ArgumentError(f"`{old}` is the old name of `{new}`. Give only `{new}`.")
        if old in given:
            given[new] = given.pop(old)
            notices.append(f"`{old}` is deprecated. Use `{new}`.")
    for name in (*operator.ignored, *(() if operator.random else ("seed",))):
        if given.pop(name, None) is not None:
            notices.append(f"`{name}` is deprecated, and has no effect here.")
    return notices


def check_names(operator: Operator, keywords: Iterable[str]) -> None:
    known = [*operator.arguments, *COMMON_ARGUMENTS]
    for name in keywords:
        if name not in (*known, *operator.renamed, *operator.ignored, "seed"):
            raise ArgumentError(f"there is no argument `{name}`.{nearest(name, known)}")


def _check_required(operator: Operator, given: Mapping[str, Any]) -> None:
    for name, argument in operator.arguments.items():
        if argument.default is REQUIRED and name not in given:
            raise ArgumentError(f"the argument `{name}` is required.")


def _input_sets(inputs: Sequence[Any]) -> list[list[Any]]:
    """A list of nodes in place of one applies the operator to each."""
    lists = {
        place: value
        for place, value in enumerate(inputs)
        if isinstance(value, (list, tuple)) and any(isinstance(x, DataNode) for x in value)
    }
    lengths = {len(value) for value in lists.values()}
    if len(lengths) > 1:
        raise ArgumentError(f"lists of inputs must be equal in length, not {sorted(lengths)}.")
    return [
        [value[index] if place in lists else value for place, value in enumerate(inputs)]
        for index in range(lengths.pop() if lengths else 1)
    ]


def _rank(value: Any) -> int:
    if isinstance(value, (list, tuple)):
        return 1 + _rank(value[0]) if value else 1
    return 0 if isinstance(value, DataNode) else len(getattr(value, "shape", ()))


def add_node(
    operator: Operator, label: str, inputs: list[Any], given: dict[str, Any], draws: object
) -> Any:
    while inputs and inputs[-1] is None:
        inputs.pop()
    fixed = [p for p in operator.inputs if p.kind is p.POSITIONAL_ONLY]
    least = sum(parameter.default is REQUIRED for parameter in fixed)
    most = len(fixed) if fixed == operator.inputs else _MOST_INPUTS
    if not least <= len(inputs) <= most:
        wanted = f"{least} to {most}" if least < most else str(most)
        raise ArgumentError(
            f"it takes {wanted} input{'s' * (wanted != '1')}, not {len(inputs)}. "
            "Arguments are given by keyword."
        )
    edges = tuple(as_data_node(value, label) for value in inputs)

    on_gpu = "gpu" in operator.devices and any(edge.device == "gpu" for edge in edges)
    device = given.pop("device", "gpu" if on_gpu else operator.devices[0])
    if device not in operator.devices:
        listed = " or ".join(f'"{option}"' for option in operator.devices)
        raise ArgumentError(f"`device` must be {listed}, not {device!r}.")
    name, preserve = given.pop("name", None), given.pop("preserve", False)
    if not isinstance(name, str | None):
        raise ArgumentError(f"`name` must be a string, not {name!r}.")
    given.pop("bytes_per_sample_hint", None)

    constants, per_sample = {}, {}
    for key, value in given.items():
        kind = operator.arguments[key].kind
        value = definitions.adopt(value) if kind.per_sample and hasattr(value, "at") else value
        if kind.ragged and _rank(value) > 1:  # a plain vector would lose its shape
            per_sample[key] = as_data_node(value, label)
        elif not isinstance(value, DataNode):
            if (converted := kind.constant(key, value)) is not None:
                constants[key] = converted
        elif kind.per_sample:
            per_sample[key] = value
        else:
            raise ArgumentError(f"`{key}` is the same for all samples, so it takes no DataNode.")
    _check_required(operator, constants | per_sample)

    if operator.split:
        from headrace._graph.external import inlet  # which imports this module

        edges, name = (inlet(operator, label, name, edges, constants),), None
    node = announce(Node(operator, label, device, name, edges, constants, per_sample, draws=draws))
    if notice := sound_rates.mismatch(operator, node):
        warn(f"{label}: {notice}")
    outputs = node.outputs(operator.count_outputs(constants, len(edges)))
    if preserve or (operator.kept and definitions.stack):
        keep(node)
    return outputs[0] if len(outputs) == 1 else outputs
