import base64
import contextlib
import gzip
import http.client
import io
import os
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import tritonclient.grpc
import tritonclient.http
from PIL import Image
from support import models
from support.exports import jpegs, through, validation
from support.models import convnet, evaluate, parse
from support.serving import call, eventually, serving
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

import headrace

INFER, PREDICT = "/v2/models/net/infer", "/v1/models/net:predict"


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    headrace.export(validation(), path := tmp_path_factory.mktemp("served") / "net.onnx", convnet())
    return path


@pytest.fixture(scope="module")
def server(exported):
    with serving(
        exported, "--max-body", 500_000, "--max-pixels", 1_000_000, "--max-queue", 100
    ) as running:
        yield running


@pytest.fixture(scope="module")
def files(photos):
    return jpegs(photos, 6)


@pytest.fixture(scope="module")
def wanted(files):
    return evaluate(convnet(), x=through(validation(), image=files))[0]


@contextlib.contextmanager
def client(server, protocol):
    library = getattr(tritonclient, protocol)

    def infer(name, binary=True, options=(), **arrays):
        inputs = [
            library.InferInput(k, x.shape, np_to_triton_dtype(x.dtype)) for k, x in arrays.items()
        ]
        for one, array in zip(inputs, arrays.values(), strict=True):
            one.set_data_from_numpy(array, *[binary] * (protocol == "http"))
        return connection.infer(name, inputs, **dict(options))

    with library.InferenceServerClient(getattr(server, protocol)) as connection:
        yield connection, infer


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_tritons_client(server, files, wanted, protocol):
    with client(server, protocol) as (connection, infer):
        assert connection.is_server_live() and connection.is_server_ready()
        assert connection.is_model_ready("net", "1") and not connection.is_model_ready("other")
        metadata = connection.get_model_metadata(
            "net", **({"as_json": True} if protocol == "grpc" else {})
        )
        assert [
            (x["name"], x["datatype"], list(map(int, x["shape"])))
            for x in metadata["inputs"] + metadata["outputs"]
        ] == [("image", "BYTES", [-1]), ("y", "FP32", [-1, 5])]

        for shape in (-1, (-1, 1)):
            result = infer(
                "net", image=np.array(files, object).reshape(shape), options={"request_id": "r7"}
            )
            np.testing.assert_allclose(result.as_numpy("y"), wanted, atol=1e-4)
        top = [getattr(tritonclient, protocol).InferRequestedOutput("y", class_count=2)]
        classes = infer("net", image=np.array(files, object), options={"outputs": top}).as_numpy(
            "y"
        )
        assert [int(x.split(b":")[1]) for x in classes[:, 0]] == wanted.argmax(1).tolist()
        with pytest.raises(InferenceServerException, match="Sample 1 of 'image' cannot be decoded"):
            infer("net", image=np.array([files[0], b"hello"], object))
        with pytest.raises(InferenceServerException, match="unknown model"):
            infer("other", image=np.array(files, object))


def test_a_file_as_the_whole_body(server, files, wanted):
    form = "application/x-www-form-urlencoded"  # as curl says it
    reply = call(server.http, INFER, files[0], Content_Type=form).json()
    zipped = call(server.http, PREDICT, gzip.compress(files[1]), Content_Encoding="gzip").json()

    assert reply["outputs"][0]["shape"] == [1, 5]
    np.testing.assert_allclose(
        [reply["outputs"][0]["data"], *zipped["predictions"]], wanted[:2], atol=1e-4
    )


@pytest.mark.parametrize("path", [INFER, PREDICT])
def test_a_form_is_told_how_to_send_the_file(server, files, path):
    head = b'--xx\r\nContent-Disposition: form-data; name="file"; filename="cat.jpg"\r\n\r\n'
    kind = "multipart/form-data; boundary=xx"

    reply = call(server.http, path, head + files[0] + b"\r\n--xx--\r\n", Content_Type=kind)

    assert (reply.status, "--data-binary @FILE" in reply.json()["error"]) == (400, True)
    assert call(server.http, path, files[0], Content_Type=kind).status == 200  # only mislabelled


def test_tensorflow_servings_routes(server, files, wanted):
    rows = [{"b64": base64.b64encode(x).decode()} for x in files[:2]]
    for request in (
        {"instances": rows},
        {"instances": [{"image": x} for x in rows]},
        {"inputs": {"image": rows}},
    ):
        reply = call(server.http, "/v1/models/net/versions/1:predict", request).json()
        np.testing.assert_allclose(
            reply["outputs" if "inputs" in request else "predictions"], wanted[:2], atol=1e-4
        )

    assert (
        call(server.http, "/v1/models/net").json()["model_version_status"][0]["state"]
        == "AVAILABLE"
    )
    signatures = call(server.http, "/v1/models/net/metadata").json()["metadata"]["signature_def"]
    assert signatures["signature_def"]["serving_default"]["inputs"]["image"]["dtype"] == "DT_STRING"


def test_requests_share_batches_and_a_bad_image_fails_alone(server, files, wanted):
    def ask(i):
        return call(server.http, PREDICT, files[i % 6][: 2000 if i % 7 == 0 else None])

    before = [server.metric(x) for x in ("batch_size_sum", "batch_size_count")]
    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(ask, range(400)))

    for i, reply in enumerate(replies):
        if i % 7:
            np.testing.assert_allclose(reply.json()["predictions"][0], wanted[i % 6], atol=1e-4)
        else:
            assert (reply.status, "truncated" in reply.json()["error"]) == (400, True), reply.data
    assert server.metric("batch_size_sum") - before[0] == 400
    assert server.metric('requests_total{protocol="tf_serving",status="400"}') >= 58


def entry(**changes):
    return {
        "inputs": [{"name": "image", "datatype": "BYTES", "shape": [1], "data": ["x"]} | changes]
    }


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (INFER, b"", 400, "cannot be decoded"),
        (INFER, b'{"inputs": [', 400, "not JSON"),
        (INFER, b"[" * 100_000, 400, "not JSON"),
        (INFER, {"inputs": []}, 400, "'image' is missing"),
        (INFER, entry(name="img"), 400, "no input 'img'"),
        (INFER, entry(datatype="FP32"), 400, "datatype BYTES"),
        (INFER, entry(shape=[2**30, 2**30]), 400, "do not fill"),
        (INFER, entry(shape=[-1]), 400, "list of at most"),
        (INFER, entry(shape=[101], data=["x"] * 101), 413, "--max-queue"),
        (INFER, entry(parameters={"shared_memory_region": "a"}), 400, "shared_memory_region"),
        (INFER, entry() | {"outputs": [{"name": "z"}]}, 400, "no output 'z'"),
        (PREDICT, {"instances": [], "inputs": []}, 400, "either"),
        (PREDICT, {"instances": [{"b64": "A"}]}, 400, "base64"),
        ("/v2/models/net/versions/9/infer", b"x", 404, "has version 1"),
        ("/predict", b"x", 404, INFER),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_request_is_told_why(server, path, body, status, cause):
    reply = call(server.http, path, body)
    assert (reply.status, cause in reply.json()["error"]) == (status, True), reply.data


def test_mangled_requests_never_fail_the_server(server):
    rng = np.random.default_rng(0)
    odd = [
        None,
        True,
        -1,
        2**70,
        1.5,
        "",
        "\ud800",
        [],
        [[]],
        [[1], []],
        {},
        {"b64": 3},
        {"a": {}},
        [{}],
    ]
    for _ in range(400):
        request = entry(parameters={"binary_data_size": None}) | {
            "id": "a",
            "outputs": [{"name": "y"}],
        }
        rows = {"instances": [{"image": "x"}], "signature_name": ""}
        places = [
            request,
            request["inputs"][0],
            request["inputs"][0]["parameters"],
            request["outputs"][0],
            rows,
            rows["instances"][0],
        ]
        place = places[which := rng.integers(len(places))]
        place[rng.choice(list(place))] = odd[rng.integers(len(odd))]
        reply = call(server.http, *((INFER, request) if which < 4 else (PREDICT, rows)))
        assert reply.status == 400, (request, rows, reply.data)


def test_limits_hold_before_the_work_is_done(server):
    with socket.create_connection(server.http.split(":")) as connection:  # no body is ever sent
        connection.sendall(
            f"POST {INFER} HTTP/1.1\r\nHost: x\r\nContent-Length: 500001\r\n\r\n".encode()
        )
        assert connection.recv(12) == b"HTTP/1.1 413"
    assert (
        call(server.http, INFER, gzip.compress(bytes(10**8)), Content_Encoding="gzip").status == 413
    )
    Image.new("L", (1000, 1001)).save(file := io.BytesIO(), "PNG")
    assert "1001x1000" in (reply := call(server.http, INFER, file.getvalue())).json()["error"]
    assert (reply.status, "--max-pixels 1001000 or more" in reply.json()["error"]) == (413, True)
    with (
        client(server, "grpc") as (_, infer),
        pytest.raises(InferenceServerException, match="EXHAUSTED"),
    ):
        infer("net", image=np.array([b"x" * 600_000], object))


def slow(tmp_path):
    """It counts to its input, which takes a while."""
    text = """g (int64[1] n) => (int64[1] y)
            <int64[1] zero = {0}, int64[1] one = {1}, bool go = {1}> {
        most = Squeeze(n)
        y = Loop(most, go, zero) <body = b (int64 i, bool c, int64[1] s) => (bool d, int64[1] t) {
            d = Identity(c)  t = Add(s, one) }> }"""
    return models.save(parse(text), tmp_path / "net.onnx")


def test_a_full_queue_is_refused_and_sigterm_drains(tmp_path):
    with serving(slow(tmp_path), "--max-queue", 3) as server, ThreadPoolExecutor(3) as pool:
        waiting = [
            pool.submit(call, server.http, PREDICT, {"inputs": [600_000 + i]}) for i in range(3)
        ]
        eventually(lambda: server.metric("queue_samples") == 3)
        refused = call(server.http, PREDICT, {"inputs": [1]})
        server.process.terminate()
        eventually(lambda: call(server.http, "/v2/health/ready").status == 503)

        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert [x.result().json()["outputs"] for x in waiting] == [[600_000 + i] for i in range(3)]
        assert server.process.wait(60) == 0


def adding(number, path):
    proto = parse("g (float[n,2] x) => (float[n,2] y) { y = Add(x, k) }", k=np.float32(number))
    path.parent.mkdir(parents=True, exist_ok=True)
    os.replace(models.save(proto, path.with_name("partial")), path)


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_new_version_is_swapped_in_under_load(tmp_path, is_folder):
    def place(version):
        return tmp_path / (f"net/{version}/model.onnx" if is_folder else "net.onnx")

    def keep_asking():
        request = (
            '{"inputs": [{"name": "x", "datatype": "FP32", "shape": [1, 2], "data": [0, 10]}]}'
        )
        with contextlib.closing(http.client.HTTPConnection(server.http)) as connection:
            while not done.is_set():
                connection.request("POST", INFER, request)
                reply = tritonclient.http.InferResult.from_response_body(
                    connection.getresponse().read()
                )
                version = int(reply.get_response()["model_version"])
                assert reply.as_numpy("y").tolist() == [[version, 10 + version]]
                seen.add(version)

    adding(1, place(1))
    done, seen = threading.Event(), set()
    with (
        serving(tmp_path / "net" if is_folder else place(1)) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        askers = [pool.submit(keep_asking) for _ in range(4)]
        try:
            eventually(lambda: 1 in seen)
            adding(2, place(2))
            eventually(lambda: 2 in seen)
            place(3).parent.mkdir(exist_ok=True)
            place(3).write_bytes(b"damaged")
            eventually(lambda: server.metric('model_loads_total{result="failed"}'))
            assert server.metric("model_version") == 2
        finally:
            done.set()
        assert [x.result() for x in askers] == [None] * 4


def test_a_plain_model_behind_a_token(tmp_path):
    text = """g (float16[n,2] x, int8[n] k, string[n] s)
            => (float16[n,2] y, int8[n] m, string[n] t_bytes) {
        y = Log(x)  m = Abs(k)  t_bytes = Identity(s) }"""
    path = models.save(parse(text), tmp_path / "net.onnx")
    feed = {"x": np.float16([[1, -1]]), "k": np.int8([-3]), "s": np.array(["é"], object)}
    secret = {"authorization": "Bearer sesame"}

    with serving(path, HEADRACE_TOKEN="sesame") as server:
        assert server.http.startswith("127.0.0.1:") and server.grpc.startswith("127.0.0.1:")
        for protocol in ("http", "grpc"):
            with client(server, protocol) as (connection, infer):
                assert connection.is_server_ready()
                with pytest.raises(InferenceServerException, match="needs its token"):
                    infer("net", **feed, options={"headers": {"authorization": "Bearer sesam"}})
                result = infer("net", **feed, options={"headers": dict(secret)})
                np.testing.assert_array_equal(
                    result.as_numpy("y"), np.float16([[0, np.nan]]), strict=True
                )
                assert (result.as_numpy("m")[0], result.as_numpy("t_bytes")[0]) == (3, "é".encode())
        assert call(server.http, "/metrics").status == 401
        row = {"x": [1, 0], "k": -3, "s": "a"}
        reply = call(server.http, PREDICT, {"instances": [row]}, **secret).json()
        assert reply == {"predictions": [{"y": [0, -np.inf], "m": 3, "t_bytes": {"b64": "YQ=="}}]}
        assert call(server.http, PREDICT, {"instances": [row | {"k": 300}]}, **secret).status == 400
