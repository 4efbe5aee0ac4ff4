# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Any, Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode

def random_mask_pixel(
    input: DataNode | ArrayLike,
    /,
    *,
    foreground: int | DataNode | None = 0,
    threshold: float | DataNode | None = None,
    value: int | DataNode | None = None,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Draw the int64 coordinates of one element of a mask, outermost axis first.

    Where `foreground` is not 0, it is one of those above `threshold` (by default 0), or of those
    equal to `value`. If there are none, it is any element.
    """

def random_object_bbox(
    input: DataNode | ArrayLike,
    /,
    *,
    foreground_prob: float | DataNode | None = 1.0,
    background: int | DataNode | None = None,
    classes: Sequence[int] | int | DataNode | None = None,
    class_weights: Sequence[float] | float | DataNode | None = None,
    ignore_class: bool | None = False,
    threshold: Sequence[int] | int | DataNode | None = None,
    k_largest: int | None = None,
    format: Literal["anchor_shape", "start_end", "box"] | None = "anchor_shape",
    output_class: bool | None = False,
    cache_objects: bool | None = False,
    seed: int | None = -1,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode | Any:
    """Draw one object of a mask of integer labels, and give the int32 box around it.

    An object is a set of elements with one label that touch by their faces. A class is drawn first,
    from those that have an object, and then one of its objects. With `ignore_class`, all objects
    are equally likely instead. Only boxes that measure at least `threshold` along each axis count,
    and of those, only the `k_largest` by volume. The box is the whole mask if there is no object,
    and with the chance `1 - foreground_prob`.

    Every label but `background` is a class, unless `classes` lists them. `class_weights` are their
    relative chances; without `classes`, they belong to the labels from 0 up, bar the background.
    That is 0 by default, or if 0 is a class, the label below the lowest class.

    By `format`, the outputs are the box's start and shape, its start and end, or ("box") one vector
    with start and end. `output_class` adds the label, which for the whole mask is the background.
    `cache_objects` is a tuning hint with no effect: a search costs little more than a look-up.
    """

def select_masks(
    mask_ids: DataNode | ArrayLike,
    polygons: DataNode | ArrayLike,
    vertices: DataNode | ArrayLike,
    /,
    *,
    reindex_masks: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> list[DataNode]:
    """Keep the polygons of the masks in `mask_ids`, in that order, and only their vertices.

    As `fn.readers.coco` gives them, `vertices` has a row for each point, and `polygons` has rows of
    (mask id, first vertex, end of its vertices). A mask may have several. Each id must occur, and
    be listed once. With `reindex_masks`, a mask's new id is its place in `mask_ids`.
    """
