"""The `headrace` command."""

from __future__ import annotations

import argparse
import importlib
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

import headrace
from headrace._errors import Error
from headrace._extras import MissingExtra
from headrace.cli._arguments import UsageError
from headrace.cli._terminal import complain, print_json, printable

__all__ = ["main"]

# The module `_NAME` has a command's `add_arguments(parser)` and `run(args)`.
_COMMANDS = {
    "demo": "run an image training pipeline, show its speed and save a contact sheet",
    "bench": "measure speed and memory beside DALI and the torchvision DataLoader",
    "check": "read and decode a whole data set, and report its bad files and its make-up",
    "preview": "draw a data set's samples, or a pipeline's outputs, into a PNG",
    "index": "store a data set's JPEG index, so that every job's first epoch is a fast one",
    "export": "write a pipeline and its model as one ONNX file, SavedModel or Triton model",
    "serve": "serve an exported or a plain ONNX model over HTTP and gRPC",
    "model": "check, change, profile and look inside ONNX models",
    "design": "edit, profile and look inside models and pipelines, in a browser",
    "run": "run a program that is written for NVIDIA DALI, unchanged",
    "doctor": "show what headrace finds on this machine, and check that it works",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(printable(message))


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command. Return 0, 1 if its input has faults, or 2 if it was called wrongly."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _parse_and_run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        complain("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes once more as it exits, and would report the closed pipe then.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    return status


def _parse_and_run(argv: list[str]) -> int:
    wants_json = "--json" in argv
    try:
        try:
            args = _build_parser(argv).parse_args(argv)
        except SystemExit as stop:
            return int(stop.code or 0)
        wants_json = args.json
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return int(args.run(args))
    except BrokenPipeError:
        raise
    except (UsageError, Error, MissingExtra, OSError) as error:
        complain(f"error: {error}")
        if wants_json:
            print_json({"error": str(error)})
        return 2 if isinstance(error, UsageError) else 1


def _build_parser(argv: list[str]) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="headrace",
        description="A fast data loader with NVIDIA DALI's API that needs no GPU.",
        epilog="Exit status: 0 on success, 1 if the input has faults, 2 for a wrong call.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"headrace {headrace.__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    chosen = next((word for word in argv if not word.startswith("-")), None)
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            allow_abbrev=False,
        )
        if name == chosen:
            module = importlib.import_module(f"{__name__}._{name}")
            module.add_arguments(command)
            if name != "run":
                command.add_argument("--json", action="store_true", help="print the report as JSON")
            command.set_defaults(run=module.run, json=False)
    return parser


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    complain(f"warning: {message}")
