import gzip
import io
import json
import os
import pickle
import subprocess

import numpy as np
import pytest
from support.pipes import make, samples_of
from support.sounds import by_ffmpeg, by_sndfile, tones

from headrace import fn, types
from headrace._errors import ArgumentError, DataError
from headrace._readers import list_text, manifest, storage

VALUES = np.rint(tones(16000, 2) * 32768).astype(np.int16)
A = "audio_filepath"
ENTRIES = [
    {A: "clips/é 1.wav", "duration": 0.5, "text": "first"},
    {A: "clips/b.flac", "duration": 1.5, "text": 'é "}{" 語', "speaker": {"id": [1]}},
    {A: "clips/b.flac", "duration": 0.25},
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data/clips").mkdir(parents=True)
    (tmp_path / "data/clips/é 1.wav").write_bytes(by_sndfile(VALUES))
    (tmp_path / "data/clips/b.flac").write_bytes(by_sndfile(VALUES, "FLAC"))
    return tmp_path / "data"


def lines(entries, **options):
    return "".join(json.dumps(entry, ensure_ascii=False, **options) + "\n" for entry in entries)


def write(folder, content, name="train.json"):
    content = lines(content) if isinstance(content, list) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def reader(paths, size=3, pipeline=None, **arguments):
    def graph():
        return fn.readers.nemo_asr(manifest_filepaths=paths, name="Reader", **arguments)

    return make(graph, batch_size=size, **pipeline or {})


def read(paths, size=3, **arguments):
    return [samples_of(output) for output in reader(paths, size, **arguments).run()]


def summary(path):
    signals, _, texts = read(path)
    return [(len(x), text.tobytes().decode()) for x, text in zip(signals, texts, strict=True)]


CLEAN = [(8000, "first"), (16000, 'é "}{" 語'), (4000, "")]


def test_outputs(folder):
    path = write(folder, ENTRIES)

    signals, rates, _, indices = read(path, dtype=types.INT16, downmix=False, read_idxs=True)

    assert summary(path) == CLEAN
    for got, length in zip(signals, (8000, 16000, 4000), strict=True):
        np.testing.assert_array_equal(got, VALUES[:length], strict=True)
    assert rates == [16000] * 3
    np.testing.assert_array_equal(indices, np.arange(3).reshape(3, 1), strict=True)
    assert len(read(path, read_text=False, read_sample_rate=False)) == 1


def test_the_rate_is_that_of_the_resampled_sound(folder):
    signals, rates, _ = read(write(folder, ENTRIES), sample_rate=8000)
    assert (len(signals[0]), rates) == (4000, [8000] * 3)


@pytest.mark.parametrize(
    "file",
    [
        lambda: by_sndfile(VALUES),
        lambda: by_sndfile(VALUES, "FLAC"),
        lambda: by_ffmpeg(VALUES / 32768, "ipod", "alac"),
    ],
)
def test_parts_of_a_recording(folder, file):
    (folder / "long").write_bytes(file())
    parts = [{"offset": 0.25, "duration": 0.5}, {"offset": 0.75}, {"offset": 0.5, "duration": 9}]
    parts += [{"offset": 1}, {"duration": 0}, {"offset": 1.5}]
    path = write(folder, [{A: "long", **part} for part in parts])
    pipe = reader(path, 5, dtype=types.INT16, downmix=False)

    expected = VALUES[4000:12000], VALUES[12000:], VALUES[8000:], VALUES[:0], VALUES[:0]
    for got, wanted in zip(samples_of(pipe.run()[0]), expected, strict=True):
        np.testing.assert_array_equal(got, wanted)
    with pytest.raises(DataError, match=r"(?s)line 6 of .*1\.5 seconds, but the file lasts 1\."):
        pipe.run()


def test_only_the_part_of_a_long_wav_is_read(folder, monkeypatch):
    counts, file, open_file = [], by_sndfile(np.zeros(10**6, np.int16)), storage.open_file

    class Counted(io.BytesIO):
        def read(self, size):
            counts.append(size)
            return super().read(size)

    monkeypatch.setattr(
        storage, "open_file", lambda x: Counted(file) if x.endswith(".wav") else open_file(x)
    )
    assert len(read(write(folder, [{A: "x.wav", "offset": 30, "duration": 1}]), 1)[0][0]) == 16000
    assert max(counts) == 32000


@pytest.mark.parametrize("offset", [0, 0.1])
def test_a_missing_file_fails_alone(folder, offset):
    path = write(folder, [ENTRIES[0], {A: "gone.wav", "offset": offset}, ENTRIES[1]])
    with pytest.warns(UserWarning, match=r"gone\.wav"):
        *_, indices = reader(path, pipeline={"on_error": "skip"}, read_idxs=True).run()
    assert indices.as_array().tolist() == [[0], [2]]


def test_limits_on_durations(folder):
    path = write(folder, [*ENTRIES, {A: "clips/b.flac"}])

    assert reader(path, max_duration=0.5).epoch_size("Reader") == 3
    with pytest.warns(UserWarning, match='leaves out 1 entries with no "duration"'):
        assert [len(x) for x in read(path, min_duration=0.5)[0]] == [8000, 16000, 8000]
    with pytest.raises(DataError, match="none of the 4 entries"):
        read(path, min_duration=2)
    with pytest.raises(ArgumentError, match=r'b\.flac has no "duration"'):
        read(path, bucket_by_length=True)


def test_buckets_go_by_duration(folder):
    path = write(folder, [{A: "clips/b.flac", "duration": 0.25 + i % 2 / 2} for i in range(8)])
    assert len({len(x) for x in read(path, 4, bucket_by_length=True)[0]}) == 1


@pytest.mark.parametrize(
    "content",
    [
        lines(ENTRIES).replace("\n", "\r\n"),
        lines(ENTRIES).replace("\n", "\r"),
        "\n" + lines(ENTRIES).replace("\n", " \n\n").rstrip(),
        "".join("\ufeff" + lines([entry]) for entry in ENTRIES),
        lines(ENTRIES).encode("utf-16"),
        lines(ENTRIES).encode("utf-16-be"),
        lines(ENTRIES, indent=2),
        json.dumps(ENTRIES),
        json.dumps(ENTRIES, indent=1),
        gzip.compress(lines(ENTRIES).encode(), mtime=0),
        lines(ENTRIES).replace("/", "\\\\"),
        lines({"text": None, "offset": None, **x, "duration": str(x["duration"])} for x in ENTRIES),
    ],
    ids=range(12),
)
@pytest.mark.parametrize("block", [16, 1 << 18])
def test_manifests_as_people_save_them(folder, content, block, monkeypatch):
    monkeypatch.setattr(list_text, "BLOCK_BYTES", block)
    assert summary(write(folder, content)) == CLEAN


@pytest.mark.parametrize(
    ("third", "reason"),
    [
        (b"{'audio_filepath': 'a.wav'}", "it is not JSON"),
        (b"a.wav,3.5", "'a.wav,3.5' is not a JSON object"),
        (b'{"audio_filepath": "a.wav", "te', "it is cut short"),
        (b'{"audio_filepath": "a.wav", "text": "caf\xe9"}', "it is not UTF-8"),
        (b'{"audio_filepath": "a.wav", "duration": "3,5"}', "\"duration\" is '3,5'"),
        (b'{"audio_filepath": "a.wav", "offset": NaN}', '"offset" is nan'),
        (b'{"audio_filepath": "a.wav", "offset": ' + b"9" * 400 + b"}", '"offset" is 999'),
        (b'{"audio_filepath": ["a.wav"]}', "\"audio_filepath\" is ['a.wav']"),
        (b'{"audio_filepath": "a\\u0000"}', "the file's name holds a zero byte"),
        (b'{"a": ' + b"[" * 100_000, "a value is too long or nested too deeply"),
    ],
    ids=range(10),
)
def test_a_bad_line_is_named_with_its_cause(folder, third, reason):
    with pytest.raises(DataError) as caught:
        read(write(folder, lines(ENTRIES[:2]).encode() + third))
    assert f"train.json, line 3: {reason}" in str(caught.value)


def test_entries_that_name_no_file(folder):
    with pytest.warns(UserWarning, match='no "audio_filepath", the first on line 1'):
        assert summary(write(folder, [{"text": "lost"}, *ENTRIES])) == CLEAN
    with pytest.raises(DataError, match='line 1: there is no "audio_filepath"'):
        read(write(folder, [{"path": "a.wav"}]))
    with pytest.raises(DataError, match="it lists no files"):
        read(write(folder, ""))


def test_relative_paths_start_where_the_files_are(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(folder))
    beside = write(folder, ENTRIES[:1])
    here = write(folder / "clips", [{A: "data/clips/b.flac"}, {A: "~/clips/b.flac"}])

    assert [len(x) for x in read([beside, here])[0]] == [8000, 16000, 16000]


def test_a_large_manifest_is_parsed_once_until_it_changes(folder, monkeypatch):
    parsed, parse = [], manifest.parse
    monkeypatch.setattr(manifest, "_CACHED_FROM_BYTES", 0)
    monkeypatch.setattr(manifest, "parse", lambda path: parsed.append(path) or parse(path))
    path = write(folder, ENTRIES)

    assert (summary(path), summary(path), len(parsed)) == (CLEAN, CLEAN, 1)
    assert summary(write(folder, ENTRIES[1:])) == [*CLEAN[1:], CLEAN[1]]


def test_a_mel_bank_sees_the_readers_rate(folder):
    signal, *_ = fn.readers.nemo_asr(manifest_filepaths="unread.json", sample_rate=16000)
    with pytest.warns(UserWarning, match=r"test_nemo\.py.*Pass sample_rate=16000"):
        fn.mel_filter_bank(fn.spectrogram(signal))


_IN_DALI = """
import pickle, sys
from nvidia.dali import Pipeline, fn
with Pipeline(5, 1, None) as pipe:
    pipe.set_outputs(*fn.readers.nemo_asr(**pickle.load(sys.stdin.buffer)))
outputs = [[batch.at(i) for i in range(5)] for batch in pipe.run()]
pickle.dump(outputs, sys.stdout.buffer)
"""


@pytest.mark.dali
@pytest.mark.parametrize(
    "arguments",
    [
        {"downmix": False},
        {"min_duration": 0.3, "max_duration": 1.2, "num_shards": 2, "shard_id": 1},
        {"sample_rate": 11025, "quality": 20, "read_sample_rate": False, "read_text": False},
    ],
)
def test_as_dali_reads_it(folder, monkeypatch, arguments):
    monkeypatch.chdir(folder)
    parts = [{**entry, "offset": 0.33337, "duration": 0.401} for entry in ENTRIES[:2]]
    paths = [str(write(folder, ENTRIES)), str(write(folder, parts, "parts.json"))]
    arguments = {**arguments, "read_idxs": True}
    command = [os.environ["HEADRACE_DALI_PYTHON"], "-c", _IN_DALI]
    given = pickle.dumps({"manifest_filepaths": paths, **arguments})

    theirs = pickle.loads(subprocess.check_output(command, input=given))

    # DALI steps through time in float32.
    tolerance = 1e-4 if "sample_rate" in arguments else 0
    for our_output, their_output in zip(read(paths, 5, **arguments), theirs, strict=True):
        for got, expected in zip(our_output, their_output, strict=True):
            np.testing.assert_allclose(got, expected, rtol=0, atol=tolerance, strict=True)


def test_a_long_array_on_one_line_is_read(tmp_path):
    (tmp_path / "a.wav").touch()
    entries = [{"audio_filepath": "a.wav", "duration": 1, "text": "x" * 999}] * 5000
    (tmp_path / "all.json").write_text(json.dumps(entries))

    assert len(manifest.Manifests([str(tmp_path / "all.json")], 0, 0).durations()) == 5000


def test_a_huge_wav_is_refused_or_cut_from_its_header(folder):
    head = by_sndfile(VALUES)
    with (folder / "huge.wav").open("wb") as file:
        file.write(head[:4] + b"\xff" * 4 + head[8:40] + b"\xff" * 4 + head[44:])  # open lengths
        file.truncate(5 << 30)
    path = write(folder, [{A: "huge.wav", "duration": 0.5}, {A: "huge.wav"}])
    pipe = reader(path, 1, dtype=types.INT16, downmix=False)

    np.testing.assert_array_equal(samples_of(pipe.run()[0])[0], VALUES[:8000])
    with pytest.raises(DataError, match=r"huge\.wav.*1,073,741,824 values"):
        pipe.run()
