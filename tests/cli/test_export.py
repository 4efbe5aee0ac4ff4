from pathlib import Path

import pytest
from support import models

import headrace
from headrace.plugin.triton import autoserialize

PROGRAM = """
from nvidia.dali import fn, pipeline_def
from nvidia.dali.plugin.triton import autoserialize

@autoserialize
@pipeline_def(batch_size=4)
def served(side=16):
    images = fn.decoders.image(fn.external_source(name="image"))
    return fn.crop_mirror_normalize(fn.resize(images, size=(side, side)), std=255)
"""


@pytest.fixture
def export(command):
    Path("dali.py").write_text(PROGRAM)
    models.save(models.convnet(), "net.onnx")
    return lambda line: command("export", *line.split())


def test_the_marked_pipeline_is_exported_and_compared(export, photos):
    plain = export("dali.py --model net.onnx -o out.onnx")
    report = export(
        f"dali.py:served --arg side=8 --sample {photos} --format triton -o models/p --json"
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
        ("dali.py --model net.onnx -o folder", 1, "takes a Keras model"),
        ("dali.py --model lost.onnx -o out.onnx", 2, "neither a file"),
        ("dali.py --sample net.onnx -o out.onnx", 1, "fn.decoders.image"),
        ("dali.py --tolerance 0 -o out.onnx", 1, "Nothing was exported"),
    ],
)
def test_a_failed_export_leaves_nothing(export, line, status, cause):
    done = export(line)

    assert (done.status, cause in done.err) == (status, True), done.err
    assert not {"folder", "out.onnx"} & {x.name for x in Path().iterdir()}


def test_only_a_pipeline_def_can_be_marked():
    with pytest.raises(TypeError, match="above a @pipeline_def"):
        autoserialize(headrace.Pipeline)
