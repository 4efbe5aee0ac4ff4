"""Input just past a limit of docs/limits.md is refused in little memory, and told the limit.

Each group of cases runs in one process, which is this file as a program.
"""

import json
import os
import resource
import struct
import subprocess
import sys
import tarfile
import traceback
import zlib
from pathlib import Path

import numpy as np
import pytest
from support import records, serving
from support.photos import encode
from support.pipes import run_op

import headrace
from headrace import Pipeline, custom, feed, fn, tfrecord, types

MEMORY = 1 << 30  # threads' stacks included
CASES = {"data": {}, "models": {}, "designer": {}}  # from a name to a function and its refusal
IMAGE = np.zeros((8, 8, 3), np.uint8)
SOUND = np.zeros(64, np.float32)


def refused(words, group="data"):
    def add(function):
        CASES[group][function.__name__] = function, words

    return add


def sparse(name, size, head=b""):
    with open(name, "wb") as file:
        file.write(head)
        file.truncate(size)
    return name


def read(reader, **arguments):
    records.reading(reader, **arguments).run()


def on(operator, *samples, layout=None, **arguments):
    run_op(lambda *x: operator(*x, **arguments), *([x] for x in samples), layout=layout)


def decode(data, decoder=fn.decoders.image, **arguments):
    on(decoder, np.frombuffer(data, np.uint8), **arguments)


def png(height, width, depth=1, kind=0):
    """A header, and as many bytes as could hold its pixels."""
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, kind, 0, 0, 0)
    size = height * width * depth // 2000 + 100
    start = b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + header + struct.pack(">I", zlib.crc32(header))
    return start + struct.pack(">I", size) + b"IDAT" + bytes(size + 4)


def jpeg(height, width, **options):
    data = bytearray(encode(IMAGE[..., 0], **options))
    frame = data.index(b"\xff\xc2" if options else b"\xff\xc0")
    struct.pack_into(">HH", data, frame + 5, height, width)
    return bytes(data[:-2]) + bytes(height * width // 200 + 9000) + b"\xff\xd9"


def wav(rate, frames):
    form = struct.pack("<IHHIIHH", 16, 1, 1, rate, rate, 1, 8)
    head = b"RIFF" + struct.pack("<I", 36 + frames) + b"WAVEfmt " + form
    return head + b"data" + struct.pack("<I", frames)


def manifest(**entry):
    Path("manifest.json").write_text(json.dumps(entry))
    return "manifest.json"


# Files and samples


@refused("the limit for a file or a record is 4 GiB")
def a_file():
    read(fn.readers.file, files=[sparse("large.jpg", 2**32 + 1)])


@refused("the limit for a file or a record is 4 GiB")
def a_file_named_by_an_operator():
    decode(sparse("large.bin", 2**32 + 1).encode(), fn.io.file.read)


@refused("the limit is 4 GiB")
def a_record():
    length = struct.pack("<Q", 2**32)
    head = length + records.tf_frame(length)[-4:]
    features = {"x": tfrecord.VarLenFeature(tfrecord.int64, 0)}
    read(fn.readers.tfrecord, path=sparse("large.tfrecord", 2**32 + 16, head), features=features)


@refused("the limit is 4 GiB")
def a_member_of_a_tar():
    member = tarfile.TarInfo("a.jpg")
    member.size = 2**32 + 512
    path = sparse("large.tar", member.size + 1536, member.tobuf(tarfile.GNU_FORMAT))
    read(fn.readers.webdataset, paths=path, ext=["jpg"])


@refused("the limit for a sample is 8 GiB")
def a_sample():
    on(fn.resize, IMAGE[..., :1], layout="HWC", size=(2**16, 2**17 + 1))


@refused("9 axes, and the limit is 8")
def axes_of_a_source():
    on(fn.copy, np.zeros((1,) * 9))


@refused("axes, and the limit is 8")
def as_many_axes_as_numpy_allows():
    on(fn.copy, np.zeros((1,) * (32 if np.__version__ < "2" else 64)))


@refused("10,001 bytes, and the limit is 10,000")
def header_of_a_numpy_file():
    head = b"\x93NUMPY\1\0" + struct.pack("<H", 10_001)
    read(fn.readers.numpy, files=[sparse("header.npy", 11_000, head)])


@refused("9 axes, and the limit is 8")
def axes_of_a_numpy_file():
    np.save("axes.npy", np.zeros((1,) * 9))
    read(fn.readers.numpy, files=["axes.npy"])


@refused("9 axes, and 8 is the most")
def axes_of_a_result():
    on(fn.expand_dims, np.zeros((1,) * 8), axes=[0])


@refused("longer than 4 MiB")
def a_line_of_a_list():
    Path("list.txt").write_text("a" * (4 * 2**20 + 1))
    read(fn.readers.file, file_list="list.txt")


@refused("longer than 4 MiB")
def a_line_of_a_manifest():
    read(fn.readers.nemo_asr, manifest_filepaths=manifest(audio_filepath="a", text="a" * 2**22))


@refused("nested too deeply")
def nesting_in_json():
    Path("deep.json").write_text('{"a": ' + "[" * 100_000 + "]" * 100_000 + "}")
    read(fn.readers.nemo_asr, manifest_filepaths="deep.json")


@refused("more than 32 deep")
def remote_folders():
    from support.servers import Server

    Path("web", *"a" * 34).mkdir(parents=True)
    server = Server(Path("web").absolute())
    try:
        read(fn.readers.file, file_root=server.url, recursive=True)
    finally:
        server.close()


@refused("up to 7 sizes")
def axes_of_a_feature():
    tfrecord.FixedLenFeature([1] * 8, tfrecord.int64, 0)


@refused("at most 268,435,456 values")
def values_of_a_feature():
    tfrecord.FixedLenFeature([2**28 + 1], tfrecord.int64, 0)


@refused("over 1 GiB")
def a_table_of_strings():
    example = records.example({"x": [bytes(2**15 + 1), *[b""] * (2**15 - 1)]})
    path, _ = records.write_tfrecord(Path("strings.tfrecord"), [example])
    features = {"x": tfrecord.VarLenFeature(tfrecord.string, "")}
    read(fn.readers.tfrecord, path=path, features=features)


@refused("101 samples in a row were bad")
def bad_samples():
    files = [sparse(f"empty{number}.jpg", 0) for number in range(101)]
    pipe = Pipeline(101, 1, on_error="skip")
    with pipe:
        pipe.set_outputs(fn.decoders.image(fn.readers.file(files=files)[0]))
    pipe.run()


# Images, sound and video


@refused("the limit is 268,435,456 pixels (HEADRACE_MAX_PIXELS")
def pixels_of_a_jpeg():
    decode(jpeg(2**14, 2**14 + 1))


@refused("the limit is 268,435,456 pixels (HEADRACE_MAX_PIXELS")
def pixels_of_a_png():
    decode(png(2**14, 2**14 + 1))


@refused("the limit is 268,435,456 pixels (HEADRACE_MAX_PIXELS")
def pixels_of_a_mask():
    image = {"id": 1, "file_name": sparse("a.jpg", 9), "height": 2**14, "width": 2**14 + 1}
    thing = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [0, 0, 4, 4]}
    thing["segmentation"] = [[0, 0, 4, 0, 4, 4]]
    coco = {"images": [image], "annotations": [thing], "categories": [{"id": 1, "name": "a"}]}
    Path("coco.json").write_text(json.dumps(coco))
    read(fn.readers.coco, annotations_file="coco.json", pixelwise_masks=True)


@refused("a million on a side")
def side_of_a_png():
    decode(png(1, 1_000_001))


@refused("a PNG may have 2 GB of pixels")
def bytes_of_a_png():
    decode(png(2**14, 2**14, depth=16, kind=6))


@refused("65,500 pixels on a side")
def side_of_a_progressive_jpeg():
    decode(jpeg(8, 65_501, progressive=True))


@refused("4,097 tags, and the limit is 4,096")
def tags_of_a_tiff():
    decode(b"II*\0" + struct.pack("<IH", 8, 4097) + bytes(12 * 4097 + 4))


@refused("more than 1,073,741,824 values")
def values_of_a_sound():
    path = sparse("long.wav", 2**30 + 54, wav(48_000, 2**30 + 10))
    read(fn.readers.nemo_asr, manifest_filepaths=manifest(audio_filepath=path, offset=0.0001))


@refused("the limit is 1,073,741,824")
def values_of_a_resampled_sound():
    data = wav(1, 2**15 + 2) + bytes(2**15 + 2)
    decode(data, lambda x: fn.decoders.audio(x, sample_rate=2**15)[0])


@refused("8193x16384, and the limit is 134,217,728 pixels")
def pixels_of_a_raw_frame():
    path = sparse("large.y4m", 2**28, b"YUV4MPEG2 W16384 H8193 F25:1 Cmono\nFRAME\n")
    read(fn.experimental.readers.video, filenames=[path], sequence_length=1)


@refused("the limit of 134,217,728 pixels")
def pixels_of_a_coded_frame():
    data = Path(video()).read_bytes()
    for layout, size in (">HH", (480, 640)), ("<II", (640, 480)):  # in the JPEGs, and in the AVI
        data = data.replace(struct.pack(layout, *size), struct.pack(layout, 12_000, 12_000))
    Path("large.avi").write_bytes(data)
    read(fn.experimental.readers.video, filenames=["large.avi"], sequence_length=1)


@refused("from 1 to 16777216")
def frames_of_a_clip():
    read(fn.experimental.readers.video, filenames=[video()], sequence_length=2**24 + 1)


@refused("more than 32 GiB")
def bytes_of_a_clip():
    frames = 2**35 // (480 * 640 * 3) + 1
    arguments = {"sequence_length": frames, "pad_mode": "edge"}
    read(fn.experimental.readers.video, filenames=[video()], **arguments)


@refused("must fit in int32")
def label_of_a_video():
    read(fn.experimental.readers.video, filenames=[video()], labels=[2**31], sequence_length=1)


def video():
    from support import videos

    return videos.write("a.avi", "mjpeg", 2, size=(480, 640))


# Pipelines and operators


@refused("more than 100,000 operators")
def operators_of_a_serialized_pipeline():
    pipe = Pipeline(1, 1)
    with pipe:
        pipe.set_outputs(fn.random.uniform())
    stored = json.loads(pipe.serialize())
    stored["functions"] = [{"name": "nothing", "nodes": [], "outputs": []}]
    stored["nodes"] += [{"function": 0}] * 100_000
    Pipeline.deserialize(json.dumps(stored))


@refused("more than 16 MiB")
def a_checkpoint():
    Pipeline(1, 1, checkpoint=b"headrace checkpoint 1\n" + zlib.compress(b" " * (2**24 + 1)))


@refused(("refused to start 4,096 worker threads", "`num_threads`"))
def threads_whose_stacks_do_not_fit():
    setting(num_threads=4096)


def setting(**settings):
    run_op(fn.random.uniform, **settings)


def loader(**arguments):
    from headrace.plugin.numpy import Loader

    return Loader(records.reading(fn.readers.file, files=[sparse("a.jpg", 9)]), **arguments)


def image(operator, **arguments):
    on(operator, IMAGE, layout="HWC", **arguments)


def mel(bins, **arguments):
    on(fn.mel_filter_bank, np.zeros((bins, 1), np.float32), layout="ft", **arguments)


def unchanged(x):
    return x


def flow(width):
    on(fn.optical_flow, np.zeros((2, 8, width, 3), np.uint8), layout="FHWC")


# The limit, and a call that is given one more.
COUNTS = {
    "batch_size": (2**20, lambda n: setting(batch_size=n)),
    "num_threads": (4096, lambda n: setting(num_threads=n)),
    "py_num_workers": (4096, lambda n: setting(py_num_workers=n)),
    "device_id": (4096, lambda n: setting(device_id=n)),
    "prefetch_queue_depth": (1024, lambda n: setting(prefetch_queue_depth=n)),
    "prefetch_depth": (1024, lambda n: feed.InfeedQueue([], "cpu", prefetch_depth=n)),
    "buffer_depth": (2**31, lambda n: feed.OutfeedQueue(buffer_depth=n)),
    "max_images": (1024, lambda n: feed.TensorBoardLogger("logs", max_images=n)),
    "world_size": (2**20, lambda n: loader(rank=0, world_size=n)),
    "epoch": (2**31, lambda n: loader().set_epoch(n)),
    "inputs": (999, lambda n: on(lambda x: fn.cat(*[x] * n), SOUND)),
    "num_outputs": (256, lambda n: custom.operator(num_outputs=n)(unchanged)),
    "extent": (2**31 - 2, lambda n: on(fn.zeros, shape=[n])),
    "random values": (2**32, lambda n: on(fn.random.uniform, shape=[641, n // 641])),
    "overhang": (65536, lambda n: image(fn.resize, size=4, roi_start=(0, 0), roi_end=(8, 8 + n))),
    "num_attempts": (10_000, lambda n: image(fn.random_resized_crop, size=4, num_attempts=n)),
    "blur": (2**20 + 1, lambda n: image(fn.gaussian_blur, window_size=n + 1)),
    "laplacian": (23, lambda n: image(fn.laplacian, window_size=n + 1)),
    "optical_flow": (32764, flow),
    "one_hot": (2**24, lambda n: on(fn.one_hot, np.array(1), num_classes=n)),
    "lookup_table": (65535, lambda n: image(fn.lookup_table, keys=[n], values=[1.0])),
    "transform": (6, lambda n: on(fn.transforms.translation, offset=[1.0] * n)),
    "coordinates": (256, lambda n: on(fn.coord_transform, np.zeros((1, n), np.float32))),
    "nfft": (2**26, lambda n: on(fn.power_spectrum, SOUND, nfft=n)),
    "window_length": (2**26, lambda n: on(fn.spectrogram, SOUND, window_length=n)),
    "nfilter": (65536, lambda n: mel(9, nfilter=n)),
    "weights of a filter bank": (2**25 // 4096, lambda n: mel(n, nfilter=4096)),
    "additional_inputs": (999, lambda n: read(fn.readers.caffe2, path=".", additional_inputs=n)),
    "num_labels": (2**24, lambda n: read(fn.readers.caffe2, path=".", num_labels=n)),
}
for _name, (_most, _call) in COUNTS.items():
    CASES["data"][_name] = (lambda call=_call, most=_most: call(most + 1)), _most


@refused("less than 2 GiB")
def an_inflated_chunk():
    on(fn.experimental.inflate, np.zeros(9, np.uint8), shape=[2, 2**30], dtype=types.UINT8)


# Models and servers


def tools():
    import headrace.model

    return headrace.model


def saved(text):
    from support import models

    models.save(models.parse(text), Path("model.onnx"))
    return "model.onnx"


def functions(depth, calls):
    """Each function calls the next so many times."""
    text = "g (float[1] x) => (float[1] y) { y = local.F0(x) }"
    for level in range(depth):
        inner = f"local.F{level + 1}" if level < depth - 1 else "Relu"
        body = " ".join(f"v{n + 1} = {inner}(v{n})" for n in range(calls))
        text += f'<domain: "local", opset_import: ["": 18, "local": 1]> F{level} (v0) => (v{calls})'
        text += f" {{ {body} }}"
    return saved(text)


@refused("an ONNX file has 2,147,483,647 at most", "models")
def a_model():
    tools().load(sparse("large.onnx", 2**31))


@refused("268,435,456 at most", "models")
def a_text_file():
    tools().read_engine(sparse("large.graph.json", 2**28 + 1))


@refused("over 30 deep", "models")
def subgraphs():
    import onnx

    proto = onnx.ModelProto(ir_version=10)
    graph = proto.graph
    for _ in range(34):
        graph = graph.node.add(op_type="Loop").attribute.add(name="body", type="GRAPH").g
    graph.name = "innermost"
    Path("deep.onnx").write_bytes(proto.SerializeToString())
    tools().load("deep.onnx")


@refused("more than 64 deep", "models")
def nested_functions():
    return str(tools().check(functions(65, 1)).errors)


@refused("over 2,000,000 nodes", "models")
def expanded_functions():
    return str(tools().check(functions(3, 126)).errors)


@refused("at most 268,435,456 elements", "models")
def a_generated_input():
    tools().run(saved(f"g (float[{2**28 + 1}] x) => (float[?] y) {{ y = Relu(x) }}"))


@refused(("413 The request is over 67,108,864", "64,000,000 pixels", "1,024 at most"), "models")
def requests():
    pipe = Pipeline(1, 1)
    with pipe:
        pipe.set_outputs(fn.decoders.image(fn.external_source(name="image")))
    headrace.export(pipe, "served.onnx")
    many = {"instances": [{"b64": "AA=="}] * 1025}
    with serving.serving("served.onnx", "--threads", 1) as server:
        route = server.http, "/v2/models/served/infer"
        replies = [
            serving.call(*route, b"", Content_Length=str(2**26 + 1)),
            serving.call(*route, png(8000, 8001)),
            serving.call(server.http, "/v1/models/served:predict", many),
        ]
    assert [reply.status for reply in replies] == [413] * 3
    return " ".join(f"{reply.status} {reply.json()['error']}" for reply in replies)


@refused(("over the limit of 2 GB", "16777216", "over 268,435,456 elements"), "designer")
def requests_of_the_page():
    from support.designer import Server

    server = Server(Path.cwd())
    try:
        upload = server.request("/_/upload?name=a.onnx", b"", **{"Content-Length": 2**31 + 1})
        request = server.request("/_/ask/status", bytes(2**24 + 1))
        weight = server.edit(
            {"do": "set_weight", "name": "w", "graph": "", "type": f"float32[{2**28 + 1}]"}
        )
    finally:
        server.stop()
    assert upload[0] == request[0] == 413
    return f"{upload} {request} {weight}"


def names(refusal, words):
    if isinstance(words, int):
        return f" {words} " in refusal.replace(",", "").replace(".", " ") + " "
    return all(x in refusal for x in ([words] if isinstance(words, str) else words))


@pytest.mark.parametrize(
    "group", ["data", "models", pytest.param("designer", marks=pytest.mark.designer)]
)
def test_input_past_a_limit_is_refused(tmp_path, group):
    environment = {"PYTHONPATH": str(Path(__file__).parent), "OPENBLAS_NUM_THREADS": "1"}

    done = subprocess.run(
        [sys.executable, __file__, group],
        cwd=tmp_path,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr[-3000:]
    refusals = json.loads((tmp_path / "refusals.json").read_text())
    unclear = [
        f"{name}: {refusals[name]}"
        for name, (_, words) in CASES[group].items()
        if not names(refusals[name], words)
    ]
    assert not unclear, "\n".join([*unclear, done.stderr[-3000:]])


def outcome(case):
    try:
        return case() or "accepted"
    except headrace.Error as error:
        return str(error)
    except Exception as error:
        traceback.print_exc()
        return f"a bare {type(error).__name__}"


if __name__ == "__main__":
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])  # or libraries start many threads
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    found = {name: outcome(case) for name, (case, _) in CASES[sys.argv[1]].items()}
    Path("refusals.json").write_text(json.dumps(found, indent=1))
