"""An exported repository on the real Triton, and our server's replies beside Triton's."""

import contextlib
import json
import os
import socket
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from support.exports import jpegs, through, validation
from support.models import convnet, evaluate
from support.serving import call, eventually, serving
from tritonclient.utils import InferenceServerException

import headrace

pytestmark = pytest.mark.triton
INFER = "/v2/models/net/infer"


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    repository = tmp_path_factory.mktemp("repository")
    headrace.export(validation(), repository / "net", convnet(), format="triton")
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        ports = {"http": a.getsockname()[1], "grpc": b.getsockname()[1]}
    command = [
        os.environ["HEADRACE_TRITON"],
        f"--model-repository={repository}",
        "--allow-metrics=false",
    ]
    command += [
        x
        for name, port in ports.items()
        for x in (f"--{name}-address=127.0.0.1", f"--{name}-port={port}")
    ]
    triton = SimpleNamespace(**{name: f"127.0.0.1:{port}" for name, port in ports.items()})

    def is_up():
        assert process.poll() is None
        with contextlib.suppress(ConnectionError):
            return call(triton.http, "/v2/models/net/ready").status == 200

    with subprocess.Popen(command) as process, serving(repository / "net") as ours:
        try:
            eventually(is_up)
            yield triton, ours
        finally:
            process.terminate()


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_both_give_the_pipelines_predictions_and_the_same_status(servers, photos, protocol):
    library, files = getattr(tritonclient, protocol), jpegs(photos)
    (wanted,) = evaluate(convnet(), x=through(validation(), image=files))

    def infer(files, name="net", **options):
        given = library.InferInput("image", [len(files), 1], "BYTES")
        return connection.infer(
            name, [given.set_data_from_numpy(np.array(files, object)[:, None])], **options
        )

    seen = []
    for server in servers:
        with library.InferenceServerClient(getattr(server, protocol)) as connection:
            np.testing.assert_allclose(infer(files).as_numpy("y"), wanted, atol=1e-4)
            top = infer(files, outputs=[library.InferRequestedOutput("y", class_count=2)]).as_numpy(
                "y"
            )
            seen.append([x.split(b":")[1] for x in top.flat])
            for arguments in (([files[0][:2000]],), (files, "other")):
                with pytest.raises(InferenceServerException) as caught:
                    infer(*arguments)
                seen[-1].append(caught.value.status())
    assert seen[0] == seen[1]


def test_replies_and_errors_have_the_same_form(servers, photos):
    (data,) = jpegs(photos, 1)

    def ask(server, path=INFER, cut=0, outputs=None, **changes):
        size = {"binary_data_size": len(data) + 4}
        given = {
            "name": "image",
            "datatype": "BYTES",
            "shape": [1, 1],
            "parameters": size,
        } | changes
        head = json.dumps(
            {"id": "r", "inputs": [given], "outputs": outputs or [{"name": "y"}]}
        ).encode()
        body = head + len(data).to_bytes(4, "little") + data[: len(data) - cut]
        reply = call(server.http, path, body, Inference_Header_Content_Length=len(head))
        found = reply.json()
        for output in found.get("outputs", ()):
            output["data"] = np.round(output["data"], 2).tolist()
        return reply.status, found if reply.status == 200 else list(found)

    for case in (
        {},
        {"name": "other"},
        {"datatype": "FP32"},
        {"shape": [2, 1]},
        {"shape": [1, 2]},
        {"cut": 9},
        {"outputs": [{"name": "z"}]},
        {"path": "/v2/models/other/infer"},
        {"path": "/v2/models/net/versions/2/infer"},
    ):
        assert ask(servers[0], **case) == ask(servers[1], **case), case
    for path in (
        "/v2",
        "/v2/models/net",
        "/v2/models/other",
        "/v2/health/live",
        "/v2/health/ready",
    ):
        theirs, ours = (call(x.http, path) for x in servers)
        assert theirs.status == ours.status, path
        assert not theirs.data or theirs.json().keys() == ours.json().keys()
