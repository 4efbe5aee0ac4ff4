"""`profile` and `engine`."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path

from headrace import model as library
from headrace.cli._arguments import UsageError
from headrace.cli._model import given
from headrace.cli._model.tables import amount, ending, table
from headrace.cli._terminal import print_json, say
from headrace.model._profiling.report import suffix_of

_RUNNING = "warmup", "runs", *given.INPUTS


def _is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def profile(args: Namespace) -> None:
    paths = [x for x in (args.model, args.other) if x]
    if args.output:
        suffix_of(args.output)
        given.spare(args.output, *paths)
    if all(map(_is_json, paths)):
        given.refuse(args, "for a saved profile", "no_optimise", *_RUNNING, *given.RUNTIME)
    options = {
        "optimise": not args.no_optimise,
        "runtime": given.runtime(args),
        **given.present(args, "warmup", "runs"),
    }
    reports = [
        library.Profile.load(x)
        if _is_json(x)
        else library.profile(x, inputs=given.inputs(args), **options)
        for x in paths
    ]
    if args.output:
        reports[-1].save(args.output)
    if len(reports) == 2:
        _show_comparison(library.compare_profiles(*reports), args)
    elif args.json:
        print_json(reports[0].to_dict())
    else:
        _show(reports[0], args.rows)


def _ms(value: float | None) -> str:
    return "" if value is None else f"{value:,.3f}"


def _show(report: library.Profile, most: int) -> None:
    time, shapes = report.time, ", ".join(f"{name} {x}" for name, x in report.inputs.items())
    spread = f" (from {_ms(time.min)} to {_ms(time.max)})" * (time.min is not None)
    say(f"{report.model} on {report.engine}: {shapes}")
    say(
        f"{_ms(time.median)} ms a run{spread}; {amount(report.flops, 'FLOP')}; "
        f"{amount(report.weight_bytes)} of weights, "
        f"and {amount(report.peak_bytes)} of values at most"
    )
    for title, totals in (("Operator", report.operators), ("Template", report.templates)):
        rows = (
            (x.name, x.nodes, _ms(x.ms), f"{x.percent:.1f}", amount(x.flops, "")) for x in totals
        )
        table((title, "nodes", "ms", "%", "FLOPs"), rows, most)
    nodes = sorted(report.nodes, key=lambda x: -x.time.median)
    inner = any(x.graph for x in nodes)
    table(
        ("Node", "operator", "ms", "±", "with subgraphs" * inner, "%", "FLOPs", "output", "depth"),
        (
            (
                *(x.name, x.op, _ms(x.time.median), _ms(x.time.std), _ms(x.total_ms) * inner),
                *(f"{x.percent:.1f}", amount(x.flops, ""), amount(x.output_bytes), x.depth),
            )
            for x in nodes
        ),
        most,
        2,
    )
    ops = {x.name: x.op for x in nodes}
    fused = sorted((x for x in report.kernels if len(x.nodes) != 1), key=lambda x: -x.time.median)
    table(
        ("Fused or added kernel", "stands for", "ms", "%"),
        (
            (
                x.name,
                " + ".join(ops.get(y, y) for y in x.nodes) or "nothing",
                _ms(x.time.median),
                f"{x.percent:.1f}",
            )
            for x in fused
        ),
        most,
        2,
    )
    ending(None, report.notes)


def _show_comparison(found: library.Comparison, args: Namespace) -> None:
    if args.json:
        print_json(found.to_dict())
        return
    doubt = " That is within the runs' spread." * (found.time.clear is False)
    say(
        f"{_ms(found.time.first)} ms became {_ms(found.time.second)} ms: "
        f"{found.speedup:.2f} times as fast.{doubt}"
    )
    for title, changes in (
        ("Operator", found.operators),
        ("Template", found.templates),
        ("Node", found.nodes),
    ):
        rows = (
            (
                x.name,
                _ms(x.first),
                _ms(x.second),
                f"{x.change:+,.3f}",
                "within the spread" * (x.clear is False),
            )
            for x in changes
        )
        table((title, "first, ms", "second", "change", ""), rows, args.rows)
    ending(None, found.notes)


def engine(args: Namespace) -> None:
    if _is_json(args.model):
        given.refuse(args, "for an engine that is built already", "range", "custom_ops", *_RUNNING)
        given.spare(args.output, args.model, args.profile)
        found = library.read_engine(args.model, args.profile)
        if args.output and args.output.endswith(".onnx"):
            found.model.save(args.output)
        elif args.output and found.profile:
            found.profile.save(args.output)
        elif args.output:
            raise UsageError("without the profile JSON, -o names an .onnx file for the graph.")
    elif args.profile:
        raise UsageError("a profile JSON goes with a layer JSON, and not with a model.")
    else:
        found = library.build_engine(
            args.model,
            args.output or args.model.with_suffix(".engine"),
            inputs=given.inputs(args),
            ranges=dict(args.range or ()),
            **given.present(args, "warmup", "runs", plugins="custom_ops"),
        )
    made = library.info(found.model)
    if args.json:
        print_json({"graph": made.to_dict(), **found.to_dict()})
        return
    say(f"{', '.join(found.files)}: {made.nodes:,} layers")
    if found.profile:
        _show(found.profile, args.rows)
    else:
        table(("Layer type", "layers"), made.operators.items(), args.rows)
