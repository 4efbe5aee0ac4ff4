"""Sound files, written by their formats' own libraries."""

import io

import av
import numpy as np
import soundfile


def tones(frames=4000, channels=1):
    """Float64 (frames, channels), with another pitch in each channel."""
    time = np.arange(frames)[:, None]
    return 0.5 * np.sin(time * (0.05 + 0.02 * np.arange(channels))) + 0.1 * np.sin(time * 0.31)


def by_sndfile(values, kind="WAV", subtype="PCM_16", rate=16000, **options):
    file = io.BytesIO()
    soundfile.write(file, values, rate, subtype, format=kind, **options)
    return file.getvalue()


class _Pipe(io.BytesIO):
    def seekable(self):
        return False


def by_ffmpeg(values, kind, codec, rate=16000, picture=False, piped=False, **options):
    """With `piped`, the writer cannot go back to fill in lengths."""
    file = _Pipe() if piped else io.BytesIO()
    with av.open(file, "w", format=kind) as container:
        if picture:
            video = container.add_stream("mpeg4", rate=10, width=16, height=16)
        if values is not None:
            layout = {1: "mono", 2: "stereo", 6: "5.1", 8: "7.1"}[values.shape[1]]
            stream = container.add_stream(codec, rate=rate, layout=layout, options=options)
            if codec == "wavpack":  # its default has 8 bits
                stream.codec_context.format = "s16p"
            samples = np.rint(values * 32768).astype(np.int16).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(samples, "s16", layout)
            frame.sample_rate, frame.pts = rate, 0
            container.mux(stream.encode(frame) + stream.encode(None))
        if picture:
            black = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
            container.mux(video.encode(black) + video.encode(None))
    return file.getvalue()
