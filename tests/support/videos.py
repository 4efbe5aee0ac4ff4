"""Videos whose frames show their own numbers, written with FFmpeg's encoders."""

from fractions import Fraction

import av
import numpy as np
from PIL import Image

BITS = 8


def picture(number, height=48, width=64):
    """A bar for each bit of `number` above a moving, coloured gradient."""
    y, x = np.mgrid[:height, :width]
    waves = [np.sin((x + 2 * y * (c - 1) + 3 * number) / (9 + 2 * c)) for c in range(3)]
    image = (128 + 100 * np.stack(waves, -1)).astype(np.uint8)
    bits = (number >> (x[: height // 2] * BITS // width)) & 1
    image[: height // 2] = (30 + 195 * bits)[..., None]
    return image


def numbers(frames):
    """What `picture` wrote in each frame of a clip. A black one gives 0."""
    _, height, width, _ = frames.shape
    middles = (2 * np.arange(BITS) + 1) * width // (2 * BITS)
    return ((frames[:, height // 4, middles, 0] > 128) @ (1 << np.arange(BITS))).tolist()


def write(path, codec="libx264", count=40, *, size=(48, 64), first=0, times=None, **settings):
    """`times` are in frames of 1/25 s. Other keywords are the stream's, or `muxer` options."""
    with av.open(str(path), "w", options=settings.pop("muxer", {})) as container:
        stream = container.add_stream(codec, 25, settings.pop("options", {}))
        context = stream.codec_context
        context.height, context.width = size
        context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        context.thread_count = 1
        if turn := settings.pop("turn", None):
            stream.set_display_rotation(*turn)
        for name, value in settings.items():
            setattr(context, name, value)
        for at, time in enumerate(range(count) if times is None else times):
            frame = av.VideoFrame.from_ndarray(picture(first + at, *size), "rgb24")
            frame.pts, frame.time_base = time, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return str(path)


def write_frames(root, counts):
    """A folder of PNG files for each count. The numbers run on through all of them."""
    for number, folder in enumerate(np.repeat(range(len(counts)), counts)):
        (root / str(folder)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(number)).save(root / str(folder) / f"{number:03}.png")
