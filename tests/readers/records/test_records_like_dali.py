"""The same calls on the same files, here and in DALI."""

import os
import pickle
import subprocess
import sys
import tarfile

import numpy as np
import pytest
from support import records

PROGRAM = """
import importlib, pickle, sys
dali, t = (importlib.import_module(sys.argv[1] + name) for name in ("", ".tfrecord"))
results = []
for name, arguments in pickle.load(open(sys.argv[2], "rb")):
    if "features" in arguments:
        arguments["features"] = {key: eval(x, vars(t)) for key, x in arguments["features"].items()}
    if "dtypes" in arguments:
        arguments["dtypes"] = [getattr(dali.types, x) for x in arguments["dtypes"]]
    pipe = dali.Pipeline(4, 1, None)
    with pipe:
        out = getattr(dali.fn.readers, name)(name="reader", **arguments)
        out = [*out.values()] if type(out) is dict else out if type(out) is list else [out]
        pipe.set_outputs(*out)
    seen = []
    for _ in range(4):
        out = pipe.run()
        arrays = [x.at(i) for x in out for i in range(4)]
        seen += [(x.dtype.str, x.shape, x.tolist()) for x in arrays]
        if "caffe" not in name:  # DALI reads on past the key's end
            seen += [out[0][i].source_info() for i in range(4)]
    results.append((pipe.reader_meta("reader"), seen))
pickle.dump(results, open(sys.argv[3], "wb"))
"""
FEATURES = {
    "data": "FixedLenFeature((), string, '')",
    "id": "FixedLenFeature([], int64, -1)",
    "pair": "FixedLenFeature([1, 2], int64, -1)",
    "boxes": "VarLenFeature([4], float32, 0.0)",
    "many": "VarLenFeature(int64, 0)",
}


def calls(folder):
    i4, f4, ids = np.int32, np.float32, range(1, 8)
    rows = [
        {"data": [b"x" * i], "id": [-i], "pair": [i, 2**i], "boxes": [0.5] * 4 * i, "many": [i] * i}
        for i in ids
    ]
    halves = [
        records.write_tfrecord(folder / f"{i}.tf", map(records.example, rows[i::2])) for i in (0, 1)
    ]
    paths, indexes = map(list, zip(*halves, strict=True))
    yield "tfrecord", {"path": paths, "index_path": indexes, "features": FEATURES}

    samples = [
        (b"abcd" * i + records.MAGIC * (i % 3) + b"wxyz", [0.5] * i if i % 2 else 2) for i in ids
    ]
    path, index = records.write_recordio(folder / "all.rec", samples)
    yield "mxnet", {"path": path, "index_path": index}

    data = [records.message("Datum", data=b"x" * 999 * i, label=i, encoded=True) for i in ids]
    path = records.write_lmdb(folder / "caffe", data)
    yield "caffe", {"path": [path, path]}
    yield "caffe", {"path": path, "label_available": False}

    extra = [np.int64([2**40]), f4([1, 2]), i4([1, 2, 3, 4])]
    # DALI fails on both kinds of sparse labels.
    for kind, label in {0: [i4([5])], 2: [f4([1, 2])], 4: []}.items():
        image = np.arange(30, dtype=np.uint8).reshape(5, 2, 3) if kind else b"abc"
        path = records.write_lmdb(folder / f"{kind}", [records.tensors(image, *label, *extra)] * 3)
        yield "caffe2", {"path": path, "label_type": kind, "additional_inputs": 2, "bbox": True}

    members = [(f"d/{i}.{x}", b"1234" * i) for i in ids for x in ("jpg", "A.b")[: 1 + i % 2]]
    path, index = records.write_tar(folder / "a.tar", members, form=tarfile.USTAR_FORMAT)
    _, old = records.write_tar(folder / "b.tar", members, "1.1")
    tar = {"paths": path, "ext": ["png;jpg", "A.b"]}
    yield "webdataset", {**tar, "dtypes": ["INT16", "FLOAT"]}
    yield "webdataset", {**tar, "index_paths": old, "missing_component_behavior": "skip"}
    either = {"ext": ["JPG", "a.B"], "case_sensitive_extensions": False}
    yield "webdataset", {**tar, "index_paths": index, **either}


@pytest.mark.dali
def test_outputs_sources_and_shards_are_dalis(tmp_path):
    shards = {}, {"num_shards": 2, "shard_id": 1, "pad_last_batch": True}
    cases = [(name, arguments | x) for name, arguments in calls(tmp_path) for x in shards]
    (tmp_path / "cases").write_bytes(pickle.dumps(cases))
    results = []

    for python, package in (
        (sys.executable, "headrace"),
        (os.environ["HEADRACE_DALI_PYTHON"], "nvidia.dali"),
    ):
        subprocess.run([python, "-c", PROGRAM, package, "cases", "out"], cwd=tmp_path, check=True)
        results.append(pickle.loads((tmp_path / "out").read_bytes()))

    for case, ours, theirs in zip(cases, *results, strict=True):
        assert ours == theirs, case
