"""The video operators, on clips whose frames show their numbers."""

import gc
import os
from pathlib import Path

import fsspec
import numpy as np
import pytest
from PIL import Image
from support import videos
from support.pipes import make, run_op, samples_of
from support.videos import numbers

from headrace import ArgumentError, DataError, Error, Pipeline, fn, types
from headrace._operators import video_decoders
from headrace._readers import videos as indexing
from headrace.pipeline.experimental import pipeline_def

pytestmark = pytest.mark.filterwarnings("ignore:This pipeline asks for a GPU")
reader, decoder = fn.experimental.readers.video, fn.experimental.decoders.video


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Frames 1 to 23 in class "a", and 101 to 112 in class "b"."""
    root = tmp_path_factory.mktemp("videos")
    for name, first, count in (("a/long clip.mp4", 1, 23), ("b/é.mkv", 101, 12)):
        (root / name).parent.mkdir()
        videos.write(root / name, count=count, first=first, gop_size=7)
    return root


@pytest.fixture
def long(root):
    return str(root / "a/long clip.mp4")


@pytest.fixture
def short(root):
    return str(root / "b/é.mkv")


def epoch(operator, settings=None, **arguments):
    """Each output's samples."""
    pipe = Pipeline(**{"batch_size": 3, "num_threads": 2, "seed": 1} | (settings or {}))
    with pipe:
        made = operator(name="Reader", **arguments)
        pipe.set_outputs(*(made if isinstance(made, list) else [made]))
    size, rows = pipe.epoch_size("Reader"), []
    while len(rows) < size:
        rows += zip(*[samples_of(output.as_cpu()) for output in pipe.run()], strict=True)
    return list(zip(*rows[:size], strict=True))


def shown(operator, **arguments):
    return list(map(numbers, epoch(operator, **arguments)[0]))


@pytest.mark.parametrize("operator", [reader, fn.readers.video])
def test_outputs(root, operator):
    frames, labels, firsts, times = epoch(
        operator, file_root=root, sequence_length=5, enable_frame_num=True, enable_timestamps=True
    )

    assert [numbers(x) for x in frames] == [[*range(n, n + 5)] for n in (1, 6, 11, 16, 101, 106)]
    assert np.array(labels).tolist() == [[0]] * 4 + [[1]] * 2
    assert np.array(firsts).tolist() == [[0], [5], [10], [15], [0], [5]]
    np.testing.assert_allclose(times, (np.array(firsts) + np.arange(5)) / 25)
    assert (labels[0].dtype, firsts[0].dtype, times[0].dtype) == (np.int32, np.int32, np.float64)
    # The clips are lossy, and their chroma is halved.
    assert np.abs(frames[0][2].astype(int) - videos.picture(3)).mean() < 6


def test_labels_of_filenames(long, short):
    given = {"filenames": [short, long], "sequence_length": 12}

    assert len(epoch(reader, **given)) == 1
    assert np.ravel(epoch(reader, labels=[], **given)[1]).tolist() == [0, 1]
    assert np.ravel(epoch(reader, labels=[7, -3], **given)[1]).tolist() == [7, -3]


def test_the_classic_reader_needs_only_a_clips_last_frame(long):
    given = {"filenames": long, "sequence_length": 4, "stride": 2}

    assert [clip[0] for clip in shown(reader, **given)] == [1, 9]
    assert shown(fn.readers.video, **given)[2] == [17, 19, 21, 23]


def test_pad_sequences_starts_clips_until_the_end(short):
    given = {"filenames": short, "sequence_length": 5, "step": 3, "enable_timestamps": True}

    frames, times = epoch(fn.readers.video, pad_sequences=True, **given)

    assert numbers(frames[3]) == [110, 111, 112, 0, 0]
    assert len(frames) == 4
    assert not frames[3][3:].any()
    assert times[3][3:].tolist() == [-1, -1]


def test_floats_and_resizing(short):
    given = {"filenames": short, "sequence_length": 4}
    plain = np.array(epoch(fn.readers.video, **given)[0])
    floats = {"dtype": types.FLOAT, **given}

    np.testing.assert_array_equal(
        epoch(fn.readers.video, **floats)[0], np.float32(plain), strict=True
    )
    unit = epoch(fn.readers.video, normalized=True, **floats)[0]
    np.testing.assert_allclose(unit, plain / 255, rtol=1e-6)
    resized = run_op(lambda x: fn.resize(x, resize_shorter=24), list(plain), layout="FHWC")
    np.testing.assert_array_equal(
        epoch(fn.readers.video_resize, resize_shorter=24, **given)[0], resized
    )
    unit = epoch(fn.readers.video_resize, resize_shorter=24, normalized=True, **floats)[0]
    np.testing.assert_allclose(np.array(unit) * 255, resized, atol=1)


def test_sizes_may_differ_by_clip(short):
    def sized(**given):
        return fn.readers.video_resize(resize_x=fn.random.uniform(values=[8, 16]), **given)

    (frames,) = epoch(sized, filenames=short, sequence_length=1)

    assert {clip.shape for clip in frames} == {(1, 6, 8, 3), (1, 12, 16, 3)}


@pytest.mark.parametrize("name", ["video_reader", "video_reader_resize"])
def test_old_names(short, name):
    sizes = {"size": [48, 64]} if "resize" in name else {}
    with pytest.warns(DeprecationWarning, match="fn.readers.video"):
        clips = shown(getattr(fn, name), filenames=short, sequence_length=12, **sizes)

    assert clips == [list(range(101, 113))]


@pytest.mark.parametrize(
    ("operator", "limits", "arguments", "first", "end"),
    [
        (reader, "0.08 0.28", {}, 2, 7),
        (reader, "0.1 0.3", {}, 2, 8),
        (reader, "-0.32 -0.08", {}, 15, 21),
        (reader, "0.72", {}, 18, 23),
        (reader, "0.72 99", {}, 18, 23),
        (reader, "20 0", {"file_list_format": "frames"}, 20, 23),
        (fn.readers.video, "0.1 0.3", {}, 3, 7),
        (fn.readers.video, "0.1 0.3", {"file_list_include_preceding_frame": True}, 2, 8),
        (fn.readers.video, "2.5 -15.5", {"file_list_frame_num": True}, 3, 7),
    ],
)
def test_ranges(long, tmp_path, operator, limits, arguments, first, end):
    (tmp_path / "list").write_text(f"{long} 3 {limits}\n")

    clips = shown(operator, file_list=tmp_path / "list", sequence_length=1, **arguments)

    assert clips == [[n + 1] for n in range(first, end)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "a/long clip.mp4 4 0.2 0.4\nb/é.mkv 5",
        '# clips\r\n"a/long clip.mp4"  4\t0.2 0.4 \r\n\r\nb\\é.mkv 5.0\r\n',
        "file,label,start,end\ra/long clip.mp4,4,0.2,0.4\rb/é.mkv,5,,\r",
        '"a/long clip.mp4";"4";0,2;0,4\nb/é.mkv;5;;\n;;;\n',
        "a/long clip.mp4\t4\t0,2\t0,4\nb/é.mkv\t5\n",
    ],
)
def test_lists_as_people_save_them(root, text, encoding):
    (root / "list.txt").write_bytes(text.encode(encoding))

    frames, labels = epoch(reader, file_list=root / "list.txt", sequence_length=5)

    assert [numbers(clip)[0] for clip in frames] == [6, 101, 106]
    assert np.ravel(labels).tolist() == [4, 5, 5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.mp4 1\nb.mp4\n", "line 2: 'b.mp4' is not a name and 1 to 3 numbers"),
        ("file,start,end,label\na.mp4,1,9,2\n", "line 1: the columns .* out of order"),
        ("a.mp4 1.5\n", "line 1: the label 1.5"),
        ("a.mp4 1 1e999\n", "line 1: .* too large"),
        ("\n", "lists no videos"),
    ],
)
def test_bad_lists(tmp_path, text, message):
    (tmp_path / "list").write_text(text)

    with pytest.raises(DataError, match=message):
        epoch(reader, file_list=tmp_path / "list", sequence_length=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"file_root": "x"}, "exactly one of"),
        ({"labels": [1, 2]}, "1 `filenames`, but 2 `labels`"),
        ({"sequence_length": 0}, "`sequence_length` must be from 1"),
        ({"stride": 2**62}, "`stride` must be from 1"),
        ({"image_type": types.GRAY}, "RGB or YCbCr"),
        ({"fill_value": [1, 2]}, "1 or 3 numbers"),
    ],
)
def test_wrong_calls(short, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        epoch(reader, **{"filenames": short, "sequence_length": 2} | arguments)


def test_results_do_not_depend_on_threads_or_batches(root):
    given = {
        "file_root": root,
        "sequence_length": 3,
        "stride": 2,
        "step": 1,
        "random_shuffle": True,
    }
    alone = epoch(reader, {"batch_size": 1, "num_threads": 1}, **given)[0]

    crowded = epoch(reader, {"batch_size": 7, "num_threads": 5}, **given)[0]

    np.testing.assert_array_equal(crowded, alone)
    assert sorted(numbers(clip)[0] for clip in alone) == [*range(1, 19), *range(101, 108)]


def test_a_checkpoint_resumes(root):
    @pipeline_def(batch_size=2, num_threads=2, seed=3, enable_checkpointing=True)
    def clips():
        return reader(file_root=root, sequence_length=2, random_shuffle=True)[0]

    pipe = clips()
    pipe.run()
    resumed = clips(checkpoint=pipe.checkpoint())

    np.testing.assert_array_equal(resumed.run()[0].as_array(), pipe.run()[0].as_array())


def test_videos_and_their_list_may_be_urls(short):
    store = fsspec.filesystem("memory")
    store.pipe({"/clips/a/1.mkv": Path(short).read_bytes(), "/clips.txt": b"clips/a/1.mkv 0"})

    for given in ({"file_root": "memory://clips"}, {"file_list": "memory://clips.txt"}):
        assert shown(reader, sequence_length=12, **given) == [list(range(101, 113))]


def test_short_videos_are_named(long, short):
    with pytest.warns(UserWarning, match=r"1 of 2 .*é.mkv \(12 frames\)"):
        assert len(shown(reader, filenames=[long, short], sequence_length=20)) == 1
    with pytest.raises(DataError, match="2 of 2 videos or ranges are too short"):
        epoch(reader, filenames=[long, short], sequence_length=30)


@pytest.mark.parametrize(
    ("content", "reason"),
    [(None, "cannot be read"), (b"", "empty"), (b"text" * 99, "as a video"), (900, "truncated")],
)
def test_a_bad_file_is_one_named_sample(short, tmp_path, content, reason):
    bad = tmp_path / "bad.mkv"
    if content is not None:
        bad.write_bytes(Path(short).read_bytes()[:content] if content == 900 else content)

    def clips():
        return reader(filenames=[short, bad], sequence_length=6)

    for _ in range(2):  # the second time, the cache has the group
        pipe = make(clips, batch_size=3)
        with pytest.warns(UserWarning, match="bad.mkv"):
            pipe.build()
        with pytest.raises(DataError, match=f"bad.mkv.*{reason}"):
            pipe.run()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("policy", ["skip", "replace"])
def test_a_damaged_clip_fails_alone(tmp_path, policy):
    path = Path(videos.write(tmp_path / "a.mov", "mjpeg", 6))
    data = path.read_bytes().split(b"\xff\xd8\xff")
    data[3] = bytes(len(data[3]))
    path.write_bytes(b"\xff\xd8\xff".join(data))
    pipe = make(lambda: reader(filenames=path, sequence_length=2), batch_size=3, on_error=policy)

    clips = list(map(numbers, samples_of(pipe.run()[0])))

    assert (clips[0], clips[-1], len(clips)) == ([0, 1], [4, 5], 2 + (policy == "replace"))
    assert pipe.bad_samples[0].source == f"{path}, from frame 2"


def test_an_index_is_built_once_until_the_file_changes(tmp_path, monkeypatch):
    built, build = [], indexing.build
    monkeypatch.setattr(indexing, "build", lambda opener: built.append(1) or build(opener))
    path = videos.write(tmp_path / "a.mp4", count=4)
    for _ in range(2):
        assert len(shown(reader, filenames=path, sequence_length=1)) == 4
    assert len(built) == 1

    videos.write(path, count=6)

    assert len(shown(reader, filenames=path, sequence_length=1)) == 6


def test_clips_are_not_decoded_far_ahead(long, monkeypatch):
    reads, read = [], video_decoders.Decoders.read
    monkeypatch.setattr(video_decoders.Decoders, "read", lambda *x: reads.append(1) or read(*x))
    pipe = make(lambda: reader(filenames=long, sequence_length=1), batch_size=1)

    pipe.run()

    assert len(reads) <= 3


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="it counts open files")
def test_few_files_stay_open(long, tmp_path):
    for number in range(30):
        os.link(long, tmp_path / f"{number}.mp4")
    gc.collect()
    before = len(os.listdir("/proc/self/fd"))
    pipe = make(lambda: reader(file_root=tmp_path, sequence_length=20)[0], batch_size=30)

    pipe.run()

    assert len(os.listdir("/proc/self/fd")) < before + 16


def encoded(*paths):
    return [np.fromfile(path, np.uint8) for path in paths]


def test_the_decoder_takes_arguments_by_sample(long, short):
    files = encoded(long, short)
    starts, frames = [np.int32(20), np.int32(1)], [np.array([22, 0, 22]), np.array([5])]

    ranged = run_op(lambda x, n: decoder(x, start_frame=n, stride=n), files, starts)
    listed = run_op(lambda x, n: decoder(x, frames=n), files, frames)

    assert list(map(numbers, ranged)) == [[21], list(range(102, 113))]
    assert list(map(numbers, listed)) == [[23, 1, 23], [106]]


@pytest.mark.parametrize("mode", ["edge", "symmetric", "reflect"])
def test_padding_is_numpys(short, mode):
    (clip,) = run_op(lambda x: decoder(x, frames=range(-30, 42), pad_mode=mode), encoded(short))

    assert numbers(clip) == np.pad(np.arange(101, 113), 30, mode).tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frames": [1], "stride": 2}, "does not go with"),
        ({"end_frame": 4, "sequence_length": 2}, "not both"),
        ({"stride": 0}, "`stride` must be from 1"),
        ({"start_frame": 12}, "frames are 0 to 11"),
        ({"start_frame": 3, "end_frame": 3}, "must be above"),
        ({"frames": [12], "pad_mode": "none"}, "`frames` has 12"),
        ({"sequence_length": 2**22}, "more than 32 GiB"),
    ],
)
def test_wrong_calls_of_the_decoder(short, arguments, message):
    with pytest.raises(Error, match=message):
        run_op(lambda x: decoder(x, **arguments), encoded(short))


@pipeline_def(batch_size=2, num_threads=2)
def streamed(**arguments):
    return fn.experimental.inputs.video(name="video", sequence_length=5, **arguments)


@pytest.mark.parametrize("how", ["plain", "stored", "debug"])
def test_fed_files_are_given_piece_by_piece(long, short, how):
    pipe = streamed(debug=True) if how == "debug" else streamed()
    if how == "stored":
        pipe = Pipeline.deserialize(pipe.serialize())
    pipe.build()
    pipe.feed_input("video", encoded(short))
    pipe.feed_input("video", [Path(long).read_bytes()])

    batches = [list(map(numbers, samples_of(pipe.run()[0]))) for _ in range(5)]

    assert [list(map(len, batch)) for batch in batches] == [[5, 5], [2], [5, 5], [5, 5], [3]]
    assert [n for batch in batches for clip in batch for n in clip] == [
        *range(101, 113),
        *range(1, 24),
    ]
    with pytest.raises(ArgumentError, match=r"feed_input\('video'"):
        pipe.run()
    if how == "debug":
        del pipe  # it keeps what was computed
    gc.collect()
    assert not video_decoders._FED


def test_a_bad_file_is_refused_as_it_is_fed(short):
    with Pipeline(3, 1) as pipe:
        node = fn.experimental.inputs.video(sequence_length=5, last_sequence_policy="pad")
        pipe.set_outputs(node)

    with pytest.raises(DataError, match=r"inputs\.video.*truncated"):
        pipe.feed_input(node, [encoded(short)[0][:900]])
    pipe.feed_input(node, encoded(short))

    assert numbers(pipe.run()[0].at(2)) == [111, 112, 0, 0, 0]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_folders_of_frames(tmp_path):
    videos.write_frames(tmp_path, [7, 2, 5])
    given = {"file_root": tmp_path, "sequence_length": 3, "stride": 2, "step": 2}

    with pytest.warns(UserWarning, match=r"1 of 3 folders .* 1 \(2 frames\)"):
        assert shown(fn.readers.sequence, **given) == [[0, 2, 4], [2, 4, 6], [9, 11, 13]]

    Image.new("RGB", (5, 4)).save(tmp_path / "0" / "001.png")
    with pytest.raises(DataError, match=r"001\.png is 4x5x3, but .* 48x64x3"):
        epoch(fn.sequence_reader, file_root=tmp_path, sequence_length=2)
