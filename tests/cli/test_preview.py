"""`headrace preview` of pipelines. Data sets are in `test_check.py`."""

import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from support.photos import reference

from headrace import alias, fn, pipeline_def
from headrace.cli._pictures import colour_of
from headrace.cli._sheet import Output, Sheet

PROGRAM = """
    from headrace import fn, pipeline_def

    print("noise")

    def plain(root):
        encoded, labels = fn.readers.file(file_root=root)
        return fn.decoders.image(encoded), labels

    def encoded(root):
        return fn.readers.file(file_root=root)

    def broken():
        raise KeyError("boom")

    sizeless = pipeline_def(plain)
    sized = pipeline_def(plain, batch_size=2)
"""
COLOUR = np.array([200, 120, 40])
IMAGE = np.zeros((64, 64, 3), np.uint8)
IMAGE[:32], IMAGE[-1] = COLOUR, 255
# Where a sheet has its first picture.
TOP, LEFT = 19, 6


@pytest.fixture
def program(tmp_path, monkeypatch):
    monkeypatch.setattr(alias, "install", lambda: None)  # it would last for other tests
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "train.py").write_text(textwrap.dedent(PROGRAM))


def drawn(*samples, boxes=None, layout=""):
    """The roles that one sample's outputs were given, and the sheet from its first picture on."""
    outputs = [Output([np.asarray(x)], "" if i else layout) for i, x in enumerate(samples)]
    sheet = Sheet(outputs, 64, (), boxes).draw()
    return [output.role for output in outputs], sheet[TOP:, LEFT:].astype(int)


@pytest.mark.parametrize("name", ["plain", "sizeless", "sized"])
def test_a_function(command, program, photos, name):
    result = command("preview", f"train.py:{name}", "--arg", f"root={photos}", "-n", 5, "--json")
    report = result.json()
    assert (result.status, report["outputs"], len(report["samples"])) == (0, ["image", "label"], 5)
    first = report["samples"][0]
    assert first["source"].split("/")[-2] == first["label"]
    assert reference(Path("headrace-preview.png").read_bytes()).std() > 20


def test_a_serialized_pipeline(command, photos):
    @pipeline_def(batch_size=4)
    def stored():
        return fn.decoders.image(fn.readers.file(file_root=photos)[0])

    stored().serialize(filename="pipe.json")
    result = command("preview", "pipe.json", "-o", "out.png")
    assert result.status == 0 and "out.png" in result.out
    assert reference(Path("out.png").read_bytes()).shape[1] > 700


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["train.py"], 2, "train.py:FUNCTION"),
        (["absent.py:f"], 2, "does not exist"),
        (["train.py:sizd"], 2, "sized"),
        (["train.py:plain"], 1, "--arg"),
        (["train.py:plain", "--arg", "root"], 2, "NAME=VALUE"),
        (["train.py:broken"], 1, "boom"),
        (["train.py:sized", "-o", "train.py"], 2, ".png"),
        (["train.py:sized", "--size", "99999"], 2, "megapixels"),
    ],
)
def test_mistakes(command, program, arguments, status, message):
    result = command("preview", *arguments)
    assert result.status == status and message in result.err


def test_encoded_bytes_cannot_be_drawn(command, program, photos):
    assert "need a decoder" in command("preview", "train.py:encoded", f"--arg=root={photos}").err


@pytest.mark.parametrize(
    ("mean", "std"),
    [(0, 1), (0, 255), (127.5, 127.5), ([123.7, 116.3, 103.5], [58.4, 57.1, 57.4]), (100, 10)],
)
@pytest.mark.parametrize("layout", ["CHW", ""])
def test_normalisation_is_undone(mean, std, layout):
    planes = ((IMAGE - np.array(mean)) / std).astype(np.float32).transpose(2, 0, 1)
    roles, sheet = drawn(planes, layout=layout)
    assert roles == ["image"] and abs(sheet[:64, :64] - IMAGE).max() <= 1


@pytest.mark.parametrize(
    ("box", "form"),
    [
        ([0.25, 0.5, 0.75, 1], None),
        ([16, 32, 48, 64], None),
        ([16, 32, 32, 31.9], None),
        ([16, 32, 32, 32], "xywh"),
    ],
)
def test_boxes(box, form):
    roles, sheet = drawn(IMAGE, np.float32([box]), np.int32([3]), boxes=form)
    colour = np.round(np.array(colour_of(3)) * 255)
    assert roles == ["image", "boxes", "label"]
    assert abs(sheet[55, [16, 47]] - colour).max() <= 1 and not sheet[55, [15, 20, 48]].any()


def test_a_mask_tints_its_labels_alone():
    mask = np.zeros((64, 64, 1), np.int32)
    mask[40:50, 10:30] = 2
    roles, sheet = drawn(IMAGE, mask)
    assert roles == ["image", "mask"]
    np.testing.assert_array_equal((sheet[:64, :64] != IMAGE).any(axis=2), mask[..., 0] == 2)


@pytest.mark.parametrize("layout", ["FHWC", "FCHW", "CFHW"])
def test_video_frames_run_from_first_to_last(layout):
    video = np.broadcast_to(np.uint8(np.arange(11) * 20)[:, None, None, None], (11, 48, 48, 3))
    roles, sheet = drawn(video.transpose(["FHWC".index(x) for x in layout]), layout=layout)
    assert roles == ["video"] and sheet[9, 9:300:50, 0].tolist() == [0, 40, 80, 120, 160, 200]


def test_a_tone_is_drawn_at_its_height():
    roles, sheet = drawn(np.sin(np.arange(8000, dtype=np.float32) * np.pi / 4))
    # A quarter of the way up the 36 rows that are under the waveform.
    assert roles == ["sound"] and sheet[12:48, 40].sum(axis=1).argmax() in (26, 27)


@pytest.mark.parametrize("shape", [(1, 1, 3), (3, 900, 1), (9, 9), (5, 6, 7), (2, 3, 4, 5), (300,)])
@pytest.mark.parametrize("value", [0, np.nan, np.inf, -1e30])
def test_odd_samples(shape, value):
    with np.errstate(all="ignore"):
        assert drawn(np.full(shape, value, np.float32), np.full((2, 4), value))[1].ndim == 3
