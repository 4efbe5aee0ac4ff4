"""The parsers in Python. Each gets any bytes, and may give a result or one of our own errors."""

import asyncio
import contextlib
import functools
import io
import os
import re
import warnings
import zlib

from fuzz.seeds import NAMES
from support import models
from support.resuming import numbered

from headrace import Error, Pipeline, fn
from headrace._codecs import fits, images, npy
from headrace._codecs.base import CodecError
from headrace._codecs.sound import containers
from headrace._readers.lists import read_list
from headrace._readers.manifest import Manifests
from headrace._readers.video_list import read_video_list

# Nothing that a fuzzer makes up may name a host, or a file to read or write.
_REACHES_OUT = re.compile(rb"://|:\0/|:\0\0\0/|\\[u/]|reader|\.read|dump|file_")


def prepare(folder):
    for name in (*NAMES, "file"):
        (folder / name).write_bytes(b"x")


@contextlib.contextmanager
def _refusable():
    with warnings.catch_warnings(), contextlib.suppress(Error, CodecError):
        warnings.simplefilter("ignore")
        yield


def _written(folder, data):
    (folder / "input").write_bytes(data)
    return str(folder / "input")


def _run(pipe):
    with contextlib.closing(pipe), contextlib.suppress(StopIteration):
        pipe.run()


def headers(folder, data):
    view = memoryview(data)
    with _refusable():
        header = images.read_header(view)
        assert header.height > 0 < header.width
        images.is_deep(view, header)
    with _refusable():
        npy.values(view, npy.read_header(view))
    with _refusable():
        fits.images(view, [1])
    with _refusable():
        file = containers.Window(io.BytesIO(data))
        containers.require_whole(file, *containers.identify(file))


def lists(folder, data):
    if re.search(rb":[\0/\\]{2}", data):
        return
    path = _written(folder, data)
    with _refusable():
        read_list(os.fsencode(path), os.fsencode(folder))
    with _refusable():
        read_video_list(path)
    with _refusable():
        Manifests([path], 0, 0)


def coco(folder, data):
    if re.search(rb"[/\\]", data):
        return
    masks = {"pixelwise_masks": True} if len(data) % 2 else {"polygon_masks": True}
    with _refusable():
        with Pipeline(1, 1, prefetch_queue_depth=1) as pipe:
            path = _written(folder, data)
            pipe.set_outputs(fn.readers.coco(file_root=folder, annotations_file=path, **masks))
        _run(pipe)


def lmdb(folder, data):
    from headrace._readers import lmdb

    with (
        _refusable(),
        contextlib.suppress(lmdb._Unreadable),
        open(_written(folder, data), "rb") as file,
    ):
        lmdb.Lmdb().scan(file, len(data))


def checkpoints(folder, data):
    """`data` is what a checkpoint holds, since chance would not get past its compression."""
    options = {"random_shuffle": True, "pad_last_batch": True, "num_shards": 3, "shard_id": 1}
    for whole in (data, b"headrace checkpoint 1\n" + zlib.compress(data)):
        with _refusable(), contextlib.chdir(folder):
            _run(numbered(NAMES[0] if len(data) % 2 else "file", 50, checkpoint=whole, **options))


def pipelines(folder, data):
    if not _REACHES_OUT.search(data):
        with _refusable():
            _run(Pipeline.deserialize(data, batch_size=2, num_threads=1, prefetch_queue_depth=1))


@functools.cache
def _service(folder):
    from headrace.serve._server.service import Limits, Service

    text = """net (float[b,2] x, int64[b] n, string[b] s)
            => (float[b,2] y, int64[b] m, string[b] t) {
        y = Neg(x) m = Neg(n) t = Identity(s) }"""
    models.save(models.parse(text), folder / "net.onnx")
    loop = asyncio.new_event_loop()
    service = Service(folder / "net.onnx", Limits(1 << 20, 1 << 20, 64, 8), None, None)
    loop.run_until_complete(service.start())
    return loop, service


def requests(folder, data):
    """What precedes a line feed is the JSON of a request with binary tensors."""
    from headrace.serve._server import grpc_routes, kserve_http, tf_serving
    from headrace.serve._server.service import Refusal

    loop, service = _service(folder)
    stated = str(data.index(b"\n") + 1) if b"\n" in data else None
    for answer in (
        lambda: kserve_http.answer(service, service.current, data, stated),
        lambda: tf_serving.answer(service, service.current, data),
        lambda: grpc_routes._Methods(service).infer(data),
    ):
        try:
            with service.request("fuzz", len(data)):
                loop.run_until_complete(answer())
        except Refusal as refusal:
            assert refusal.status < 500, refusal


ALL = headers, lists, coco, lmdb, checkpoints, pipelines, requests
