"""`headrace model VERB`. The library is imported only to run one, so that help works without it."""

from __future__ import annotations

import argparse
import importlib

from headrace._errors import ArgumentError
from headrace.cli._arguments import UsageError
from headrace.cli._model import options

# A verb's module and function, and what it does. `options` has a function of the same name.
_VERBS = {
    "info": ("reading", "show a model's inputs, outputs, operators and weights"),
    "check": ("reading", "list all errors and warnings, each with its node and a remedy"),
    "diff": ("reading", "compare two models' structure, weights and outputs"),
    "extract": ("changing", "save some nodes, a range of tensors or a subgraph as a model"),
    "sanitize": ("changing", "fold constants, make slices static, and drop what is dead"),
    "fp16": ("changing", "convert to float16, but for the nodes that would overflow"),
    "convert": ("changing", "change element types, the batch size, the opset or external data"),
    "tool": ("changing", "run one of your own tools on models, or list them"),
    "from-torch": ("changing", "export a PyTorch module"),
    "to-torch": ("changing", "write a model as a readable PyTorch module"),
    "profile": ("profiling", "measure each node's time, FLOPs and memory, or compare two profiles"),
    "engine": ("profiling", "build a TensorRT engine, or read its layer and profile JSON"),
    "inspect": (
        "inspecting",
        "look at a model's tensors or weights, or find where two models diverge",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    verbs = parser.add_subparsers(title="verbs", metavar="VERB", required=True, dest="verb")
    for name, (_, summary) in _VERBS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        verb = verbs.add_parser(name, help=summary, description=description, allow_abbrev=False)
        getattr(options, name.replace("-", "_"))(verb)
        verb.add_argument(
            "--json",
            action="store_true",
            default=argparse.SUPPRESS,
            help="print the report as JSON",
        )


def run(args: argparse.Namespace) -> int:
    module = importlib.import_module(f"{__name__}.{_VERBS[args.verb][0]}")
    try:
        return int(getattr(module, args.verb.replace("-", "_"))(args) or 0)
    except ArgumentError as error:
        raise UsageError(str(error)) from None
