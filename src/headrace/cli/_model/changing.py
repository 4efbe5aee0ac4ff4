"""The verbs that write a model."""

from __future__ import annotations

import os
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

from headrace import model as library
from headrace._errors import ArgumentError, Error
from headrace.cli._arguments import UsageError, named_value
from headrace.cli._model import given
from headrace.cli._model.tables import ending, failure, table
from headrace.cli._terminal import print_json, say
from headrace.model._core.files import same_file
from headrace.model._running.inputs import read_arrays


def _targets(args: Namespace) -> list[Path | None]:
    """All are checked before any work is done."""
    sources: list[Path] = args.model
    if args.output is None:
        return [x if args.in_place else None for x in sources]
    output = Path(args.output)
    is_folder = len(sources) > 1 or output.is_dir() or args.output.endswith(os.sep)
    if is_folder and not output.is_dir() and (output.exists() or output.suffix == ".onnx"):
        raise UsageError("with several models, -o names a folder.")
    targets = [output / x.name for x in sources] if is_folder else [output]
    if len(set(targets)) < len(targets):
        raise UsageError("two of the models have the same name. Use --in-place, or two calls.")
    for target in targets:
        _need_place(target, sources, is_folder)
    if is_folder:
        output.mkdir(parents=True, exist_ok=True)
    return [*targets]


def _need_place(target: Path, sources: list[Any], makes_folder: bool = False) -> None:
    if any(same_file(target, x) for x in sources):
        raise UsageError(f"{str(target)!r} is an input. Choose another name, or use --in-place.")
    if not makes_folder and not target.parent.is_dir():
        raise UsageError(f"the folder for {str(target)!r} does not exist.")


def _each(
    args: Namespace, verb: Callable[..., library.Outcome], *rest: Any, **options: Any
) -> bool:
    """One model's fault does not stop the others."""
    reports: list[dict[str, Any]] = []
    for source, target in zip(args.model, _targets(args), strict=True):
        try:
            outcome = verb(source, *rest, **options, **given.comparing(args))
            if target:
                outcome.model.save(target, overwrite=bool(args.in_place))
        except (Error, OSError) as error:
            if isinstance(error, ArgumentError) and len(args.model) == 1:
                raise
            reports.append(failure(source, error))
            continue
        if not args.json:
            if reports:
                say()
            place = f"saved as {target}" if target else "not saved: add -o or --in-place"
            say(f"{source}: {outcome.nodes[0]:,} nodes became {outcome.nodes[1]:,}, {place}")
            table(("Change", "count"), outcome.changes.items())
            ending(outcome.drift, outcome.notes)
        reports.append(
            {"model": str(source), "output": target and str(target), **outcome.to_dict()}
        )
    if args.json:
        print_json({"models": reports})
    return any("error" in x for x in reports)


def sanitize(args: Namespace) -> bool:
    return _each(args, library.sanitize)


def fp16(args: Namespace) -> bool:
    return _each(args, library.fp16, keep_io=not args.convert_io, keep=args.keep or ())


def convert(args: Namespace) -> bool:
    options = given.present(args, "keep_io", "batch", "opset", "external_data")
    if args.batch and args.batch.lstrip("-").isdecimal():
        options["batch"] = int(args.batch)
    return _each(args, library.convert, types=dict(args.type or ()), **options)


def tool(args: Namespace) -> bool:
    if args.name is not None:
        if not args.model:
            raise UsageError("name the tool, and then the models.")
        return _each(args, library.run_tool, args.name, settings=args.settings)
    given.refuse(
        args, "without a tool", "output", "in_place", "no_compare", *given.INPUTS, *given.RUNTIME
    )
    tools = library.tools(args.settings).values()
    if args.json:
        print_json({"tools": [x.to_dict() for x in tools]})
    else:
        say(f"Tools declared in {args.settings or '~/.config/headrace/tools.toml'}: {len(tools)}")
        table(("Tool", ""), ((x.name, x.description or " ".join(x.command)) for x in tools), left=2)
    return False


def _saved(args: Namespace, model: library.Model, report: dict[str, Any]) -> None:
    model.save(args.output)
    made = library.info(model)
    if args.json:
        ports = {x: made.to_dict()[x] for x in ("inputs", "outputs", "nodes")}
        print_json({"output": args.output, **report, **ports})
        return
    say(f"Saved {args.output}, with {made.nodes:,} nodes and {made.parameters:,} parameters.")
    table(("Input", "type"), made.inputs.items(), left=2)
    table(("Output", "type"), made.outputs.items(), left=2)


def extract(args: Namespace) -> None:
    options = given.present(args, "graph", nodes="node", inputs="from", outputs="to")
    if not options or ("nodes" in options and len(options) > 1):
        raise UsageError("give either --node, or any of --from, --to and --graph.")
    _saved(args, library.extract(args.model, **options), {})


def from_torch(args: Namespace) -> None:
    _need_place(Path(args.output), [args.module, args.module.rpartition(":")[0], args.weights])
    pairs = [x.rpartition("=")[::2] for x in args.input]
    values = [read_arrays(Path(x))[""] if x.endswith(".npy") else x for _, x in pairs]
    names = [name for name, _ in pairs if name]
    if len(set(names)) not in (0, len(pairs)):
        raise UsageError("give every --input a name of its own, or none.")
    outcome = library.from_torch(
        args.module,
        dict(zip(names, values, strict=True)) if names else values,
        arguments=dict(map(named_value, args.arg or ())),
        compare=not args.no_compare,
        runtime=given.runtime(args),
        **given.present(args, "weights", "opset", "python"),
    )
    _saved(args, outcome.model, {x: outcome.to_dict()[x] for x in ("drift", "notes")})
    if not args.json:
        ending(outcome.drift, outcome.notes)


def to_torch(args: Namespace) -> None:
    written = library.to_torch(args.model, args.output, python=args.python, **given.comparing(args))
    if args.json:
        print_json(written.to_dict())
        return
    say(f"Saved {written.source} and {written.weights}. Its load() gives the module.")
    ending(written.drift, written.notes)
