"""`headrace design`."""

from __future__ import annotations

import argparse
from importlib import metadata
from pathlib import Path
from typing import Any

import headrace
from headrace.cli._arguments import existing, folder, port
from headrace.cli._model import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        metavar="FILE",
        help="an ONNX model, a TensorRT engine's layers as JSON, a serialized pipeline, or "
        "FILE.py:FUNCTION (default: an empty model)",
    )
    add("--port", type=port, metavar="N", help="0 takes any (default: 8765, or the next free one)")
    add("--no-browser", action="store_true", help="only print the page's address")
    add(
        "--folder", type=folder, metavar="DIR", help="all that the page may reach (default: FILE's)"
    )
    add(
        "--report",
        type=Path,
        metavar="HTML",
        help="write the page as one file, and start no server",
    )

    add = parser.add_argument_group("what to show with it").add_argument
    add(
        "--model",
        type=existing,
        metavar="ONNX",
        help="where FILE is a pipeline: the model it feeds",
    )
    add("--pipeline", metavar="PIPELINE", help="where FILE is a model: the pipeline that feeds it")
    many: dict[str, Any] = {"action": "append", "default": []}
    add("--arg", **many, metavar="NAME=VALUE", help="for the pipeline's function (repeatable)")
    add(
        "--input",
        **many,
        metavar="[NAME=]FILE",
        help="a picture or an array to run on (repeatable)",
    )
    add("--labels", type=existing, metavar="FILE", help="the classes' names, as lines or JSON")
    add("--compare", type=existing, metavar="ONNX", help="a second model")
    add(
        "--profile",
        **many,
        nargs="?",
        type=existing,
        metavar="JSON",
        help="a saved profile, or with no file a new one (repeatable)",
    )

    add = parser.add_argument_group("code that the page may run").add_argument
    add("--torch", **many, metavar="MODULE", help="to import: FILE.py:NAME or a .pt2 (repeatable)")
    add("--python", metavar="PATH", help="the interpreter that has PyTorch (default: this one)")
    add("--settings", type=existing, metavar="TOML", help="that declares your own tools")
    options.runtime(parser)


def run(args: argparse.Namespace) -> int:
    if (version := metadata.version("headrace-designer")) != headrace.__version__:
        raise headrace.Error(
            f"the Designer {version} does not go with headrace {headrace.__version__}. "
            "Install both from one checkout: pip install '.[model]' ./designer"
        )
    from headrace_designer import _launch

    return _launch.run(args)
