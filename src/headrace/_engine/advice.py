"""Reads a profile's figures as an engineer would."""

from __future__ import annotations

from typing import Any

from headrace._machine import usable_cores

STORAGE, WORKERS = "wait for storage", "wait for workers"
FUNCTIONS = "wait for Python functions"
_NEGLIGIBLE = 0.1  # of the loop's time


def judge(data: dict[str, Any]) -> tuple[str | None, list[str]]:
    """The bottleneck (consumer, storage, source, python, planner, workers or gpu), and advice."""
    speed = data["samples_per_second"]
    if speed is None:
        return None, ["Nothing to report yet. Run a few batches, then ask again."]
    stages = data["stages"]
    if data["consumer_waits"] < _NEGLIGIBLE:
        return "consumer", ["The loader waits for your loop, so a faster loader would not help."]

    shares = {
        "storage": data["waits"].get(STORAGE, 0),
        "workers": data["waits"].get(WORKERS, 0),
        "source": stages.get("source", 0) * speed / 1000,
        "python": data["waits"].get(FUNCTIONS, 0),
        "planner": stages.get("plan", 0) * speed / 1000,
    }
    worst = max(shares, key=shares.__getitem__)
    if worst == "storage":
        return worst, [
            f"Storage is the bottleneck: a read takes {data['read_latency_ms'] or 0:.1f} ms. Copy "
            "the data to a local disk, or raise prefetch_queue_depth to read further ahead."
        ]
    if worst == "source":
        return worst, [
            "An external source is the bottleneck, and your loop waits for it. Let it give "
            "encoded bytes or whole arrays, and leave the rest to operators, or pass parallel=True."
        ]
    if worst == "python":
        return worst, [
            "A Python function is the bottleneck. If it lets go of the GIL, make it a pure "
            "custom.operator; if not, compile it, or move it into a parallel external source."
        ]
    if worst == "planner":
        return worst, ["Planning is the bottleneck. It is paid by the batch, so raise batch_size."]
    gpu, on_workers = data["gpu"], sum(stages.values()) - stages.get("plan", 0)
    if gpu and on_workers * speed / 1000 < data["threads"] / 2 and gpu["ms"] * speed > 500:
        return "gpu", [
            "The GPU is the bottleneck, and the workers have time to spare. Move some operators to "
            "the CPU, or raise prefetch_queue_depth so that copies overlap kernels."
        ]
    return worst, _for_workers(data)


def _for_workers(data: dict[str, Any]) -> list[str]:
    stages, index, cores = data["stages"], data["index"], usable_cores()
    total = sum(stages.values())
    advice = ["The workers are the bottleneck."]
    if data["threads"] < cores:
        advice.append(f"Raise num_threads: it is {data['threads']}, and {cores} cores are yours.")
    if stages.get("library decode", 0) > total / 2:
        advice.append(
            "Most time goes to files other than baseline JPEG, which is far quicker to read."
        )
    if stages.get("index scan", 0) > total / 10:
        if not index["enabled"]:
            advice.append("The JPEG index is off. Unset HEADRACE_JPEG_INDEX.")
        elif index["full"]:
            advice.append(
                "The JPEG index is full. Raise HEADRACE_JPEG_INDEX_MB, or run `headrace index`."
            )
        else:
            advice.append(
                "Files seen for the first time are being indexed, so later epochs will be faster. "
                "`headrace index DATA` does it in advance."
            )
    if len(advice) == 1:
        costliest = next(iter(data["operators"]), "the pipeline")
        advice.append(f"They need more cores, or smaller images. The costliest is {costliest}.")
    return advice
