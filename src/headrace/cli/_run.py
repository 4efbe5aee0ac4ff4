"""`headrace run`: a program that imports `nvidia.dali` gets headrace."""

from __future__ import annotations

import argparse
import os
import shutil
import signal
import sys

from headrace import alias
from headrace.cli._arguments import UsageError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m",
        dest="module",
        nargs=argparse.REMAINDER,
        help="run a module with its arguments, as `python -m` does",
    )
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="SCRIPT [ARG ...]",
        help="a Python script, or a launcher such as torchrun, with its arguments",
    )


def _command(args: argparse.Namespace) -> list[str]:
    if args.module:
        return [sys.executable, "-m", *args.module, *args.command]
    words: list[str] = args.command[args.command[:1] == ["--"] :]
    if not words:
        raise UsageError("name the script to run: headrace run train.py")
    script = words[0]
    is_python = script.endswith((".py", ".pyz", ".pyc"))
    if not is_python and (program := shutil.which(script)):
        return [program, *words[1:]]
    if not os.path.exists(script):
        raise UsageError(f"{script!r} is neither a file nor a command")
    return [sys.executable, "--", *words]


def run(args: argparse.Namespace) -> int:
    command = _command(args)
    alias.install()
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Taking this process's place leaves signals, the terminal and the exit status to the program.
    os.execv(command[0], command)
