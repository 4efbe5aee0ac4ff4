"""An open video file: its one stream, its packets and FFmpeg's errors."""

from __future__ import annotations

import contextlib
import io
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, TypeAlias

from headrace._codecs.base import CodecError
from headrace._codecs.pyav import open_file
from headrace._extras import need

Opener: TypeAlias = Callable[[], BinaryIO]

MOST_PIXELS = 1 << 27  # twice a frame of 8K
_MOST_BOXES = 1 << 16
# A playlist names other files and addresses, which data must not make us open.
_OPTIONS = {"protocol_whitelist": "none", "max_pixels": str(MOST_PIXELS)}
_Y4M_SIZE = re.compile(rb"YUV4MPEG2(?=.*? W(\d+))(?=.*? H(\d+))").match


def library() -> Any:
    return need("av", "reading video")


@contextlib.contextmanager
def faults(doing: str) -> Iterator[None]:
    """Turn FFmpeg's errors into ours. `doing` completes "FFmpeg cannot ..."."""
    try:
        yield
    except library().FFmpegError as error:
        raise CodecError("damaged", f"FFmpeg cannot {doing} ({error.strerror})") from None


class _Unnamed:
    """A file with no name, so that its content alone tells its format.

    It never raises, since FFmpeg would take that for the file's end and PyAV would print it.
    """

    def __init__(self, file: BinaryIO, size: int) -> None:
        self.tell = file.tell
        self._file, self._size = file, size
        self._error: Exception | None = None

    def read(self, size: int) -> bytes:
        try:
            return b"" if self._error else self._file.read(size)
        except Exception as error:
            self._error = error
            return b""

    def seek(self, offset: int, whence: int = 0) -> int:
        place = offset + (0, self.tell(), self._size)[whence]
        return self._file.seek(place) if 0 <= place <= self._size else -1

    def check(self) -> None:
        """Raise what a read has raised."""
        if self._error:
            raise self._error


class Container:
    def __init__(self, opener: Opener, check_length: bool = False) -> None:
        av = library()
        with contextlib.ExitStack() as stack:
            file = stack.enter_context(opener())
            self.size = file.seek(0, io.SEEK_END)
            if not self.size:
                raise CodecError("empty", "it has no bytes")
            if check_length:
                _require_whole(file, self.size)
                _require_small_frames(file)
            file.seek(0)
            self._file = _Unnamed(file, self.size)
            try:
                with faults("read it as a video"):
                    opened = open_file(av, self._file, options=_OPTIONS)
                self._opened = stack.enter_context(opened)
            finally:
                self._file.check()
            self.format: str = opened.format.name.partition(",")[0]
            self.stream = _main_stream(opened, av)
            self.codec = self.stream.codec_context
            if self.codec is None:
                raise CodecError("unsupported", "PyAV has no decoder for its video stream")
            self.codec_name: str = self.codec.codec.canonical_name
            # The pipeline's threads work on other clips.
            self.codec.thread_count = 1
            # Unless asked, the HEVC decoder hides damage without marking the frame.
            strict = {"err_detect": "explode"} if self.codec_name == "hevc" else {}
            self.codec.options = {"max_pixels": str(MOST_PIXELS), **strict}
            self.close = stack.pop_all().close

    def packets(self) -> Iterator[Any]:
        """From the current place on."""
        try:
            for packet in self._opened.demux(self.stream):
                self._file.check()
                if packet.size:
                    yield packet
        except library().FFmpegError:
            self._file.check()
            raise

    def seek(self, time: int) -> None:
        """To a key frame at or before `time`, if the format is exact about that."""
        self._opened.seek(time, stream=self.stream)


def _main_stream(opened: Any, av: Any) -> Any:
    cover = av.stream.Disposition.attached_pic
    streams = [stream for stream in opened.streams.video if not stream.disposition & cover]
    if not streams or opened.format.name == "tty":  # which draws text
        raise CodecError("unsupported", "it has no video stream")
    best = opened.streams.best("video")
    chosen = best if best in streams else streams[0]
    for stream in opened.streams:
        if stream is not chosen:
            stream.discard = av.stream.Discard.all
    return chosen


def _require_whole(file: BinaryIO, size: int) -> None:
    """FFmpeg takes the end of a cut file for the end of the video."""
    end = _stated_end(file, size)
    if end > size:
        raise CodecError("truncated", f"it has {size:,} bytes, but states {end:,}")


def _require_small_frames(file: BinaryIO) -> None:
    """FFmpeg refuses a y4m file with huge frames as "Device or resource busy"."""
    file.seek(0)
    if size := _Y4M_SIZE(file.read(128)):
        width, height = map(int, size.groups())
        if height * width > MOST_PIXELS:
            detail = f"its frames are {height}x{width}, and the limit is {MOST_PIXELS:,} pixels"
            raise CodecError("too_large", detail)


def _stated_end(file: BinaryIO, size: int) -> int:
    file.seek(0)
    head = file.read(128)
    if head[:4] == b"RIFF" and head[8:12] == b"AVI ":
        length = int.from_bytes(head[4:8], "little")
        return 0 if length == 0xFFFFFFFF else length + 8
    if (
        head[:4] == b"\x1a\x45\xdf\xa3"
        and 0 < (at := head.find(b"\x18\x53\x80\x67")) < len(head) - 12
    ):
        width = 9 - head[at + 4].bit_length()
        unknown = (1 << 7 * width) - 1  # as a live recording has it
        length = int.from_bytes(head[at + 4 : at + 4 + width]) & unknown
        return 0 if length == unknown else at + 4 + width + length
    end = 0
    if head[4:8] == b"ftyp":
        for _ in range(_MOST_BOXES):
            file.seek(end)
            box = file.read(16)
            length = int.from_bytes(box[:4])
            length = int.from_bytes(box[8:]) if length == 1 else length
            if length < 8 or (end + length > size and box[4:8] not in (b"moov", b"moof", b"mdat")):
                break
            end += length
            if end >= size:
                break
    return end
