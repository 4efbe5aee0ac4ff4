"""The Designer in headless Chromium, on large transformers: drawing, panning and editing.

The models are those of `models.py`, in which a mask feeds every block. Each is measured as it
opens, with its repeated blocks folded, and again with every node on show. Netron, if it is
installed, opens the same files in the same browser.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib.util
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from common import Report
from models import write_model

from headrace.cli import _arguments
from headrace.cli._terminal import print_json, print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.designer import Server, User, chromium

# Notes when each new state is on the canvas, and when the user last did something.
WATCH = """
new MutationObserver(([{ target, oldValue }]) => {
  if (target.dataset.shows !== oldValue) window.drawnAt = performance.now();
}).observe(document, { subtree: true, attributeFilter: ["data-shows"], attributeOldValue: true });
for (const type of ["keydown", "change"]) {
  addEventListener(type, (event) => { window.askedAt = event.timeStamp; }, true);
}"""
PAN = """async (canvas, frames) => {
  const frame = () => new Promise(requestAnimationFrame);
  const start = await frame();
  let now = start;
  for (let i = 0; i < frames; i++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: i % 60 < 30 ? 40 : -40 }));
    now = await frame();
  }
  return (1000 * frames) / (now - start);
}"""
NETRON_PATIENCE = 20  # seconds


def waited(user: User) -> float:
    """Milliseconds from the last key to the drawing."""
    user.page.wait_for_function("() => window.drawnAt > (window.askedAt ?? 0)", polling=100)
    return float(user.page.evaluate("window.drawnAt - (window.askedAt ?? 0)"))


def work(user: User, rounds: int) -> Report:
    """Pans, then inserts a node in the middle of the model and takes it back."""
    user.tab("Nodes")
    user.type("Search the graph", "Softmax /block100/")
    user.settle()
    near = user.canvas().evaluate(PAN, 120)
    for _ in range(7):
        user.press("Zoom out")
    far = user.canvas().evaluate(PAN, 120)
    user.tab("Operators")
    user.field("Search the operators").fill("Neg")
    times = []
    for _ in range(rounds):
        user.click("/block100/Softmax4")
        time.sleep(1)  # a person's pace
        user.field("Search the operators").press("Enter")
        times.append(waited(user))
        user.canvas().focus()
        time.sleep(1)
        user.keys("Control+z")
        times.append(waited(user))
    return {"frames": near, "frames_far": far, "edit_ms": statistics.median(times)}


def in_netron(browser: Any, path: Path) -> float | None:
    """None if it takes too long."""
    import netron
    from playwright.sync_api import TimeoutError as Late

    _, port = netron.start(str(path), address=("127.0.0.1", 0), browse=False)
    page = browser.new_page()
    # It would ask its maker's site for news.
    page.route(lambda url: not url.startswith("http://127.0.0.1"), lambda route: route.abort())
    page.add_init_script(
        "setInterval(() => document.querySelector('.message #message-button')?.click(), 50)"
    )
    start = time.perf_counter()
    try:
        page.goto(f"http://127.0.0.1:{port}")
        page.wait_for_selector("body.default .graph-node", timeout=1000 * NETRON_PATIENCE)
        return (time.perf_counter() - start) * 1000
    except Late:
        return None
    finally:
        page.close()
        netron.stop()


def measure(browser: Any, folder: Path, nodes: int, rounds: int) -> Report:
    write_model(path := folder / f"{nodes}.onnx", nodes)
    start = time.perf_counter()
    server = Server(folder, path)
    ready = time.perf_counter() - start
    try:
        user = User(browser, server.address, script=WATCH)
        folded = {"draw_ms": waited(user), **work(user, rounds)}
        user.field("Blocks").select_option("none")
        flat = {"draw_ms": waited(user), **work(user, rounds)}
        user.context.close()
    finally:
        server.stop()
    report = {"nodes": nodes, "start_ms": ready * 1000, "folded": folded, "flat": flat}
    if importlib.util.find_spec("netron"):
        with contextlib.redirect_stdout(sys.stderr):
            report["netron_ms"] = in_netron(browser, path)
    return report


def show(reports: list[Report]) -> None:
    rows = [["nodes", "", "drawn, ms", "frames/s", "zoomed out", "edit, ms"]]
    for x in reports:
        nodes = f"{x['nodes']:,}"
        rows.append([nodes, "the command, until its address", f"{x['start_ms']:,.0f}", "", "", ""])
        for key, title in (("folded", "the page, folded"), ("flat", "then every node")):
            rows.append(["", title, *(f"{value:,.0f}" for value in x[key].values())])
        if "netron_ms" in x:
            late = f"over {NETRON_PATIENCE * 1000:,}"
            rows.append(
                ["", "Netron", f"{x['netron_ms']:,.0f}" if x["netron_ms"] else late, "", "", ""]
            )
    print_table(rows, range(2, 6))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=_arguments.count, nargs="+", default=[2000, 50_000])
    parser.add_argument("--rounds", type=_arguments.count, default=4)
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args()
    if min(args.nodes) < 2000:
        parser.error("--nodes must be 2000 or more")
    with tempfile.TemporaryDirectory(prefix="headrace-") as folder, chromium() as browser:
        reports = [measure(browser, Path(folder), x, args.rounds) for x in args.nodes]
    print_json({"models": reports}) if args.json else show(reports)


if __name__ == "__main__":
    main()
