"""The plan of a batch, in words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from headrace import _native
from headrace._backends.cpu.backend import Backend
from headrace._engine.program import Program
from headrace._graph.nodes import Node
from headrace._tape import fusion, xp
from headrace._tape.batch import Batch, Part
from headrace._tape.primitives.links import Download, Link, Upload


class Step(NamedTuple):
    """A decode, or a fused pass."""

    primitives: str
    labels: tuple[str, ...]
    rules: tuple[str, ...]
    result: str
    on_gpu: bool = False


def _described(batch: Batch) -> str:
    shape = ", ".join(str(extent) if xp.is_uniform(extent) else "?" for extent in batch.shape)
    return f"{batch.dtype} [{shape}] {batch.layout}".rstrip()


def _name(batch: Batch) -> str:
    kind = type(batch.op.whole if isinstance(batch.op, Part) else batch.op)
    return re.sub("(?<=.)(?=[A-Z])", " ", kind.__name__).lower()


def _labels(batches: Sequence[Batch]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(batch.origin.label for batch in batches if batch.origin))


class Stage(NamedTuple):
    """One trip of every sample through the workers."""

    steps: list[Step]  # in the order of the native program's
    demanded_by: str | None
    name: str

    @classmethod
    def of(
        cls, tape: Sequence[Batch], outputs: Sequence[Batch], plan: fusion.Plan, by: Node | None
    ) -> Stage:
        steps, there = [], {tape[index] for index in plan.on_gpu}

        def step_of(names: list[str], members: list[Batch], rules: list[str], result: str) -> Step:
            last = members[-1]
            sent = names != ["copy"] and any(x not in there for one in members for x in one.inputs)
            if last in there and sent and type(last.op) is not Upload:
                names = ["upload", *names]
            on_gpu = last in there or type(last.op) is Download
            return Step(" + ".join(names), _labels(members), tuple(rules), result, on_gpu)

        for decoding in plan.decodings:
            batch = tape[decoding.entry]
            rules = [fusion.WINDOW_INTO_DECODE] * (decoding.windowed and batch not in outputs)
            rules += [fusion.STREAM_DECODE] * decoding.stream
            steps.append(step_of(["decode"], [batch], rules, _described(batch)))
        for step in plan.steps:
            if isinstance(step, fusion.Chain):
                members, result = [tape[link] for link in step.links], tape[step.result]
                names = [_name(member) for member in members] or ["copy"]
            else:
                members, result = [tape[member] for member in step.members], tape[step.members[-1]]
                names = [_name(result)]
            where = " (kept)" if result in outputs else ""
            rules = list(dict.fromkeys(step.rules))
            made = step_of(names, members or [result], rules, _described(result) + where)
            steps += [made] * (len(result.inputs) if isinstance(result.op, Link) else 1)
        names = list(dict.fromkeys(step.primitives for step in steps))
        return cls(steps, by.label if by else None, ", ".join(names))


def _distinct(steps: Sequence[Step]) -> list[Step]:
    """A merge is one native step for each side."""
    return [step for place, step in enumerate(steps) if not place or step is not steps[place - 1]]


def explain(program: Program, stages: Sequence[Stage], backend: Backend) -> str:
    threads = f"{backend.threads} threads ({_native.active_target()})"
    lines = [
        f"Batches of {program.batch_size} on {threads}{backend.place and ' and '}{backend.place}"
    ]

    def section(title: str, labels: Sequence[str]) -> None:
        if labels:
            lines.extend(["", title, *(f"  {label}" for label in dict.fromkeys(labels))])

    native = {label for stage in stages for step in stage.steps for label in step.labels}
    small = [c for c in program.calls if not c.operator.reads and c.operator.name[0] != "_"]
    units = dict.fromkeys(unit for node in program.nodes for unit in node.units)
    counts = Counter(unit.name for unit in units)
    section("Outlined functions", [f"{x}: {n} call{'s' * (n > 1)}" for x, n in counts.items()])
    section("Read ahead", [call.node.label for call in program.readers])
    apart = [x.label for x in program.sources if getattr(x.operation, "parallel", False)]
    section(
        "Drawn in the calling thread", [x.label for x in program.sources if x.label not in apart]
    )
    section("Drawn by Python workers, if there are any", apart)
    section(
        "Called in Python, beside your loop", [c.node.label for c in small if c.operator.python]
    )
    small = [call for call in small if not call.operator.python]
    section("Computed while planning", [c.node.label for c in small if c.node.label not in native])
    for stage in stages:
        purpose = f", for a value that {stage.demanded_by} needs" if stage.demanded_by else ""
        on_gpu = any(step.on_gpu for step in stage.steps)
        title = (
            "For each batch, on the workers and the GPU"
            if on_gpu
            else "For each sample, on the workers"
        )
        lines += ["", f"{title}{purpose}"]
        for number, step in enumerate(_distinct(stage.steps), 1):
            where = ("GPU: " if step.on_gpu else "CPU: ") * on_gpu
            lines.append(f"  {number}. {where}{step.primitives} -> {step.result}")
            lines += [f"       {label}" for label in step.labels]
            lines += [f"       fused by {', '.join(step.rules)}"] * bool(step.rules)
            if step.primitives == "upload + decode":
                lines.append("       files other than baseline JPEG are decoded on the CPU first")
    return "\n".join(lines)
