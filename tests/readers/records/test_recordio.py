from pathlib import Path

import numpy as np
import pytest
from support.records import MAGIC, contents, epoch, write_recordio

from headrace import fn

SAMPLES = [
    (b"abcde", 3.0),
    (b"", [1.5]),
    (MAGIC, 0.0),
    (b"1234" + MAGIC + MAGIC + b"5" + MAGIC + b"678" + MAGIC + b"9", [1.0, 2.0, 3.0]),
    (b"x" * 5000, np.frombuffer(MAGIC, "<f4").tolist() * 2),
]
CONTENTS = [content for content, _ in SAMPLES]


@pytest.mark.parametrize("indexed", [False, True])
def test_labels_and_parts_are_put_together(tmp_path, indexed):
    path, index = write_recordio(tmp_path / "a.rec", SAMPLES)

    got = epoch(fn.readers.mxnet, path=path, index_path=index if indexed else None)

    assert [content.tobytes() for content, _ in got] == CONTENTS
    for (_, labels), (_, expected) in zip(got, SAMPLES, strict=True):
        np.testing.assert_array_equal(labels, np.float32(expected).reshape(-1), strict=True)


def test_several_files_take_one_index_or_one_each(tmp_path):
    first = write_recordio(tmp_path / "a.rec", SAMPLES[:2])
    paths, indexes = zip(first, write_recordio(tmp_path / "b.rec", SAMPLES[2:]), strict=True)
    _, shared = write_recordio(tmp_path / "all.rec", SAMPLES)
    Path(shared).write_text("".join(reversed(Path(shared).read_text().splitlines(True))))

    for given in (None, indexes, shared):
        assert contents(fn.readers.mxnet, path=paths, index_path=given) == CONTENTS


def test_a_file_may_be_cut_into_pieces_anywhere(tmp_path):
    path, index = write_recordio(tmp_path / "all.rec", SAMPLES)
    whole, pieces = Path(path).read_bytes(), [tmp_path / name for name in "abc"]
    for piece, part in zip(pieces, (whole[:45], whole[45:999], whole[999:]), strict=True):
        piece.write_bytes(part)

    assert contents(fn.readers.mxnet, path=pieces, index_path=index) == CONTENTS


def test_a_record_left_out_of_the_index_is_noticed_when_reading(tmp_path):
    samples = [(bytes([i]) * (400 if i == 0 else 4), 0.0) for i in range(12)]
    path, index = write_recordio(tmp_path / "a.rec", samples)
    lines = Path(index).read_text().splitlines(True)
    Path(index).write_text("".join(lines[:2] + lines[3:]))

    with pytest.warns(UserWarning, match="leaves out the record after .*a.rec at index 432"):
        got = contents(fn.readers.mxnet, path=path, index_path=index)

    assert got == [content for content, _ in samples[:2] + samples[3:]]
