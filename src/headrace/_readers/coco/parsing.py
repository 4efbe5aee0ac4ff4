"""An annotation file as flat arrays in the file's own order, whatever a reader will make of it."""

from __future__ import annotations

import enum
import struct
from array import array
from typing import Any

import numpy as np

from headrace import _native
from headrace._readers import cache, storage
from headrace._readers.coco import document, runs
from headrace._readers.coco.document import file_error
from headrace._tape.batch import Array

_NO_BOX = (0.0, 0.0, 0.0, 0.0)
_MALFORMED = TypeError, ValueError, OverflowError, KeyError, struct.error


class Flaw(enum.IntEnum):
    """What is wrong with an annotation."""

    NONE = 0
    NO_BOX = 1
    BOX = 2
    CATEGORY = 3
    POLYGON = 4
    RUNS = 5
    RUNS_SIZE = 6
    KEYPOINTS = 7


def parse(path: str, *, masks: bool, keypoints: bool) -> cache.Arrays:
    def build() -> cache.Arrays:
        images, objects, categories = _Images(path), _Objects(masks, keypoints), _Categories(path)
        readers = {
            "images": document.one_by_one(images.add),
            "annotations": objects.read,
            "categories": document.one_by_one(categories.add),
        }
        document.walk(path, readers)
        return images.arrays() | objects.arrays() | categories.arrays()

    return cache.arrays("coco-1", (path, masks, keypoints), storage.stamp(path), build)


def _whole(value: Any) -> Any:
    try:
        return value if isinstance(value, float) and value % 1 else int(value)
    except _MALFORMED:
        return value


def _ids(values: list[Any]) -> Array:
    """Whole numbers, also where they are written as 7.0 or "7". Failing that, text."""
    try:
        return np.array(array("q", values))
    except _MALFORMED:
        values = [x if isinstance(x, str) and "_" in x else _whole(x) for x in values]
    try:
        return np.array(array("q", values))
    except _MALFORMED:
        return np.array([str(value)[:256] for value in values])


def _floats(values: Any) -> bytes:
    try:
        return struct.pack(f"{len(values)}f", *values)
    except struct.error:  # numbers in quotes
        if type(values) is not list:
            raise
        return struct.pack(f"{len(values)}f", *map(float, values))


def _side(value: Any) -> int:
    """0 stands for a size that is not known."""
    side = _whole(value)
    return side if type(side) is int and 0 < side < 2**31 else 0


class _Images:
    def __init__(self, path: str) -> None:
        self._path = path
        self._ids: list[Any] = []
        self._names = bytearray()
        self._ends = array("q", [0])
        self._sizes = array("i")

    def add(self, image: dict[str, Any]) -> None:
        name = image.get("file_name")
        if name is None and isinstance(url := image.get("coco_url"), str):
            name = "/".join(url.split("/")[-2:])  # LVIS names its images only in this way
        try:
            if not isinstance(name, str) or not name or "\0" in name or image["id"] is None:
                raise ValueError
            self._names += name.encode(errors="surrogateescape")
        except _MALFORMED:
            reason = f'the image {image!r:.120} has no usable "id" or "file_name"'
            raise file_error(self._path, reason, "Give it both.") from None
        self._ids.append(image["id"])
        self._ends.append(len(self._names))
        self._sizes.extend((_side(image.get("height")), _side(image.get("width"))))

    def arrays(self) -> dict[str, Array]:
        if not self._ids:
            fix = 'Pass a COCO file, with "images" and "annotations".'
            raise file_error(self._path, "it lists no images", fix)
        return {
            "image_ids": _ids(self._ids),
            "names": np.frombuffer(self._names, np.uint8),
            "names_starts": np.asarray(self._ends),
            "sizes": np.asarray(self._sizes).reshape(-1, 2),
        }


class _Categories:
    def __init__(self, path: str) -> None:
        self._path = path
        self._ids: list[Any] = []
        self._names: list[str] = []

    def add(self, category: dict[str, Any]) -> None:
        if category.get("id") is None:
            reason = f'the category {category!r:.120} has no "id"'
            raise file_error(self._path, reason, "Give it one.")
        name = str(category.get("name", category["id"]))[:256]
        if any("\udc80" <= letter <= "\udcff" for letter in name):
            name = name.encode(errors="surrogateescape").decode("cp1252", "replace")
        self._ids.append(category["id"])
        self._names.append(name)

    def arrays(self) -> dict[str, Array]:
        return {"categories": _ids(self._ids), "category_names": np.array(self._names, str)}


class _Objects:
    def __init__(self, masks: bool, keypoints: bool) -> None:
        self._with_masks = masks
        self._with_keypoints = keypoints
        self._ids: list[Any] = []
        self._images: list[Any] = []
        self._categories: list[Any] = []
        self._crowds = bytearray()
        self._flaws = bytearray()
        self._boxes = bytearray()
        self._vertices = bytearray()
        self._runs = bytearray()
        self._keypoints = bytearray()
        # A row for each piece: its annotation and its length, and for runs a height and a width.
        self._polygons = array("q")
        self._masks = array("q")
        self._skeletons = array("q")

    def read(self, text: str, at: int) -> int:
        wanted = self._with_masks, self._with_keypoints
        if not (usual := _native.scan_annotations(text, at, len(self._ids), *wanted)):
            return document.one_by_one(self._add)(text, at)
        ids, boxes, polygons, vertices, skeletons, keypoints = usual[1:]
        for column, values in enumerate((self._ids, self._images, self._categories)):
            values += ids[column::4].tolist()
        self._crowds += (ids[3::4] == 1).tobytes()
        self._flaws += bytes(len(ids) // 4)
        self._boxes += boxes.data
        self._vertices += vertices.data
        self._keypoints += keypoints.data
        self._polygons.frombytes(polygons.tobytes())
        self._skeletons.frombytes(skeletons.tobytes())
        return int(usual[0])

    def _add(self, annotation: dict[str, Any]) -> None:
        get, row = annotation.get, len(self._ids)
        flaw, box = Flaw.NONE, get("bbox")
        try:
            packed = _floats(box or _NO_BOX)
        except _MALFORMED:
            packed = b""
        if not box or len(packed) != 16:
            flaw, packed = Flaw.BOX if box else Flaw.NO_BOX, bytes(16)
        if self._with_masks and (mask := get("segmentation")):
            flaw = flaw or self._add_mask(row, mask)
        if self._with_keypoints and (points := get("keypoints")):
            flaw = flaw or self._add_keypoints(row, points)
        if (category := get("category_id")) is None:
            flaw, category = flaw or Flaw.CATEGORY, -1
        self._ids.append(get("id", -1))
        self._images.append(get("image_id", -1))
        self._categories.append(category)
        self._crowds.append(get("iscrowd") in (1, "1", "true", "True"))
        self._boxes += packed
        self._flaws.append(flaw)

    def _add_mask(self, row: int, mask: Any) -> Flaw:
        try:
            if type(mask) is dict:
                height, width = map(_side, mask["size"])
                lengths = runs.lengths(mask["counts"], min(height * width, 2**32 - 1))
                self._runs += lengths.data
                self._masks.extend((row, len(lengths), height, width))
                return Flaw.NONE
            # Some tools write a lone polygon without the list around it.
            for polygon in mask if type(mask[0]) is list else [mask]:
                if len(polygon) % 2:
                    return Flaw.POLYGON
                self._vertices += _floats(polygon)
                self._polygons.extend((row, len(polygon) // 2))
        except _MALFORMED:
            return Flaw.RUNS if type(mask) is dict else Flaw.POLYGON
        return Flaw.NONE

    def _add_keypoints(self, row: int, points: Any) -> Flaw:
        try:
            if len(points) % 3:
                return Flaw.KEYPOINTS
            self._keypoints += _floats(points)
        except _MALFORMED:
            return Flaw.KEYPOINTS
        self._skeletons.extend((row, len(points) // 3))
        return Flaw.NONE

    def arrays(self) -> dict[str, Array]:
        return {
            "ids": _ids(self._ids),
            "images": _ids(self._images),
            "category_ids": _ids(self._categories),
            "crowds": np.frombuffer(self._crowds, np.uint8),
            "flaws": np.frombuffer(self._flaws, np.uint8),
            "boxes": np.frombuffer(self._boxes, np.float32).reshape(-1, 4),
            "polygons": np.asarray(self._polygons).reshape(-1, 2),
            "vertices": np.frombuffer(self._vertices, np.float32).reshape(-1, 2),
            "masks": np.asarray(self._masks).reshape(-1, 4),
            "runs": np.frombuffer(self._runs, np.uint32),
            "skeletons": np.asarray(self._skeletons).reshape(-1, 2),
            "keypoints": np.frombuffer(self._keypoints, np.float32).reshape(-1, 3),
        }
