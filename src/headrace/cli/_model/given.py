"""The library's arguments, from the options."""

from __future__ import annotations

from argparse import Namespace
from pathlib import Path
from typing import Any

from headrace.cli._arguments import UsageError, named_files
from headrace.model import Inputs, Runtime
from headrace.model._core.files import same_file

INPUTS = "input", "pipeline", "arg", "shape", "batches", "seed", "mean", "std", "bgr"
RUNTIME = "provider", "provider_option", "threads", "custom_ops", "timeout"
_BATCH = 8  # for a pipeline that has no size of its own


def present(args: Namespace, *names: str, **renamed: str) -> dict[str, Any]:
    """The options that were given. `renamed` has the library's names as keys."""
    pairs = (dict(zip(names, names, strict=True)) | renamed).items()
    return {key: getattr(args, x) for key, x in pairs if getattr(args, x) is not None}


def refuse(args: Namespace, reason: str, *names: str) -> None:
    for name in present(args, *names):
        raise UsageError(f"--{name.replace('_', '-')} has no use {reason}.")


def spare(output: str | None, *sources: Path | str | None) -> None:
    if any(same_file(output, x) for x in sources):
        raise UsageError(f"{output!r} is an input. Choose another name.")


def runtime(args: Namespace) -> Runtime | None:
    if not present(args, *RUNTIME):
        return None
    options = dict(args.provider_option or ())
    return Runtime(
        provider_options=options, **present(args, "provider", "threads", "custom_ops", "timeout")
    )


def inputs(args: Namespace) -> Inputs | None:
    """New ones at each call, so that a pipeline starts from its beginning."""
    if not present(args, *INPUTS):
        return None
    if args.pipeline is None:
        refuse(args, "without --pipeline", "arg")
        source = _files(args.input) if args.input else None
    else:
        refuse(args, "with --pipeline", "input")
        from headrace.cli import _programs

        source = _programs.require(args.pipeline, args.arg or [], _BATCH)
    rest = present(args, "batches", "seed", "mean", "std", "bgr")
    return Inputs(source, shapes=dict(args.shape or ()), **rest)


def _files(words: list[str]) -> Any:
    named: dict[str, list[Path]] = {}
    for name, path in named_files(words, "--input"):
        named.setdefault(name, []).append(Path(path))
    if "" not in named:
        return named
    archives = any(x.suffix.lower() == ".npz" for x in named[""])
    return iter(named[""]) if archives else named[""]


def comparing(args: Namespace) -> dict[str, Any]:
    return {"compare": not args.no_compare, "inputs": inputs(args), "runtime": runtime(args)}
