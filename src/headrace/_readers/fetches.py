"""Turns the remote samples of a batch into requests."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from headrace._backends.cpu.fetching import Fetch, Outcome
from headrace._errors import without_secrets
from headrace._readers import remote, remote_cache, urls, visits
from headrace._readers.stores.base import MAX_BYTES, Refusal, too_large
from headrace._tape.batch import Array

if TYPE_CHECKING:
    from headrace._readers.storage import Files

# Samples that lie this close in a file share a request, of up to this size.
_GAP_BYTES = 16 << 10
_JOINED_BYTES = 2 << 20


class _Span(NamedTuple):
    file: int
    offset: int
    end: int
    row: int


def plan(files: Files, indices: Array, ranges: tuple[Array, Array] | None) -> list[Fetch]:
    visit = visits.current()
    chosen = indices.tolist()
    rows = [row for row, index in enumerate(chosen) if urls.is_url(files.path(index))]
    if ranges is None:
        return [
            Fetch([row], functools.partial(visit.run, _whole, files, chosen[row])) for row in rows
        ]
    offsets, sizes = ranges[0].tolist(), ranges[1].tolist()
    spans = sorted(_Span(chosen[r], offsets[r], offsets[r] + sizes[r], r) for r in rows)
    # The cache knows bytes by their range, and a sample's neighbours differ between epochs.
    join = remote_cache.chosen() is None
    groups: list[list[_Span]] = []
    for span in spans:
        if join and groups and _belongs(span, groups[-1]):
            groups[-1].append(span)
        else:
            groups.append([span])
    return [
        Fetch([span.row for span in group], functools.partial(visit.run, _parts, files, group))
        for group in groups
    ]


def _is_sound(span: _Span) -> bool:
    return 0 <= span.offset <= span.end


def _belongs(span: _Span, group: list[_Span]) -> bool:
    first, last = group[0], group[-1]
    if span.file != first.file or not (_is_sound(span) and _is_sound(first)):
        return False
    near = span.offset <= last.end + _GAP_BYTES
    return near and max(span.end, last.end) - first.offset <= _JOINED_BYTES


def _fetch(files: Files, index: int, offset: int, size: int | None) -> bytes:
    url = files.path(index)
    stamp = visits.current().stamps.get(url)
    known = remote.mark_of(stamp) if stamp else int(files.marks[index])
    data, mark = remote.fetch(url, offset, size, known)
    if int(files.marks[index]) not in (0, mark):  # another thread was first
        raise remote.changed()
    files.marks[index] = mark
    return data


def _failed(refusal: Refusal) -> Outcome:
    return refusal.fault, without_secrets(refusal.detail)


def _whole(files: Files, index: int) -> Sequence[Outcome]:
    try:
        return [_fetch(files, index, 0, None) or ("empty", "")]
    except Refusal as refusal:
        return [_failed(refusal)]


def _parts(files: Files, spans: list[_Span]) -> Sequence[Outcome]:
    index, start, end = spans[0].file, spans[0].offset, max(span.end for span in spans)
    if not _is_sound(spans[0]):
        return [("damaged", "its index is wrong")]
    if end - start > MAX_BYTES:
        return [_failed(too_large())]
    pieces: list[bytes] = []
    try:
        # One by one, so that a wrong size in an index ends with the file.
        for at in range(start, end, remote.PIECE_BYTES):
            pieces.append(_fetch(files, index, at, min(remote.PIECE_BYTES, end - at)))
            if len(pieces[-1]) < remote.PIECE_BYTES:
                break
    except Refusal as refusal:
        return [_failed(refusal)] * len(spans)
    data = b"".join(pieces)
    short = "truncated", "it ends before this sample does"
    return [
        data[span.offset - start : span.end - start] if span.end - start <= len(data) else short
        for span in spans
    ]
