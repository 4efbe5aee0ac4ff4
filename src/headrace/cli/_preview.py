"""`headrace preview`: draws a data set's samples, or a pipeline's outputs, into a PNG."""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path

import numpy as np

from headrace import Pipeline
from headrace._codecs.images import encode_png
from headrace._errors import DataError, Error
from headrace.cli import _arguments, _data, _programs
from headrace.cli._arguments import UsageError
from headrace.cli._sheet import Output, Sheet
from headrace.cli._terminal import print_json, print_table, say

_MOST_PIXELS = 2**26
_MOST_LOST_BATCHES = 20
_DRAWN = "boxes", "label", "label_text", "mask", "points"
_ROLES = {"image": "image", "audio": "sound", "video": "video"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(
        parser, "a data set as for `check`, a serialized pipeline, or FILE.py:FUNCTION"
    )
    add = parser.add_argument
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("headrace-preview.png"),
        metavar="PNG",
        help="where to save the picture (default: %(default)s)",
    )
    count = _arguments.count
    add("-n", "--count", type=count, default=16, metavar="N", help="samples (default: 16)")
    add("--size", type=count, default=256, metavar="PIXELS", help="of an image (default: 256)")
    add("--seed", type=count, default=1, metavar="N", help="chooses a data set's samples")
    add("--boxes", choices=("ltrb", "xywh"), help="how a pipeline gives them (default: guess)")
    add(
        "--arg",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="an argument for FUNCTION; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    _arguments.check_picture(args.output)
    if args.size < 16 or args.count * args.size**2 > _MOST_PIXELS:
        raise UsageError("--size must be 16 or more, and with --count give at most 64 megapixels.")
    with contextlib.redirect_stdout(sys.stderr):  # what a user's program prints is no report
        pipe, roles, data = _pipeline(args)
        pipe._ledger.warns = False  # the report has them
        with contextlib.closing(pipe):
            outputs, sources, lost = _take(pipe, args.count, wraps=not roles)
            listed = [x.data for x in pipe._built().readers().values()]
    classes = data.classes(listed[0]) if data else next((x.classes for x in listed), ())
    for output, role in zip(outputs, roles, strict=False):
        output.role = role.removesuffix("_text")
        if role == "label_text":
            output.samples = list(map(_data.label_in, output.samples))
    sheet = Sheet(outputs, args.size, classes, "ltrb" if roles else args.boxes)
    args.output.write_bytes(encode_png(sheet.draw()))

    bad = lost + [{"source": x.source, "reason": x.reason} for x in pipe.bad_samples]
    samples = [{"source": one, "label": sheet.label(row)} for row, one in enumerate(sources)]
    if args.json:
        shown = [output.role for output in outputs]
        picture = str(args.output.absolute())
        print_json({"picture": picture, "outputs": shown, "samples": samples, "bad": bad})
    else:
        print_table([(str(n), x["label"], x["source"]) for n, x in enumerate(samples)], right=[0])
        if not roles:
            say(f"The outputs were taken for: {', '.join(x.role for x in outputs)}.")
        for entry in bad:
            say(f"Bad: {entry['source']}: {entry['reason']}")
        say(f"Saved {args.output.absolute()}")
    return 1 if bad else 0


def _pipeline(args: argparse.Namespace) -> tuple[Pipeline, list[str], _data.Data | None]:
    """With the roles of its outputs, if they are known, and its data set."""
    if not args.format and (pipe := _programs.load(args.data, args.arg, args.count)):
        return pipe, [], None
    if args.arg:
        raise UsageError("--arg goes with FILE.py:FUNCTION.")
    data = _data.Data(args)
    pipe = data.pipeline(1, seed=args.seed)
    with pipe:
        parts = data.parts(random_shuffle=True)
        drawn = {name: parts[name] for name in _DRAWN if name in parts}
        if data.listing and data.format.name != "list" and not any(data.listing.classes):
            drawn.pop("label", None)  # a flat folder's are all 0
        pipe.set_outputs(parts["decoded"], *drawn.values())
    return pipe, [_ROLES.get(data.kind, ""), *drawn], data


def _take(
    pipe: Pipeline, count: int, wraps: bool
) -> tuple[list[Output], list[str], list[dict[str, str]]]:
    """The first `count` good samples, their sources, and what cost a batch."""
    outputs: list[Output] = []
    sources: list[str] = []
    lost: list[dict[str, str]] = []
    steps = sys.maxsize if wraps else pipe.epoch_size(_data.READER)
    while len(sources) < count and len(lost) < _MOST_LOST_BATCHES and steps:
        steps -= 1
        try:
            batches = pipe._step()
        except StopIteration:
            break
        except DataError as error:
            lost.append({"source": error.source, "reason": error.reason})
            continue
        outputs = outputs or [Output([], batch.layout()) for batch in batches]
        for row in range(min(len(batches[0]), count - len(sources)) if batches else 0):
            sources.append(next(filter(None, (x[row]._source for x in batches)), ""))
            for output, batch in zip(outputs, batches, strict=True):
                output.samples.append(np.array(batch.at(row)))
    if not sources:
        causes = [*map(str, pipe.bad_samples), *(f"{x['source']}: {x['reason']}" for x in lost)]
        raise Error("\n".join(["there is no good sample to draw.", *causes[:1]]))
    return outputs, sources, lost
