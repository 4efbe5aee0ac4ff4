"""`headrace check`: reads a whole data set, and reports its faults and its make-up."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import Any

from headrace._machine import usable_cores
from headrace.cli import _arguments, _data
from headrace.cli._survey import survey
from headrace.cli._terminal import print_json, print_table, say

_SHOWN = 20
_NOUNS = {"image": "image", "audio": "recording", "video": "video", "array": "array"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _data.add_arguments(parser, "a folder, a list, annotations or a file of records; or its URL")
    parser.add_argument(
        "--threads", type=_arguments.count, default=usable_cores(), metavar="N", help="cores to use"
    )


def run(args: argparse.Namespace) -> int:
    report = survey(_data.Data(args), args.threads)
    (print_json if args.json else _print)(report)
    return 1 if report["bad"] else 0


def _print(report: dict[str, Any]) -> None:
    bad, noun = report["bad"], _NOUNS.get(report["kind"], "record")
    state = f"{len(bad):,} bad" if bad else "none bad"
    say(f"{report['data']} ({report['format']}): {_counted(report['samples'], noun)}, {state}.")
    if "field" in report:
        labels = f", and labels from {report['label_field']!r}" if "label_field" in report else ""
        say(f"Samples are from {report['field']!r}{labels}. --field and --label choose others.")
    if report["kind"] == "bytes":
        say("They were only read, since they hold no image, sound or video.")
    _section("Bad", [f"{entry['source']}: {entry['reason']}" for entry in bad])
    _section(
        "Duplicates",
        [
            " = ".join(group["sources"][:3])
            + f" and {len(group['sources']) - 3:,} more" * (len(group["sources"]) > 3)
            + " (their labels differ)" * group["labels_differ"]
            for group in report["duplicates"]
        ],
    )
    _print_classes(report["classes"], "objects" if "boxes" in report["sizes"] else "samples")

    rows = [(name.replace("_", " "), _summary(values)) for name, values in report["sizes"].items()]
    for name in ("channel_means", "channel_stds"):
        if report[name]:
            rows.append((name.replace("_", " "), ", ".join(f"{x:.5g}" for x in report[name])))
    if report["not_finite"]:
        rows.append(("not finite", f"{_counted(report['not_finite'], noun)} with NaN or infinity"))
    if rows:
        say()
        print_table([(f"{name.capitalize()}:", text) for name, text in rows])
    if bad:
        say()
        say('To train without the bad ones, give the pipeline on_error="skip" or "replace".')


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _section(title: str, lines: Sequence[str]) -> None:
    if lines:
        say()
        say(f"{title} ({len(lines):,}):")
        for line in lines[:_SHOWN]:
            say(f"  {line}")
        if len(lines) > _SHOWN:
            say(f"  and {len(lines) - _SHOWN:,} more; --json lists them all")


def _print_classes(classes: list[dict[str, Any]], unit: str) -> None:
    if not classes:
        return
    say()
    if len(classes) > _SHOWN:
        say(f"Classes ({len(classes):,}; the largest and smallest, and --json lists them all):")
        ranked = sorted(classes, key=lambda one: -one["count"])
        classes = ranked[:5] + ranked[-5:]
    else:
        say(f"Classes ({len(classes)}):")
    rows = [("", str(x["label"]), f"{x['count']:,}", x["name"] or "") for x in classes]
    print_table([("", "label", unit, "name" * any(row[3] for row in rows)), *rows], right=(1, 2))


def _summary(values: dict[str, float]) -> str:
    if "mean" in values:
        low, mean, high = (f"{round(values[x], 2):,.12g}" for x in ("min", "mean", "max"))
        return low if low == high else f"{low} to {high}, mean {mean}"
    if "total" in values:
        return f"{values['total']:,}"
    usual = [f"{value} ({count:,})" for value, count in values.items()]
    return ", ".join(usual[:4]) + ", ..." * (len(usual) > 4)
