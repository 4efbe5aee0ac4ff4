"""All Python in the manual runs, and all its commands parse.

A block that begins with an import stands alone. Any other is an excerpt, and gets the names that
its text takes for granted. Blocks with the same needs share a process: this file as a program.
"""

import ast
import contextlib
import json
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from support.photos import encode, picture, write_folder

import headrace
from headrace import cli, custom, fn, pipeline_def, types
from headrace.data_node import DataNode

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
LANGUAGES = "python", "sh", "text", "toml"
NEEDS = {
    "torch": r"import .*torch|from .*torch",
    "tensorflow": r"import keras|tensorflow|plugin\.tf",
    "jax": r"\bjax\b",
    "mxnet": r"import .*mxnet|from .*mxnet",
    "ray": r"import ray",
    "numba": r"numba",
    "s3": r"s3://",
    "designer": r"^headrace design",
}
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def blocks(language):
    """Each one's page and line, and its text."""
    for page in PAGES:
        text = page.read_text(encoding="utf-8")
        for block in _FENCED.finditer(text):
            if block[1] == language:
                line = text.count("\n", 0, block.start()) + 1
                yield f"{page.relative_to(ROOT)}:{line}", block[2]


def commands():
    for place, text in blocks("sh"):
        for line in text.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|[\s(])(headrace .*)", line.partition(" #")[0]):
                yield place, re.split(r" [>|&]|[;)]", found[1])[0]


def by_needs(found):
    """A case for each set of markers, with its places and texts."""
    groups = {}
    for place, text in found:
        needs = tuple(name for name, sign in NEEDS.items() if re.search(sign, text))
        groups.setdefault(needs, []).append((place, text))
    return [
        pytest.param(
            group, id="-".join(needs) or "plain", marks=[getattr(pytest.mark, x) for x in needs]
        )
        for needs, group in groups.items()
    ]


def test_no_block_is_overlooked():
    fences = sum(len(re.findall("```|~~~", x.read_text(encoding="utf-8"))) for x in PAGES)

    assert fences == 2 * sum(len(list(blocks(language))) for language in LANGUAGES)


@pytest.mark.parametrize("group", by_needs(commands()))
def test_the_commands_parse(tmp_path, monkeypatch, group):
    monkeypatch.chdir(tmp_path)
    Path("DIR").mkdir()
    for place, command in group:
        words = shlex.split(command)[1:]
        for word in words:  # the parser wants inputs to exist
            if re.fullmatch(r"[\w*]+\.\w+", word):
                Path(word).touch()

        print(place, command)
        assert cli._build_parser(words).parse_args(words).run


@pytest.mark.parametrize("group", by_needs(blocks("python")))
def test_the_blocks_run(tmp_path, monkeypatch, group):
    programs = []
    for place, code in group:
        folder = tmp_path / re.sub(r"\W", "-", place)
        write_folder(folder / "imagenet", 12)
        for sign, write in DATA.items():
            if sign in code:
                write(folder)
        programs.append(folder / "program.py")
        programs[-1].write_text(code, encoding="utf-8")

    with contextlib.ExitStack() as stack:
        if any("s3://" in code for _, code in group):
            from support import servers

            write_folder(tmp_path / "store/bucket/train", 3)
            port = stack.enter_context(servers.s3_server(tmp_path / "store"))
            servers.aim_at(f"http://127.0.0.1:{port}", monkeypatch)
        done = subprocess.run(
            [sys.executable, __file__, *programs],
            env=os.environ | {"PYTHONPATH": str(ROOT / "tests")},
            capture_output=True,
            text=True,
        )

    assert done.returncode == 0, done.stderr[-6000:]


def photo(folder):
    return (folder / "imagenet/class0/0000.jpg").read_bytes()


def write_model(folder):
    from support import models

    models.save(models.convnet(), folder / "net.onnx")


def write_tfrecord(folder):
    from support import records

    example = records.example({"image/encoded": [photo(folder)], "image/class/label": [1]})
    records.write_tfrecord(folder / "train-0.tfrecord", [example])


def write_coco(folder):
    (folder / "train2017").mkdir()
    (folder / "train2017/a.jpg").write_bytes(photo(folder))
    person = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 2, 30, 40]}
    coco = {
        "images": [{"id": 1, "file_name": "a.jpg", "height": 60, "width": 60}],
        "annotations": [person | {"keypoints": [5, 6, 2]}],
        "categories": [{"id": 1, "name": "person"}],
    }
    (folder / "person_keypoints_train2017.json").write_text(json.dumps(coco))


def write_parquet(folder):
    import pyarrow.parquet

    (folder / "data").mkdir()
    table = pyarrow.table({"image": [photo(folder)], "label": [1]})
    pyarrow.parquet.write_table(table, folder / "data/train-0.parquet")


def write_speech(folder):
    from support import sounds

    (folder / "a.wav").write_bytes(sounds.by_sndfile(sounds.tones()))
    entry = {"audio_filepath": "a.wav", "duration": 0.25, "text": "a"}
    (folder / "train.json").write_text(json.dumps(entry))


def write_video(folder):
    from support import videos

    (folder / "kinetics/train/class0").mkdir(parents=True)
    videos.write(folder / "kinetics/train/class0/a.mp4")


DATA = {
    "net.onnx": write_model,
    ".tfrecord": write_tfrecord,
    "train2017": write_coco,
    ".parquet": write_parquet,
    "train.json": write_speech,
    "kinetics": write_video,
}


@pipeline_def(batch_size=2, seed=1)
def train(root, **reader):
    jpegs, labels = fn.readers.file(file_root=root, name="Reader", **reader)
    return fn.resize(fn.decoders.image(jpegs), size=(8, 8)), labels


def granted(code):
    """The names that an excerpt may use without making them."""
    paths = sorted(Path("imagenet").glob("*/*.jpg")) * 6
    names = {"fn": fn, "types": types, "custom": custom, "pipeline_def": pipeline_def}
    names |= {"headrace": headrace, "np": np, "Path": Path, "train": train, "root": "imagenet"}
    names |= {"paths": paths, "labels": [0] * len(paths), "rank": 0}
    if "checkpoints()" in code:
        from headrace.plugin.numpy import DALIGenericIterator

        names["iterator"] = DALIGenericIterator(train("imagenet"), ["x", "y"], reader_name="Reader")
        for rank in range(2):
            (pipe := train("imagenet", shard_id=rank, num_shards=2)).run()
            names[f"saved{rank}"] = pipe.checkpoint()
    if "@operator(" in code:
        from headrace._operators import crop

        names |= vars(crop)  # what a module of operators imports
    return names


def run(path):
    code = Path(path).read_text(encoding="utf-8")
    stands_alone = isinstance(ast.parse(code).body[0], ast.Import | ast.ImportFrom)
    names = {} if stands_alone else granted(code)
    if re.search("@pipeline_def|@data_iterator", code) or not re.search(r"fn\.|@operator", code):
        made = runpy.run_path(path, names, "__main__")
        if isinstance(made.get("pipe"), headrace.Pipeline):
            made["pipe"].run()
        return
    # It is a part of a pipeline's function, and all the nodes that it names are computed.
    with headrace.Pipeline(2, 1, seed=1) as pipe:
        if not stands_alone:
            grey = encode(picture(0, 48, 64)[..., 0], "PNG")
            names["files"] = fn.external_source(lambda: [grey] * 2)
            names["images"] = fn.decoders.image(names["files"])
        made = runpy.run_path(path, names, "__main__")
        if added := re.search(r'@operator\("(\w+)"', code):
            made["result"] = getattr(fn, added[1])(names["images"])
        pipe.set_outputs(*(x for x in made.values() if isinstance(x, DataNode)))
    pipe.run()


@contextlib.contextmanager
def own_cluster():
    """`ray.init()` finds a cluster on loopback."""
    from support.clusters import local_cluster

    with local_cluster(1), mock.patch("ray.init"):
        yield


if __name__ == "__main__":
    for program in map(Path, sys.argv[1:]):
        needs_ray = re.search(NEEDS["ray"], program.read_text(encoding="utf-8"))
        with (
            contextlib.chdir(program.parent),
            own_cluster() if needs_ray else contextlib.nullcontext(),
        ):
            print(program.parent.name, file=sys.stderr)
            run(str(program))
