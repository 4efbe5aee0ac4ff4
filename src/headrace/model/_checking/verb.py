from __future__ import annotations

from headrace._errors import ArgumentError
from headrace.model._checking import deep as deep_checks
from headrace.model._checking import static
from headrace.model._checking.problems import Check, Problem
from headrace.model._core.document import no_collections
from headrace.model._core.errors import ModelError
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._running.inputs import InputsRef, first_feed
from headrace.model._running.runtime import Runtime


def check(
    model: ModelRef, *, deep: bool = False, inputs: InputsRef = None, runtime: Runtime | None = None
) -> Check:
    """Find all errors and warnings. With none of the former, `deep` also runs the model."""
    if not deep and (inputs is not None or runtime is not None):
        raise ArgumentError("`inputs` and `runtime` are for the deep check. Add deep=True.")
    model = as_model(model)
    with no_collections():
        found = list(static.problems(model._document, model._inference))
    if deep and not any(x.severity == "error" for x in found):
        try:
            feed = first_feed(model._document, inputs)
            found += deep_checks.problems(model._document, feed, runtime or Runtime())
        except ModelError as error:
            found.append(Problem("error", "run", str(error), "Until then it cannot be run."))
    return Check(*([x for x in found if x.severity == kind] for kind in ("error", "warning")))
