"""`inspect`, in its five forms."""

from __future__ import annotations

import dataclasses
from argparse import Namespace
from typing import Any

from headrace import model as library
from headrace.cli._arguments import UsageError
from headrace.cli._model import given
from headrace.cli._model.tables import differences, table
from headrace.cli._terminal import print_json, say
from headrace.model._inspecting.saliency import suffix_of

_RUNNING = *given.INPUTS, *given.RUNTIME
_STATISTICS = "tensor", "channels", "channel_axis", "output"
_SIGNALS = "constant", "scale", "noise"
# The option that picks a form, how to name that form, and the options that it takes.
_FORMS = {
    "other": ("with a second model", ("tolerance", *_RUNNING)),
    "weights": ("with --weights", _STATISTICS),
    "saliency": ("with --saliency", ("target", "of", "over", "steps", *_RUNNING)),
    "inject": ("with --inject", (*_SIGNALS, "channel", "channel_axis", "top", "labels", *_RUNNING)),
    "model": ("for a model's statistics", (*_STATISTICS, "top", "labels", *_RUNNING)),
}
_FIGURES = "mean", "min", "max", "std", "sparsity", "nans", "infinities"


def inspect(args: Namespace) -> None:
    form = next(x for x in _FORMS if getattr(args, x) is not None)
    reason, taken = _FORMS[form]
    every = dict.fromkeys(x for name, (_, rest) in _FORMS.items() for x in (name, *rest))
    given.refuse(args, reason, *(x for x in every if x not in (form, "model", *taken)))
    running: dict[str, Any] = {"inputs": given.inputs(args), "runtime": given.runtime(args)}
    if form == "other":
        _diverge(args, running)
    elif form == "saliency":
        _saliency(args, running)
    elif form == "inject":
        _inject(args, running)
    else:
        options = given.present(
            args, "channel_axis", "top", "labels", tensors="tensor", save="output"
        )
        found = (
            library.inspect_weights(args.model, **options)
            if args.weights
            else library.inspect(args.model, **options, **running)
        )
        _show(found, args)


def _guesses(row: list[library.Guess]) -> str:
    return ", ".join(
        f"{x.index if x.label is None else x.label} ({x.probability:.1%})" for x in row
    )


def _show(found: library.Inspection, args: Namespace) -> None:
    if args.json:
        rows = [
            x if args.channels else dataclasses.replace(x, channels=None) for x in found.tensors
        ]
        print_json(dataclasses.replace(found, tensors=rows).to_dict())
        return
    saved = sum(len(x.files) for x in found.tensors)
    say(
        f"Tensors: {len(found.tensors):,}"
        + f", saved in {args.output} as {saved:,} files" * bool(saved)
    )
    if bad := next((x for x in found.tensors if x.nans), None):
        say(f"The first with NaNs is {bad.name!r}" + f", at {bad.node!r}." * bool(bad.node))
    header = "mean", "min", "max", "std", "zeros", "NaNs", "infinite"
    table(
        ("Tensor", "type", *header),
        ((x.name, x.type, *(getattr(x, y) for y in _FIGURES)) for x in found.tensors),
        args.rows,
        2,
    )
    for tensor in found.tensors[: args.rows] if args.channels else ():
        if tensor.channels:
            columns = [getattr(tensor.channels, x).tolist() for x in _FIGURES]
            title = f"Axis {tensor.channels.axis} of {tensor.name}"
            table(
                (title, *header),
                ((i, *x) for i, x in enumerate(zip(*columns, strict=True))),
                args.rows,
            )
    if found.classes:
        say()
    for i, row in enumerate(found.classes[: args.rows]):
        say(f"Sample {i}: {_guesses(row)}")


def _diverge(args: Namespace, running: dict[str, Any]) -> None:
    found = library.first_divergence(
        args.model, args.other, **given.present(args, "tolerance"), **running
    )
    if args.json:
        print_json(found.to_dict())
    elif found.first is None:
        worst = max((x.relative for x in found.tensors), default=0)
        say(f"The models agree in all {len(found.tensors):,} shared tensors, within {worst:.3g}.")
    else:
        say(
            f"They first diverge at {found.first.name!r}, from the node {found.node!r}, "
            f"after {len(found.tensors) - 1:,} tensors that agree."
        )
        differences("Tensor", found.tensors[-args.rows :])


def _saliency(args: Namespace, running: dict[str, Any]) -> None:
    suffix_of(args.saliency)
    for word in args.input or ():
        given.spare(args.saliency, word, word.partition("=")[2])
    options = given.present(args, "target", "steps", output="of", input="over")
    found = library.saliency(args.model, **options, **running)
    found.save(args.saliency)
    if args.json:
        print_json({"file": args.saliency, **found.to_dict()})
    else:
        say(
            f"Element {found.target} of {found.output!r} is {found.score:.4g}, "
            f"and depends most on {found.input!r} around {list(found.peak)}."
        )
        say(f"Saved {args.saliency}.")


def _inject(args: Namespace, running: dict[str, Any]) -> None:
    if not given.present(args, *_SIGNALS):
        raise UsageError("--inject needs --constant, --scale or --noise.")
    options = given.present(args, *_SIGNALS, "channel_axis", "top", "labels", channels="channel")
    found = library.inject(args.model, args.inject, **options, **running)
    if args.json:
        print_json(found.to_dict())
        return
    say(f"Tensors that moved: {len(found.tensors):,}")
    differences("Tensor", found.tensors, args.rows)
    differences("Output", found.outputs)
    for i, rows in enumerate(
        zip(found.classes_before[: args.rows], found.classes_after, strict=False)
    ):
        say()
        say(f"Sample {i} was: {_guesses(rows[0])}")
        say(f"Sample {i} is:  {_guesses(rows[1])}")
