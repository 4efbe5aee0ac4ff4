"""`headrace index`: stores a data set's entropy indexes in the cache folder."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from tqdm import tqdm

from headrace import _native
from headrace._backends.cpu.fetching import Fetchers
from headrace._backends.cpu.index import SUFFIX, index_folder
from headrace._engine.faults import describe
from headrace._errors import DataError, Error, without_secrets
from headrace._files import replacing
from headrace._machine import usable_cores
from headrace._readers import folders, storage
from headrace._readers.listing import Listing, list_files
from headrace._readers.table import under
from headrace.cli import _arguments
from headrace.cli._place import walk
from headrace.cli._terminal import print_json, say

_BATCH = 64
_READ_AHEAD = 2
_SHOWN = 20
_ABANDONED_SECONDS = 24 * 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        type=_arguments.or_url(_arguments.existing),
        help="a folder with JPEGs at any depth, or a file list as fn.readers.file takes; or a URL",
    )
    parser.add_argument(
        "--file-root",
        type=_arguments.or_url(_arguments.folder),
        metavar="DIR",
        help="what a list's paths start from",
    )
    parser.add_argument(
        "--threads", type=_arguments.count, default=usable_cores(), metavar="N", help="cores to use"
    )


def run(args: argparse.Namespace) -> int:
    listing = _list(args.data, args.file_root)
    data = args.data.resolve() if isinstance(args.data, Path) else without_secrets(args.data)
    name = "{:016x}{:016x}".format(*_native.hash_of(os.fsencode(data)))
    path = index_folder() / f"{name}{SUFFIX}"
    report: dict[str, Any] = {"files": len(listing), "indexed": 0, "indexed_bytes": 0, "bad": []}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove_abandoned(path.parent)
        # Running jobs keep the old index, and nobody sees half of the new one.
        with replacing(path) as file:
            writer = _native.IndexFileWriter(file.fileno())
            _index_all(listing, writer, args.threads, report)
            report |= {"path": str(path), "bytes": writer.finish()}
    except OSError as error:
        raise Error(
            f"cannot write the index in {path.parent}: {error.strerror}. Make room there, or name "
            "another folder in HEADRACE_CACHE. Pipelines work without a stored index."
        ) from None
    (print_json if args.json else _print)(report)
    return 1 if report["bad"] else 0


def _list(data: Path | str, root: Path | str | None) -> Listing:
    if not storage.is_folder(str(data)):
        return list_files(file_list=data, file_root=root)
    if root:
        raise _arguments.UsageError("--file-root goes with a file list, not with a folder")
    # Classes do not matter here, so files may lie beside folders. Any image may really be a JPEG.
    endings = (".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp")
    found = walk(data) if isinstance(data, Path) else _walk_remote(data)
    files = [
        under(os.fsencode(top), os.fsencode(x))
        for top, names in found
        for x in names
        if x.lower().endswith(endings)
    ]
    if not files:
        raise DataError(f"there are no images in {data}. For other endings, pass a file list.")
    return list_files(files=files)


def _walk_remote(data: str) -> Iterator[tuple[str, list[str]]]:
    root = os.fsencode(data)
    files, inner = folders.scan(root)
    for path, names in itertools.chain([(b"", files)], folders.descend_remote(root, b"", inner)):
        yield under(root, path), sorted(os.fsdecode(x) for x in names if not folders.is_litter(x))


def _remove_abandoned(folder: Path) -> None:
    """What `replacing` was writing for commands that were killed."""
    for leftover in folder.glob(".headrace-*"):
        with contextlib.suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                leftover.unlink()


def _read(listing: Listing) -> Iterator[tuple[int, _native.Read]]:
    """Batches of files, by their first index, read as a pipeline reads them."""
    files = storage.Files(listing.root, listing.names, listing.offsets)
    errors: list[Error] = []
    with (
        contextlib.closing(_native.Runtime(1, [])) as runtime,
        contextlib.closing(Fetchers(runtime)) as fetchers,
    ):
        starts = range(0, len(listing), _BATCH)
        reads: dict[int, _native.Read] = {}
        for place, start in enumerate(starts):
            for ahead in set(starts[place : place + _READ_AHEAD]) - reads.keys():
                indices = _native.count_from(ahead, min(_BATCH, len(listing) - ahead))
                fetches = files.fetches(indices, None)
                reads[ahead] = fetchers.read(files.table, indices, None, fetches, errors)
            seen = runtime.events
            while not reads[start].done:
                runtime.wait(seen, 0.1)
                seen = runtime.events
            if errors:
                raise errors[0]
            yield start, reads.pop(start)
            runtime.tick()


def _index_all(
    listing: Listing, writer: _native.IndexFileWriter, threads: int, report: dict[str, Any]
) -> None:
    progress = tqdm(total=len(listing), unit=" files", disable=None, leave=False)
    with ThreadPoolExecutor(threads) as pool, progress:
        for start, read in _read(listing):
            faults = {row: (fault, detail) for row, _, fault, detail in read.failures()}
            samples = read.take()
            files = [samples.row(row).data for row in range(len(samples))]
            for row, (stored, fault, detail) in enumerate(pool.map(writer.add, files)):
                report["indexed"] += stored
                report["indexed_bytes"] += stored * len(files[row])
                if fault != "none" or row in faults:
                    reason = describe(*faults.get(row, (fault, detail)))
                    source = without_secrets(listing.path(start + row))
                    report["bad"].append({"source": source, "reason": reason})
            progress.update(len(files))


def _print(report: dict[str, Any]) -> None:
    bad, share = report["bad"], report["bytes"] / max(report["indexed_bytes"], 1)
    size = f"{report['bytes'] / 1e6:,.2f} MB"
    size += f", {share:.1%} of their size" * bool(report["indexed"])
    say(f"Indexed {report['indexed']:,} of {report['files']:,} files: {size}.")
    if others := report["files"] - report["indexed"] - len(bad):
        say(f"{others:,} need no index: they are tiny, or not baseline JPEG.")
    say(f"Pipelines on this machine will find it by themselves, in {report['path']}")
    for entry in bad[:_SHOWN]:
        say(f"Bad: {entry['source']}: {entry['reason']}.")
    if len(bad) > _SHOWN:
        say(f"{len(bad) - _SHOWN:,} more files are bad. --json lists them all.")
