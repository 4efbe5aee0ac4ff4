"""What a reader gives, as arrays with each image's rows side by side.

Image `i` has the rows from `X_starts[i]` to `X_starts[i + 1]` of a ragged table `X`. These names
are stored in preprocessed annotations, so their meaning must not change.

| Table | A row |
| --- | --- |
| `samples` | For each sample, its image |
| `image_ids`, `sizes` | For each image, its id, and its height and width |
| `names` (ragged) | A byte of the file's name |
| `boxes` (ragged), `labels`, `category_ids`, `crowds`, `keypoints` | An object |
| `polygons` (ragged) | Its object, and its range of the image's `vertices` or `outlines` |
| `vertices`, `outlines` (ragged) | x and y: as they are given out, or in pixels to be drawn |
| `masks` (ragged) | Its object, and its range of the image's `runs` |
| `runs` (ragged) | A length |
| `bad_images`, `bad_reasons` | An image that cannot be used |
| `classes` | For each label, its name |
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from headrace._caller import warn
from headrace._readers import ragged
from headrace._readers.coco.document import file_error
from headrace._readers.coco.parsing import Flaw, parse
from headrace._tape.batch import Array

Tables = dict[str, Array]

_ROUNDING_PIXELS = 1.001
_MOST_CLASSES = 1 << 16  # that get names, where labels are the file's own ids
_FLAWS = {
    Flaw.BOX: 'a "bbox" that is not four finite numbers',
    Flaw.CATEGORY: 'no "category_id", or one that is not among the "categories"',
    Flaw.POLYGON: "a polygon that is not pairs of finite numbers",
    Flaw.RUNS: 'a mask whose "counts" are not runs that fit its "size"',
    Flaw.RUNS_SIZE: 'a mask whose "size" is not the height and width of its image',
    Flaw.KEYPOINTS: '"keypoints" that are not triples of numbers',
}


class Choices(NamedTuple):
    """The reader's arguments that shape the tables."""

    images: Sequence[str] | None
    skip_empty: bool
    size_threshold: float
    ratio: bool
    ltrb: bool
    clip_boxes: bool
    avoid_class_remapping: bool
    include_iscrowd: bool
    polygon_masks: bool
    pixelwise_masks: bool
    keypoints: bool


def make(path: str, choices: Choices) -> Tables:
    with np.errstate(all="ignore"):
        return _Maker(path, choices).make()


def _find(keys: Array, wanted: Array) -> Array:
    """The first place of each of `wanted` in `keys`, or -1."""
    if not len(keys):
        return np.full(len(wanted), -1)
    if keys.dtype.kind != wanted.dtype.kind:
        keys, wanted = keys.astype(str), wanted.astype(str)
    order = np.argsort(keys, kind="stable")
    places = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
    return np.where(keys[places] == wanted, places, -1)


def _narrowed(ids: Array) -> Array:
    fits = ids.dtype.kind == "i" and (ids.astype(np.int32) == ids).all()
    return ids.astype(np.int32) if fits else ids


class _Maker:
    def __init__(self, path: str, choices: Choices) -> None:
        self._path = path
        self._choices = choices
        masks = choices.polygon_masks or choices.pixelwise_masks
        self._file = file = parse(path, masks=masks, keypoints=choices.keypoints)
        self._tables: Tables = {key: file[key] for key in ("names", "names_starts", "sizes")}
        self._flaws = file["flaws"].copy()
        self._homes = _find(file["image_ids"], file["images"])  # each annotation's image
        self._kept = self._keep()  # annotations, image by image
        self._images = self._homes[self._kept]
        self._tables["boxes_starts"] = self._starts(self._images)
        self._scales = file["sizes"][:, ::-1].astype(np.float32)

    def make(self) -> Tables:
        choices, tables = self._choices, self._tables
        tables["image_ids"] = _narrowed(self._file["image_ids"])
        tables["crowds"] = self._file["crowds"][self._kept].astype(np.int32)
        tables["samples"] = self._samples()
        self._add_boxes()
        self._add_labels()
        if choices.polygon_masks or choices.pixelwise_masks:
            self._add_polygons()
        if choices.pixelwise_masks:
            self._add_runs()
        if choices.keypoints:
            self._add_keypoints()
        self._add_faults()
        return tables

    def _starts(self, images: Array) -> Array:
        return ragged.starts_of(np.bincount(images, minlength=len(self._file["image_ids"])))

    def _name(self, image: int) -> str:
        start, end = self._file["names_starts"][image : image + 2]
        return os.fsdecode(self._file["names"][start:end].tobytes())

    def _annotation(self, row: int) -> str:
        given = str(self._file["ids"][row])
        return f"annotation number {row + 1}" if given == "-1" else f"annotation {given}"

    def _warn(self, rows: Array, problem: str, fix: str) -> None:
        if len(rows):
            image = self._homes[rows[0]]
            name = f"image id {self._file['images'][rows[0]]}" if image < 0 else self._name(image)
            others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            warn(f"{self._path}: {self._annotation(rows[0])} ({name}){others}: {problem}. {fix}")

    def _keep(self) -> Array:
        file, flaws = self._file, self._flaws
        flaws[~np.isfinite(file["boxes"]).all(axis=1)] = Flaw.BOX
        homeless, boxless = self._homes < 0, flaws == Flaw.NO_BOX
        fix = "Such annotations are left out."
        self._warn(np.flatnonzero(homeless), 'the image is not among the "images"', fix)
        self._warn(np.flatnonzero(boxless & ~homeless), 'there is no "bbox"', fix)
        large = (file["boxes"][:, 2:] >= np.float32(self._choices.size_threshold)).all(axis=1)
        wanted = (large | (flaws == Flaw.BOX)) & ~homeless & ~boxless
        if not self._choices.include_iscrowd:
            wanted &= file["crowds"] == 0
        kept = np.flatnonzero(wanted)
        return kept[np.argsort(self._homes[kept], kind="stable")]

    def _samples(self) -> Array:
        ids, listed = self._file["image_ids"], self._choices.images
        samples = np.argsort(ids, kind="stable")
        if len(twice := np.flatnonzero(ids[samples[1:]] == ids[samples[:-1]])):
            first, second = samples[twice[0] : twice[0] + 2]
            reason = f"{self._name(first)} and {self._name(second)} both have the id {ids[first]}"
            raise file_error(self._path, reason, "Give each image its own.")
        if listed:
            places = {self._name(image): image for image in samples[::-1].tolist()}
            if missing := [name for name in listed if name not in places]:
                reason = f"it has no image called {missing[0]!r}, which is in `images`"
                fix = f"Spell names as it does, such as {self._name(0)!r}."
                raise file_error(self._path, reason, fix)
            samples = np.array([places[name] for name in listed], np.int64)
        if self._choices.skip_empty:
            samples = samples[np.diff(self._tables["boxes_starts"])[samples] > 0]
            if not len(samples):
                fix = "Leave out skip_empty, or lower size_threshold."
                raise file_error(self._path, "no image has an object", fix)
        return samples

    def _add_boxes(self) -> None:
        choices, boxes = self._choices, self._file["boxes"][self._kept]
        scales = np.tile(self._scales[self._images], 2)
        corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])
        inside = np.where(scales > 0, np.clip(corners, 0, scales), corners)
        excess = np.abs(corners - inside).max(axis=1, initial=0)
        clipped = excess > 0
        if not choices.clip_boxes:
            far = excess > _ROUNDING_PIXELS
            read = np.isin(self._images, self._tables["samples"])
            problem = "the box reaches more than a pixel outside its image"
            self._warn(self._kept[far & read], problem, "Pass clip_boxes=True to cut it there.")
            # Operators on relative boxes insist on 0 to 1, and a pixel is only rounding.
            clipped &= ~far & choices.ratio
        if choices.ltrb:
            boxes = corners
        else:
            inside[:, 2:] -= inside[:, :2]
        boxes[clipped] = inside[clipped]
        self._tables["boxes"] = boxes / scales if choices.ratio else boxes

    def _add_labels(self) -> None:
        listed, names = self._file["categories"], self._file["category_names"]
        if not len(listed):
            listed = np.unique(self._file["category_ids"])
            names = listed.astype(str)
        given = self._file["category_ids"][self._kept]
        places = _find(listed, given)
        labels, known = (places + 1).astype(np.int32), np.arange(1, len(listed) + 1)
        self._tables["category_ids"] = _narrowed(given)
        if self._choices.avoid_class_remapping:
            labels, known = _narrowed(given), listed
            if labels.dtype != np.int32:
                reason = "its category ids are not all whole numbers of 32 bits"
                raise file_error(self._path, reason, "Leave out avoid_class_remapping.")
        else:
            self._flaws[self._kept[places < 0]] = Flaw.CATEGORY
        classes = np.zeros(0, str)
        if (
            known.dtype.kind == "i"
            and len(known)
            and 0 <= known.min() <= known.max() < _MOST_CLASSES
        ):
            classes = np.zeros(known.max() + 1, names.dtype)
            classes[known] = names
        self._tables |= {"labels": labels, "classes": classes}

    def _pieces(self, pieces: Array, values: Array) -> tuple[Array, Array, Array, Array]:
        """The kept objects' pieces, in order: their rows, their objects, values and starts."""
        objects = np.full(len(self._flaws), -1)
        objects[self._kept] = np.arange(len(self._kept))
        objects = objects[pieces[:, 0]]
        rows = np.argsort(objects, kind="stable")[np.count_nonzero(objects < 0) :]
        return rows, objects[rows], *ragged.take(values, ragged.starts_of(pieces[:, 1]), rows)

    def _add_ranges(self, table: str, of: str, objects: Array, starts: Array) -> None:
        tables, images = self._tables, self._images[objects]
        tables[f"{table}_starts"] = self._starts(images)
        tables[f"{of}_starts"] = starts[tables[f"{table}_starts"]]
        first = tables[f"{of}_starts"][images]
        columns = objects - tables["boxes_starts"][images], starts[:-1] - first, starts[1:] - first
        tables[table] = np.stack(columns, axis=1).astype(np.int32)

    def _add_polygons(self) -> None:
        _, objects, points, starts = self._pieces(self._file["polygons"], self._file["vertices"])
        wild = np.flatnonzero(~np.isfinite(points.reshape(-1))) // 2
        self._flaws[self._kept[objects[np.searchsorted(starts, wild, "right") - 1]]] = Flaw.POLYGON
        name = "outlines" if self._choices.pixelwise_masks else "vertices"
        self._add_ranges("polygons", name, objects, starts)
        if self._choices.ratio and name == "vertices":
            points = points / np.repeat(self._scales, np.diff(self._tables["vertices_starts"]), 0)
        self._tables[name] = points

    def _add_runs(self) -> None:
        masks = self._file["masks"]
        rows, objects, self._tables["runs"], starts = self._pieces(masks, self._file["runs"])
        unlike = (masks[rows, 2:] != self._file["sizes"][self._images[objects]]).any(axis=1)
        self._flaws[self._kept[objects[unlike]]] = Flaw.RUNS_SIZE
        self._add_ranges("masks", "runs", objects, starts)

    def _add_keypoints(self) -> None:
        _, objects, points, starts = self._pieces(self._file["skeletons"], self._file["keypoints"])
        counts = np.diff(starts)
        table = np.zeros((len(self._kept), counts.max(initial=0), 3), np.float32)
        places = np.arange(len(points)) - np.repeat(starts[:-1], counts)
        table[np.repeat(objects, counts), places] = points
        if self._choices.ratio:
            table[..., :2] /= self._scales[self._images, None]
        self._tables["keypoints"] = table

    def _add_faults(self) -> None:
        reasons = {}
        for row in self._kept[self._flaws[self._kept] > 0][::-1].tolist():
            reasons[self._homes[row]] = f"{self._annotation(row)} has {_FLAWS[self._flaws[row]]}"
        choices, unsized = self._choices, (self._scales == 0).any(axis=1)
        if not choices.pixelwise_masks:
            needed = choices.ratio or choices.clip_boxes
            unsized &= needed & (np.diff(self._tables["boxes_starts"]) > 0)
        for image in np.flatnonzero(unsized).tolist():
            reasons[image] = 'its entry in "images" has no "width" and "height"'
        self._tables["bad_images"] = np.array(list(reasons), np.int64)
        self._tables["bad_reasons"] = np.array(list(reasons.values()), str)
