# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode

def video(
    fed: DataNode | ArrayLike | None = None,
    /,
    *,
    sequence_length: int,
    last_sequence_policy: Literal["partial", "pad"] | None = "partial",
    adjust_orientation: bool | None = False,
    blocking: bool | None = False,
    no_copy: bool | None = False,
    affine: bool | None = True,
    name: str | None = None,
    device: Literal["cpu", "mixed"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Decode a long video piece by piece, as RGB sequences: uint8, in layout FHWC.

    Call it with a `name` and no input, and queue whole files with `pipe.feed_input(name, [bytes])`.
    Each `run()` gives the next sequences of `sequence_length` frames. A batch never spans two
    videos, so a video's last may be smaller. Its last sequence is shorter, or with
    `last_sequence_policy="pad"`, filled with zeros.

    With nothing left to decode, `run()` fails, or with `blocking` waits for another thread to feed.
    With `no_copy`, a file's bytes must not change until its last batch has been returned. With
    `adjust_orientation`, frames are turned as the file's rotation tag says. `affine` is a hint that
    changes nothing here.
    """
