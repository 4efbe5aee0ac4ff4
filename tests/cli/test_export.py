from pathlib import Path

import pytest
from support import models

import headrace
from headrace.plugin.triton import autoserialize

PROGRAM = """
from headrace import fn, pipeline_def
from headrace.plugin.triton import autoserialize

@autoserialize
@pipeline_def(batch_size=4)
def served(side=16):
    images = fn.decoders.image(fn.external_source(name="image"))
    return fn.crop_mirror_normalize(fn.resize(images, size=(side, side)), std=255)
"""


@pytest.fixture
def export(command, monkeypatch):
    monkeypatch.setattr(headrace.alias, "install", lambda: None)  # it would last for other tests
    Path("train.py").write_text(PROGRAM)
    models.save(models.convnet(), "net.onnx")
    return lambda line: command("export", *line.split())


def test_the_marked_pipeline_is_exported_and_compared(export, photos):
    plain = export("train.py --model net.onnx -o out.onnx")
    report = export(
        f"train.py:served --arg side=8 --sample {photos} --format triton -o models/p --json"
    ).json()

    assert (plain.status, "from image to y" in plain.out, "2.00% is allowed" in plain.out) == (
        0,
        True,
        True,
    )
    assert (report["path"], report["samples"]) == ("models/p/1", 16)
    assert (
        'name: "output" data_type: TYPE_FP32 dims: [3, 8, 8]'
        in Path("models/p/config.pbtxt").read_text()
    )


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [
        ("train.py --model net.onnx -o folder", 1, "takes a Keras model"),
        ("train.py --model lost.onnx -o out.onnx", 2, "neither a file"),
        ("train.py --sample net.onnx -o out.onnx", 1, "fn.decoders.image"),
        ("train.py --tolerance 0 -o out.onnx", 1, "Nothing was exported"),
    ],
)
def test_a_failed_export_leaves_nothing(export, line, status, cause):
    done = export(line)

    assert (done.status, cause in done.err) == (status, True), done.err
    assert not {"folder", "out.onnx"} & {x.name for x in Path().iterdir()}


def test_only_a_pipeline_def_can_be_marked():
    with pytest.raises(TypeError, match="above a @pipeline_def"):
        autoserialize(headrace.Pipeline)
