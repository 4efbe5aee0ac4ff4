"""`headrace export`."""

from __future__ import annotations

import argparse
import dataclasses
import os
from typing import Any

import numpy as np

import headrace
from headrace._errors import DataError, Error
from headrace._extras import need
from headrace.cli import _programs
from headrace.cli._arguments import UsageError, named_files
from headrace.cli._terminal import print_json, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "pipeline",
        metavar="PIPELINE",
        help="FILE.py:FUNCTION, a file with an @autoserialize, or a serialized pipeline",
    )
    add("-o", "--output", required=True, metavar="OUT", help="an .onnx file, or the model's folder")
    add(
        "--model",
        metavar="MODEL",
        help="an .onnx, .keras or .pt2 file, or FILE.py:NAME for a model or what makes it",
    )
    add("--format", choices=("onnx", "savedmodel", "triton"), help="(default: by OUT's name)")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument of the pipeline's function (repeatable)",
    )
    add(
        "--sample",
        action="append",
        default=[],
        metavar="[NAME=]FILE",
        help="to compare on: a file, a folder, or a batch as .npy (repeatable)",
    )
    add("--optimise", action="store_true", help="simplify the model ahead of time")
    add(
        "--tolerance",
        type=float,
        default=0.02,
        metavar="SHARE",
        help="of a result's range (default: 0.02)",
    )


def _model(text: str | None) -> Any:
    if text is None:
        return None
    path, _, name = text.rpartition(":")
    if path.endswith(".py"):
        return _programs.named_model(path, name)
    if not os.path.isfile(text):
        raise UsageError(f"{text!r} is neither a file nor FILE.py:NAME.")
    try:
        if text.endswith((".keras", ".h5")):
            return need("keras", "This model").saving.load_model(text, compile=False)
        return (
            need("torch", "This model").export.load(text).module()
            if text.endswith(".pt2")
            else text
        )
    except Error:
        raise
    except Exception as error:
        raise DataError(f"{text!r} does not load: {error}", text) from None


def _samples(words: list[str]) -> Any:
    named: dict[str, Any] = {}
    for name, path in named_files(words, "--sample"):
        is_folder = os.path.isdir(path)
        if name in named and (is_folder or not isinstance(named[name], list)):
            raise UsageError("a folder must be the only --sample of its input.")
        if is_folder:
            named[name] = path
            continue
        try:
            samples = np.load(path, allow_pickle=False) if path.endswith(".npy") else [path]
            named.setdefault(name, []).extend(samples)
        except (ValueError, TypeError, EOFError) as error:
            raise DataError(f"{path!r} is no batch of samples: {error}", path) from None
    return named.get("", named or None)


def run(args: argparse.Namespace) -> int:
    pipe = _programs.require(args.pipeline, args.arg, 1)
    options = {x: getattr(args, x) for x in ("format", "optimise", "tolerance")}
    report = headrace.export(
        pipe, args.output, _model(args.model), _samples(args.sample), **options
    )
    if args.json:
        print_json(dataclasses.asdict(report))
        return 0
    say(f"Saved {report.path}, from {', '.join(report.inputs)} to {', '.join(report.outputs)}.")
    say(
        f"On {report.samples} samples it is within {report.difference:.3g} of the pipeline: "
        f"{report.relative:.2%} of the range, where {report.tolerance:.2%} is allowed."
    )
    if args.model:
        say(f"That moves the model's outputs by {report.output_difference:.3g} at most.")
    return 0
