"""Images with their objects, as COCO's JSON files describe them."""

from __future__ import annotations

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from headrace import _native
from headrace._backends.cpu.headers import pixel_limit
from headrace._backends.cpu.memory import Rows
from headrace._caller import warn
from headrace._errors import ArgumentError, DataError
from headrace._operators import checks
from headrace._operators._decoding import Annotated
from headrace._operators.arguments import Path, Strings
from headrace._operators.context import Context
from headrace._operators.readers._opening import opened
from headrace._operators.schema import alias, operator
from headrace._readers import ragged, storage
from headrace._readers.coco import stored
from headrace._readers.coco.document import file_error
from headrace._readers.coco.tables import Choices, Tables, make
from headrace._readers.list_text import Spelling, is_utf8
from headrace._readers.order import DataSet, Reader, ReaderOptions
from headrace._readers.table import as_root
from headrace._tape.batch import Array, Batch, Result, record
from headrace._tape.primitives import links
from headrace._tape.primitives.regions import FillRegions

# The optional outputs in order, with the table that each needs.
_OPTIONAL = {
    "polygon_masks": "vertices",
    "pixelwise_masks": "runs",
    "image_ids": "image_ids",
    "keypoints": "keypoints",
    "crowd_flags": "crowds",
    "category_ids": "category_ids",
}


class CocoReader(Reader):
    def __init__(
        self, tables: Tables, root: str, origin: str, options: ReaderOptions, ctx: Context
    ) -> None:
        self.tables = tables
        self.listed_in = origin
        self.files = files = _files(tables, root, origin)
        self.faults = dict(zip(tables["bad_images"].tolist(), tables["bad_reasons"], strict=True))
        self.warned: list[str] = []
        samples = tables["samples"]
        data = DataSet(
            len(samples),
            lambda index: files.path(int(samples[index])),
            lambda: [tables[x] for x in ("samples", "names", "boxes_starts", "labels")],
            lambda: np.diff(tables["boxes_starts"])[samples],
            tuple(tables["classes"].tolist()),
        )
        super().__init__(data, options, ctx)

    def check(self, ctx: Context, images: Array, drawn: bool) -> None:
        if self.faults:
            ctx.reject(
                np.array([image in self.faults for image in images.tolist()], bool),
                lambda row: f"{self.faults[images[row]]}. Correct it in {self.listed_in}.",
                DataError,
            )
        if drawn:
            height, width = links.take(self.tables["sizes"], images).T.astype(np.int64)
            ctx.reject(
                height * width > pixel_limit(),
                lambda row: (
                    f"its mask would be {height[row]}x{width[row]}, and the limit is "
                    f"{pixel_limit():,} pixels (HEADRACE_MAX_PIXELS sets it)."
                ),
                DataError,
            )

    def cut(self, ctx: Context, images: Array, name: str, group: str = "") -> Batch:
        """Each image's rows of a table. Later steps read them in place; an output gets a copy."""
        table, starts = self.tables[name], self.tables[f"{group or name}_starts"]
        first = links.take(starts, images)
        shape = links.take(starts[1:], images) - first, *table.shape[1:]
        step = table[:1].nbytes
        parts = _native.Samples.repeat(table, len(ctx)).parts(first * step, shape[0] * step)
        rows = Rows(parts, table.dtype, shape)
        batch = Batch(None, (), table.dtype, shape, "", ctx.positions, ctx.source, rows)
        return links.reshape(batch, shape)

    def draw(self, ctx: Context, images: Array, labels: Batch) -> Batch:
        regions = [self.cut(ctx, images, x) for x in ("polygons", "outlines", "masks", "runs")]
        height, width = links.take(self.tables["sizes"], images).T.astype(np.int64, order="C")
        result = Result(labels.dtype, (height, width, 1), "HWC")
        return record(FillRegions(), [labels, *regions], result)

    def on_turned(self, path: str) -> None:
        if not self.warned:
            self.warned.append(path)
            warn(
                f"{path} is turned upright as its EXIF tag says, and its boxes and masks from "
                "fn.readers.coco are not. If they were drawn on the image as it is stored, pass "
                "adjust_orientation=False to the decoder. Later images are not reported."
            )


def _files(tables: Tables, root: str, origin: str) -> storage.Files:
    names, starts = tables["names"].tobytes(), tables["names_starts"]
    folder = as_root(root)
    if b"\\" in names or not is_utf8(names):
        each = [names[start:end] for start, end in itertools.pairwise(starts.tolist())]
        try:
            each = Spelling(os.fsencode(origin), folder).on_disk(each, range(len(each)))
        except DataError as error:
            fix = "Write the images' names in UTF-8, relative to file_root."
            raise file_error(origin, error.reason, fix) from None
        names, starts = b"".join(each), ragged.starts_of(np.array([len(name) for name in each]))
    return storage.Files(folder, names, starts)


def _require_numbers(tables: Tables, asked: Sequence[str], origin: str) -> None:
    for name in {"image_ids", "category_ids"}.intersection(asked):
        if tables[name].dtype.kind != "i":
            reason = f"its {name.replace('_', ' ')} are not all whole numbers"
            raise file_error(origin, reason, f"Leave out `{name}`.")


def _count_outputs(given: Mapping[str, Any], inputs: int) -> int:
    polygons = bool(given.get("masks") or given.get("polygon_masks"))
    return 3 + 2 * polygons + sum(bool(given.get(name)) for name in list(_OPTIONAL)[1:])


@operator(
    "readers.coco",
    devices=("cpu",),
    outputs=_count_outputs,
    renamed={
        "dump_meta_files": "save_preprocessed_annotations",
        "dump_meta_files_path": "save_preprocessed_annotations_dir",
        "meta_files_path": "preprocessed_annotations",
        "save_img_ids": "image_ids",
    },
    reads=True,
)
def coco(
    ctx: Context,
    /,
    *,
    file_root: Path | None = None,
    annotations_file: Path = "",
    images: Strings | None = None,
    skip_empty: bool = False,
    size_threshold: float = 0.1,
    include_iscrowd: bool = True,
    ratio: bool = False,
    ltrb: bool = False,
    clip_boxes: bool = False,
    avoid_class_remapping: bool = False,
    polygon_masks: bool = False,
    masks: bool = False,
    pixelwise_masks: bool = False,
    image_ids: bool = False,
    keypoints: bool = False,
    crowd_flags: bool = False,
    category_ids: bool = False,
    preprocessed_annotations: Path = "",
    save_preprocessed_annotations: bool = False,
    save_preprocessed_annotations_dir: Path = "",
    options: ReaderOptions,
) -> tuple[Batch, ...]:
    """Read images in COCO's format: their bytes, boxes (float32, M x 4) and labels (int32, M).

    The images of `annotations_file` lie under `file_root`, or else under its own folder. They come
    in the order of their ids, or as `images` names them. Objects narrower or lower than
    `size_threshold` pixels are left out, crowds too unless `include_iscrowd`, and with `skip_empty`
    the images that then have none. A malformed annotation fails its image alone.

    A box is (x, y, width, height), or with `ltrb` (left, top, right, bottom). `ratio` divides all
    coordinates by the image's size, and takes a box up to a pixel outside to end at the edge.
    `clip_boxes` cuts every box there. Labels count from 1 along the file's list of categories, or
    with `avoid_class_remapping` are its ids.

    Each of these adds outputs, in this order:

    - `polygon_masks`: polygons (int32, P x 3) and vertices (float32, V x 2). A polygon is its
      object, its first vertex and the one after its last. The deprecated `masks` counts
      coordinates in place of vertices.
    - `pixelwise_masks`, in place of those: labels drawn from polygons and run lengths (int32,
      H x W x 1). The background is 0, and where objects overlap the larger label wins.
    - `image_ids`: the image's id (int32, or int64 if any needs it, of shape 1).
    - `keypoints`: x, y and visibility (float32, M x K x 3), with zeros for those not given.
    - `crowd_flags`: 1 for a crowd, else 0 (int32, M).
    - `category_ids`: the file's own id for each label (M).

    A file is parsed once and then cached. `save_preprocessed_annotations` also writes the result
    to `save_preprocessed_annotations_dir`. Such a folder, or one of DALI's, can be given as
    `preprocessed_annotations`, in place of the file and the arguments that choose and convert.
    """
    checks.at_most_one(
        polygon_masks=polygon_masks or None,
        masks=masks or None,
        pixelwise_masks=pixelwise_masks or None,
    )
    flags = polygon_masks or masks, pixelwise_masks, image_ids, keypoints, crowd_flags, category_ids
    asked = list(itertools.compress(_OPTIONAL, flags))

    def find() -> CocoReader:
        choices = Choices(
            *(images, skip_empty, size_threshold, ratio, ltrb, clip_boxes, avoid_class_remapping),
            *(include_iscrowd, polygon_masks or masks, pixelwise_masks, keypoints),
        )
        if save_preprocessed_annotations and not save_preprocessed_annotations_dir:
            raise ArgumentError("saving needs a folder. Pass `save_preprocessed_annotations_dir`.")
        origin, tables = _tables(annotations_file, preprocessed_annotations, choices, asked)
        _require_numbers(tables, asked, origin)
        if masks:
            warn("`masks` is deprecated. Use `polygon_masks`.", DeprecationWarning)
        if save_preprocessed_annotations:
            stored.save(tables, storage.locate(save_preprocessed_annotations_dir))
        if masks:
            tables["polygons"] = tables["polygons"] * np.array([1, 2, 2], np.int32)
        root = storage.locate(file_root) if file_root else storage.folder_of(origin)
        if not (storage.is_url(root) or storage.is_folder(root)):
            raise DataError(f"file_root {root} is not a folder. Check the path.", root)
        return CocoReader(tables, root, origin, options, ctx)

    reader = opened(ctx, options, find)
    chosen = links.take(reader.tables["samples"], reader.indices(ctx))
    ctx.source = Annotated(lambda row: reader.files.path(int(chosen[row])), reader.on_turned)
    reader.check(ctx, chosen, pixelwise_masks)
    outputs = [ctx.read(reader.files, chosen, None, ctx.source), reader.cut(ctx, chosen, "boxes")]
    outputs.append(labels := reader.cut(ctx, chosen, "labels", "boxes"))
    for name in asked:
        if name == "polygon_masks":
            outputs += [reader.cut(ctx, chosen, table) for table in ("polygons", "vertices")]
        elif name == "pixelwise_masks":
            outputs.append(reader.draw(ctx, chosen, labels))
        elif name == "image_ids":
            outputs.append(ctx.batch(links.take(reader.tables[name][:, None], chosen)))
        else:
            outputs.append(reader.cut(ctx, chosen, _OPTIONAL[name], "boxes"))
    return tuple(outputs)


def _tables(file: str, folder: str, choices: Choices, asked: Sequence[str]) -> tuple[str, Tables]:
    if bool(file) == bool(folder):
        raise ArgumentError("pass one of `annotations_file` and `preprocessed_annotations`.")
    origin = storage.locate(file or folder)
    if file:
        return origin, make(origin, choices)
    for name in ("images", "skip_empty", "ratio", "ltrb", "clip_boxes"):
        if getattr(choices, name):
            raise ArgumentError(
                f"`{name}` cannot change `preprocessed_annotations`. Pass it when saving them."
            )
    return origin, stored.load(origin, {_OPTIONAL[name]: name for name in asked})


alias("coco_reader", "readers.coco")
