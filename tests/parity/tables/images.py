"""Decoders, resizes, crops, flips and casts."""

import numpy as np
from parity.data import FILTERS, FLOAT, FLOAT16, UINT8, encode, flags, noise, samples
from parity.runner import Call, Each, Named
from parity.table import Table

FILES = [
    encode(noise((18, 21, 3)), "JPEG", quality=90, subsampling="4:4:4"),
    encode(noise((20, 17, 3)), "JPEG", quality=90, subsampling="4:2:0"),
    encode(noise((12, 16)), "JPEG", quality=90),
    encode(noise((11, 14, 3)), "PNG"),
]
RGBA = encode(noise((5, 6, 4)), "PNG")


def tolerance(call, expected):
    floats = expected.dtype.kind == "f"
    largest = float(abs(expected).max(initial=0)) if floats else 0
    if call.operator in ("resize", "resize_crop_mirror", "random_resized_crop"):
        # Sums differ in their last bits, so a value near a half may round either way.
        return 1e-5 * largest if floats else 1
    if call.operator == "crop_mirror_normalize" and {"mean", "std"} & call.arguments.keys():
        # DALI folds the shift into the mean, which moves the last bit.
        return 2 * np.finfo(expected.dtype).eps * largest if floats else 1
    return 0


TABLE = Table(tolerance)
add, on_images = TABLE.add, TABLE.on_images
for suffix in ("", "_crop", "_random_crop", "_slice"):
    TABLE.excuse(f"decoders.image{suffix}", "adjust_orientation", reason="new in DALI 2.2")
    TABLE.excuse(f"decoders.image{suffix}", "dtype", "palette_indices", reason="DALI lacks them")
    TABLE.excuse(f"experimental.decoders.image{suffix}", "palette_indices", reason="DALI lacks it")
TABLE.excuse("io.file.read", reason="it needs files, so tests/readers/storage compares it")
TABLE.excuse("peek_image_shape", "adjust_orientation", reason="new in DALI 2.2")
for added in ("barrier", "epoch", "step"):
    TABLE.excuse(added, reason="DALI has none")
TABLE.excuse("readers.file", reason="compared epoch by epoch in the iterators' tests")
for reader in ("readers.coco", "readers.numpy", "readers.parquet", "experimental.readers.fits"):
    TABLE.excuse(reader, reason="its own tests write the files, and compare with DALI where it can")
for reader in ("tfrecord", "mxnet", "lmdb", "caffe", "caffe2", "webdataset"):
    TABLE.excuse(f"readers.{reader}", reason="likewise, in the tests of record files")


def decoder_calls():
    hints = {
        "affine": False,
        "device_memory_padding": 0,
        "device_memory_padding_jpeg2k": 1,
        "host_memory_padding": 0,
        "host_memory_padding_jpeg2k": 1,
        "hw_decoder_load": 0.9,
        "hybrid_huffman_threshold": 0,
        "jpeg_fancy_upsampling": True,
        "memory_stats": False,
        "preallocate_height_hint": 9,
        "preallocate_width_hint": 9,
        "use_fast_idct": False,
    }
    cache = {"batch_copy": False, "debug": False, "size": 1, "threshold": 1, "type": "threshold"}
    cache = {f"cache_{name}": value for name, value in cache.items()}
    whole = {"random_area": 1.0, "random_aspect_ratio": [0.1, 10.0], "num_attempts": 0, "seed": 3}
    for name, arguments in [
        ("image", cache),
        ("image_crop", {}),
        ("image_random_crop", whole),
        ("image_slice", {"start": [0, 0]}),
    ]:
        arguments = arguments | hints | {"output_type": Named("BGR")}
        TABLE.put(f"decoders.{name}(hints)", Call(f"decoders.{name}", (FILES,), arguments))

    add("decoders.image", FILES)
    for colour in ("GRAY", "YCbCr"):
        add("decoders.image", FILES, output_type=Named(colour))
    add("decoders.image", [*FILES, RGBA], output_type=Named("ANY_DATA"))
    add("peek_image_shape", [*FILES, RGBA])
    add("peek_image_shape", FILES, dtype=FLOAT)

    places = Each([0, 1, 0.3, 0.5])
    add("decoders.image_crop", FILES, crop=(6, 7))
    add("decoders.image_crop", FILES, crop=(6, 7), rounding="truncate")
    add("decoders.image_crop", FILES, crop=Each([[3, 4], [9, 2], [0, 5], [11, 14]]))
    add("decoders.image_crop", FILES, crop_h=5, crop_w=Each([3, 4, 5, 6]), crop_pos_x=places)
    add("decoders.image_crop", FILES, crop_d=1, crop_h=5, crop_w=4, crop_pos_y=0.8, crop_pos_z=0.0)

    def image_slice(*inputs, **arguments):
        add("decoders.image_slice", FILES, *inputs, **arguments)

    def rows(*pair, dtype="float32"):
        return [np.array(pair, dtype)] * len(FILES)

    image_slice(start=[9, 2], end=[13, 7])
    image_slice(start=[2, 9], shape=[5, 3], axis_names="HW")
    image_slice(start=flags([1, 2], [3, 4], [0, 0], [9, 1]), shape=4)
    image_slice(rel_start=[0.25, 0.5], rel_end=[0.75, 0.85])
    image_slice(rel_start=[0.7, 0.6], rel_shape=[0.3, 0.4])
    image_slice(rel_start=[0.5, 0.25], shape=[3, 4])
    image_slice(start=[1, 2], rel_shape=Each([[0.5, 0.2], [0.1, 0.3], [0.25, 0.25], [0.3, 0.1]]))
    image_slice(end=[2], axes=[-1])
    image_slice(start=[1], end=[3], axes=flags([0], [1], [-1], [-2]))
    image_slice(rows(0.25, 0.1), rows(0.5, 0.35), note="shares")
    image_slice(rows(2, 1, dtype="int64"), rows(3, 5, dtype="int64"), note="pixels")
    image_slice(rows(2.5, 1.4), rows(0.25, 0.5), normalized_anchor=False)
    image_slice(rows(0.25, 0.5), rows(2.5, 3.4), normalized_shape=False)


def resize_calls():
    def resize(*where, **arguments):
        on_images("resize", *where, **arguments)

    for name in FILTERS:
        interp_type = Named(f"INTERP_{name}")
        resize(size=(4, 17), interp_type=interp_type)
        resize(size=(4, 5), interp_type=interp_type, antialias=False)
        resize("HWC", "float32", size=(13, 3), interp_type=interp_type)
        resize("DHWC", size=(2, 7, 4), interp_type=interp_type)
    for layout in ("CHW", "FHWC", "FCHW", "CFHW"):
        resize(layout, size=(3, 7))
    for layout in ("DHWC", "CDHW", "FDHWC", "FCDHW", "CFDHW"):
        resize(layout, size=(5, 3, 2), save_attrs=True)
    for layout in ("HWC", "FHWC", "FDHWC"):
        resize(layout, named=False, size=3)
    for stored in ("uint16", "int16"):
        resize("HWC", stored, size=(5, 6), interp_type=Named("INTERP_CUBIC"))
    for mode in ("default", "stretch", "not_larger", "not_smaller"):
        resize(size=(5, 6), mode=mode)
        resize(resize_x=6, mode=mode, max_size=[7, 5])
        resize("DHWC", resize_y=3, resize_z=6, mode=mode)
    resize("DHWC", resize_shorter=2)
    resize(size=(5, 4), dtype=FLOAT, save_attrs=True, minibatch_size=1, temp_buffer_hint=9)
    resize(size=Each([[3, 4], [0, 5.5], [-6, 0]]))
    resize(size=(4.4, -5.6))
    resize(size=(0.2, 3))
    resize(size=0)
    resize(resize_shorter=5)
    resize(resize_shorter=5, subpixel_scale=False)
    resize(resize_shorter=Each([4, 6, 5]), max_size=8)
    resize(resize_longer=Each([4, 6.5, 15]))
    resize(resize_x=Each([3, 0, 7]), resize_y=Each([0, 4, -5]))
    resize(size=(4, 16), min_filter=Named("INTERP_GAUSSIAN"), mag_filter=Named("INTERP_NN"))
    resize(size=(4, 16), interp_type=Named("INTERP_CUBIC"), mag_filter=Named("INTERP_LINEAR"))
    resize(size=(4, 16), min_filter=Each([0, 3, 5], "filter"), mag_filter=Each([2, 1, 3], "filter"))
    resize(size=(4, 5), interp_type=Each([0, 2, 5], "filter"))
    resize(size=5, roi_start=(1.5, 2), roi_end=(6, 7.25))
    resize(size=5, roi_start=(6, -3), roi_end=(1, 15))
    resize(size=3, roi_start=(2.25, 3), roi_end=(2.25, 6))
    resize(resize_x=5, roi_start=0.1, roi_end=Each([[1, 0.5], [0.6, 1], [1, 1]]), roi_relative=True)
    resize("DHWC", size=3, roi_start=(0.5, 1, 4), roi_end=(2.5, 3, 0))
    empty = [noise(shape) for shape in [(0, 5, 3), (4, 0, 3), (0, 0, 3), (4, 5, 3)]]
    for arguments in ({"size": 2}, {"resize_x": 2}, {"resize_shorter": 2}):
        add("resize", empty, layout="HWC", note="empty", **arguments)

    filtering = {
        "antialias": False,
        "dtype": FLOAT,
        "interp_type": Named("INTERP_CUBIC"),
        "mag_filter": Named("INTERP_LANCZOS3"),
        "min_filter": Named("INTERP_GAUSSIAN"),
        "minibatch_size": 2,
        "temp_buffer_hint": 9,
    }
    # With no attempts, the window is the whole image, so the pixels can be compared.
    whole = {"random_area": 1.0, "random_aspect_ratio": [0.1, 10.0], "num_attempts": 0}
    for layout in ("HWC", "CHW", "FHWC", "FCHW", "CFHW"):
        on_images("random_resized_crop", layout, size=(3, 7), **whole)
    on_images("random_resized_crop", size=(3, 14), seed=1, **whole, **filtering)

    def fused(*where, **arguments):
        on_images("resize_crop_mirror", *where, **arguments)

    fused(resize_shorter=6, crop=(4, 5), mirror=flags(1, 2, 3))
    fused(resize_longer=16, crop_h=4, crop_w=5, crop_pos_x=0.2, crop_pos_y=Each([0, 1, 0.4]))
    fused(resize_x=-7, resize_y=6, crop=(3, 4), rounding="truncate", mirror=1)
    fused(size=(4, 5), crop=(6, 8))
    fused(size=(4, 16), crop=(3, 7), **filtering)
    fused(size=9, mode="not_smaller", max_size=10, subpixel_scale=False, crop=(4, 4))
    fused(size=6, roi_start=0.2, roi_end=0.9, roi_relative=True, crop=(4, 3))
    fused("FCHW", size=5, crop=(3, 4))  # DALI mirrors the wrong axis of such layouts
    fused("DHWC", resize_z=5, crop_d=3, crop_h=3, crop_w=4, crop_pos_z=1.0, mirror=flags(4, 7))


def crop_calls():
    places = Each([0, 1, 0.35])
    for operator in ("crop", "crop_mirror_normalize"):
        keep = {} if operator == "crop" else {"output_layout": "", "dtype": UINT8}

        def crop(*where, operator=operator, keep=keep, **arguments):
            on_images(operator, *where, **(keep | arguments))

        crop()
        crop(crop=(4, 5))
        crop(crop=(4.9, 0), rounding="truncate")
        crop(crop=Each([[2, 3], [12, 8], [-1, 4]]), crop_pos_x=places, crop_pos_y=0.7)
        crop(crop_h=Each([2, 3, 4]), crop_w=3, crop_pos_y=places)
        crop(crop=(10, 10), out_of_bounds_policy="trim_to_shape")
        crop(crop=(10, 10), out_of_bounds_policy="pad", rounding="truncate")
        crop(crop=(3, 14), out_of_bounds_policy="pad", fill_values=[1, 127.5, 3], crop_pos_x=places)
        crop("CHW", crop=(10, 3), out_of_bounds_policy="pad", fill_values=[1, 2, 3])
        crop("DHWC", crop=(5, 2, 3), out_of_bounds_policy="pad", fill_values=7)
        crop("DHWC", named=False, crop=(2, 2, 3))
        for layout in ("DHWC", "CDHW", "FHWC", "FCHW", "CFHW"):
            crop(layout, crop_d=2, crop_h=3, crop_w=2, crop_pos_z=Each([1, 0.2]))
        for dtype in (FLOAT, FLOAT16):
            crop(crop=(2, 3), dtype=dtype)
        crop("HWC", "float32", crop=(4, 5), dtype=UINT8)
        empty = [noise((0, 5, 3)), noise((4, 0, 3))]
        add(operator, empty, note="empty", crop=(2, 2), out_of_bounds_policy="pad", fill_values=5)
    for stored in ("int8", "uint16", "int16", "uint32", "int64", "float16", "float64"):
        on_images("crop", "HWC", stored, crop=(2, 3))

    def normalize(*where, **arguments):
        on_images("crop_mirror_normalize", *where, **({"crop": (3, 4)} | arguments))

    imagenet = {"mean": [123.7, 116.3, 103.5], "std": [58.4, 57.1, 57.4]}
    normalize(mirror=flags(0, 1, 2), **imagenet)
    normalize(mirror=1, dtype=FLOAT16, output_layout="HWC", pad_output=True, **imagenet)
    normalize(mean=128.0, std=[1, 2, 3], output_layout="WCH")
    normalize(mean=Each([[1, 2, 3], [4, 5, 6], [7, 8, 9]]), std=Each([[2], [3], [4]]))
    normalize(scale=64.0, shift=128.0, dtype=UINT8, **imagenet)
    normalize(scale=100.0, dtype=Named("INT8"), **imagenet)
    normalize(mean=[1, 2, 3, 0], std=[2, 2, 2, 1], pad_output=True)
    normalize(pad_output=True, fill_values=9)
    for fill in (9, [7, 8, 9], [6, 7, 8, 9]):
        padding = {"out_of_bounds_policy": "pad", "fill_values": fill, "pad_output": True}
        normalize(crop=(2, 12), mirror=flags(1, 1, 0), crop_pos_x=0.3, **padding, **imagenet)
    for layout, wanted in [("FHWC", "FCHW"), ("DHWC", "CDHW"), ("FDHWC", "CFDHW"), ("CHW", "HWC")]:
        normalize(layout, output_layout=wanted, mirror=1, mean=100.0, std=3.0)
    for stored in ("uint16", "int16", "int32", "float16", "float32"):
        normalize("HWC", stored, **imagenet)


def flip_and_cast_calls():
    on_images("flip")
    on_images("flip", horizontal=flags(0, 1, 2), vertical=flags(1, 0, 1))
    for layout in ("CHW", "FHWC", "FCHW", "DHWC", "CDHW", "FDHWC", "FCDHW"):
        on_images("flip", layout, horizontal=0, vertical=1, depthwise=1)
    on_images("flip", "FHWC", named=False, depthwise=flags(1, 0))
    for stored in ("int8", "uint16", "int32", "uint64", "float32", "float64"):
        on_images("flip", "FHWC", stored)
    add("flip", [noise((0, 5, 3)), noise((2, 3, 3))], note="empty")

    reals = [0, 0.3, 0.5, 0.7, 1.5, 2.5, -0.4, -0.5, -2.5, 127.5, 300, -300, 2049.5, 60000]
    wholes = [0, 1, -1, 127, 128, 256, -129, 40000, -40000]
    sources = {
        "float16": np.array(reals, np.float16),
        "float32": np.array([*reals, 0.49999997], np.float32),
        "float64": np.array(reals, np.float64),
        "int64": np.array(wholes, np.int64),
        "uint8": np.array([0, 1, 127, 128, 255], np.uint8),
        "bool": np.array([False, True]),
    }
    integers = [f"{sign}INT{bits}" for sign in ("U", "") for bits in (8, 16, 32, 64)]
    for stored, values in sources.items():
        for name in (*integers, "FLOAT16", "FLOAT", "FLOAT64", "BOOL"):
            add("cast", [values, values[:0]], note=stored, dtype=Named(name))
    on_images("cast", "FHWC", dtype=FLOAT)
    add("cast", [np.array(2.5, np.float32)], note="scalar", dtype=UINT8)


def certain_random_calls():
    """Calls whose result is certain. They pin down shapes, types and layouts."""
    add("random.coin_flip", probability=1.0, seed=5)
    add("random.coin_flip", probability=Each([0, 1, 1.5]), shape=[2, 3], dtype=Named("BOOL"))
    add("random.coin_flip", probability=Each([1, 0, 1]), shape=flags([2], [3], [0]), dtype=UINT8)
    add("random.coin_flip", samples("FHWC"), layout="FHWC", note="like", probability=-1.0)
    add("random.uniform", values=[1.5], seed=5)
    add("random.uniform", values=Each([[2.5], [300, 400], [-1]]), shape=4, dtype=UINT8)
    add("random.uniform", values=[-2.5], shape=flags([1, 2], [2, 1], [0, 3]), dtype=Named("INT64"))
    add("random.uniform", samples("FHWC"), layout="FHWC", note="like", values=[3.0])


decoder_calls()
resize_calls()
crop_calls()
flip_and_cast_calls()
certain_random_calls()
