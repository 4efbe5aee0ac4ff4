"""Decides which primitives run as one pass over a sample.

Only the tape's structure is looked at, so a plan serves every batch that is shaped alike. No rule
changes a bit of any result: a fused pass still rounds and saturates where its parts would.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from headrace._tape.batch import Batch, Part, Primitive
from headrace._tape.primitives import Convert, Decode, Pad, Resample, View


class Entry(NamedTuple):
    """A batch on the tape, without its numbers."""

    kind: type[Primitive] | None  # None for data that is in memory
    inputs: tuple[int, ...]
    structure: Any
    on_gpu: bool


def _merge_views(chain: Sequence[Entry], entry: Entry) -> bool:
    """Crops, flips and transposes in a row are one."""
    return entry.kind is View and chain[-1].kind is View


def _view_before_resample(chain: Sequence[Entry], entry: Entry) -> bool:
    """A resize reads a crop in place."""
    return entry.kind is Resample and all(link.kind is View for link in chain)


def _view_after_resample(chain: Sequence[Entry], entry: Entry) -> bool:
    """A resize computes only what a crop keeps, and stores it flipped and transposed."""
    return entry.kind is View and chain[-1].kind is Resample


def _fold_convert(chain: Sequence[Entry], entry: Entry) -> bool:
    """Values are normalised and cast as they are stored."""
    if entry.kind is not Convert or chain[-1].kind not in (View, Resample):
        return False
    axis = entry.structure
    for link in reversed(chain if axis is not None else ()):
        if link.kind is Resample:
            # A resampled axis may be stored mirrored, which would mirror the means too.
            first, count = link.structure
            return not first <= axis < first + count
        axis = link.structure[axis]
    return True


def _fold_pad(chain: Sequence[Entry], entry: Entry) -> bool:
    """A result is written straight into its padded frame."""
    return entry.kind is Pad and chain[-1].kind is not Pad


_JOINS: dict[str, Callable[[Sequence[Entry], Entry], bool]] = {
    "merge_views": _merge_views,
    "view_before_resample": _view_before_resample,
    "view_after_resample": _view_after_resample,
    "fold_convert": _fold_convert,
    "fold_pad": _fold_pad,
}
WINDOW_INTO_DECODE = "window_into_decode"  # decode only the union of the windows that are read
STREAM_DECODE = "stream_decode"  # a resize takes rows from the decoder while they are in cache
MERGE_EXPRESSIONS = "merge_expressions"  # arithmetic in a row is one pass
# These two work on the graph, before there is a tape.
FOLD_CONSTANTS = "fold_constants"
MERGE_REPEATS = "merge_repeats"
RULES = (
    *_JOINS,
    WINDOW_INTO_DECODE,
    STREAM_DECODE,
    MERGE_EXPRESSIONS,
    FOLD_CONSTANTS,
    MERGE_REPEATS,
)
_IN_A_PASS = View, Resample, Convert, Pad


@dataclass
class Chain:
    """Tape entries that run as one pass: views, a resample, views, a convert and a pad."""

    source: int
    result: int
    links: list[int]  # none for the copy that delivers a decoded image
    rules: list[str]
    stream: bool = False


@dataclass
class Group:
    """Tape entries that are a step of their own: one, a joined tree, or the parts of one whole."""

    members: list[int]
    rules: list[str]


@dataclass
class Decoding:
    """A decode, and the steps that read it, by their place in the plan."""

    entry: int
    readers: list[int]
    windowed: bool
    stream: bool


@dataclass(eq=False)
class Plan:
    decodings: list[Decoding]
    steps: list[Chain | Group]  # each after those that it reads
    read: frozenset[int]  # the entries that some step reads
    on_gpu: frozenset[int]


def trace(outputs: Sequence[Batch]) -> list[Batch]:
    """All that `outputs` depend on, each after its inputs."""
    tape: dict[Batch, None] = {}
    stack = list(reversed(outputs))
    while stack:
        missing = [batch for batch in stack[-1].inputs if batch not in tape]
        if missing:
            stack.extend(missing)
        else:
            tape[stack.pop()] = None
    return list(tape)


def with_other_parts(tape: list[Batch], needed: Sequence[Batch]) -> list[Batch]:
    """`tape`, and its steps' other results that `needed` depend on, so that no step runs twice."""
    wholes = {id(batch.op.whole) for batch in tape if type(batch.op) is Part}
    later = trace(needed) if wholes else ()
    others = [x for x in later if type(x.op) is Part and id(x.op.whole) in wholes]
    return list(dict.fromkeys([*tape, *others]))


def fuse(
    tape: Sequence[Batch],
    outputs: Sequence[Batch],
    rules: frozenset[str],
    on_gpu: frozenset[Batch] = frozenset(),
) -> Plan:
    """Plan `tape`, with no step that spans two devices. The result is shared between calls."""
    place = {batch: index for index, batch in enumerate(tape)}
    wholes: dict[int, int] = {}
    entries = tuple(
        [
            (None, (), None, batch in on_gpu)
            if (op := batch.op) is None
            else (
                type(op),
                tuple([place[x] for x in batch.inputs]),
                wholes.setdefault(id(op.whole), index) if type(op) is Part else op.structure,
                batch in on_gpu,
            )
            for batch, index in place.items()
        ]
    )
    return _plan(entries, frozenset([place[batch] for batch in outputs]), rules)


@lru_cache(maxsize=256)
def _plan(
    fields: tuple[tuple[Any, ...], ...], outputs: frozenset[int], rules: frozenset[str]
) -> Plan:
    entries = [Entry(*entry) for entry in fields]
    uses = Counter(outputs) + Counter(index for entry in entries for index in entry.inputs)
    joins = {name: rule for name, rule in _JOINS.items() if name in rules}

    steps: dict[int, Chain | Group] = {}  # by result, or by the first of several
    for index, entry in enumerate(entries):
        if entry.kind in _IN_A_PASS:
            (source,) = entry.inputs
            chain = Chain(source, index, [index], [])
            alone = uses[source] == 1 and entries[source].on_gpu == entry.on_gpu
            if isinstance(before := steps.get(source), Chain) and alone:
                links = [entries[link] for link in before.links]
                if name := next((name for name, rule in joins.items() if rule(links, entry)), None):
                    del steps[source]
                    chain = Chain(
                        before.source, index, [*before.links, index], [*before.rules, name]
                    )
            steps[index] = chain
        elif entry.kind is Part:
            parts = steps.setdefault(entry.structure, Group([], []))
            assert isinstance(parts, Group)
            parts.members.append(index)
        elif entry.kind is not None and entry.kind is not Decode:
            group = Group([], [])
            for source in dict.fromkeys(entry.inputs) if entry.kind.joined_by in rules else ():
                alone = uses[source] == entry.inputs.count(source)
                apart = entry.inputs.index(source) in entry.structure
                apart |= entries[source].on_gpu != entry.on_gpu
                if entries[source].kind is entry.kind and alone and not apart:
                    joined = steps.pop(source)
                    assert isinstance(joined, Group) and entry.kind.joined_by
                    group = Group(group.members + joined.members, [entry.kind.joined_by])
            group.members.append(index)
            steps[index] = group

    decodes = [index for index, entry in enumerate(entries) if entry.kind is Decode]
    ordered: list[Chain | Group] = [Chain(i, i, [], []) for i in decodes if i in outputs]
    ordered += steps.values()
    read = frozenset(index for entry in entries for index in entry.inputs)
    decodings = [_decoding(index, entries, ordered, rules) for index in decodes]
    return Plan(decodings, ordered, read, frozenset(i for i, x in enumerate(entries) if x.on_gpu))


def _decoding(
    index: int, entries: Sequence[Entry], steps: Sequence[Chain | Group], rules: frozenset[str]
) -> Decoding:
    chains = {i: s for i, s in enumerate(steps) if isinstance(s, Chain) and s.source == index}
    members = (member for step in steps if isinstance(step, Group) for member in step.members)
    if any(index in entries[member].inputs for member in members):
        return Decoding(index, list(chains), False, False)
    first, *others = chains.values()
    resamples = any(entries[link].kind is Resample for link in first.links)
    first.stream = STREAM_DECODE in rules and resamples and not others
    first.stream &= not (entries[index].on_gpu or entries[first.result].on_gpu)
    return Decoding(index, list(chains), WINDOW_INTO_DECODE in rules, first.stream)
