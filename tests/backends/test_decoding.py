"""Files through the whole engine: Pillow's pixels, or an error that says what is wrong."""

import os
import struct

import numpy as np
import pytest
from support.photos import encode, picture, reference
from support.pipes import run_op, run_python, samples_of

import headrace
from headrace import fn, pipeline_def

GOOD = encode(picture(0, 120, 160), quality=90)


@pytest.mark.parametrize(
    "options",
    [
        {"subsampling": 0},
        {"subsampling": 1, "optimize": True},
        {"subsampling": 2, "quality": 98},
        {"subsampling": 2, "restart_marker_blocks": 3},
        {"restart_marker_rows": 1, "quality": 20},
        {"progressive": True},
        {"grey": True},
    ],
    ids=str,
)
def test_images_and_windows_are_pillows(target, options):
    options = dict(options)
    channels = 0 if options.pop("grey", False) else slice(None)
    sizes = [(1, 1), (2, 3), (15, 17), (16, 16), (33, 130), (250, 333)]
    files = [encode(picture(h, h, w)[..., channels], **options) for h, w in sizes]
    rng = np.random.default_rng(0)
    starts = [rng.integers(0, size).astype(np.int32) for size in sizes]
    ends = [
        rng.integers(a + 1, np.add(n, 1), dtype="i4") for a, n in zip(starts, sizes, strict=True)
    ]

    def decode(encoded, start, end):
        window = fn.decoders.image_slice(encoded, start=start, end=end, axes=[0, 1])
        return fn.decoders.image(encoded), window

    images, windows = run_op(decode, files, starts, ends)
    for data, image, window, start, end in zip(files, images, windows, starts, ends, strict=True):
        np.testing.assert_array_equal(image, reference(data))
        np.testing.assert_array_equal(window, reference(data)[start[0] : end[0], start[1] : end[1]])


def claiming(height, width):
    at = GOOD.index(b"\xff\xc0") + 5
    return GOOD[:at] + struct.pack(">HH", height, width) + GOOD[at + 4 :]


def cut(data):
    return data[: len(data) * 3 // 4]


BAD = {
    "cut": (lambda path: path.write_bytes(cut(GOOD)), "truncated"),
    "cut and closed": (lambda path: path.write_bytes(cut(GOOD) + b"\xff\xd9"), "truncated|damaged"),
    "cut progressive": (
        lambda path: path.write_bytes(cut(encode(picture(0, 90, 90), progressive=True))),
        "truncated",
    ),
    "cut png": (lambda path: path.write_bytes(cut(encode(picture(0, 90, 90), "PNG"))), "truncated"),
    "page": (lambda path: path.write_text("<!DOCTYPE html><html>404</html>"), "unsupported.*HTML"),
    "huge claim": (lambda path: path.write_bytes(claiming(20000, 20000)), "20000x20000"),
    "empty": (lambda path: path.touch(), "empty"),
    "missing": (lambda path: None, "missing"),
    "folder": (lambda path: path.mkdir(), "folder"),
    "pipe": (os.mkfifo, "not a regular file"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_costs_its_own_batch_and_is_named(tmp_path, case):
    write, reason = BAD[case]
    paths = [tmp_path / f"{index}.jpg" for index in range(6)]
    for path in paths[:3] + paths[4:]:
        path.write_bytes(GOOD)
    write(paths[3])

    @pipeline_def(batch_size=2, num_threads=2)
    def corner():
        encoded, labels = fn.readers.file(files=paths)
        # The window ends long before the damage does.
        return fn.decoders.image_crop(encoded, crop=(8, 8), crop_pos_x=0, crop_pos_y=0), labels

    pipe = corner()
    for _ in range(2):
        assert pipe.run()[1].as_array().ravel().tolist() == [0, 1]
        with pytest.raises(headrace.DataError, match=reason) as caught:
            pipe.run()
        assert caught.value.source == str(paths[3])
        assert f"sample 1 ({paths[3]})" in str(caught.value)
        assert "(test_decoding.py:" in str(caught.value)
        images, labels = pipe.run()
        assert labels.as_array().ravel().tolist() == [4, 5]
        np.testing.assert_array_equal(samples_of(images)[1], reference(GOOD)[:8, :8])


def test_all_bad_samples_of_a_batch_are_listed():
    with pytest.raises(headrace.DataError, match=r"(?s)sample 1: .*Also bad.*sample 3\."):
        run_op(fn.decoders.image, [GOOD, b"junk", GOOD, b"more junk"])


def test_a_file_name_cannot_smuggle_terminal_codes_into_a_message(tmp_path):
    name = str(tmp_path / "a\x1b[2J\nb.jpg")
    with pytest.raises(headrace.DataError) as caught:
        run_op(lambda: fn.readers.file(files=[name]))
    assert "\x1b" not in str(caught.value)
    assert caught.value.source == name


def test_the_pixel_limit_can_be_set(monkeypatch):
    monkeypatch.setenv("HEADRACE_MAX_PIXELS", str(120 * 160 - 1))
    with pytest.raises(headrace.DataError, match=r"120x160.*19,199 pixels.*HEADRACE_MAX_PIXELS"):
        run_op(fn.decoders.image, [GOOD])
    monkeypatch.setenv("HEADRACE_MAX_PIXELS", str(120 * 160))
    assert run_op(fn.decoders.image, [GOOD])[0].shape == (120, 160, 3)


def test_a_result_past_the_size_limit_is_refused():
    with pytest.raises(headrace.DataError, match=r"fn\.resize.*too large.*8 GiB"):
        run_op(lambda x: fn.resize(fn.decoders.image(x), size=(70000, 70000)), [GOOD])


def test_the_target_can_be_forced():
    code = "from support.pipes import make; print(make(lambda: 1).explain())"
    assert "threads (baseline)" in run_python(code, HEADRACE_SIMD="baseline").stdout
    assert "Use one of baseline" in run_python(code, HEADRACE_SIMD="mmx").stderr
