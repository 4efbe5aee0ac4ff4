"""Notices a mel filter bank that assumes one sampling rate, after sound of another."""

from __future__ import annotations

from headrace._graph.nodes import Node
from headrace._operators.schema import Operator

# By the function's name, which an operator's old names share: the argument that sets the rate.
_SETTERS = {"audio": "sample_rate", "nemo_asr": "sample_rate", "audio_resample": "out_rate"}
_LOWEST_RATE = 1000  # below it, `in_rate` and `out_rate` only state a ratio


def _rates_before(node: Node) -> set[float]:
    rates, seen, todo = set(), set(), [edge._node for edge in node.inputs]
    while todo:
        if (earlier := todo.pop()) in seen or not isinstance(earlier.operation, Operator):
            continue
        seen.add(earlier)
        if argument := _SETTERS.get(earlier.operation.function.__name__):
            rates.add(earlier.constants.get(argument, 0))
        else:
            todo += [edge._node for edge in earlier.inputs]
    return {rate for rate in rates if rate >= _LOWEST_RATE}


def mismatch(operator: Operator, node: Node) -> str | None:
    """What to warn of, if anything."""
    if operator.name != "mel_filter_bank" or "sample_rate" in node.constants:
        return None
    assumed, rates = operator.arguments["sample_rate"].default, _rates_before(node)
    if not rates or assumed in rates:
        return None
    return (
        f"with no `sample_rate` it assumes {assumed:g} Hz, but its sound is at {min(rates):g} Hz, "
        f"so the bands lie at other frequencies. Pass sample_rate={min(rates):g}."
    )
