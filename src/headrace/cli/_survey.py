"""Reads and decodes every sample of a data set once, and keeps only totals."""

from __future__ import annotations

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
from tqdm import tqdm

from headrace import Pipeline, _native, fn, types
from headrace._errors import without_secrets
from headrace._readers import storage
from headrace._readers.order import DataSet
from headrace._tape.batch import Array
from headrace.cli._data import READER, Data, label_in

Sample = dict[str, Array]
_BATCH = {"image": 32, "audio": 4, "video": 1, "array": 4, "bytes": 32}
_MOST_CHANNELS = 16  # of an array; a longer last axis is no channel axis
_SMALLEST_DUPLICATE = 64  # bytes; single numbers and words recur by nature
_MOST_SHAPES = 10_000


def survey(data: Data, threads: int) -> dict[str, Any]:
    """The report of `headrace check`."""
    pipe = data.pipeline(_BATCH[data.kind], threads)
    pipe._ledger.warns = False  # the report has them
    with pipe:
        nodes = _measures(data)
        pipe.set_outputs(*nodes.values())
    with closing(pipe):
        listed = pipe._built().readers()[READER].data
        tally = _Tally(data, listed)
        for index, sample in _samples(pipe, list(nodes), listed.size):
            tally.add(index, sample)
        # The last batch reads on into a second epoch, where it meets nothing new.
        # A video is named once, with its first bad clip.
        firsts = {_without_frame(x.source): x for x in reversed(pipe.bad_samples)}
        ordered = sorted(firsts.values(), key=lambda x: x.position)
        bad = [{"source": x.source, "reason": x.reason} for x in ordered]
    head = {"data": without_secrets(data.place.path), "format": data.format.name, "kind": data.kind}
    head |= dict(zip(("field", "label_field"), data.fields, strict=False))
    count = len(data.listing) if data.listing else listed.size
    return head | {"samples": count, "good": count - len(bad), "bad": bad} | tally.report()


def _measures(data: Data) -> dict[str, Any]:
    """Images are reduced as they are decoded, so that no batch of them is ever held."""
    parts = data.parts()
    nodes = {
        name: node for name, node in parts.items() if name not in ("mask", "decoded", "points")
    }
    if data.kind == "image":
        image = parts["decoded"]
        nodes["shape"] = image.shape()
        nodes["mean"] = fn.reductions.mean(image, axes=(0, 1), dtype=types.FLOAT)
        nodes["square"] = fn.reductions.mean_square(image, axes=(0, 1), dtype=types.FLOAT)
        if image is not parts["content"]:
            nodes["stored_shape"] = fn.peek_image_shape(parts["content"])
    else:
        nodes["decoded"] = parts["decoded"]
    if "mask" in parts:
        nodes["mask_top"] = fn.reductions.max(parts["mask"])  # only so that it is drawn
    return nodes


def _samples(pipe: Pipeline, names: list[str], size: int) -> Iterator[tuple[int, Sample]]:
    """The good samples, with their indices."""
    batch = pipe.max_batch_size
    with tqdm(total=size, unit=" samples", disable=None, leave=False) as progress:
        for first in range(0, size, batch):
            outputs = pipe._step()
            kept = pipe._built().kept
            slots = range(batch) if kept is None else np.flatnonzero(kept).tolist()
            for row, slot in enumerate(slots):
                if first + slot < size:
                    yield first + slot, {n: x.at(row) for n, x in zip(names, outputs, strict=True)}
            if bad := len(pipe._ledger.entries):
                progress.set_postfix_str(f"{bad:,} bad", refresh=False)
            progress.update(min(batch, size - first))


def _without_frame(source: str) -> str:
    return re.sub(r", from frame \d+$", "", source)


def _digest_of_file(path: str) -> tuple[int, int]:
    digest = 0, 0
    with storage.open_file(path) as file:
        while block := file.read(1 << 22):
            digest = _native.hash_of(array("Q", digest).tobytes() + block)
    return digest


class _Range:
    def __init__(self) -> None:
        self.count, self.total, self.least, self.most = 0, 0.0, float("inf"), 0.0

    def add(self, value: float) -> None:
        self.count, self.total = self.count + 1, self.total + value
        self.least, self.most = min(self.least, value), max(self.most, value)

    def report(self) -> dict[str, float]:
        return {"min": self.least, "mean": self.total / self.count, "max": self.most}


class _Tally:
    """Finding duplicates takes 32 bytes a sample; all else is of a fixed size."""

    def __init__(self, data: Data, listed: DataSet) -> None:
        self._data, self._listed = data, listed
        self._digests = array("Q")  # two words of the hash, one of the label's, and the index
        self._labels: Counter[int] = Counter()
        self._ranges: dict[str, _Range] = {}
        self._counts: dict[str, Counter[str]] = {}
        self._sums: dict[int, Array] = {}  # by channels: weights, values and squares
        self._not_finite = 0

    def add(self, index: int, sample: Sample) -> None:
        kind = self._data.kind
        if kind == "image":
            height, width, _ = sample["shape"].tolist()
            self._add_size(height, width)
            self._count("channels", sample.get("stored_shape", sample["shape"])[2])
            self._add_means(height * width, sample["mean"], sample["square"])
        elif kind == "video":
            frames = sample["decoded"]
            if "times" in sample:  # the last clip is filled up
                frames = frames[: np.count_nonzero(sample["times"] != -1)]
            for frame in frames:
                self._add_values(frame.reshape(-1, 3))
            self._count("frames", "total", len(frames))
            # A video counts once, at its first clip.
            if "frame" in sample and sample["frame"].item():
                return
            self._add_size(*frames.shape[1:3])
        elif kind == "audio":
            sound, rate = sample["decoded"], float(sample["rate"])
            self._measure("seconds", len(sound) / rate)
            self._count("sample_rates", f"{rate:g}")
            self._count("channels", sound.shape[1] if sound.ndim > 1 else 1)
            self._add_values(sound.reshape(-1, 1))
        elif kind == "array":
            self._add_array(sample["decoded"])
        self._add_identity(index, sample)

    def _add_array(self, values: Array) -> None:
        self._count("shapes", "x".join(map(str, values.shape)) or "scalar")
        self._count("types", values.dtype)
        channels = values.shape[-1] if values.ndim > 2 else 1
        self._add_values(values.reshape(-1, channels if 0 < channels <= _MOST_CHANNELS else 1))

    def _add_identity(self, index: int, sample: Sample) -> None:
        labels = self._labels_of(index, sample)
        if (labels.size == 1 or "boxes" in sample) and all(x % 1 == 0 for x in labels.tolist()):
            self._labels.update(map(int, labels.tolist()))
        if "boxes" in sample:
            self._measure("boxes", len(sample["boxes"]))
        if "content" in sample:
            self._measure("bytes", sample["content"].nbytes)
            digest = _native.hash_of(sample["content"].tobytes())
        elif "frame" in sample:
            digest = _digest_of_file(self._name(index))
        else:
            digest = _native.hash_of(sample["decoded"].tobytes())
        if sample.get("content", sample.get("decoded", labels)).nbytes < _SMALLEST_DUPLICATE:
            return
        self._digests.extend([*digest, _native.hash_of(labels.tobytes())[0], index])

    def _labels_of(self, index: int, sample: Sample) -> Array:
        if "label_text" in sample:
            return label_in(sample["label_text"])
        if "label" not in sample and self._data.listing:
            return np.ravel(self._data.listing.labels[index])
        return sample.get("label", np.empty(0, np.int64)).ravel()

    def _name(self, index: int) -> str:
        return _without_frame(self._listed.name(index))

    def _add_size(self, height: int, width: int) -> None:
        self._measure("height", height)
        self._measure("width", width)
        self._count("shapes", f"{height}x{width}")

    def _add_values(self, rows: Array) -> None:
        """`rows` has a column for each channel."""
        if rows.dtype.kind == "f" and not (finite := np.isfinite(rows).all(axis=1)).all():
            self._not_finite += 1
            rows = rows[finite]
        for start in range(0, len(rows), 1 << 16):
            planes = rows[start : start + (1 << 16)].T.astype(np.float64, order="C")
            self._add_means(planes.shape[1], planes.mean(axis=1), (planes * planes).mean(axis=1))

    def _add_means(self, weight: int, mean: Array, square: Array) -> None:
        sums = self._sums.setdefault(len(mean), np.zeros((3, len(mean))))
        sums += weight * np.array([np.ones(len(mean)), mean, square], np.float64)

    def _measure(self, name: str, value: float) -> None:
        self._ranges.setdefault(name, _Range()).add(value)

    def _count(self, name: str, value: object, times: int = 1) -> None:
        counts = self._counts.setdefault(name, Counter())
        if str(value) in counts or len(counts) < _MOST_SHAPES:
            counts[str(value)] += times

    def _duplicates(self) -> list[dict[str, Any]]:
        table = np.frombuffer(self._digests, np.uint64).reshape(-1, 4)
        table = table[np.lexsort((table[:, 1], table[:, 0]))]
        same = (table[1:, :2] == table[:-1, :2]).all(axis=1)
        edges = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2)
        groups = sorted((table[a : b + 1, 2:].T.tolist() for a, b in edges), key=lambda x: x[1])
        return [
            {
                "sources": [without_secrets(self._name(index)) for index in indices],
                "labels_differ": len(set(labels)) > 1,
            }
            for labels, indices in groups
        ]

    def report(self) -> dict[str, Any]:
        names = self._data.classes(self._listed)
        # A class with no good sample is worth seeing. Names that are empty stand for no class.
        labels = sorted({*self._labels, *(n for n, name in enumerate(names) if name)})
        classes = [
            {
                "label": n,
                "name": names[n] if 0 <= n < len(names) else None,
                "count": self._labels[n],
            }
            for n in labels
        ]
        sizes: dict[str, Any] = {name: one.report() for name, one in self._ranges.items()}
        sizes |= {name: dict(counts.most_common(10)) for name, counts in self._counts.items()}
        mean = std = None
        if self._sums:  # of the samples with the most usual number of channels
            weights, values, squares = max(self._sums.values(), key=lambda sums: sums[0, 0])
            with np.errstate(all="ignore"):
                means = values / weights
                spreads = np.sqrt(np.maximum(squares / weights - means**2, 0))
            if np.isfinite(spreads).all():
                mean, std = means.tolist(), spreads.tolist()
        return {
            "duplicates": self._duplicates(),
            "classes": classes,
            "sizes": sizes,
            "channel_means": mean,
            "channel_stds": std,
            "not_finite": self._not_finite,
        }
