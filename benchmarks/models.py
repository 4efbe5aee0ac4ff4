"""The model tools on a very large model: time and memory, an edit, and growth with size.

The model is a transformer-like chain with a mask that feeds every block. Its weights are holes in
a sparse file, so they take no disk. Each command runs in a process of its own, start-up included.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from common import Report
from onnx import TensorProto, helper, save

import headrace.model
from headrace.cli import _arguments
from headrace.cli._terminal import print_json, print_table, say

WIDTH = 548  # 5,000 square matrices of it are 6 GB
BLOCK = 10  # nodes
PEER = """import sys, onnx
onnx.checker.check_model(sys.argv[1], full_check=True)"""


def write_model(path: Path, nodes: int) -> None:
    made, weights, size, x = [], [], 4 * WIDTH**2, "x"
    for i in range(nodes // BLOCK):
        weight = TensorProto(name=f"w{i}", dims=[WIDTH] * 2, data_type=TensorProto.FLOAT)
        weight.data_location = weight.EXTERNAL
        for key, value in (("location", "weights"), ("offset", i * size), ("length", size)):
            weight.external_data.add(key=key, value=str(value))
        weights.append(weight)
        steps: list[tuple[str, list[str], dict[str, Any]]] = [
            ("MatMul", [x, f"w{i}"], {}),
            ("Transpose", [f"{i}.0"], {"perm": [0, 2, 1]}),
            ("MatMul", [x, f"{i}.1"], {}),
            ("Add", [f"{i}.2", "mask"], {}),
            ("Softmax", [f"{i}.3"], {}),
            ("MatMul", [f"{i}.4", x], {}),
            ("Shape", [x], {}),
            ("Reshape", [f"{i}.5", f"{i}.6"], {}),
            ("Relu", [f"{i}.7"], {}),
            ("Add", [f"{i}.8", x], {}),
        ]
        for j, (op, inputs, attributes) in enumerate(steps):
            made.append(
                helper.make_node(op, inputs, [f"{i}.{j}"], f"/block{i}/{op}{j}", **attributes)
            )
        x = f"{i}.9"
    shapes = {"x": WIDTH, "mask": "length", x: WIDTH}
    *inputs, output = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", "length", last])
        for name, last in shapes.items()
    )
    graph = helper.make_graph(made, "large", inputs, [output], weights)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)
    with open(path.with_name("weights"), "ab") as file:
        file.truncate(max(len(weights) * size, file.tell()))


def in_process(*arguments: Any) -> Report:
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    peak = 0.0
    while process.poll() is None:  # a child's own count of its peak begins at its parent's size
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            peak = int(line.split()[1]) / 1000 if line.startswith("VmHWM") else peak
        time.sleep(0.01)
    if process.returncode:
        sys.exit(f"error: {arguments} ended with status {process.returncode}")
    return {"seconds": time.perf_counter() - start, "mb": peak}


def edits(path: Path, nodes: int) -> Report:
    """Milliseconds, with the types at the model's end brought up to date."""
    model = headrace.model.load(path)
    end, i = model.graph.outputs[0], nodes // BLOCK // 2
    model.type_of(end)

    def timed(action: Callable[[], Any]) -> float:
        start = time.perf_counter()
        action()
        model.type_of(end)
        return 1000 * (time.perf_counter() - start)

    def insert() -> None:
        with model.transaction():
            added = model.add_node("Tanh", [f"{i}.8"])
            model.connect(f"/block{i}/Add9", 0, added.outputs[0])

    cases: dict[str, Callable[[], Any]] = {
        "insert a node": insert,
        "remove a node": lambda: model.remove_node(f"/block{i}/Relu8", reconnect=True),
        "set an attribute": lambda: model.set_attribute(f"/block{i}/Softmax4", "axis", 1),
        "rename a value": lambda: model.rename_value(f"{i}.9", "middle"),
        "group a block": lambda: model.group(range(i * BLOCK, (i + 1) * BLOCK), "Block"),
        "rename the mask, which all blocks read": lambda: model.rename_value("mask", "bias"),
        "fix the batch, which all types follow": lambda: model.set_type(
            "x", f"float32[4,length,{WIDTH}]"
        ),
    }
    report = {}
    for name, action in cases.items():
        pairs = [(timed(action), timed(model.undo)) for _ in range(3)]
        report[name] = [statistics.median(x) for x in zip(*pairs, strict=True)]
    return report


def run(nodes: int) -> Report:
    commands = {}
    with tempfile.TemporaryDirectory(prefix="headrace-bench-") as folder:
        path = Path(folder, "large.onnx")
        for size in (nodes // 4, nodes // 2, nodes):
            write_model(path, size)
            commands[size] = {
                "info": in_process("-m", "headrace", "model", "info", path),
                "check": in_process("-m", "headrace", "model", "check", path),
                "onnx.checker": in_process("-c", PEER, path),
            }
        weights = os.path.getsize(path.with_name("weights"))
        return {"weight_bytes": weights, "commands": commands, "edits": edits(path, nodes)}


def show(report: Report) -> None:
    say(f"The largest model has {report['weight_bytes'] / 1e9:.1f} GB of weights.")
    rows = [
        [f"{size:,}", *(f"{x['seconds']:.2f} s, {x['mb']:.0f} MB" for x in row.values())]
        for size, row in report["commands"].items()
    ]
    print_table([["nodes", "info", "check", "onnx.checker"], *rows], range(4))
    say()
    rows = [[name, *(f"{x:,.1f}" for x in pair)] for name, pair in report["edits"].items()]
    print_table([["ms", "edit", "undo"], *rows], (1, 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--nodes", type=_arguments.count, default=50_000, metavar="N")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args()
    (print_json if args.json else show)(run(max(args.nodes, 4 * BLOCK)))
