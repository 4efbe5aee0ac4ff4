"""JPEGs are decoded on the GPU to libjpeg-turbo's pixels."""

import numpy as np
import pytest
from support import gpus, jpegs
from support.photos import encode, write_folder
from support.pipes import make, run_op, samples_of

import headrace
from headrace import fn, pipeline_def, types

SAMPLINGS = [
    [(1, 1)],
    [(1, 1)] * 3,
    *([luma, (1, 1), (1, 1)] for luma in [(2, 1), (1, 2), (2, 2), (4, 1), (3, 1), (1, 4), (4, 2)]),
    [(2, 2), (2, 1), (1, 2)],
]


def as_arrays(files):
    return [np.frombuffer(file, np.uint8) for file in files]


def decode(files, operator=fn.decoders.image, *inputs, **arguments):
    def graph(*nodes):
        return operator(*nodes, device="mixed", **arguments)

    (batch,) = make(graph, as_arrays(files), *inputs).run()
    assert type(batch) is headrace.tensors.TensorListGPU
    return samples_of(batch.as_cpu())


@pytest.mark.parametrize("restart", [0, 1, 5])
@pytest.mark.parametrize("sampling", SAMPLINGS, ids=str)
def test_whole_images_and_windows_match_pillow(sampling, restart):
    sizes = (1, 1), (7, 3), (16, 16), (33, 65), (50, 290)
    files = [jpegs.synthetic(*size, sampling, restart=restart, seed=size[1]) for size in sizes]
    expected = [jpegs.pillow_pixels(file) for file in files]
    rng = np.random.default_rng(restart)

    for got, image in zip(decode(files), expected, strict=True):
        np.testing.assert_array_equal(got, image)
    for _ in range(3):  # these find the index
        starts = [rng.integers(0, size).astype(np.int32) for size in sizes]
        shapes = [
            rng.integers(1, size - x + 1, dtype=np.int32)
            for size, x in zip(sizes, starts, strict=True)
        ]
        windows = decode(files, fn.decoders.image_slice, starts, shapes, axis_names="HW")
        for got, image, (y, x), (height, width) in zip(
            windows, expected, starts, shapes, strict=True
        ):
            np.testing.assert_array_equal(got, image[y : y + height, x : x + width])


@pytest.mark.parametrize(
    "options",
    [
        {"shortest_code": 12},
        {"tables": (0, 1, 2)},
        {"density": 3, "largest": 1000, "quantiser": (1,) * 64},
        {"quantiser": (300,) * 64, "largest": 2},
        {"restart": 2, "before_markers": b"\xff\xff"},
        {"ids": b"RGB", "preamble": b""},
    ],
    ids=lambda options: "+".join(options),
)
def test_unusual_streams_match_the_cpu(options):
    files = [jpegs.synthetic(40, 150, seed=seed, **options) for seed in range(3)]

    for got, expected in zip(
        decode(files), run_op(fn.decoders.image, as_arrays(files)), strict=True
    ):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("colour", [types.RGB, types.BGR, types.GRAY, types.YCbCr])
def test_a_batch_may_mix_jpegs_with_files_that_a_library_decodes(colour):
    picture = jpegs.photo(70, 90)
    files = [jpegs.save(picture), encode(picture, "PNG"), jpegs.save(picture, "L")]
    files.append(jpegs.save(picture, progressive=True))
    on_cpu = run_op(lambda x: fn.decoders.image(x, output_type=colour), as_arrays(files))

    for got, expected in zip(decode(files, output_type=colour), on_cpu, strict=True):
        np.testing.assert_array_equal(got, expected)


@pytest.mark.parametrize("orientation", range(2, 9))
def test_exif_turns_the_image(orientation):
    from PIL import Image, ImageOps

    exif = Image.Exif()
    exif[0x0112] = orientation
    file = jpegs.save(jpegs.photo(37, 52), exif=exif)
    expected = Image.fromarray(jpegs.pillow_pixels(file))
    expected.getexif()[0x0112] = orientation

    np.testing.assert_array_equal(decode([file])[0], ImageOps.exif_transpose(expected))


def test_damaged_scans_give_the_cpus_pixels_or_an_error():
    rng = np.random.default_rng(0)
    good = jpegs.save(jpegs.photo(64, 200), quality=90)
    agreed = 0
    for _ in range(60):
        file = bytearray(good)
        file[rng.integers(jpegs.scan_start(good), len(good) - 2)] = rng.integers(256)
        try:
            expected = run_op(fn.decoders.image, as_arrays([file]))[0]
        except headrace.DataError:
            with pytest.raises(headrace.DataError):
                decode([file])
        else:
            np.testing.assert_array_equal(decode([file])[0], expected)
            agreed += 1
    assert agreed > 10


@pipeline_def(batch_size=8, num_threads=2, seed=3)
def train(root, device, dtype=types.FLOAT, layout="CHW"):
    files, labels = fn.readers.file(file_root=root, random_shuffle=True, name="Reader")
    images = fn.resize(fn.decoders.image_random_crop(files, device=device), size=(48, 61))
    mirror, mean, std = fn.random.coin_flip(), [120, 110, 100], [60, 50, 55]
    images = fn.crop_mirror_normalize(
        images, mirror=mirror, mean=mean, std=std, dtype=dtype, output_layout=layout
    )
    return images, labels if device == "cpu" else labels.gpu()


@pytest.mark.parametrize("index", ["0", "1"])
@pytest.mark.parametrize(
    ("dtype", "layout"), [(types.FLOAT, "CHW"), (types.FLOAT16, "HWC"), (types.INT8, "CHW")]
)
def test_training_batches_are_the_cpus_bit_for_bit(photos, monkeypatch, index, dtype, layout):
    monkeypatch.setenv("HEADRACE_JPEG_INDEX", index)
    cpu, gpu = (train(photos, device, dtype, layout) for device in ("cpu", "mixed"))

    for _ in range(7):
        for expected, got in zip(cpu.run(), gpu.run(), strict=True):
            assert got.as_cpu().as_array().tobytes() == expected.as_array().tobytes()


@pytest.mark.parametrize("policy", ["raise", "skip", "replace"])
@pytest.mark.filterwarnings("ignore:.*bad sample")
@pytest.mark.filterwarnings("ignore:.*0005.jpg")
def test_a_truncated_file_is_treated_as_on_the_cpu(tmp_path, policy):
    path = sorted(write_folder(tmp_path, 8).rglob("*.jpg"))[5]
    path.write_bytes(path.read_bytes()[:-300])
    cpu, gpu = (train(tmp_path, device, on_error=policy) for device in ("cpu", "mixed"))

    if policy == "raise":
        with pytest.raises(headrace.DataError, match=r"0005\.jpg"):
            gpu.run()
        return
    for expected, got in zip(cpu.run(), gpu.run(), strict=True):
        assert type(got) is headrace.tensors.TensorListGPU
        np.testing.assert_array_equal(got.as_cpu().as_array(), expected.as_array())
    assert [bad.source for bad in gpu.bad_samples] == [str(path)]


def test_a_batch_takes_four_launches_and_no_allocation(photos, simulator):
    pipe = train(photos, "mixed", prefetch_queue_depth=1)
    for _ in range(6):
        pipe.run()
    names = "cuLaunchKernel", "cuMemAlloc_v2", "cuMemHostAlloc", "cuMemFree_v2"

    def counts():
        return np.array([simulator.simulator_count(name.encode()) for name in names])

    before = counts()
    for _ in range(5):
        pipe.run()
    launches, *allocations = counts() - before

    assert launches == 5 * (4 + 1)  # and one for the labels
    assert gpus.kind == "sanitized" or not any(allocations)
