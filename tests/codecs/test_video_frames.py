"""Frame N is the Nth of a straight decode, in any codec and container, and by any route."""

import contextlib
import functools
import io
import itertools
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import numpy as np
import pytest
from support import videos

from headrace._codecs.base import CodecError
from headrace._codecs.video import clips, container, cursor, index
from headrace._codecs.video.pixels import Converter

COUNT = 60
UNEVEN = np.cumsum(np.random.default_rng(0).integers(1, 9, COUNT)).tolist()


def x264(settings):
    return {"options": {"x264-params": f"scenecut=0:b-adapt=0:{settings}"}}


def x265(settings):
    common = "log-level=none:pools=none:frame-threads=1:scenecut=0:b-adapt=0"
    return {"codec": "libx265", "options": {"x265-params": f"{common}:{settings}"}}


OPEN = x264("keyint=12:bframes=4:open-gop=1")
VPX = {"options": {"cpu-used": "8", "deadline": "realtime"}, "gop_size": 11}
KINDS = {
    "one-key.mp4": x264("keyint=999:bframes=3"),
    "all-keys.mp4": x264("keyint=1"),
    "no-b.mp4": x264("keyint=7:bframes=0"),
    "refresh.mp4": x264("keyint=10:bframes=0:ref=1:intra-refresh=1"),
    "interlaced.mp4": x264("keyint=12:interlaced=1"),
    **{f"open.{ending}": OPEN for ending in ("mp4", "mkv", "ts", "avi", "flv", "h264")},
    "fragments.mp4": OPEN | {"muxer": {"movflags": "frag_keyframe+empty_moov"}},
    "uneven.mp4": OPEN | {"times": UNEVEN},
    "uneven.webm": VPX | {"codec": "libvpx-vp9", "times": UNEVEN},
    **{f"hevc.{x}": x265("keyint=12:bframes=4:open-gop=1") for x in ("mp4", "ts")},
    "hevc-layers.mkv": x265("keyint=16:bframes=7:temporal-layers=3"),
    "hevc-deep.mkv": x265("keyint=12") | {"pix_fmt": "yuv420p10le"},
    "vp8.webm": VPX | {"codec": "libvpx"},
    "vp9-odd.webm": VPX | {"codec": "libvpx-vp9", "size": (47, 65)},
    "av1.mp4": {"codec": "libsvtav1", "gop_size": 16, "size": (64, 64)},
    "mjpeg.avi": {"codec": "mjpeg"},
    "ffv1.mkv": {"codec": "ffv1", "pix_fmt": "bgr0", "gop_size": 9},
    **{f"mpeg4.{x}": {"codec": "mpeg4", "max_b_frames": 2} for x in ("avi", "mp4")},
    **{f"mpeg2.{x}": {"codec": "mpeg2video", "max_b_frames": 2} for x in ("mpg", "ts")},
}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return functools.cache(lambda name: videos.write(folder / name, count=COUNT, **KINDS[name]))


def straight(path):
    converter, frames = Converter(False), []
    with av.open(str(path)) as file:
        for picture in file.decode(video=0):
            frames.append(np.empty((picture.height, picture.width, 3), np.uint8))
            converter.write(picture, frames[-1])
    return np.stack(frames)


def opened(data):
    data = data if isinstance(data, bytes) else Path(data).read_bytes()
    opener = functools.partial(io.BytesIO, data)
    return clips.Video(data, opener, index.Index.unpack(index.build(opener).pack()))


def read(video, frames, decoders=None):
    decoders = decoders or clips.Decoders(clips.Look())
    out = np.full(decoders.look.shape(video.index, len(frames)), 77, np.uint8)
    decoders.read(video, [(np.array(frames), out)])
    return out


def check_every_route(path, numbers):
    expected, video = straight(path), opened(path)
    assert videos.numbers(expected) == list(numbers)
    assert len(video.index) == len(expected)

    rng, shared, count = np.random.default_rng(1), clips.Decoders(clips.Look()), len(expected)
    alone = [[n] for n in reversed(range(count))]
    running = [list(range(n, min(n + 7, count), 2)) for n in range(0, count, 7)]
    for frames in [*alone, *running, *rng.integers(0, count, (6, 4)).tolist()]:
        assert np.array_equal(read(video, frames, shared), expected[frames]), frames


@pytest.mark.parametrize("name", KINDS)
def test_each_frame_is_that_of_a_straight_decode(made, name):
    check_every_route(made(name), range(COUNT))


@pytest.mark.parametrize("hidden", [1, 5, 17])
def test_an_edit_list_hides_frames(tmp_path, hidden):
    path = videos.write(tmp_path / "cut.mp4", times=range(-hidden, 40 - hidden), **OPEN)

    check_every_route(path, range(hidden, 40))
    assert opened(path).index.times[0] == 0


def rewrapped(source, target, change):
    with av.open(source) as old, av.open(str(target), "w") as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for number, packet in enumerate(p for p in old.demux(video=0) if p.size):
            packet.stream = stream
            if change(number, packet) is not False:
                new.mux(packet)
    return target


def test_a_recording_that_starts_between_key_frames(made, tmp_path):
    path = rewrapped(made("open.ts"), tmp_path / "late.ts", lambda number, _: number > 3)

    check_every_route(path, range(12, COUNT))


def test_times_in_the_order_of_decoding(made, tmp_path):
    def change(number, packet):
        packet.pts = packet.dts = number * packet.duration

    check_every_route(rewrapped(made("open.mp4"), tmp_path / "raw.mp4", change), range(COUNT))


def test_frames_that_are_wrongly_marked_as_keys(made, tmp_path):
    def change(number, packet):
        packet.is_keyframe = True

    for name in ("no-b.mp4", "hevc.mp4"):
        check_every_route(rewrapped(made(name), tmp_path / name, change), range(COUNT))


@pytest.mark.parametrize("name", ["uneven.mp4", "uneven.webm"])
def test_times_of_a_variable_rate(made, name):
    found = opened(made(name)).index

    np.testing.assert_allclose(found.times * found.tick, (np.array(UNEVEN) - UNEVEN[0]) / 25)


@pytest.fixture
def work(monkeypatch):
    """The packets that were sent to decoders, and how often a file was opened for that."""
    counts = {"packets": 0, "opens": 0}

    class Counting(container.Container):
        def __init__(self, opener):
            counts["opens"] += 1
            super().__init__(opener)

        def packets(self):
            for packet in super().packets():
                counts["packets"] += 1
                yield packet

    monkeypatch.setattr(cursor, "Container", Counting)
    return counts


@pytest.mark.parametrize("name", ["open.mp4", "open.mkv", "open.ts", "open.avi", "mpeg4.avi"])
def test_a_late_frame_is_reached_by_a_seek(made, work, name):
    read(opened(made(name)), [52])

    assert work["opens"] == 1
    assert work["packets"] < 30


def test_consecutive_clips_share_a_decoder(made, work):
    video, decoders = opened(made("one-key.mp4")), clips.Decoders(clips.Look())

    for first in range(0, COUNT, 6):
        read(video, [first, first + 2, first + 4], decoders)

    assert work == {"packets": COUNT, "opens": 1}


def test_threads_that_share_decoders_get_their_own_frames(made):
    files = [made("one-key.mp4"), made("open.mkv")]
    both, expected = list(map(opened, files)), list(map(straight, files))
    decoders = clips.Decoders(clips.Look())

    def right(task):
        which, frames = task[0], list(range(task[1], task[1] + 4))
        return np.array_equal(read(both[which], frames, decoders), expected[which][frames])

    with ThreadPoolExecutor(6) as pool:
        assert all(pool.map(right, itertools.product([0, 1, 0], range(0, COUNT, 4))))


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_rotation_tags_are_followed_on_request(tmp_path, quarters, mirror):
    video = opened(videos.write(tmp_path / "a.mp4", count=2, turn=(90 * quarters, mirror)))
    stored = read(video, [0, 1])

    upright = read(video, [0, 1], clips.Decoders(clips.Look(upright=True)))

    assert stored.shape == (2, 48, 64, 3)
    turned = np.rot90(stored, quarters, (1, 2))
    np.testing.assert_array_equal(upright, turned[:, :, ::-1] if mirror else turned)


def test_a_change_of_size_is_scaled_to_the_first(tmp_path):
    parts = [
        Path(videos.write(tmp_path / f"{first}.h264", count=5, first=first, size=size))
        for first, size in ((0, (48, 64)), (5, (96, 128)))
    ]

    frames = read(opened(b"".join(part.read_bytes() for part in parts)), range(10))

    assert frames.shape == (10, 48, 64, 3)
    assert videos.numbers(frames) == list(range(10))


def doubled(plane, axis, count):
    at = np.clip((np.arange(count) - 0.5) / 2, 0, plane.shape[axis] - 1)
    return np.apply_along_axis(lambda row: np.interp(at, np.arange(len(row)), row), axis, plane)


@pytest.mark.parametrize("width", [2, 62, 66, 130])
@pytest.mark.parametrize(
    ("form", "space", "shares", "full"),
    [
        ("yuv420p", 2, (0.299, 0.114), False),
        ("yuv420p", 1, (0.2126, 0.0722), False),
        ("yuv422p", 6, (0.299, 0.114), True),
        ("yuv444p", 1, (0.2126, 0.0722), True),
        ("yuv420p10le", 9, (0.2627, 0.0593), False),
    ],
)
def test_colours_follow_the_standards(target, width, form, space, shares, full):
    rng, deep = np.random.default_rng(2), form.endswith("le")
    picture, planes = av.VideoFrame(width, 6, form), []
    picture.colorspace, picture.color_range = space, 2 if full else 1
    for plane in picture.planes:
        values = np.frombuffer(plane, np.uint16 if deep else np.uint8).reshape(plane.height, -1)
        values[...] = rng.integers(0, 1024 if deep else 256, values.shape)
        exact = values[:, : plane.width] / (4 if deep else 1)
        for axis, count in enumerate((6, width)):
            exact = doubled(exact, axis, count) if exact.shape[axis] < count else exact
        planes.append(exact)
    y = planes[0] / 255 if full else (planes[0] - 16) / 219
    cb, cr = ((plane - 128) / (255 if full else 224) for plane in planes[1:])
    red, blue = y + 2 * (1 - shares[0]) * cr, y + 2 * (1 - shares[1]) * cb
    green = (y - shares[0] * red - shares[1] * blue) / (1 - sum(shares))
    out = np.empty((6, width, 3), np.uint8)

    for ycbcr, exact in ((False, 255 * np.dstack([red, green, blue])), (True, np.dstack(planes))):
        Converter(ycbcr).write(picture, out)

        # Rounding costs 0.5; the rest allows for float32 arithmetic.
        np.testing.assert_allclose(out, exact.clip(0, 255), rtol=0, atol=0.501)


@pytest.mark.parametrize("name", ["open.mp4", "open.mkv", "open.avi", "fragments.mp4"])
def test_a_cut_file_is_refused(made, name):
    data = Path(made(name)).read_bytes()

    for size in (0, 3, 40, len(data) // 3, len(data) * 2 // 3):
        with pytest.raises(CodecError):
            opened(data[:size])


def test_a_frame_that_cannot_be_found_is_not_dropped(made):
    parts = Path(made("mjpeg.avi")).read_bytes().split(b"\xff\xd8\xff")
    parts[3] = bytes(len(parts[3]))

    with pytest.raises(CodecError, match="only 59 of its 60 frames"):
        opened(b"\xff\xd8\xff".join(parts))


def test_damage_fails_only_the_frames_that_depend_on_it(made):
    data = bytearray(Path(made("no-b.mp4")).read_bytes())
    with av.open(made("no-b.mp4")) as file:
        packet = list(file.demux(video=0))[17]
    data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    video, expected = opened(bytes(data)), straight(made("no-b.mp4"))
    decoders = clips.Decoders(clips.Look())

    for number in range(10, 25):
        if 17 <= number < 21:
            with pytest.raises(CodecError, match="frame 17"):
                read(video, [number], decoders)
        else:
            assert np.array_equal(read(video, [number], decoders)[0], expected[number])


@pytest.mark.parametrize("name", ["open.mp4", "open.ts", "hevc.mp4", "vp8.webm", "mpeg4.avi"])
def test_mutations_give_frames_or_a_codec_error(made, name, capfd):
    rng, data = np.random.default_rng(3), np.fromfile(made(name), np.uint8)
    capfd.readouterr()

    for _ in range(25):
        changed = data.copy()
        changed[rng.integers(0, len(data), 6)] = rng.integers(0, 256, 6)
        with contextlib.suppress(CodecError):
            video = opened(changed.tobytes())
            read(video, rng.integers(0, len(video.index), 3))

    assert not capfd.readouterr().err


def test_a_playlist_does_not_open_other_files(made, monkeypatch):
    monkeypatch.chdir(Path(made("open.ts")).parent)

    with pytest.raises(CodecError):
        opened(b"ffconcat version 1.0\nfile open.ts\n")


@pytest.mark.parametrize("ending", ["mp4", "mkv", "ts"])
def test_a_failed_read_is_not_taken_for_the_end(made, ending, capfd):
    data = Path(made(f"open.{ending}")).read_bytes()

    class Failing(io.BytesIO):
        def read(self, size):
            if len(data) // 2 < self.tell() < len(data) // 2 + 600:
                raise OSError("the disk is gone")
            return super().read(min(size, 512))

    capfd.readouterr()
    with pytest.raises(OSError, match="the disk is gone"):
        index.build(lambda: Failing(data))
    assert not capfd.readouterr().err
