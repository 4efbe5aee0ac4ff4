"""Each verb's options. One that is left out is None, so that the library's default holds."""

from __future__ import annotations

import argparse
from argparse import ArgumentParser as Parser
from typing import Any

from headrace.cli._arguments import count, existing, seconds


def pair(text: str) -> tuple[str, str]:
    name, equals, value = text.rpartition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def whole(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def sizes(text: str) -> tuple[str, list[int]]:
    name, value = pair(text)
    return name, [whole(x.strip()) for x in value.strip("[]()").replace("x", ",").split(",")]


def numbers(text: str) -> list[float]:
    return [float(x) for x in text.split(",")]


def _add(
    parser: Any, flag: str, metavar: str, meaning: str, kind: Any = str, many: bool = False
) -> None:
    action = "append" if many else "store"
    parser.add_argument(
        flag, type=kind, metavar=metavar, action=action, help=meaning + " (repeatable)" * many
    )


def _flag(parser: Any, flag: str, meaning: str) -> None:
    parser.add_argument(flag, action="store_true", default=None, help=meaning)


def _model(
    parser: Parser, name: str = "model", nargs: Any = None, meaning: str = "an ONNX file"
) -> None:
    parser.add_argument(name, type=existing, nargs=nargs, metavar=name.upper(), help=meaning)


def _output(parser: Any, meaning: str, required: bool = False) -> None:
    parser.add_argument("-o", "--output", metavar="OUT", required=required, help=meaning)


def _rows(parser: Parser) -> None:
    parser.add_argument(
        "--rows", type=count, default=20, metavar="N", help="of each table (default: 20)"
    )


def _inputs(parser: Parser) -> None:
    group = parser.add_argument_group("what to run on (default: generated input)")
    _add(
        group,
        "--input",
        "[NAME=]FILE",
        "a .npy, .npz or .pb file, a picture, or a folder of them",
        many=True,
    )
    _add(group, "--pipeline", "PIPELINE", "FILE.py:FUNCTION, or a serialized pipeline")
    _add(group, "--arg", "NAME=VALUE", "an argument of that function", many=True)
    _add(
        group, "--shape", "NAME=SIZES", "of generated input, as batch=8 or x=8,3,64,64", sizes, True
    )
    _add(group, "--batches", "N", "how many to run on", count)
    _add(group, "--seed", "N", "of generated input (default: 0)", whole)
    _add(group, "--mean", "R,G,B", "taken from pixels of 0 to 255 (default: ImageNet's)", numbers)
    _add(group, "--std", "R,G,B", "what they are then divided by", numbers)
    _flag(group, "--bgr", "the model takes blue first")


def runtime(parser: Parser) -> None:
    group = parser.add_argument_group("how to run")
    _add(group, "--provider", "NAME", "of ONNX Runtime, such as cuda or tensorrt (default: cpu)")
    _add(group, "--provider-option", "NAME=VALUE", "an option of that provider", pair, True)
    _add(group, "--threads", "N", "(default: all cores)", count)
    _add(group, "--custom-ops", "LIBRARY", "a shared library of operators", existing, True)
    _add(group, "--timeout", "SECONDS", "for one run (default: 600)", seconds)


def _comparing(parser: Parser, inputs: bool = True) -> None:
    _flag(parser, "--no-compare", "do not measure how far the outputs move")
    if inputs:
        _inputs(parser)
    runtime(parser)


def info(parser: Parser) -> None:
    _model(parser)
    _rows(parser)


def check(parser: Parser) -> None:
    _model(parser, nargs="+", meaning="ONNX files")
    _flag(parser, "--deep", "also read the weights, and run the model under Polygraphy's lint")
    _rows(parser)
    _inputs(parser)
    runtime(parser)


def diff(parser: Parser) -> None:
    _model(parser, "first")
    _model(parser, "second")
    _rows(parser)
    _comparing(parser)


def extract(parser: Parser) -> None:
    _model(parser)
    _output(parser, "the new model", required=True)
    _add(parser, "--node", "NAME", "a node to take", many=True)
    _add(parser, "--from", "TENSOR", "where the part begins", many=True)
    _add(parser, "--to", "TENSOR", "where it ends", many=True)
    _add(parser, "--graph", "NAME", "a subgraph, as NODE/body, or a template")


def sanitize(parser: Parser, nargs: str = "+") -> None:
    _model(parser, nargs=nargs, meaning="ONNX files")
    where = parser.add_mutually_exclusive_group()
    _output(where, "the new model, or a folder for them; without this, nothing is saved")
    _flag(where, "--in-place", "replace each model")
    _comparing(parser)


def fp16(parser: Parser) -> None:
    _flag(parser, "--convert-io", "convert the inputs and outputs too")
    _add(parser, "--keep", "NAME", "a node or an operator that stays in float32", many=True)
    sanitize(parser)


def convert(parser: Parser) -> None:
    _add(parser, "--type", "OLD=NEW", "an element type to change, as int64=int32", pair, True)
    _flag(parser, "--keep-io", "inputs and outputs keep their types")
    _add(parser, "--batch", "SIZE", "a number, or a name for an open size")
    _add(parser, "--opset", "N", "the opset to convert to", count)
    parser.add_argument(
        "--external-data",
        action=argparse.BooleanOptionalAction,
        help="save the weights in OUT.data",
    )
    sanitize(parser)


def tool(parser: Parser) -> None:
    parser.add_argument("name", nargs="?", metavar="TOOL", help="without it, the tools are listed")
    _add(parser, "--settings", "FILE", "(default: ~/.config/headrace/tools.toml)", existing)
    sanitize(parser, "*")


def _python(parser: Parser) -> None:
    _add(parser, "--python", "PATH", "the interpreter that has PyTorch (default: this one)")


def from_torch(parser: Parser) -> None:
    parser.add_argument(
        "module", metavar="MODULE", help="FILE.py:NAME, PACKAGE:NAME, a .pt2 file or TorchScript"
    )
    _output(parser, "the model", required=True)
    parser.add_argument(
        "--input",
        action="append",
        required=True,
        metavar="[NAME=]TYPE",
        help="as in float32[batch,3,224,224], or a .npy file (repeatable)",
    )
    _add(parser, "--weights", "FILE", "a checkpoint, or a .safetensors file", existing)
    _add(parser, "--arg", "NAME=VALUE", "an argument of NAME", many=True)
    _add(parser, "--opset", "N", "(default: PyTorch's)", count)
    _python(parser)
    _comparing(parser, inputs=False)


def to_torch(parser: Parser) -> None:
    _model(parser)
    _output(parser, "a .py file; the weights go beside it as .npz", required=True)
    _python(parser)
    _comparing(parser)


def _timing(parser: Parser, warmup: int, runs: int) -> None:
    _add(parser, "--warmup", "N", f"runs that are not timed (default: {warmup})", whole)
    _add(parser, "--runs", "N", f"(default: {runs})", count)
    _rows(parser)
    _inputs(parser)


def profile(parser: Parser) -> None:
    _model(parser, meaning="an ONNX file, or a saved profile")
    _model(parser, "other", "?", "another, to compare it with")
    _output(parser, "save the last profile as .json or .csv")
    _flag(parser, "--no-optimise", "fuse no nodes, so that each has a time of its own")
    _timing(parser, 3, 20)
    runtime(parser)


def engine(parser: Parser) -> None:
    _model(parser, meaning="an ONNX file to build from, or an engine's layer JSON")
    _model(parser, "profile", "?", "that engine's profile JSON")
    _output(parser, "the engine; or, from JSON, its graph as .onnx or its profile as .json or .csv")
    _add(parser, "--range", "NAME=LEAST,MOST", "of an open size", sizes, True)
    _add(parser, "--custom-ops", "LIBRARY", "a shared library of plugins", existing, True)
    _timing(parser, 10, 100)


def inspect(parser: Parser) -> None:
    _model(parser)
    _model(parser, "other", "?", "a second one: find the first tensor where they diverge")
    _add(parser, "--tolerance", "X", "relative, for that (default: 0.0001)", float)
    _flag(parser, "--weights", "look at the weights, and run nothing")
    _add(parser, "--tensor", "NAME", "only this one, or a pattern such as '/layer1/*'", many=True)
    _flag(parser, "--channels", "give each channel's figures too")
    _add(parser, "--channel-axis", "N", "(default: found from the graph)", int)
    _output(parser, "a folder for the tensors, as .npy files")
    _add(parser, "--top", "N", "classes to show for each sample (default: 5)", count)
    _add(parser, "--labels", "FILE", "the classes' names, one a line or as JSON", existing)
    group = parser.add_argument_group("saliency")
    _add(group, "--saliency", "FILE", "save the map over the input as .png, or alone as .npy")
    _add(group, "--target", "N", "the class (default: the top one)", whole)
    _add(group, "--of", "OUTPUT", "the output that has the scores")
    _add(group, "--over", "INPUT", "the input to hide parts of")
    _add(group, "--steps", "N", "windows along each axis (default: 12)", count)
    group = parser.add_argument_group("injecting a signal")
    _add(group, "--inject", "TENSOR", "a tensor or a weight")
    _add(group, "--constant", "X", "replace it by this", float)
    _add(group, "--scale", "X", "multiply it by this", float)
    _add(group, "--noise", "X", "add Gaussian noise of this deviation", float)
    _add(group, "--channel", "N", "only in this channel", whole, True)
    _rows(parser)
    _inputs(parser)
    runtime(parser)
