"""Preprocessed annotations: our tables in one .npz file, or the folder that DALI writes."""

from __future__ import annotations

import io
import os
import tempfile
import zipfile
import zlib
from typing import Any

import numpy as np

from headrace._errors import DataError
from headrace._readers import ragged, storage
from headrace._readers.coco.tables import Tables
from headrace._tape.batch import Array

FILE = "coco-annotations.npz"
_VERSION = 1
_DAMAGE = ValueError, KeyError, IndexError, TypeError, EOFError, NotImplementedError, MemoryError
# The types of each table, its shape after the first axis, and the ragged one that it goes with.
_FORMS: dict[str, tuple[str, tuple[int, ...], str]] = {
    "names": ("uint8", (), "names"),
    "boxes": ("float32", (4,), "boxes"),
    "labels": ("int32", (), "boxes"),
    "crowds": ("int32", (), "boxes"),
    "category_ids": ("", (), "boxes"),
    "keypoints": ("float32", (-1, 3), "boxes"),
    "polygons": ("int32", (3,), "polygons"),
    "vertices": ("float32", (2,), "vertices"),
    "outlines": ("float32", (2,), "outlines"),
    "masks": ("int32", (3,), "masks"),
    "runs": ("uint32", (), "runs"),
}


def save(tables: Tables, folder: str) -> None:
    """Other ranks may be doing the same, so the file appears in one step."""
    arrays: dict[str, Any] = {"version": np.array(_VERSION), **tables}
    try:
        if storage.is_url(folder):
            raise OSError("it is not on this machine")
        os.makedirs(folder, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".") as scratch:
            np.savez(os.path.join(scratch, FILE), **arrays)
            os.replace(os.path.join(scratch, FILE), os.path.join(folder, FILE))
    except OSError as error:
        raise DataError(
            f"save_preprocessed_annotations_dir {folder} cannot be written: "
            f"{error.strerror or error}. Choose another folder.",
            folder,
        ) from None


def _error(folder: str, reason: str) -> DataError:
    fix = "Save them again from annotations_file, with save_preprocessed_annotations=True."
    return DataError(f"preprocessed_annotations {folder}: {reason}. {fix}", folder, reason)


def load(folder: str, needed: dict[str, str]) -> Tables:
    """`needed` maps the optional tables that will be read to the arguments that ask for them."""
    present = storage.names_in(folder)
    if FILE not in present and "filenames.dat" not in present:
        raise _error(folder, f"it has neither {FILE} nor DALI's filenames.dat")
    try:
        tables = _load_ours(folder) if FILE in present else _load_dalis(folder, present)
        _check(tables)
    except DataError:
        raise
    except (*_DAMAGE, OSError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise _error(folder, "they are truncated or damaged") from None
    for table, argument in needed.items():
        if table not in tables:
            raise _error(folder, f"they were saved without `{argument}`")
    return tables


def _bytes(folder: str, name: str) -> bytes:
    with storage.open_file(storage.locate(name, folder)) as file:
        return file.read()


def _load_ours(folder: str) -> Tables:
    tables = dict(np.lib.npyio.NpzFile(io.BytesIO(_bytes(folder, FILE))))
    if (version := int(tables.pop("version"))) != _VERSION:
        raise _error(folder, f"they are in version {version}, and this headrace reads {_VERSION}")
    return tables


def _load_dalis(folder: str, present: list[str]) -> Tables:
    def read(name: str, dtype: type[np.generic] = np.int32, *row: int) -> Array:
        """After a count, which the tables' lengths make redundant."""
        return np.frombuffer(_bytes(folder, f"{name}.dat"), dtype, offset=4).reshape(-1, *row)

    names = _bytes(folder, "filenames.dat").splitlines()
    tables: Tables = {
        "samples": np.arange(len(names)),
        "names": np.frombuffer(b"".join(names), np.uint8),
        "names_starts": ragged.starts_of(np.array([len(name) for name in names])),
        "boxes": read("boxes", np.float32, 4),
        "boxes_starts": ragged.starts_of(read("counts")),
        "labels": read("labels"),
        "bad_images": np.zeros(0, np.int64),
        "bad_reasons": np.zeros(0, str),
        "classes": np.zeros(0, str),
    }
    if "original_ids.dat" in present:
        tables["image_ids"] = read("original_ids")
    if "polygon_data.dat" in present:
        tables["polygons"] = read("polygon_data", np.int32, 3)
        tables["polygons_starts"] = ragged.starts_of(read("polygons_count", np.int64))
        for name in ("vertices", "outlines"):
            tables[name] = read("vertices", np.float32, 2)
            tables[f"{name}_starts"] = ragged.starts_of(read("vertices_count", np.int64))
    if "heights.dat" in present:
        tables["sizes"] = np.stack([read("heights"), read("widths")], axis=1)
        # DALI does not note `ratio`, but polygons in pixels do not all lie in the first two.
        if tables["outlines"].max(initial=0) < 2:
            points = np.arange(len(tables["outlines"]))
            images = np.searchsorted(tables["outlines_starts"], points, "right") - 1
            tables["outlines"] = tables["outlines"] * tables["sizes"][images, ::-1].astype("f4")
        masks = objects = np.zeros(0, np.int32)
        if "masks_rles.dat" in present and _bytes(folder, "masks_rles.dat"):
            masks, objects = read("masks_rles", np.uint32), read("masks_rles_idx")
        tables |= _dalis_runs(masks, objects, read("mask_count", np.int64))
    return tables


def _dalis_runs(words: Array, objects: Array, counts: Array) -> Tables:
    """Each mask is a height, a width and a number of runs, of 64 bits each, and then the runs."""
    runs, at = [], 0
    for _ in objects:
        runs.append(words[at + 6 : at + 6 + int(words[at + 4])])
        at += 6 + int(words[at + 4])
    if at != len(words) or counts.sum() != len(objects):
        raise ValueError
    starts = ragged.starts_of(np.array([len(one) for one in runs], np.int64))
    by_image = starts[ragged.starts_of(counts)]
    first = np.repeat(by_image[:-1], counts)
    return {
        "masks": np.stack([objects, starts[:-1] - first, starts[1:] - first], 1).astype(np.int32),
        "masks_starts": ragged.starts_of(counts),
        "runs": np.concatenate([np.zeros(0, np.uint32), *runs]),
        "runs_starts": by_image,
    }


def _check(tables: Tables) -> None:
    """Raise one of `_DAMAGE` unless every row that a reader will ask for is there."""
    images = len(tables["names_starts"]) - 1
    holds: list[object] = [{"names", "boxes", "labels", "classes"} <= tables.keys()]
    holds += [len(tables["bad_images"]) == len(tables["bad_reasons"])]
    for name in ("samples", "bad_images"):
        rows = tables[name]
        holds += [rows.dtype == np.int64, rows.ndim == 1, ((rows >= 0) & (rows < images)).all()]
    for name in _FORMS.keys() & tables.keys():
        (dtype, row, group), table = _FORMS[name], tables[name]
        starts = tables[f"{group}_starts"]
        holds += [table.dtype == (dtype or table.dtype), table.flags.c_contiguous]
        holds += [want in (got, -1) for got, want in zip(table.shape[1:], row, strict=True)]
        holds += [starts.shape == (images + 1,), starts.dtype == np.int64, starts[0] == 0]
        holds += [starts[-1] == len(table), (np.diff(starts) >= 0).all()]
    if "image_ids" in tables:
        holds += [tables["image_ids"].shape == (images,)]
    if "runs" in tables:
        holds += [tables["sizes"].shape == (images, 2), (tables["sizes"] >= 0).all()]
        holds += [{"polygons", "outlines", "masks"} <= tables.keys()]
    if "vertices" in tables:
        holds += ["polygons" in tables]
    if not all(holds):
        raise ValueError
