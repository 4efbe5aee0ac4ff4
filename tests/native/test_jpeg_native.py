"""The JPEG decoder against Pillow, under the sanitizers and on ARM, through jpeg_check.cpp."""

import functools
import platform
import struct
from types import SimpleNamespace

import numpy as np
import pytest
from support import jpegs
from support.jpegs import END, photo, save, synthetic
from support.native import run_program

pytestmark = pytest.mark.native

FULL = (1, 1)
SAMPLINGS = {
    "444": (FULL, FULL, FULL),
    "422": ((2, 1), FULL, FULL),
    "420": ((2, 2), FULL, FULL),
    "440": ((1, 2), FULL, FULL),
    "411": ((4, 1), FULL, FULL),
    "410": ((4, 2), FULL, FULL),
    "tall": ((1, 4), FULL, FULL),
    "two_by_four": ((2, 4), FULL, FULL),
    "thirds": ((3, 1), FULL, FULL),
    "mixed": ((2, 2), (2, 1), (1, 2)),
    "small_luma": (FULL, (2, 2), FULL),
    "all_doubled": ((2, 1),) * 3,
    "grey": (FULL,),
    "grey_2x2": ((2, 2),),
}


def adobe(transform):
    return jpegs.segment(0xEE, b"Adobe\0d\0\0\0\0" + bytes([transform]))


def write(folder, files, *, pixels=False):
    for name, file in files.items():
        (folder / f"{name}.jpg").write_bytes(file)
        if pixels:
            (folder / f"{name}.rgb").write_bytes(jpegs.pillow_pixels(file).tobytes())
            (folder / f"{name}.grey").write_bytes(jpegs.pillow_pixels(file, "L").tobytes())


def check(mode, folder, files, *args, flavour="address"):
    write(folder, files, pixels=mode == "pixels")
    output = run_program("jpeg_check", mode, str(folder), *args, flavour=flavour)
    assert output.splitlines()[-1] == f"{len(files)} files checked"
    return output


def describe(folder, files):
    numbers = ["probed", "height", "width", "components", "precision", "orientation", "native"]
    numbers.append("index_bytes")
    described = {}
    for line in check("describe", folder, files).splitlines()[:-1]:
        name, *values, fault, detail = line.split("\t")
        fields = dict(zip(numbers, map(int, values), strict=True))
        described[name] = SimpleNamespace(**fields, fault=fault, detail=detail)
    return described


def faults(folder, files):
    return {name: found.fault for name, found in describe(folder, files).items()}


@functools.cache
def photographs():
    image = photo(131, 203)
    return {
        "444": save(image, quality=96, subsampling=0, optimize=True),
        "422": save(image, quality=85, subsampling=1),
        "420": save(image, quality=90, subsampling=2, optimize=True),
        "poor": save(image, quality=5),
        "grey": save(image, "L", quality=92),
        "rgb": save(image, quality=80, keep_rgb=True, subsampling=0),
        "restart_rows": save(image, quality=90, restart_marker_rows=1),
        "restart_mcus": save(image, quality=90, restart_marker_blocks=3),
    }


def samplings():
    files = {name: synthetic(67, 139, sampling) for name, sampling in SAMPLINGS.items()}
    # The filters change at two samples' width, and repeat the last real row and column.
    for name in ("422", "420", "440", "small_luma"):
        for height, width in [
            (1, 1),
            (2, 3),
            (3, 4),
            (4, 5),
            (16, 16),
            (17, 17),
            (18, 34),
            (32, 2),
        ]:
            files[f"{name}_{height}x{width}"] = synthetic(
                height, width, SAMPLINGS[name], seed=width
            )
    return files


def codings():
    size, quartered = (50, 150), SAMPLINGS["420"]
    endings = np.zeros((64 * 3, 64), int)  # blocks that end at each coefficient, full or not
    for i, block in enumerate(endings):
        block[[0, max(i // 3 - 5, 0), i // 3][i % 3] : i // 3 + 1] = (-1) ** i
    return {
        "endings": jpegs.encode(64, 192, endings, [FULL]),
        "empty_blocks": jpegs.encode(400, 400, np.zeros((2500, 64), int), [FULL]),
        "full_blocks": synthetic(*size, density=50, largest=2),
        "long_magnitudes": synthetic(*size, largest=1023, quantiser=[1] * 64),
        "long_codes": synthetic(*size, shortest_code=12),
        "one_table": synthetic(*size, quartered, tables=(0, 0, 0)),
        "three_tables": synthetic(*size, quartered, tables=(3, 0, 2)),
        "wide_quantiser": synthetic(*size, largest=1, quantiser=[300, 260] + [7] * 62),
        **{f"restart_{n}": synthetic(*size, quartered, restart=n) for n in (1, 7, 13, 40, 999)},
        "rgb_by_names": synthetic(*size, quartered, ids=b"RGB", preamble=b""),
        "rgb_by_adobe": synthetic(16, 16, preamble=adobe(0)),
        "ycc_by_adobe": synthetic(16, 16, ids=b"RGB", preamble=adobe(1)),
        "ycc_by_jfif": synthetic(16, 16, ids=b"RGB", preamble=jpegs.JFIF + adobe(0)),
        "ycc_by_default": synthetic(16, 16, ids=(0, 1, 2), preamble=b""),
    }


def untidy_files():
    file = photographs()["422"]
    second = jpegs.find_segments(file)[1][1]
    return {
        "no_huffman_tables": jpegs.without_segments(file, 0xC4),
        "junk_in_headers": file[:second] + b"junk\xff\xff" + file[second:],
        "trailer": file + b"more\xff\xd8" + bytes(range(256)),
        "thumbnail": jpegs.with_segment(file, 0xE5, save(photo(8, 8))),
        "spare_restart": photographs()["restart_rows"][:-2] + b"\xff\xd0" + END,
        "fill": synthetic(50, 150, restart=5, before_markers=b"\xff" * 3),
        "extra_bytes": synthetic(50, 150, restart=5, before_markers=b"\x12\xff\x00\xfe"),
        "many_extra_bytes": synthetic(24, 150, restart=9, before_markers=b"\x55" * 30_000),
    }


def large_files():
    """Scans that take several rounds of blind starts, and rows that go round the ring."""
    noise = np.random.default_rng(1).integers(0, 256, (200, 360, 3), np.uint8)
    stripes = np.tile(noise[:16, :16], (12, 20, 1))  # repeats, so blind starts may never agree
    return {
        "noise": save(noise, quality=100, subsampling=0),
        "long_intervals": save(noise, quality=100, subsampling=0, restart_marker_rows=4),
        "two_intervals": save(noise, quality=100, restart_marker_rows=7),
        "stripes": save(stripes, quality=95),
        "wide": save(photo(100, 1100), quality=90),
    }


@pytest.mark.parametrize("flavour", ["address", "arm"])
@pytest.mark.parametrize("make", [photographs, samplings, codings, untidy_files, large_files])
def test_pixels_are_pillows(tmp_path, make, flavour):
    check("pixels", tmp_path, make(), flavour=flavour)


@pytest.mark.skipif(
    platform.machine() not in ("x86_64", "AMD64"),
    reason="libjpeg-turbo overflows differently on each processor, and we follow x86",
)
@pytest.mark.parametrize("flavour", ["address", "arm"])
def test_overflowing_coefficients_give_pillows_pixels(tmp_path, flavour):
    rng = np.random.default_rng(2)
    first_rows = np.zeros((200, 64), int)
    first_rows[:, [0, 1, 5, 6]] = rng.integers(-1000, 1000, (200, 4))
    first_rows[::7, 2] = 1
    smooth = np.zeros((200, 64), int)
    smooth[:, :10] = rng.integers(-1000, 1000, (200, 10))
    files = {
        "dense": synthetic(64, 96, density=2, largest=16383, quantiser=rng.integers(1, 256, 64)),
        "sparse": synthetic(64, 96, density=0.02, largest=1023, quantiser=[255] * 64),
        "wide": synthetic(64, 96, quantiser=rng.integers(1, 65536, 64)),
        "first_rows": jpegs.encode(80, 160, first_rows, [FULL], quantiser=[29] * 64),
        "smooth": jpegs.encode(80, 160, smooth, [FULL], quantiser=[8] * 64),
    }
    check("pixels", tmp_path, files, flavour=flavour)


def test_no_truncation_decodes(tmp_path):
    image = photo(40, 72)
    files = {
        "plain": save(image, quality=98, optimize=True),
        "restarts": save(image, quality=90, restart_marker_blocks=2),
        "progressive": save(image, progressive=True),
        "thumbnail": jpegs.with_segment(save(image, "CMYK"), 0xE5, save(photo(8, 8))),
    }
    check("truncate", tmp_path, files)


@pytest.mark.parametrize(("flavour", "count"), [("address", 150), ("arm", 15)])
def test_changed_files_and_indexes_do_no_harm(tmp_path, flavour, count):
    files = {
        **photographs(),
        "410": synthetic(67, 139, SAMPLINGS["410"], restart=3, density=0.5),
        "exif": with_orientation(save(photo(16, 16), progressive=True), 6),
    }
    check("mutate", tmp_path, files, str(count), flavour=flavour)


def test_faults_are_told_apart(tmp_path):
    file, restarts = photographs()["422"], photographs()["restart_rows"]
    middle = file.index(b"\x55", len(file) // 2)
    table = next(start for marker, start, _ in jpegs.find_segments(file) if marker == 0xC4)
    third, fourth = restarts.index(b"\xff\xd2"), restarts.index(b"\xff\xd3")
    one_block = jpegs.encode(8, 8, np.array([[0] * 63 + [1]]), [FULL], shortest_code=8)
    cases = {
        "nothing": (b"", "empty", "no bytes"),
        "html": (b"<html></html>", "unsupported", "not a JPEG"),
        "hierarchical": (jpegs.with_frame(file, marker=0xC5), "unsupported", "hierarchical"),
        "half": (file[:middle], "truncated", "of 131"),
        "zero_filled": (file[:middle] + bytes(50_000), "truncated", "no end marker"),
        "early_end": (file[:middle] + END, "damaged", "cuts its pixel data short"),
        "stray_fill": (file[:middle] + b"\xff\xff\x00" + file[middle:], "damaged", "a marker cuts"),
        "taller": (jpegs.with_frame(file, size=(140, 203)), "damaged", "at row 136 of 140"),
        "ones": (file[:middle] + b"\xff\x00" * 8 + file[middle:], "damaged", "invalid code"),
        "run_past_block": (
            one_block.replace(b"\xf0\xe1", b"\xf0\xf1")[:-2] + bytes(8) + END,
            "damaged",
            "invalid code",
        ),
        "lost_interval": (restarts[:third] + restarts[fourth:], "damaged", "restart marker"),
        "short_interval": (restarts[: third - 60] + restarts[third:], "damaged", "short"),
        "no_quantiser": (jpegs.without_segments(file, 0xDB), "damaged", "quantisation table"),
        "no_frame": (jpegs.without_segments(file, 0xC0), "damaged", "frame header"),
        "no_width": (jpegs.with_frame(file, size=(8, 0)), "damaged", "size of zero"),
        "seven_bits": (jpegs.with_frame(file, precision=7), "damaged", "7 bits"),
        "too_many_codes": (
            file[: table + 5] + b"\x03\x00\x03" + file[table + 8 :],
            "damaged",
            "Huffman table",
        ),
    }
    found = describe(tmp_path, {name: case[0] for name, case in cases.items()})
    for name, (_, fault, words) in cases.items():
        assert (found[name].fault, words in found[name].detail) == (fault, True), (
            name,
            found[name],
        )


def test_probe_refuses_more_pixels_than_the_data_can_hold(tmp_path):
    file = save(photo(64, 64), "L")[:-2].ljust(100_000, b"\0") + END
    files = {
        hex(marker): jpegs.with_frame(file, marker=marker, size=(20_000, 20_000))
        for marker in (0xC0, 0xC2, 0xC3, 0xC9)
    }
    found = describe(tmp_path, files)
    assert [entry.fault for entry in found.values()] == ["damaged"] * 3 + ["too_large"]
    assert all(not entry.probed and "20000x20000" in entry.detail for entry in found.values())


def test_probe_accepts_the_smallest_possible_files(tmp_path):
    flat = np.full((2000, 2000), 128, np.uint8)
    files = {"two_bits": save(flat, optimize=True), "progressive": save(flat, progressive=True)}
    assert len(files["two_bits"]) < 250 * 250 / 4 + 200
    assert faults(tmp_path, files) == dict.fromkeys(files, "ok")


def test_probe_says_which_files_are_native(tmp_path):
    image = photo(24, 40)
    file = save(image)
    late_height = jpegs.with_frame(file, size=(0, 40))[:-2] + jpegs.segment(0xDC, [0, 24]) + END
    cases = {  # components, precision, native
        "baseline": (file, 3, 8, True),
        "late_height": (late_height, 3, 8, True),
        "progressive": (save(image, progressive=True) + b"trailer", 3, 8, False),
        "cmyk": (save(image, "CMYK"), 4, 8, False),
        "twelve_bits": (jpegs.with_frame(file, marker=0xC1, precision=12), 3, 12, False),
        "arithmetic": (jpegs.with_frame(file, marker=0xC9), 3, 8, False),
        "lossless": (jpegs.with_frame(file, marker=0xC3, precision=16), 3, 16, False),
        "fractional": (synthetic(24, 40, ((3, 1), (2, 1), FULL)), 3, 8, False),
    }
    for name, found in describe(tmp_path, {name: case[0] for name, case in cases.items()}).items():
        assert (found.fault, found.height, found.width) == ("ok", 24, 40), name
        assert (found.components, found.precision, found.native) == cases[name][1:], name


def with_orientation(file, value, order="<", directory=8):
    tiff = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, directory, 2)
    tiff += struct.pack(f"{order}HHII", 0x100, 4, 1, 7)
    tiff += struct.pack(f"{order}HHIHHI", 0x112, 3, 1, value, 0, 0)
    return jpegs.with_segment(file, 0xE1, b"Exif\0\0" + tiff)


def test_probe_reads_valid_orientations_only(tmp_path):
    file = save(photo(8, 8))
    cases = {
        f"{name}_{value}": (with_orientation(file, value, order), value if 1 <= value <= 8 else 1)
        for name, order in [("little", "<"), ("big", ">")]
        for value in range(10)
    }
    cases["none"] = (file, 1)
    cases["outside"] = (with_orientation(file, 6, directory=0xFFFFFFFF), 1)
    cases["after_xmp"] = (jpegs.with_segment(with_orientation(file, 6), 0xE1, b"http://ns"), 6)
    for name, found in describe(tmp_path, {name: case[0] for name, case in cases.items()}).items():
        assert (found.fault, found.orientation) == ("ok", cases[name][1]), name


def test_only_files_that_can_afford_an_index_get_one(tmp_path):
    files = photographs()
    found = describe(tmp_path, files)
    assert found.pop("poor").index_bytes == 0
    for name, entry in found.items():
        assert 0 < entry.index_bytes <= 0.017 * len(files[name]) - 24, name
