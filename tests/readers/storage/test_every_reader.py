"""Each reader gives the same batches from a URL as from a folder."""

import gzip
import json
import shutil
import uuid
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from astropy.io import fits
from support import records, sounds, videos
from support.photos import write_folder
from support.pipes import samples_of
from support.tables import assert_same, reader_pipeline

from headrace import fn, tfrecord
from headrace._operators.schema import all_operators

pytestmark = pytest.mark.filterwarnings("ignore:fn.readers.sequence.*deprecated")

FEATURES = {"data": tfrecord.FixedLenFeature((), tfrecord.string, "")}
CLIPS = {"sequence_length": 3, "device": "cpu"}
# From a function that gives a name's full path, to the reader's arguments.
CASES = {
    "readers.file": lambda at: {"file_root": at("photos")},
    "readers.file list": lambda at: {"file_list": at("list.txt")},
    "readers.sequence": lambda at: {"file_root": at("frames"), "sequence_length": 2},
    "readers.tfrecord": lambda at: {"path": [at("a.tfr"), at("a.tfr.gz")], "features": FEATURES},
    "readers.tfrecord indexed": lambda at: {
        "path": at("a.tfr"),
        "index_path": at("a.idx"),
        "features": FEATURES,
    },
    "readers.mxnet": lambda at: {"path": at("b.rec")},
    "readers.mxnet indexed": lambda at: {"path": at("b.rec"), "index_path": at("b.idx")},
    "readers.webdataset": lambda at: {"paths": [at("c.tar"), at("c.tar.gz")], "ext": ["bin"]},
    "readers.webdataset indexed": lambda at: {
        "paths": at("c.tar"),
        "index_paths": at("c.idx"),
        "ext": ["bin"],
    },
    "readers.lmdb": lambda at: {"path": at("caffe")},
    "readers.caffe": lambda at: {"path": at("caffe")},
    "readers.caffe2": lambda at: {"path": at("caffe2")},
    "readers.coco": lambda at: {"file_root": at("photos"), "annotations_file": at("coco.json")},
    "readers.parquet": lambda at: {"paths": at("tables"), "columns": ["image", "label"]},
    "readers.parquet pattern": lambda at: {"paths": at("tables/*.parquet"), "columns": ["label"]},
    "readers.numpy": lambda at: {"file_root": at("arrays")},
    "readers.numpy region": lambda at: {
        "file_root": at("arrays"),
        "roi_start": [1, 2],
        "roi_shape": [2, 3],
    },
    "experimental.readers.fits": lambda at: {"file_root": at("arrays")},
    "readers.nemo_asr": lambda at: {"manifest_filepaths": at("speech.json"), "read_text": True},
    "readers.video": lambda at: {"file_root": at("videos"), **CLIPS},
    "readers.video list": lambda at: {"file_list": at("videos.txt"), **CLIPS},
    "readers.video_resize": lambda at: {"file_root": at("videos"), "resize_x": 8, **CLIPS},
    "experimental.readers.video": lambda at: {"filenames": [at("videos/a/0.mp4")], **CLIPS},
}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root, random = tmp_path_factory.mktemp("data"), np.random.default_rng(0)
    write_folder(root / "photos", 6)
    photos = sorted(path.relative_to(root / "photos") for path in root.rglob("*.jpg"))
    (root / "list.txt").write_text("".join(f"photos/{x} {i}\n" for i, x in enumerate(photos)))
    coco = {
        "images": [
            {"id": i, "file_name": str(x), "width": 60, "height": 60} for i, x in enumerate(photos)
        ],
        "annotations": [
            {"id": i, "image_id": i, "category_id": 1, "bbox": [i, 2, 3, 4]} for i in range(6)
        ],
        "categories": [{"id": 1, "name": "cat"}],
    }
    (root / "coco.json").write_text(json.dumps(coco))

    values = [random.bytes(size) for size in (10, 70_000, 300, 5000, 1, 90_000)]
    records.write_tfrecord(root / "a.tfr", [records.example({"data": [x]}) for x in values])
    records.write_recordio(root / "b.rec", [(x, [i]) for i, x in enumerate(values)])
    records.write_tar(root / "c.tar", [(f"{i}.bin", x) for i, x in enumerate(values)])
    for name in ("a.tfr", "c.tar"):
        (root / f"{name}.gz").write_bytes(gzip.compress((root / name).read_bytes(), 1))
    datums = [records.message("Datum", data=x, label=i, encoded=True) for i, x in enumerate(values)]
    records.write_lmdb(root / "caffe", datums)
    records.write_lmdb(
        root / "caffe2", [records.tensors(x, np.int32([i])) for i, x in enumerate(values)]
    )

    for folder in ("tables", "arrays/inner", "videos/a"):
        (root / folder).mkdir(parents=True)
    lines = []
    for i in range(2):
        table = pa.table({"image": [{"bytes": x, "path": ""} for x in values], "label": range(6)})
        pq.write_table(table, root / f"tables/{i}.parquet", row_group_size=2)
        for folder in ("arrays", "arrays/inner"):
            np.save(root / f"{folder}/{i}.npy", array := random.random((200, 100)))
            fits.HDUList([fits.PrimaryHDU(), fits.ImageHDU(array)]).writeto(
                root / f"{folder}/{i}.fits"
            )
        (root / f"{i}.wav").write_bytes(bytes(sounds.by_sndfile(sounds.tones(4000 + i))))
        lines.append({"audio_filepath": f"{i}.wav", "text": str(i), "offset": i / 10})
        videos.write(root / f"videos/a/{i}.mp4", count=9, first=9 * i)
    (root / "speech.json").write_text("\n".join(map(json.dumps, lines)))
    (root / "videos.txt").write_text("videos/a/0.mp4 3\nvideos/a/1.mp4 4\n")
    videos.write_frames(root / "frames", [3, 4])
    return root


def batches(case, top, query=""):
    reader = fn
    for name in case.split()[0].split("."):
        reader = getattr(reader, name)

    def nodes(**arguments):
        outputs = reader(**arguments)
        return list(outputs.values()) if isinstance(outputs, dict) else outputs

    arguments = CASES[case](lambda name: f"{top}/{name}{query}")
    pipe = reader_pipeline(nodes, 5, random_shuffle=True, **arguments)
    try:
        outputs = [pipe.run() for _ in range(2)]
        assert "hunter2" not in "".join(x[0].source_info() for x in outputs[0])
        return [list(map(samples_of, one)) for one in outputs]
    finally:
        pipe.close()


@pytest.fixture(autouse=True)
def _short_read_ahead(monkeypatch):
    monkeypatch.setattr("headrace._engine.scheduler._SAMPLES_READ_AHEAD", 1)


def test_every_reader_is_here():
    readers = {name for name, x in all_operators().items() if x.reads and "readers." in name}
    assert readers == {case.split()[0] for case in CASES}


@pytest.mark.parametrize("case", CASES)
def test_from_a_store(case, data, store):
    shutil.copytree(data, store.folder, dirs_exist_ok=True)
    if store.url.startswith("http"):
        store.token = "sig=hunter2/x"
    store.fail("/", 503, "short")
    assert_same(batches(case, store.url, store.token and f"?{store.token}"), batches(case, data))


@pytest.mark.parametrize("case", CASES)
def test_from_another_file_system_through_the_cache(case, data, monkeypatch):
    monkeypatch.setenv("HEADRACE_REMOTE_CACHE", "10M")
    top, memory = f"memory://{uuid.uuid4().hex}", fsspec.filesystem("memory")
    for path in filter(Path.is_file, data.rglob("*")):
        memory.pipe(f"{top}/{path.relative_to(data)}", path.read_bytes())
    assert_same(batches(case, top), batches(case, data))
    memory.rm(top, recursive=True)
