from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping

from headrace._errors import ArgumentError
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.reports import NOT_DATA, Report
from headrace.model._editing.model import Model
from headrace.model._running import differences
from headrace.model._running.differences import Drift
from headrace.model._running.inputs import InputsRef, first_feed
from headrace.model._running.runtime import Runtime, Session


@dataclasses.dataclass(frozen=True)
class Outcome(Report):
    """A new model, what was done to it, and how far its outputs moved.

    `drift` is None if that was not measured. `notes` then say why, unless it was not asked for.
    """

    model: Model = dataclasses.field(metadata=NOT_DATA)
    changes: dict[str, int]
    nodes: tuple[int, int]  # before and after
    drift: Drift | None
    notes: list[str]


def conclude(
    before: Document,
    after: Document,
    changes: Mapping[str, int],
    notes: list[str],
    compare: bool,
    inputs: InputsRef,
    runtime: Runtime | None,
    measure: Callable[[Document, Document, InputsRef, Runtime], Drift] = differences.drift,
) -> Outcome:
    """A result that does not run, though its source does, is an error."""
    drift, runtime = None, runtime or Runtime()
    if compare:
        try:
            drift = measure(before, after, inputs, runtime)
        except ModelError as error:
            try:
                Session(before, runtime).run(first_feed(before, inputs))
            except ModelError as reason:
                notes = [*notes, f"The outputs were not compared. {reason}"]
            else:
                raise ModelError(
                    f"{before.title} runs, and the changed model does not. To get it all the "
                    f"same, pass compare=False or --no-compare.\n{error}"
                ) from None
    done = {what: count for what, count in changes.items() if count}
    return Outcome(Model(after), done, (len(before.nodes), len(after.nodes)), drift, notes)


def need_use(compare: bool, inputs: InputsRef) -> None:
    if inputs is not None and not compare:
        raise ArgumentError("`inputs` are for comparing the outputs, which is turned off.")
