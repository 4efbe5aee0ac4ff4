"""`headrace serve`."""

from __future__ import annotations

import argparse
import asyncio
import ipaddress
import json
import logging
import os
import sys

from headrace._extras import need_extra
from headrace.cli._arguments import UsageError, count, existing, port
from headrace.cli._terminal import complain, say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        type=existing,
        metavar="MODEL",
        help="an ONNX file, or a folder with N/model.onnx for each version",
    )
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add(
        "--port",
        type=port,
        default=8000,
        metavar="N",
        help="for HTTP; 0 takes a free one (default: 8000)",
    )
    add("--grpc-port", type=port, metavar="N", help="(default: the next one)")
    add(
        "--token-file",
        type=existing,
        metavar="FILE",
        help="clients must send its text; HEADRACE_TOKEN does the same",
    )
    for flag, default, meaning in (
        ("--max-body", 64 << 20, "bytes of a request"),
        ("--max-pixels", 64_000_000, "of an image"),
        ("--max-queue", 1024, "samples that wait or run"),
        ("--max-batch", 32, "samples that run together"),
    ):
        add(
            flag, type=count, default=default, metavar="N", help=f"{meaning} (default: {default:,})"
        )
    add("--provider", default="cpu", metavar="NAME", help="of ONNX Runtime (default: cpu)")
    add("--threads", type=count, metavar="N", help="(default: all cores)")
    add(
        "--custom-ops",
        type=existing,
        action="append",
        default=[],
        metavar="LIBRARY",
        help="a shared library of operators (repeatable)",
    )


def _token(args: argparse.Namespace) -> str | None:
    if args.token_file is None:
        return os.environ.get("HEADRACE_TOKEN", "").strip() or None
    from headrace.model._core.texts import read_text

    token = read_text(args.token_file, "a token's file").strip()
    if not token or not (token.isascii() and token.isprintable()):
        raise UsageError(f"{str(args.token_file)!r} must hold the token, on one line of ASCII.")
    return token


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def run(args: argparse.Namespace) -> int:
    need_extra(
        "serve",
        "headrace serve",
        "aiohttp",
        "grpc",
        "orjson",
        "prometheus_client",
        "onnx",
        "onnxruntime",
    )
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from headrace.model import Runtime
    from headrace.serve._server import running
    from headrace.serve._server.service import Limits, Service

    token = _token(args)
    if not args.host:
        raise UsageError("--host needs an address, such as 0.0.0.0 for all of them.")
    if not token and not _is_loopback(args.host):
        complain(f"warning: anyone who reaches {args.host} can use the model. See --token-file.")
    limits = Limits(args.max_body, args.max_pixels, args.max_queue, args.max_batch)
    runtime = Runtime(provider=args.provider, threads=args.threads, custom_ops=args.custom_ops)
    service = Service(args.model, limits, runtime, token)
    log = logging.getLogger("headrace.serve")
    log.addHandler(logging.StreamHandler(sys.stderr))
    log.setLevel(logging.INFO)

    def announce(url: str, grpc: str) -> None:
        version = service.current.version
        if args.json:  # on one line, since the command goes on
            print(
                json.dumps({"model": service.name, "version": version, "http": url, "grpc": grpc}),
                flush=True,
            )
            return
        say(f"Serving {service.name}, version {version}, at {url} and by gRPC at {grpc}")
        if [x.dtype for x in service.current.predictor.inputs] == ["bytes"]:
            say(f"Try: curl --data-binary @FILE {url}/v2/models/{service.name}/infer")
        if not service.current.predictor._merges:
            say(
                "Requests run one at a time, since the samples of a batch are not independent here."
            )

    grpc_port = (args.port and args.port % 65535 + 1) if args.grpc_port is None else args.grpc_port
    asyncio.run(running.serve(service, args.host, args.port, grpc_port, announce))
    return 0
