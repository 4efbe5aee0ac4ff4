"""The usual hand-written server, as the peer of `serving.py`: FastAPI, Pillow and ONNX Runtime."""

import io
import os

import numpy as np
import onnxruntime
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from orjson import OPT_SERIALIZE_NUMPY, dumps
from PIL import Image

MEAN = np.float32([123.7, 116.3, 103.5])[:, None, None]
STD = np.float32([58.4, 57.1, 57.4])[:, None, None]

options = onnxruntime.SessionOptions()
options.intra_op_num_threads = int(os.environ["THREADS"])
options.add_session_config_entry("session.force_spinning_stop", "1")
session = onnxruntime.InferenceSession(os.environ["MODEL"], options)
name, app = session.get_inputs()[0].name, FastAPI()


def predict(data: bytes) -> bytes:
    image = Image.open(io.BytesIO(data)).convert("RGB")
    size = [round(x * 256 / min(image.size)) for x in image.size]
    left, top = ((x - 224) // 2 for x in size)
    image = image.resize(size, Image.BILINEAR).crop((left, top, left + 224, top + 224))
    batch = ((np.asarray(image).transpose(2, 0, 1).astype(np.float32, "C") - MEAN) / STD)[None]
    return dumps({"predictions": session.run(None, {name: batch})[0]}, option=OPT_SERIALIZE_NUMPY)


@app.post("/v1/models/net:predict")
async def route(request: Request) -> Response:
    return Response(
        await run_in_threadpool(predict, await request.body()), 200, None, "application/json"
    )
