"""Sound inputs for the fuzzers to start from. Each function gets a scratch folder."""

import io
import json
import struct
import tarfile
import zlib
from pathlib import Path

import numpy as np
from support import codec_samples, jpegs, records, sounds
from support.resuming import numbered

from headrace import fn, pipeline_def

STORED = Path(__file__).parents[1] / "stored"
NAMES = "a.jpg", "b c.jpg", "café.jpg"


def jpeg(folder):
    full, photo = (1, 1), jpegs.photo(40, 72)
    for luma in (full, (2, 1), (2, 2), (1, 2), (4, 1), (3, 1)):
        for restart in (0, 3):
            yield jpegs.synthetic(33, 49, (luma, full, full), restart=restart)
    yield jpegs.synthetic(33, 49, ((2, 2), (2, 1), (1, 2)), shortest_code=12)
    yield jpegs.synthetic(16, 16, largest=1023, quantiser=[255] * 64, ids=b"RGB", preamble=b"")
    yield jpegs.save(photo, "L")
    yield jpegs.save(photo, "CMYK")
    yield jpegs.save(
        photo, progressive=True, exif=b"Exif\0\0II*\0\x08\0\0\0\1\0\x12\1\3\0\1\0\0\0\6\0\0\0"
    )
    yield jpegs.without_segments(jpegs.save(photo), 0xC4)
    # Only files of some size get an index.
    noise = np.random.default_rng(0).integers(0, 256, (56, 136, 3), np.uint8)
    for options in ({"subsampling": 0}, {"subsampling": 2}, {"restart_marker_rows": 2}):
        yield jpegs.save(noise, quality=97, optimize=True, **options)


def index_file(folder):
    return (x.read_bytes() for x in STORED.rglob("*.hrindex"))


def record_formats(folder):
    example = records.example({"x": [b"abc"], "t": [b"a", b"bc"], "n": [1, 300], "f": [0.5, 2.0]})
    yield example
    yield records.tf_frame(example) * 2
    yield records.mx_frame(b"ab" + records.MAGIC * 2, [1.0, 2.0]) + records.mx_frame(b"c", 1.0)
    yield records.message("Datum", data=b"abcd", label=1, channels=1, height=2, width=2)
    yield records.tensors(b"abc", np.int32([1]), np.float32([1, 2]))
    for form in (tarfile.GNU_FORMAT, tarfile.PAX_FORMAT):
        members = [("0.x", b"a"), ("d", None), ("é" * 60 + ".y", b"b")]
        tar, index = map(Path, records.write_tar(folder / "a.tar", members, form=form))
        yield tar.read_bytes()[:4608]
        yield index.read_bytes().partition(b"\n")[2]


def sound(folder):
    for kind, subtype in (
        ("FLAC", "PCM_16"),
        ("FLAC", "PCM_24"),
        ("WAV", "PCM_24"),
        ("RF64", "FLOAT"),
    ):
        for channels in (1, 2):
            yield sounds.by_sndfile(sounds.tones(300, channels), kind, subtype)


def headers(folder):
    import astropy.io.fits

    yield from (data for data, _ in codec_samples.FILES.values())
    for kind in ("WAV", "AIFF", "CAF", "W64", "AU", "NIST"):
        yield sounds.by_sndfile(sounds.tones(40), kind)
    yield sounds.by_sndfile(sounds.tones(40), "OGG", "VORBIS")
    np.save(array := io.BytesIO(), np.ones((2, 3), order="F"))
    yield array.getvalue()
    astropy.io.fits.writeto(folder / "a.fits", np.ones((2, 3), np.uint16), overwrite=True)
    yield (folder / "a.fits").read_bytes()


def lists(folder):
    for form in ("{} 1", '"{}",2,3.5', "{}\tcat", "{};1;2 3"):
        text = "\n".join(map(form.format, NAMES))
        yield from (text.encode(), f"file,label\r\n{text}".encode("utf-16"), text.encode("cp1252"))
    lines = ({"audio_filepath": x, "duration": 1.5, "offset": 0, "text": "é"} for x in NAMES)
    yield "\n".join(map(json.dumps, lines)).encode()


def coco(folder):
    shapes = (
        [[1, 1, 5, 1, 5, 3]],
        {"size": [4, 8], "counts": [0, 2, 30]},
        {"size": [4, 8], "counts": "02n0"},
    )
    thing = {
        "image_id": 9,
        "category_id": 2,
        "bbox": [1, 1, 4, 2.5],
        "keypoints": [4, 2, 2],
        "iscrowd": 0,
    }
    yield json.dumps(
        {
            "images": [{"id": 9, "file_name": NAMES[0], "width": 8, "height": 4}],
            "annotations": [thing | {"id": i, "segmentation": x} for i, x in enumerate(shapes)],
            "categories": [{"id": 2, "name": "dog"}],
        }
    ).encode()


def lmdb(folder):
    for count, size in (3, 5), (1, 5000), (90, 60):
        path = folder / f"{count}.mdb"
        records.write_lmdb(path, [b"x" * size] * count, subdir=False, lock=False)
        yield path.read_bytes()


def checkpoints(folder):
    pipe = numbered(
        folder / NAMES[0], 50, random_shuffle=True, pad_last_batch=True, num_shards=3, shard_id=1
    )
    pipe.run()
    for data in (pipe.checkpoint(), (STORED / "checkpoint-v1/checkpoint").read_bytes()):
        yield zlib.decompress(data.partition(b"\n")[2])


def pipelines(folder):
    @pipeline_def(batch_size=2, seed=1, enable_conditionals=True, output_ndim=3)
    def augmenting():
        images = fn.cast(fn.random.uniform(shape=[9, 8, 3], range=[0, 255]), dtype=0)
        images = fn.resize(fn.reshape(images, layout="HWC"), size=[6, 5], interp_type=2)
        if fn.random.coin_flip(probability=0.5):
            images = fn.rotate(images, angle=10.0, keep_size=True, fill_value=3)[:, ::-1]
        images = fn.gaussian_blur(fn.pad(images, axes=[0], align=[4]), window_size=[3])
        return fn.crop_mirror_normalize(images, crop=[4, 4], mean=[1.0]) * np.float32([2])

    yield augmenting().serialize()
    yield (STORED / "pipeline-v1/pipeline.json").read_bytes()


def requests(folder):
    from headrace.serve._server.messages import CLASSES

    tensors = [
        ("x", "FP32", [1, 2], [0.5, 1]),
        ("n", "INT64", [1], [3]),
        ("s", "BYTES", [1], ["a"]),
    ]
    inputs = [dict(zip(("name", "datatype", "shape", "data"), x, strict=True)) for x in tensors]
    outputs = [{"name": "y", "parameters": {"binary_data": True, "classification": 1}}]
    yield json.dumps({"id": "1", "inputs": inputs, "outputs": outputs}).encode()
    yield json.dumps({"instances": [{"x": [0.5, 1], "n": 3, "s": {"b64": "YQ=="}}]}).encode()
    yield json.dumps(
        {"signature_name": "", "inputs": {"x": [[0.5, 1]], "n": [3], "s": ["a"]}}
    ).encode()
    raw = np.float32([0.5, 1]).tobytes(), struct.pack("<q", 3), b"\1\0\0\0a"
    heads = [{x: one[x] for x in ("name", "datatype", "shape")} for one in inputs]
    binary = [
        x | {"parameters": {"binary_data_size": len(y)}} for x, y in zip(heads, raw, strict=True)
    ]
    yield json.dumps({"inputs": binary}).encode() + b"\n" + b"".join(raw)
    yield CLASSES["Request"](model_name="net", inputs=heads, raw=raw).SerializeToString()
