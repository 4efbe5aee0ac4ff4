"""Draws the results of `headrace bench --json` as an SVG bar chart, against DALI."""

from __future__ import annotations

import argparse
import json
import math
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from headrace.cli._bench.data import KINDS

WIDTH, MARGIN, BARS_LEFT, BARS_WIDTH = 760, 20, 180, 430
ROW, BAR, HEADING = 19, 14, 30
TITLES = {"small": "32x32 images from memory", "latency": "one image at a time, through validate"}
# The colours on a light and on a dark page. The chart has a ground of its own, so it stays
# legible where the page's theme is not the system's.
COLOURS = {
    "ground": ("#ffffff", "#0d1117"),
    "ink": ("#1f2328", "#e6edf3"),
    "faint": ("#59636e", "#9198a1"),
    "grid": ("#e4e8ec", "#262c36"),
    "peer": ("#a5adb6", "#656c76"),
    "cold": ("#6cb0f5", "#2f6bb3"),
    "warm": ("#0b5cc4", "#6cb6ff"),
}


class Bar(NamedTuple):
    name: str
    ratio: float
    figure: str
    colour: str


def groups(report: dict[str, Any]) -> Iterator[tuple[str, list[Bar]]]:
    for workload, entry in report["workloads"].items():
        results = {name: r for name, r in entry["results"].items() if r["status"] == "ok"}
        if "DALI" not in results:
            raise ValueError(f"it has no result for DALI on {workload}")
        bars = []
        for name, result in results.items():
            if "latency_ms" in result:
                ms = result["latency_ms"]["median"]
                ratio, figure = results["DALI"]["latency_ms"]["median"] / ms, f"{ms:.2f} ms"
            else:
                speed = result["samples_per_second"]["median"]
                ratio = speed / results["DALI"]["samples_per_second"]["median"]
                figure = f"{speed:,.0f}/s"
            if result["library"] != "headrace":
                bars.append(Bar(name, ratio, figure, "peer"))
            elif name == "headrace":
                bars.append(Bar(name, ratio, figure, "warm"))
            elif name != "no index":  # not what users get unless they ask for it
                colour = "warm" if name == "indexed" else "cold"
                bars.append(Bar(f"headrace, {name}", ratio, figure, colour))
        title = TITLES.get(workload, workload)
        if (kind := report["data"]["reencoded"]) and workload != "small":
            title += f", on {KINDS[kind]}"
        yield title, bars


def paint(colour: str) -> str:
    return f'class="{colour}" fill="{COLOURS[colour][0]}"'


def rectangle(x: float, y: float, width: float, height: float, colour: str, r: int = 0) -> str:
    place = f'x="{x:.1f}" y="{y:g}" width="{width:.1f}" height="{height:g}" rx="{r}"'
    return f"<rect {place} {paint(colour)}/>"


def text(x: float, y: float, words: str, colour: str = "ink", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:g}" {paint(colour)} {style}>{escape(words)}</text>'


def draw(title: str, charted: list[tuple[str, list[Bar]]]) -> str:
    longest = max(bar.ratio for _, bars in charted for bar in bars)
    unit, bold = BARS_WIDTH / math.ceil(longest), 'font-weight="bold"'
    parts, y = [text(MARGIN, 32, title, style=f'font-size="16" {bold}')], 40
    for heading, bars in charted:
        y += HEADING
        parts.append(text(MARGIN, y - 7, heading, style=bold))
        parts.append(rectangle(BARS_LEFT + unit, y - 2, 1, ROW * len(bars), "grid"))
        for bar in bars:
            end, line = BARS_LEFT + bar.ratio * unit, y + BAR - 2.5
            parts += [
                text(BARS_LEFT - 8, line, bar.name, "faint", 'text-anchor="end"'),
                rectangle(BARS_LEFT, y, bar.ratio * unit, BAR, bar.colour, r=2),
                text(max(end, BARS_LEFT + unit) + 7, line, f"{bar.ratio:.1f}x", style=bold),
                text(WIDTH - MARGIN, line, bar.figure, "faint", 'text-anchor="end"'),
            ]
            y += ROW
    height = y + MARGIN - 5
    dark = "".join(f".{name}{{fill:{colours[1]}}}" for name, colours in COLOURS.items())
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" role="img"',
        f' viewBox="0 0 {WIDTH} {height}" font-family="Helvetica,Arial,sans-serif" font-size="13">',
        f"<title>{escape(title)}</title>",
        f"<style>@media (prefers-color-scheme:dark){{{dark}}}</style>",
        rectangle(0, 0, WIDTH, height, "ground", r=8),
        *parts,
        "</svg>\n",
    ]
    return "\n".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS.json")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="CHART.svg")
    parser.add_argument("--title", default="Speed as a multiple of DALI's, on the same CPU cores")
    args = parser.parse_args()
    charted = []
    for path in args.results:
        try:
            charted += groups(json.loads(path.read_text()))
        except (OSError, ValueError) as error:
            parser.exit(1, f"Cannot chart {path}: {error}\n")
        except (KeyError, TypeError):
            parser.exit(1, f"Cannot chart {path}: it is not from `headrace bench --json`\n")
    args.output.write_text(draw(args.title, charted), encoding="utf-8")


if __name__ == "__main__":
    main()
