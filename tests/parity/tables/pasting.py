"""Erasing and pasting, which must give DALI's bytes."""

import numpy as np
from parity.data import FLOAT, UINT8, flags, noise, samples
from parity.runner import Each
from parity.table import Table

TABLE = Table()

TABLE.on_images("erase")
TABLE.on_images("erase", anchor=(1, 2), shape=(4, 3))
TABLE.on_images("erase", shape=(2.9, 30), fill_value=(1, 2.7, 3))
TABLE.on_images("erase", anchor=(-1.5, -0.5, 5, 4, 3, 3), shape=(4, 3, 9, 2, -2, 2), fill_value=9.0)
TABLE.on_images("erase", anchor=(1, 6), shape=(2, 1), axis_names="W", axes=0)
TABLE.on_images("erase", anchor=(1, 2), shape=(2, 3), axis_names="CH", fill_value=(5, 6, 7))
TABLE.on_images("erase", "CHW", "float32", anchor=(1, 2), shape=(2, 5), fill_value=(0.5, -1, 7))
TABLE.on_images("erase", "HW", "int16", named=False, anchor=(1, 2), shape=(2, 3), axes=(1, 0))
TABLE.on_images("erase", "FHWC", anchor=(1, 1, 2), shape=(1, 2, 2))
TABLE.on_images("erase", "DHWC", "float16", anchor=(1, 2), shape=(2, 2), axis_names="HW")
TABLE.on_images("erase", anchor=(0.15, 0.3), shape=(0.4, 0.55), normalized=True)
TABLE.on_images(
    "erase", anchor=(0.5, 0.4), shape=(3, 4), normalized_anchor=True, centered_anchor=True
)
TABLE.on_images("erase", anchor=(2, 3), shape=(0.5, 0.25), normalized_shape=True)
TABLE.on_images(
    "erase",
    anchor=Each([[1, 2], [0, 0, 6, 5], [3, 3]]),
    shape=Each([[3, 3], [2, 2, 9, 2], [1, 8]]),
    fill_value=Each([[1, 2, 3], [4, 4, 0], [5, 6, 7]]),
)
TABLE.on_images(
    "erase",
    anchor=Each([[[1, 2], [5, 5]]] * 3),
    shape=(2, 2, 1, 4),
    fill_value=Each([[1], [2], [3]]),
)

TABLE.on_images("paste", ratio=1.0, fill_value=0)
TABLE.on_images("paste", ratio=1.7, fill_value=(1, 2, 3), named=False)
TABLE.on_images("paste", ratio=1.1, fill_value=7, min_canvas_size=12.9, paste_x=1.0, paste_y=0.0)
TABLE.on_images(
    "paste",
    ratio=Each([1.3, 2, 1.5]),
    fill_value=9,
    paste_x=Each([0.3, 0.99, 0.7]),
    paste_y=Each([0.6, 0.1, 1]),
    min_canvas_size=Each([0, 20, 15]),
)
TABLE.add("paste", [noise((10, 10, 2))], ratio=1.3, fill_value=(4, 5), n_channels=2)


def _pairs(*values):
    return Each(values, "int32")


ALIKE = [noise((6, 7, 3), seed=seed) for seed in range(3)]
TWO = {
    "in_anchors": _pairs(*[[[0, 1], [2, 0]]] * 3),
    "shapes": _pairs([[3, 4], [2, 5]], [[1, 1], [4, 6]], [[0, 3], [3, 3]]),
    "out_anchors": _pairs([[0, 0], [2, 1]], [[5, 6], [1, 0]], [[1, 1], [3, 4]]),
}
SHARES = {
    "in_anchors_rel": Each([[[0, 0.1], [0.5, 0.5]]] * 3),
    "shapes_rel": Each([[[0.3, 0.6], [0.5, 0.5]]] * 3),
    "out_anchors_rel": Each([[[0.1, 0], [0.25, 0.3]]] * 3),
}
TABLE.add("multi_paste", ALIKE)
TABLE.add("multi_paste", ALIKE, in_ids=(2, 0), **TWO)
TABLE.add("multi_paste", ALIKE, ALIKE[::-1], note="inputs", **TWO)
TABLE.add(
    "multi_paste", samples(), ALIKE, note="inputs", output_size=(11, 12), dtype=FLOAT, **SHARES
)
TABLE.on_images("multi_paste", in_ids=flags([1, 2], [0, 0], [2, 1]), output_size=(11, 12), **SHARES)
TABLE.on_images("multi_paste", "HWC", "float32", in_ids=1, output_size=(12, 9, 3), dtype=UINT8)
TABLE.on_images("multi_paste", output_size=(14, 14), out_anchors=np.int32([[1, 1]]))
TABLE.on_images(
    "multi_paste",
    "HWC",
    "int16",
    in_ids=flags([1], [], [0, 2, 1]),
    in_anchors=_pairs([[8, 2]], np.empty((0, 2)), [[1, 1], [2, 3], [9, 5]]),
    output_size=flags([5, 6], [2, 3], [9, 11]),
)
_CLIPS = [noise((1, 6, 7, 3), seed=seed) for seed in range(3)]
TABLE.add("multi_paste", _CLIPS, ALIKE[::-1], layout=("FHWC", "HWC"), note="videos", **TWO)
TABLE.program(
    "multi_paste per frame",
    """
    def graph(videos, shapes):
        return fn.multi_paste(videos, shapes=fn.per_frame(shapes))
    """,
    [noise((3, 6, 7, 3))],
    [np.int32([[[1, 2]], [[5, 3]], [[2, 7]]])],
    layout="FHWC",
    batch_size=4,  # DALI needs room for a sample for each frame
)
