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


def test_no_sample_is_left_out_without_a_word(export, photos):
    first, second = sorted(photos.glob("*/*"))[:2]
    line = "train.py -o out.onnx --json --sample {} --sample {}"

    assert export(line.format(first, second)).json()["samples"] == 2
    for pair in (photos, first), (first, photos), (photos, photos):
        done = export(line.format(*pair))
        assert (done.status, "the only --sample" in done.err) == (2, True)


@pytest.mark.parametrize("declared", ["", ", dtype=types.FLOAT, ndim=1"])
def test_a_file_is_no_sample_of_an_input_that_is_not_decoded(export, declared):
    Path("plain.py").write_text(
        "from headrace import fn, types\n"
        f"def doubled():\n    return fn.external_source(name='x'{declared}) * 2"
    )

    done = export("plain.py:doubled -o out.onnx --sample net.onnx")

    assert (done.status, "'x' is not decoded" in done.err) == (1, True)
