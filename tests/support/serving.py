"""`headrace serve` as a process on loopback, and a plain HTTP client."""

import contextlib
import http.client
import json
import os
import subprocess
import sys
import time
from types import SimpleNamespace


def call(address, path, body=None, **headers):
    """A dict is sent as JSON. Underscores in a header's name stand for hyphens."""
    body = json.dumps(body) if isinstance(body, dict) else body
    with contextlib.closing(http.client.HTTPConnection(address, timeout=60)) as connection:
        headers = {name.replace("_", "-"): x for name, x in headers.items()}
        connection.request("GET" if body is None else "POST", path, body, headers)
        reply = connection.getresponse()
        data = reply.read()
    return SimpleNamespace(
        status=reply.status, data=data, headers=reply.headers, json=lambda: json.loads(data)
    )


def eventually(condition):
    end = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@contextlib.contextmanager
def serving(model, *options, **environment):
    command = [sys.executable, "-m", "headrace", "serve", model, "--port", 0, "--json", *options]
    with subprocess.Popen(
        list(map(str, command)), stdout=subprocess.PIPE, env=os.environ | environment
    ) as process:
        try:
            said = json.loads(process.stdout.readline())
            address = said["http"].removeprefix("http://")

            def metric(name):
                lines = call(address, "/metrics").data.decode().splitlines()
                return sum(float(x.split()[-1]) for x in lines if x.startswith(f"headrace_{name} "))

            yield SimpleNamespace(http=address, grpc=said["grpc"], process=process, metric=metric)
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()
