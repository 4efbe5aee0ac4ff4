"""`info`, `check` and `diff`."""

from __future__ import annotations

from argparse import Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from headrace import model as library
from headrace._errors import Error
from headrace.cli._model import given
from headrace.cli._model.tables import amount, differences, ending, failure, table
from headrace.cli._terminal import print_json, print_table, say


def info(args: Namespace) -> None:
    found = library.info(args.model)
    if args.json:
        print_json(found.to_dict())
        return
    opsets = ", ".join(f"{domain or 'ai.onnx'} {x}" for domain, x in found.opsets.items())
    sizes = ", ".join(f"{amount(x)} of {dtype}" for dtype, x in found.bytes_by_type.items())
    lines = {
        "Graph": found.name,
        "Made by": found.producer,
        "Opsets": f"{opsets} (IR version {found.ir_version})",
        "Nodes": f"{found.nodes:,}"
        + f", with {found.subgraphs:,} subgraphs" * bool(found.subgraphs),
        "Parameters": f"{found.parameters:,} in {found.weights:,} tensors"
        + f": {sizes}" * bool(sizes),
        "External data": ", ".join(found.external_files[:5])
        + " …" * (len(found.external_files) > 5),
    }
    print_table([x for x in lines.items() if x[1]])
    table(("Input", "type"), found.inputs.items(), args.rows, 2)
    table(("Output", "type"), found.outputs.items(), args.rows, 2)
    table(("Operator", "nodes"), found.operators.items(), args.rows)
    table(("Template", "calls"), found.templates.items(), args.rows)
    table(("Metadata", ""), found.metadata.items(), args.rows, 2)


def check(args: Namespace) -> bool:
    """Of several models, one that cannot be checked does not stop the others."""
    if not args.deep:
        given.refuse(args, "without --deep", *given.INPUTS, *given.RUNTIME)
    if len(args.model) == 1:
        report = _check_one(args.model[0], args)
        if args.json:
            print_json(report)
        return not report["ok"]
    reports: list[dict[str, Any]] = []
    for source in args.model:
        try:
            reports.append({"model": str(source), **_check_one(source, args)})
        except (Error, OSError) as error:
            reports.append(failure(source, error) | {"ok": False})
    if args.json:
        print_json({"models": reports})
    return not all(x["ok"] for x in reports)


def _check_one(source: Path, args: Namespace) -> dict[str, Any]:
    found = library.check(
        source, deep=bool(args.deep), inputs=given.inputs(args), runtime=given.runtime(args)
    )
    if not args.json:
        _show_problems(source, found, args.rows)
    return {"ok": found.ok, **found.to_dict()}


def _show_problems(source: Path, found: library.Check, most: int) -> None:
    seen = Counter[tuple[str, str]]()
    for problem in (*found.errors, *found.warnings):
        seen[problem.severity, problem.code] += 1
        if seen[problem.severity, problem.code] <= most:
            node = f" at {problem.node!r}" * bool(problem.node)
            graph = f" in {problem.graph!r}" * bool(problem.graph)
            say(f"{problem.severity}{node}{graph}: {problem.message}")
            say(f"  {problem.remedy}")
    for (severity, code), count in seen.items():
        if count > most:
            say(f"and {count - most:,} more {code!r} {severity}s: see --rows or --json")
    counts = ((len(found.errors), "error"), (len(found.warnings), "warning"))
    say(f"{source}: " + ", ".join(f"{x:,} {word}{'s' * (x != 1)}" for x, word in counts))


def diff(args: Namespace) -> None:
    found = library.diff(args.first, args.second, **given.comparing(args))
    if args.json:
        print_json({"same": found.same, **found.to_dict()})
        return
    counts = Counter(f"{x.part}s {x.kind}" for x in found.structure)
    counts.update({"weights with other values": len(found.weights)})
    summary = "; ".join(f"{what}: {x:,}" for what, x in counts.items() if x)
    say(f"The models {'are the same' if found.same else 'differ'}. {summary.capitalize()}".strip())
    changes = sorted(found.structure, key=lambda x: x.kind == "renamed")
    rows = ((f"{x.part} {x.kind}", x.first, x.second, x.detail, x.graph) for x in changes)
    table(("Change", "first", "second", "", ""), rows, args.rows, 5)
    differences("Weight", sorted(found.weights, key=lambda x: -x.relative), args.rows)
    ending(found.drift, found.notes)
