"""`headrace serve` beside FastAPI, Pillow and ONNX Runtime, and then a minute at 256 clients.

Each request is one JPEG, and the clients share the cores with the server. The peer runs as one
process and as one for each core, and the faster counts. It needs fastapi, uvicorn and torchvision.
"""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import torch
import torchvision
from common import Report, Setting, main, median_of

import headrace
import headrace.model
from headrace import fn
from headrace.cli._terminal import print_table, say

CLIENTS, CROWD, SOAK_SECONDS = 16, 256, 60


@headrace.pipeline_def(batch_size=1)
def validation() -> Any:
    images = fn.resize(fn.decoders.image(fn.external_source(name="image")), resize_shorter=256)
    mean, std = [123.7, 116.3, 103.5], [58.4, 57.1, 57.4]
    return fn.crop_mirror_normalize(images, crop=(224, 224), mean=mean, std=std)


@contextlib.contextmanager
def started(*arguments: Any, **environment: Any) -> Iterator[tuple[int, int]]:
    """The server's port and process."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = list(
        map(str, [sys.executable, "-m", *arguments, "--host", "127.0.0.1", "--port", port])
    )
    settings = os.environ | {name: str(x) for name, x in environment.items()}
    with subprocess.Popen(
        command, env=settings, stdout=subprocess.DEVNULL, cwd=Path(__file__).parent
    ) as process:
        try:
            while process.poll() is None:
                with (
                    contextlib.suppress(ConnectionError),
                    socket.create_connection(("127.0.0.1", port)),
                ):
                    break
                time.sleep(0.1)
            time.sleep(2)  # for the peer's other processes
            yield port, process.pid
        finally:
            process.terminate()


def load(
    port: int,
    files: list[bytes],
    clients: int,
    seconds: float,
    is_right: Callable[[int, bytes], bool] | None = None,
) -> Report:
    head = "POST /v1/models/net:predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n"
    turns, times, wrong = (
        itertools.cycle(enumerate(head.format(len(x)).encode() + x for x in files)),
        [],
        [],
    )

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        while (sent := time.perf_counter()) < start + seconds:
            index, request = next(turns)
            writer.write(request)
            reply = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(reply.partition(b"content-length:")[2].split()[0]))
            times.append(time.perf_counter() - sent)
            if reply[9:12] != b"200" or (is_right and not is_right(index, body)):
                wrong.append(index)
        writer.close()

    async def everyone() -> None:
        await asyncio.wait_for(asyncio.gather(*(client() for _ in range(clients))), seconds + 60)

    start = time.perf_counter()
    asyncio.run(everyone())
    median, slow = np.percentile(times, [50, 99]) * 1000
    speed = len(times) / (time.perf_counter() - start)
    return {
        "speed": speed,
        "median_ms": median,
        "p99_ms": slow,
        "replies": len(times),
        "wrong": len(wrong),
    }


def contest(
    setting: Setting, files: list[bytes], plain: Path, exported: Path, seconds: float
) -> Report:
    def peer(workers: int) -> Any:
        options = "--workers", workers, "--log-level", "error"
        return started(
            "uvicorn",
            "pillow_server:app",
            *options,
            MODEL=plain,
            THREADS=setting.threads // workers,
        )

    with contextlib.ExitStack() as stack:
        ours = started(
            "headrace", "serve", exported, "--threads", setting.threads, "--grpc-port", 0
        )
        ports = [stack.enter_context(x)[0] for x in (ours, peer(1), peer(setting.threads))]
        report = {}
        for clients in (CLIENTS, 1):
            rounds = []
            for _ in range(setting.rounds + 1):
                own, *others = (load(x, files, clients, seconds) for x in ports)
                best = max(others, key=lambda x: x["speed"])
                if own["wrong"] or best["wrong"]:
                    raise headrace.Error("A server refused one of the files.")
                rounds.append(
                    {"headrace": own, "peer": best, "ratio": own["speed"] / best["speed"]}
                )
            report[clients] = median_of(rounds[1:], "ratio")
    return report


def soak(files: list[bytes], exported: Path) -> Report:
    with headrace.load(exported) as model:
        wanted = model(files)["output"]

    def is_right(index: int, body: bytes) -> bool:
        return np.allclose(orjson.loads(body)["predictions"][0], wanted[index], atol=1e-4)

    parts, memory = [], []
    with started("headrace", "serve", exported, "--grpc-port", 0) as (port, process):
        for _ in range(6):
            parts.append(load(port, files, CROWD, SOAK_SECONDS / 6, is_right))
            pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
            memory.append(round(pages * os.sysconf("SC_PAGE_SIZE") / 1e6))
    return {key: sum(x[key] for x in parts) for key in ("replies", "wrong")} | {"mb": memory}


def run(setting: Setting) -> Report:
    files, contests = [Path(x).read_bytes() for x in setting.files], {}
    pooling = torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten()
    networks = {
        "tiny": (torch.nn.Sequential(*pooling, torch.nn.Linear(3, 10)), 2),
        "ResNet-50": (torchvision.models.resnet50(), 4),
    }
    for name, (network, stretch) in networks.items():
        (folder := setting.scratch / name).mkdir()
        headrace.model.from_torch(network, "float32[batch,3,224,224]").model.save(
            plain := folder / "plain.onnx"
        )
        headrace.export(validation(), folder / "net.onnx", plain)
        contests[name] = contest(
            setting, files, plain, folder / "net.onnx", stretch * setting.seconds
        )
    return {"contests": contests, "soak": soak(files, setting.scratch / "tiny/net.onnx")}


def show(report: Report) -> None:
    def figures(side: Report) -> str:
        return f"{side['speed']:,.1f}/s, {side['median_ms']:,.1f} ms, {side['p99_ms']:,.1f} ms"

    say("Requests a second, and the median and 99th-percentile latency:")
    rows = [
        [name, str(clients), figures(x["headrace"]), figures(x["peer"]), f"{x['ratio']:.2f}x"]
        for name, cases in report["contests"].items()
        for clients, x in cases.items()
    ]
    print_table([["model", "clients", "headrace", "peer", "ratio"], *rows], range(1, 5))
    replies, wrong, memory = report["soak"].values()
    say(f"{CROWD} clients for {SOAK_SECONDS} s: {replies:,} replies, {wrong} wrong. MB: {memory}")


if __name__ == "__main__":
    main(__doc__, run, show)
