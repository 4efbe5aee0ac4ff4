"""Servers on the loopback interface, which misbehave on request."""

import contextlib
import html
import http.client
import os
import re
import socket
import subprocess
import threading
import time
import zlib
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import quote, unquote

import pytest

KEY, SECRET = "test-key", "test-secret"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *args):
        pass

    def do_GET(self):
        server = self.server
        fault = server.note(self)
        if fault == "hang":
            server.over.wait()
        if fault in ("hang", "drop"):
            self.close_connection = True
            return
        server.over.wait(server.delay)
        if fault == "meet":
            server.meeting.wait(20)
        status, headers, body = (fault, {}, b"") if type(fault) is int else server.answer(self)
        size = len(body) // 2 if fault == "less" else len(body)
        self.send_response(status)
        for name, value in (headers | {"Content-Length": size}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: size // 2 if fault in ("short", "stall") else size])
        if fault == "stall":
            server.over.wait()
        self.close_connection |= fault in ("short", "stall")


class Server(ThreadingHTTPServer):
    """Serves `folder`, with ranges and index pages."""

    request_queue_size = 256
    block_on_close = False

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder = Path(folder)
        self.address = self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        self.logins = set()
        self.delay = 0
        self.ranges = True
        self.token = ""  # the query that every request must have
        self.meeting = None  # a barrier, for the fault "meet"
        self.over = threading.Event()
        self._faults = {}
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def fail(self, text, *faults):
        """Spoil the next requests that have `text` in them, one for each fault.

        A fault is a status, "drop" (no answer), "hang", "short" (cut off half way), "stall"
        (silent from half way), or "less" (half the bytes, and a length that agrees).
        """
        self._faults[text] = list(faults)

    def count(self, text):
        return sum(text in request for request in self.requests)

    def note(self, request):
        with self._lock:
            self.requests.append(request.path)
            self.logins.add(request.headers["Authorization"])
            due = (left for text, left in self._faults.items() if left and text in request.path)
            return next(due, [None]).pop(0)

    def answer(self, request):
        asked, mark, query = request.path.partition("?")
        if self.token and query != self.token:
            return 403, {}, b""
        path = self.folder / unquote(asked).lstrip("/")
        if path.is_dir():
            if not asked.endswith("/"):
                return 301, {"Location": f"{asked}/{mark}{query}"}, b""
            names = ["../", *(x.name + "/" * x.is_dir() for x in path.iterdir())]
            links = [f'<a href="{quote(name)}">{html.escape(name)}</a>' for name in names]
            return 200, {"Content-Type": "text/html"}, "".join(links).encode()
        if not path.is_file():
            return 404, {}, b""
        data = path.read_bytes()
        headers = {"ETag": f'"{zlib.crc32(data)}"'}
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers["Range"] or "")
        if not (span and self.ranges):
            return 200, headers, data
        first, last = int(span[1]), min(int(span[2]), len(data) - 1)
        if first > last:
            return 416, {}, b""
        headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
        return 206, headers, data[first : last + 1]

    def handle_error(self, request, address):
        pass  # clients hang up, as they should

    def close(self):
        self.over.set()
        self.shutdown()
        self.server_close()


class S3Proxy(Server):
    """Stands before an S3 server that has `folder` as a bucket."""

    def __init__(self, folder, port):
        super().__init__(folder)
        self.url = f"s3://{self.folder.name}"
        self._port = port

    def answer(self, request):
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self._port)) as server:
            server.request("GET", request.path, headers=dict(request.headers))
            response = server.getresponse()
            own = ("content-length", "transfer-encoding", "date", "server", "connection")
            headers = {k: v for k, v in response.getheaders() if k.lower() not in own}
            return response.status, headers, response.read()


@contextlib.contextmanager
def s3_server(root):
    """Runs rclone with the folders in `root` as its buckets, and gives its port."""
    program = os.environ.get("HEADRACE_RCLONE")
    if not program:
        pytest.fail("Run: export HEADRACE_RCLONE=$(tools/install-rclone)")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--addr 127.0.0.1:{port} --auth-key {KEY},{SECRET} --dir-cache-time 0s --quiet"
    command = [program, "serve", "s3", str(root), "--config", os.devnull, *options.split()]
    with subprocess.Popen(command, env={"HOME": str(root)}, stderr=subprocess.DEVNULL) as process:
        try:
            while True:
                assert process.poll() is None, "rclone did not start"
                with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.05)
            yield port
        finally:
            process.kill()


def aim_at(address, monkeypatch):
    """Point S3 clients at `address`, and at nothing else."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "FSSPEC_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": address,
        "AWS_ACCESS_KEY_ID": KEY,
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        "BOTO_CONFIG": os.devnull,
    }.items():
        monkeypatch.setenv(name, value)
