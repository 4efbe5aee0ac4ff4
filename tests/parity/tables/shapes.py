"""Reshaping, joining, slicing, padding and reordering."""

import numpy as np
from parity.data import UINT8, noise, samples
from parity.runner import Each, Named
from parity.table import Table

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


reshapes()
