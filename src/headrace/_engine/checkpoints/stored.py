"""A checkpoint's bytes: the line "headrace checkpoint 1", then JSON compressed by zlib.

The JSON has the fields of `Checkpoint`. Every one is checked as it is read.
"""

from __future__ import annotations

import dataclasses
import json
import os
import re
import zlib
from typing import Any, NamedTuple

from headrace._engine.clock import Mark, Pace
from headrace._engine.sources import Cursor
from headrace._errors import ArgumentError
from headrace._readers.progress import Progress, Rest

VERSION = 1
_HEADER = re.compile(rb"headrace checkpoint (\d{1,6})\n")
_MOST_BYTES = 1 << 24
_COUNT, _SIZE, _KEY = 2**56, 2**40, 2**64


class Counting(NamedTuple):
    """An iterator's place in its epochs."""

    rule: str  # how it counts them
    epoch: int  # counted from `opening`, if there is one
    step: int
    over: bool  # the epoch has ended, and the next has not begun
    drops: bool  # a step is still to be thrown away
    rewinds: bool  # the source's next end is to pass unnoticed
    rest: Rest
    opening: Rest | None  # what was left when the rule last changed


class Checkpoint(NamedTuple):
    seed: int
    draws: str  # a digest of the random operators
    batch_size: int
    mark: Mark
    pace: Pace | None
    sources: tuple[str, ...]  # the kind of each
    readers: tuple[tuple[dict[str, Any], Progress], ...]  # with their descriptions
    counting: Counting | None


def dump(checkpoint: Checkpoint) -> bytes:
    fields = checkpoint._asdict()
    fields["mark"] = checkpoint.mark[:3]  # the readers have their own counts, so need no shift
    fields["readers"] = [(told, dataclasses.asdict(at)) for told, at in checkpoint.readers]
    fields["counting"] = checkpoint.counting and checkpoint.counting._asdict()
    text = json.dumps(fields, separators=(",", ":"))
    return b"headrace checkpoint %d\n" % VERSION + zlib.compress(text.encode(), 9)


def load_all(given: Any) -> list[Checkpoint]:
    """One checkpoint, or a list of them."""
    if not isinstance(given, list | tuple):
        return [_load(given, "`checkpoint`")]
    if not given:
        raise ArgumentError("`checkpoint` is an empty list. Pass None to start afresh.")
    return [_load(one, f"`checkpoint[{row}]`") for row, one in enumerate(given)]


def _load(data: Any, name: str) -> Checkpoint:
    if not isinstance(data, bytes | bytearray | memoryview):
        hint = " Read the file first, in binary mode." * isinstance(data, str | os.PathLike)
        raise ArgumentError(
            f"{name} must be the bytes that pipe.checkpoint() gave, not {data!r:.60}.{hint}"
        )
    data = bytes(data)
    header = _HEADER.match(data)
    if not header:
        if _is_dalis(data):
            raise ArgumentError(
                f"{name} was written by NVIDIA DALI. It holds the state of DALI's own shuffling "
                "and random generators, which headrace does not have. Start without it; the "
                "model's checkpoint is not affected."
            )
        what = f"it begins with {data[:24]!r}" if data else "it is empty"
        raise ArgumentError(f"{name} is not a checkpoint, or is truncated: {what}.")
    if int(header[1]) != VERSION:
        raise ArgumentError(
            f"{name} has version {int(header[1])}, and this headrace reads version {VERSION}. "
            "Upgrade headrace."
        )
    try:
        stream = zlib.decompressobj()
        text = stream.decompress(data[header.end() :], _MOST_BYTES)
        if stream.eof or len(text) < _MOST_BYTES:
            _require(stream.eof and not stream.unused_data)
            return _checkpoint(**json.loads(text))
    except (zlib.error, ValueError, TypeError, AttributeError, RecursionError):
        raise ArgumentError(f"{name} is truncated or damaged. Use an earlier one.") from None
    raise ArgumentError(
        f"{name} unpacks to more than {_MOST_BYTES >> 20} MiB, which is the limit for a "
        "checkpoint. Use an earlier one."
    )


def _is_dalis(data: bytes) -> bool:
    """A protobuf message whose first field is an operator's, which starts with its name."""
    return bool(re.match(rb"\n[\x80-\xff]{0,4}[\0-\x7f]\n[\x01-\x7f][ -~]", data))


def _require(condition: object) -> None:
    if not condition:
        raise ValueError


def _whole(value: Any, end: int = _COUNT, least: int = 0) -> int:
    _require(type(value) is int and least <= value < end)
    return int(value)


def _wholes(values: Any) -> tuple[int, ...]:
    _require(0 < len(values) < 2**22)
    return tuple(map(_whole, values))


def _checkpoint(**fields: Any) -> Checkpoint:
    raw: Any = Checkpoint(**fields)
    position, step, cursors = raw.mark
    _require(len(cursors) == len(raw.sources))
    mark = Mark(_whole(position), _whole(step), tuple(Cursor(*_wholes(x)) for x in cursors))
    return Checkpoint(
        _whole(raw.seed, _KEY),
        str(raw.draws),
        _whole(raw.batch_size, _SIZE, 1),
        mark,
        None if raw.pace is None else Pace(*_wholes(raw.pace)),
        tuple(map(str, raw.sources)),
        tuple((dict(told), _progress(Progress(**at))) for told, at in raw.readers),
        None if raw.counting is None else _counting(Counting(**raw.counting)),
    )


def _progress(raw: Progress) -> Progress:
    for value in raw.size, raw.batch, raw.shards:
        _whole(value, _SIZE, 1)
    _wholes([raw.window, raw.epoch, raw.count, raw.length])
    _whole(raw.shard, raw.shards)
    _require(type(raw.sticks) is type(raw.padded) is bool)
    _whole(0 if raw.key is None else raw.key, _KEY)
    keys = {int(shard): _whole(key, _KEY) for shard, key in raw.keys.items()}
    at = dataclasses.replace(raw, history=tuple(map(_wholes, raw.history)), keys=keys)
    _require(max(at.shards, at.dealt_to) <= min(at.size, 2**22))
    if at.history and at.key is not None:
        _require(keys.keys() >= {run.shard for run in at.shares()[at.shard]})
    return at


def _counting(raw: Counting) -> Counting:
    _whole(raw.epoch, 2**32)
    _whole(raw.step)
    opening = None if raw.opening is None else _rest(*raw.opening)
    return raw._replace(rule=str(raw.rule), rest=_rest(*raw.rest), opening=opening)


def _rest(epoch: Any, left: Any) -> Rest:
    return Rest(_whole(epoch), _wholes(left))
