"""From the command's arguments to a running server, or to a report."""

from __future__ import annotations

import asyncio
import errno
import json
import os
import secrets
import signal
import socket
import sys
import threading
import webbrowser
from argparse import Namespace
from pathlib import Path

from aiohttp import web

import headrace.model as hm
from headrace import Error
from headrace._files import write_whole
from headrace.cli import _programs
from headrace.cli._arguments import UsageError, named_files
from headrace.cli._model import given
from headrace.cli._terminal import print_json, say
from headrace_designer import _page, _server
from headrace_designer._errors import Data
from headrace_designer._jobs import Job
from headrace_designer._session import Declared, Session

_PORTS = range(8765, 8790)
_TOLERANCE = 1e-4


def run(args: Namespace) -> int:
    model, pipeline = _subjects(args)
    if args.report:
        _check_report(args, model)
    runtime = given.runtime(args) or hm.Runtime()
    declared = Declared(runtime, pipeline, args.arg, args.torch, args.python, args.settings)
    if args.settings:
        hm.tools(args.settings)
    root = args.folder or (model.parent if model else Path(args.file or "x").parent)
    return asyncio.run(_run(args, Session(root, declared), model))


def _subjects(args: Namespace) -> tuple[Path | None, str | None]:
    """The model and the pipeline."""
    model, pipeline = args.model, args.pipeline
    if args.file and _programs.is_named(args.file):
        given.refuse(args, "where FILE is a pipeline", "pipeline")
        pipeline = args.file
    elif args.file:
        given.refuse(args, "where FILE is a model", "model")
        if not (model := Path(args.file)).exists():
            raise UsageError(f"{args.file!r} does not exist. Leave it out to start a new model.")
    if pipeline and not _programs.is_named(pipeline):
        raise UsageError(f"{pipeline!r} is neither FILE.py:FUNCTION nor a serialized pipeline.")
    if (
        pipeline
        and not os.path.isfile(pipeline)
        and not os.path.isfile(pipeline.rpartition(":")[0])
    ):
        raise UsageError(f"{pipeline.partition(':')[0]!r} does not exist.")
    if args.arg and not pipeline:
        raise UsageError("--arg has no use without a pipeline.")
    if not model and (args.compare or None in args.profile):
        raise UsageError("--compare and a new --profile need a model.")
    return model, pipeline


def _check_report(args: Namespace, model: Path | None) -> None:
    given.refuse(args, "with --report", "port", "python", "settings", "labels")
    if args.torch:
        raise UsageError("--torch has no use with --report.")
    if args.report.suffix.lower() not in (".html", ".htm"):
        raise UsageError(f"--report must name an .html file, not {str(args.report)!r}.")
    if not (model or args.profile):
        raise UsageError("a report needs a model, or a --profile.")
    if len(args.profile) > 2:
        raise UsageError("a report has room for two profiles.")


async def _run(args: Namespace, session: Session, model: Path | None) -> int:
    try:
        await _prepare(args, session, model)
        if not args.report:
            await _serve(args, session)
            return 0
        pair = (0, 1) if len(session.profiles) == 2 else (None, None)
        write_whole(args.report, _page.report(session, *pair))
        written = str(args.report.absolute())
        print_json({"report": written}) if args.json else say(f"Saved {written}")
        return 0
    finally:
        await session.close()


async def _prepare(args: Namespace, session: Session, model: Path | None) -> None:
    folder, saved = session.folder, list(args.profile)
    if model and model.suffix.lower() == ".json":  # an engine's times are in TensorRT's form
        session.open(model, saved.pop(0) if saved else None)
    else:
        # A report is of the file, whatever work on it is unsaved.
        session.workspace.open(model, recover=not args.report)
    files = [
        folder.grant(Path(x)) | {"input": name} for name, x in named_files(args.input, "--input")
    ]
    session.first_inputs = {"files": files, "labels": args.labels and folder.grant(args.labels)}
    session.starts_on_pipeline = bool(args.file) and args.file == session.declared.pipeline
    source = "pipeline" if session.declared.pipeline else "files" if files else "generated"
    settings: Data = {"source": source, "files": files}
    for path in saved:
        if path:
            session.profiles.append(hm.Profile.load(path))
        else:
            await Job(session, settings).profile({})
    if args.compare:
        await Job(session, settings).compare(folder.grant(args.compare), _TOLERANCE)


def _listening(port: int | None) -> socket.socket:
    for candidate in [*_PORTS, 0] if port is None else [port]:
        try:
            return socket.create_server(("127.0.0.1", candidate))
        except OSError as error:
            if error.errno not in (errno.EADDRINUSE, errno.EACCES):
                raise
    raise Error(f"port {port} is taken, or not yours to use. Choose another with --port.")


async def _serve(args: Namespace, session: Session) -> None:
    token, stopped = secrets.token_urlsafe(24), asyncio.Event()
    runner = _server.runner(session, token)
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    with _listening(args.port) as listener:
        await runner.setup()
        await web.SockSite(runner, listener).start()
        _announce(args, listener.getsockname()[1], token)
        await session.in_turn(session.warm_up)
        await stopped.wait()
        await runner.cleanup()
    if session.workspace.draft.has_work and not args.json:
        say("Your unsaved work is kept, and comes back when you open this model again.")


def _announce(args: Namespace, port: int, token: str) -> None:
    address = f"http://127.0.0.1:{port}/?token={token}"
    if args.json:
        print(json.dumps({"address": address}), flush=True)
    else:
        say(f"The Designer is at {address}")
        if "SSH_CONNECTION" in os.environ:
            tunnel = f"ssh -L {port}:127.0.0.1:{port} {socket.gethostname()}"
            say(f"On your own machine, first run: {tunnel}")
        say("Ctrl-C stops it.")
    # With no display, Python would start a text browser in this terminal.
    has_screen = sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & {
        *os.environ
    }
    if has_screen and not args.no_browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
