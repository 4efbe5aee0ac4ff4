"""`sanitize`."""

from __future__ import annotations

from collections import Counter

from headrace.model._core import calls, schemas, surgery, tensors, types
from headrace.model._core.document import Document
from headrace.model._core.graph import copy_without
from headrace.model._core.inference import Inference
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._passes import folding, hoisting, slicing
from headrace.model._passes.outcome import Outcome, conclude, need_use
from headrace.model._running import preparing
from headrace.model._running.inputs import InputsRef
from headrace.model._running.runtime import Runtime

_MOST_ROUNDS = 32


def sanitize(
    model: ModelRef,
    *,
    compare: bool = True,
    inputs: InputsRef = None,
    runtime: Runtime | None = None,
) -> Outcome:
    """Fold constants, make slices and updates static, hoist work out of loops, and drop dead nodes.

    It also sorts the nodes, makes their names unique, and corrects declared types.
    """
    need_use(compare, inputs)
    before = as_model(model)._document
    after = before.copy()
    changes = simplify(after)
    return conclude(before, after, changes, [], compare, inputs, runtime)


def simplify(document: Document, restructure: bool = True) -> Counter[str]:
    calls.need_sound_nesting(document)
    changes = Counter({"names repaired": _repair(document)})

    def sweep() -> None:
        nodes, weights = surgery.remove_dead(document)
        changes.update({"dead nodes removed": nodes, "weights removed": weights})

    sweep()
    for graph in document.graphs():
        preparing.need_whole(document, graph)
        changes["Constant nodes made weights"] += folding.constants_to_weights(document, graph)
    folder = folding.Folder(document)
    passes = {
        "nodes folded": lambda _, *rest: folder.run(*rest),
        "copies removed": folding.remove_copies,
    }
    if restructure:
        passes |= {"slices and updates made static": slicing.run, "nodes hoisted": hoisting.run}
    known: Inference | None = None
    for _ in range(_MOST_ROUNDS):
        total = changes.total()
        for what, step in passes.items():
            # Declared shapes may be stale, and a function must suit every call.
            known = known or Inference(document, trust=False, follow_calls=False)
            graphs = list(document.graphs())[::-1]
            for graph in graphs:
                known.scope(graph)
            if count := sum(step(document, x, known) for x in graphs):
                changes[what] += count
                known = None
        if changes.total() == total:
            break
        sweep()
    changes["types corrected"] = restate(document)
    return changes


def _repair(document: Document) -> int:
    count = 0
    document.need_ir_version(
        max(schemas.ir_version_for(document.opset()), 4) if document.header.ir_version < 1 else 4
    )
    for graph in document.graphs():
        graph._changes += 1  # has it sorted
        if not graph._is_function and not graph._header.name:
            header = copy_without(graph._header)
            header.name = document.scope(graph) or "main"
            document.set_header(header, graph)
            count += 1
        seen = set[str]()
        for node in graph._listed():
            if node.name and node.name in seen:
                document.change(node, name=document.fresh(node.name))
                count += 1
            seen.add(node.name)
    return count


def restate(document: Document) -> int:
    """Correct the declared types that are wrong, and complete those of the outputs."""
    inference, count = Inference(document, trust=False), 0
    for graph in document.graph._walk():
        scope = inference.scope(graph)
        for name in {**graph._declared, **graph._output_names}:
            weight, declared = graph._weight(name), graph._declared_type(name)
            found = scope.inferred.get(name) if weight is None else tensors.type_of(weight)
            is_wrong = types.conflicts(found, declared) and not (
                declared and declared.kind == "sparse"
            )
            if is_wrong or (graph is document.graph and name in graph._output_names):
                right = found if is_wrong else types.merged(declared, found)
                if right != declared:
                    document.declare(graph, name, right)
                    count += 1
    return count
