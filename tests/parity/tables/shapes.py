"""Reshaping, joining, slicing, padding and reordering."""

import io

import numpy as np
from parity.data import UINT8, noise, samples
from parity.runner import Each, Named
from parity.table import DRAWS, Table

TABLE = Table()
add, on_images = TABLE.add, TABLE.on_images

EQUAL = [noise((2, 4, 6), seed=seed) for seed in range(3)]
UNEQUAL = [noise((2, 4, 6)), noise((4, 2, 2)), noise((2, 0, 4))]
THIN = [noise((1, 4, 1)), noise((1, 2, 1)), noise((1, 0, 1))]
SCALARS = [np.array(x, np.int32) for x in (4, -5, 6)]


def ints(*rows):
    return Each(rows, "int32")


def reshapes():
    for note, data in {"equal": EQUAL, "unequal": UNEQUAL}.items():
        for arguments in [
            {"shape": [-1]},
            {"shape": [2, -1, 2]},
            {"shape": [2, -1], "layout_": "AB"},
            {"layout_": "ABC"},
            {"layout_": ""},
            {"rel_shape": [0.5, -1]},
            {"rel_shape": [0.5, 2, 1]},
            {"src_dims": [2, 0, 1]},
            {"src_dims": [-1, 1, 0, 2], "rel_shape": [2, 1, 0.5, 1]},
            {"shape": ints([2, -1], [-1, 4], [-1, 1])},
            {"rel_shape": Each([[0.5, -1], [-1, 1], [1, -1]])},
        ]:
            add("reshape", data, layout="HWC", note=note, **arguments)
        for arguments in [
            {"dtype": Named("INT16")},
            {"dtype": Named("INT8")},
            {"dtype": Named("UINT32"), "shape": [-1, 2], "layout_": "AB"},
            {"dtype": Named("UINT16"), "rel_shape": [0.5, 1, 1]},
            {"dtype": Named("UINT16"), "src_dims": [-1, 0, 1, 2], "rel_shape": [1, 1, 1, 0.5]},
            {"shape": [-1]},
        ]:
            add("reinterpret", data, layout="HWC", note=note, **arguments)
        for arguments in [
            {},
            {"perm": [2, 0, 1]},
            {"perm": [1, 0, 2], "transpose_layout": False},
            {"perm": [0, 2, 1], "output_layout": "ABC"},
        ]:
            add("transpose", data, layout="HWC", note=note, **arguments)
        add("copy", data, layout="HWC", note=note)
        add("per_frame", data, note=note)
        add("per_frame", data, layout="HWC", note=note, replace=True)
        add("expand_dims", data, layout="HWC", note=note, axes=[4, 0], new_axis_names="XF")
        add("expand_dims", data, layout="HWC", note=note, axes=1)
        for axis in (0, 1, -1):
            add("cat", data, data, data, layout=("HWC",) * 3, note=note, axis=axis)
        for axis in (0, 2, -1):
            add("stack", data, data, layout="HWC", note=note, axis=axis)
        add("stack", data, data, layout="HWC", note=note, axis=1, axis_name="F")
    add("reshape", EQUAL, rel_shape=[0.5, 1, 1, -1])
    shapes = [np.array(x, np.int64) for x in ([6, 8], [-1, 4], [0, 3])]
    add("reshape", UNEQUAL, shapes, note="input")
    add("reshape", [noise((1, 1))] * 3, note="scalar", shape=[])
    add("reinterpret", samples("HWC", "float32"), note="float", dtype=UINT8)
    add("reinterpret", SCALARS, note="scalar", dtype=Named("UINT32"))
    add("reinterpret", SCALARS, note="scalar", dtype=UINT8, shape=[4])
    add("expand_dims", SCALARS, note="scalar", axes=[0, 1], new_axis_names="AB")
    add("squeeze", THIN, layout="HWC", axes=[2, 0])
    add("squeeze", THIN, layout="HWC", axis_names="H")
    add("squeeze", [noise((3, 0))] * 3, note="empty", axes=0)
    add("stack", SCALARS, SCALARS[::-1], note="scalar", axis_name="A")
    add("cat", THIN, THIN[::-1], layout="HWC", axis_name="W")
    add("cat", THIN, note="alone")


def slices():
    anchors = [np.array(x, np.float32) for x in ([0.1, 0.2], [0, 0.5], [0.25, 0.25])]
    extents = [np.array(x, np.float32) for x in ([0.5, 0.5], [1, 0.5], [0.3, 0.6])]
    whole = [np.array(x, np.int64) for x in ([1, 2], [0, 3], [4, 1])]
    images = samples()
    add("slice", images, anchors, extents, layout="HWC", note="shares")
    add("slice", images, whole, whole[::-1], layout="HWC", note="pixels", axes=[0, 1])
    pixels = [[x * 6 for x in given] for given in (anchors, extents)]
    add("slice", images, *pixels, normalized_anchor=False, normalized_shape=False)
    for layout in ("HW", "HWC", "DHWC"):
        on_images("slice", layout, named=False, start=[1, 2], shape=[3, 2])
    for arguments in [
        {"start": [1, 2]},
        {"rel_start": [0.2, 0.3], "rel_end": [0.9, 0.8]},
        {"start": [1], "end": [3], "axis_names": "C"},
        {"rel_shape": [0.5, 0.7], "axes": [-1, 0]},
        {"start": ints([1], [2], [0]), "shape": [1], "axes": ints([0], [2], [1])},
        {"start": [2, 2], "shape": [0, 3]},
        {"start": [4, -2], "end": [12, 9], "out_of_bounds_policy": "trim_to_shape"},
        {"start": [4, -2], "end": [12, 5], "out_of_bounds_policy": "pad", "fill_values": [1, 2, 3]},
        {"start": [40, 0], "shape": [2, 2], "out_of_bounds_policy": "pad", "fill_values": 7.7},
        {"start": [5, 5], "dtype": Named("FLOAT16")},
        {"start": [5, 5], "output_dtype": Named("FLOAT")},
    ]:
        on_images("slice", **arguments)
    on_images("slice", stored="float32", start=[5, 5], dtype=UINT8)
    on_images("slice", "FCHW", start=[1, 1], axis_names="FW")
    padded = {"out_of_bounds_policy": "pad", "fill_values": [1, 2, 3, 4]}
    add("slice", THIN[:2], layout="HWC", start=-1, end=3, axis_names="C", **padded)
    add("slice", EQUAL, note="equal", start=[1, 2], shape=[1, 3], axes=[0, 2])
    add("slice", [noise((7,), "int64"), noise((5,), "int64")], note="1D", start=2, axes=0)


def pads():
    for arguments in [
        {},
        {"axes": -1, "fill_value": 2.7},
        {"axis_names": "WH", "shape": [3, -1], "fill_value": -1},
        {"shape": 5, "fill_value": 300},
        {"shape": [1, 0, 1], "align": [3, 5, 1]},
        {"align": 4, "axes": [0, 1]},
        {"axes": ints([0], [2], [1]), "fill_value": Each([1, 2, 3])},
        {"axes": 1, "shape": ints([6], [-1], [1]), "align": ints([4], [3], [2])},
    ]:
        add("pad", UNEQUAL, layout="HWC", **arguments)
    add("pad", EQUAL, note="equal")
    for kind in ("int16", "int64", "uint32", "float16", "float32"):
        add("pad", [noise((n,), kind) for n in (2, 0, 3)], note=kind, fill_value=-3.5)


def orders():
    on_images("element_extract", "FHWC", element_map=[1, 0, 1])
    on_images("element_extract", "FW", named=False, element_map=1)
    add("element_extract", EQUAL, layout="FHW", note="equal", element_map=[0, 1])
    on_images("sequence_rearrange", "FHWC", new_order=[1, 1, 0])
    on_images("sequence_rearrange", "FW", named=False, new_order=ints([1], [2, 0, 0]))
    add("sequence_rearrange", EQUAL, note="equal", new_order=ints([1, 0], [0, 0], [0, 1]))
    add("permute_batch", UNEQUAL, layout="HWC", indices=[2, 0, 0])
    add("permute_batch", SCALARS, indices=ints(1, 2, 0))

    def moves(indices):
        indices = np.array(indices)
        return indices, indices - np.arange(len(indices)), np.bincount(indices, minlength=DRAWS)

    add("batch_permutation", measure=moves, seed=4)
    add("batch_permutation", measure=moves, no_fixed_points=True)
    add("batch_permutation", measure=moves, allow_repetitions=True)
    add("batch_permutation", measure=moves, allow_repetitions=True, no_fixed_points=True)


def windows(anchors, extents):
    return *np.transpose(anchors), *np.transpose(extents)


def resizes():
    def tolerance(call, expected):
        # Sums differ in their last bits, so a value near a half may round either way.
        return 1e-5 * abs(expected).max() if expected.dtype.kind == "f" else 1

    def resize(layout, stored="float32", **arguments):
        # DALI 1.53 resizes only the first sample of a batch.
        data, note = samples(layout, stored)[:1], f"{layout}:{stored}"
        name = "experimental.tensor_resize"
        add(name, data, layout=layout, note=note, tolerance=tolerance, **arguments)

    resize("HWC", "uint8", sizes=[5, 6, 3])
    resize("HWC", "uint8", scales=[0.5, 0.7, 1], dtype=Named("FLOAT"))
    resize("HWC", "int16", sizes=[4, 5], axis_names="WH", minibatch_size=2, temp_buffer_hint=8)
    resize("CHW", "uint8", sizes=[4, 5], axes=[-2, -1], antialias=False)
    resize("FHWC", "uint8", scales=0.6, axis_names="HW")
    resize("DHW", sizes=[3, 5, 4])
    resize("DHW", sizes=[3, 4], axes=[0, 2])
    resize("W", scales=1.7)
    resize("HW", sizes=4, axes=0)
    resize("HW", sizes=[0, 4])
    resize("HW", sizes=[-3, 4.4], alignment=0)
    resize("HW", sizes=[0, 4], mode="stretch")
    resize("HW", sizes=5, mode="not_larger")
    resize("HW", sizes=5, mode="not_smaller", max_size=6)
    resize("HW", sizes=Each([[3, 4]]))
    resize("HW", scales=Each([[0.7, 1.4]]), alignment=Each([[0.3, 1]]))
    resize("HW", scales=0.7, subpixel_scale=False)
    resize("HW", scales=[0.7, 1.3], size_rounding="truncate", alignment=[0, 1])
    resize("HW", scales=[0.55, 1.05], size_rounding="ceil")
    resize("HW", sizes=[3, 4], roi_start=[1, 4], roi_end=[3.5, 0])
    resize("HW", scales=1.5, roi_start=[0.2, 0], roi_end=[0.8, 0.5], roi_relative=True)
    resize("HW", sizes=[7, 3], interp_type=Named("INTERP_CUBIC"))
    resize("HW", sizes=[7, 3], min_filter=Named("INTERP_NN"), mag_filter=Named("INTERP_LANCZOS3"))

    for arguments in [
        {"size": [5, 6], "crop": [3, 4], "mirror": 1, "crop_pos_x": 0.2, "crop_pos_y": 1},
        {"resize_shorter": 5, "crop_h": 3, "crop_w": 4, "antialias": True},
    ]:
        on_images("fast_resize_crop_mirror", tolerance=1, **arguments)
    TABLE.excuse("fast_resize_crop_mirror", reason="its other arguments are resize_crop_mirror's")


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return np.frombuffer(file.getvalue(), np.uint8)


def others():
    sizes = [np.array([300, 400, 3])] * DRAWS
    add("random_crop_generator", sizes, measure=windows)
    narrow = {"random_area": [0.5, 0.9], "random_aspect_ratio": [0.5, 2], "num_attempts": 2}
    add("random_crop_generator", [x[:2] for x in sizes], measure=windows, seed=2, **narrow)

    add("decoders.numpy", list(map(npy, UNEQUAL)), note="unequal")
    add("decoders.numpy", list(map(npy, SCALARS)), note="scalar", dtype=Named("FLOAT"))
    mixed = [np.array([1.5, 2.5, 300, -1]), np.array([-4, 700], np.int16), np.array([True])]
    add("decoders.numpy", list(map(npy, mixed)), note="mixed", dtype=UINT8)

    TABLE.excuse("dump_image", reason="writes files, which its own tests read back")
    TABLE.excuse("experimental.inflate", reason="DALI has it only on the GPU")
    names = [f"decoders.image{suffix}" for suffix in ("", "_crop", "_random_crop", "_slice")]
    for name in (*names, "peek_image_shape"):
        TABLE.excuse(f"experimental.{name}", reason="needs nvImageCodec beside DALI")


reshapes()
slices()
pads()
orders()
resizes()
others()
