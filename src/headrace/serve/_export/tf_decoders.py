"""Files' bytes to samples, in stock TensorFlow operations."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from headrace._backends.portable import signals, to_tensorflow
from headrace._backends.portable.values import F32, F64, I64, Value
from headrace._enums import DALIImageType
from headrace._tape.primitives.waveform import lobes_for
from headrace.serve._export.inputs import Input, refusal

_HEAD = 1 << 17  # bytes that are searched for the orientation


def decode(one: Input, data: Any) -> Any:
    assert one.decoder
    return (_image if one.entry.kind == "image" else _audio)(one, data, **one.decoder.constants)


def _image(
    one: Input, data: Any, output_type: int = DALIImageType.RGB, adjust_orientation: bool = True
) -> Any:
    assert one.decoder
    if output_type == DALIImageType.YCbCr:
        raise refusal(
            one.decoder, "TensorFlow does not decode to YCbCr. Use fn.color_space_conversion"
        )
    channels = one.entry.shape[2] or 0

    def jpeg() -> Any:
        pixels = tf.io.decode_jpeg(data, channels, dct_method="INTEGER_ACCURATE")
        return _upright(pixels, _orientation(data)) if adjust_orientation else pixels

    pixels = tf.cond(
        tf.io.is_jpeg(data),
        jpeg,
        lambda: tf.io.decode_image(data, channels, expand_animations=False),
    )
    pixels = tf.ensure_shape(pixels, one.entry.shape)
    return pixels[..., ::-1] if output_type == DALIImageType.BGR else pixels


def _orientation(data: Any) -> Any:
    """EXIF's, which TensorFlow's decoder ignores. It is 1 where there is none."""
    head = tf.io.decode_raw(tf.strings.substr(data, 0, _HEAD), tf.uint8)
    head = tf.pad(tf.cast(head, tf.int64), [[0, 16]])
    size = tf.size(head, tf.int64)

    def at(places: Any) -> Any:
        return tf.gather(head, tf.clip_by_value(places, 0, size - 1))

    def goes_on(place: Any) -> Any:
        is_exif = tf.reduce_all(at(place + np.array([1, 4, 5, 6, 7])) == [0xE1, *b"Exif"])
        return (at(place) == 0xFF) & (at(place + 1) != 0xDA) & ~is_exif

    start = [tf.constant(2, tf.int64)]
    (segment,) = tf.while_loop(goes_on, lambda x: [x + 2 + 256 * at(x + 2) + at(x + 3)], start)
    tiff = segment + 10
    is_little = at(tiff) == ord("I")

    def number(places: Any, count: int) -> Any:
        weights = 256 ** np.arange(count, dtype=np.int64)
        digits = at(places[..., None] + np.arange(count))
        return tf.reduce_sum(digits * tf.where(is_little, weights, weights[::-1]), -1)

    table = tiff + number(tiff + 4, 4)
    entries = table + 2 + 12 * tf.range(number(table, 2))
    found = tf.where(number(entries, 2) == 0x0112, number(entries + 8, 2), 0)
    value = tf.reduce_max(tf.concat([found, [1]], 0))
    return tf.where((at(segment + 1) == 0xE1) & (value <= 8), value, 1)


def _upright(pixels: Any, orientation: Any) -> Any:
    def turned() -> Any:
        image = tf.cond(orientation > 4, lambda: tf.transpose(pixels, [1, 0, 2]), lambda: pixels)
        flips = tf.gather([[0, 0], [0, 1], [1, 1], [1, 0]], (orientation - 1) % 4)
        return tf.reverse(image, tf.where(flips > 0)[:, 0])

    return tf.cond(orientation > 1, turned, lambda: pixels)


def _audio(
    one: Input,
    data: Any,
    dtype: Any = F32,
    downmix: bool = False,
    sample_rate: float = 0,
    quality: float = 50,
) -> Any:
    assert one.decoder
    if dtype != F32:
        raise refusal(one.decoder, "TensorFlow decodes sound to FLOAT alone")
    frames, own_rate = tf.audio.decode_wav(data)
    frames = tf.reduce_mean(frames, 1) if downmix else frames
    if sample_rate <= 0:
        return frames

    def resampled() -> Any:
        rate = tf.cast(own_rate, tf.float64)
        length = tf.cast(
            tf.math.ceil(tf.cast(tf.shape(frames)[0], tf.float64) * sample_rate / rate), tf.int64
        )
        x, step, count = (
            Value("input", [], *form) for form in ((F32, 2 - downmix), (F64, 0), (I64, 0))
        )
        result = signals.change_rate(x, step, count, lobes_for(quality))
        return to_tensorflow.compute(
            [result], {x: frames, step: rate / sample_rate, count: length}
        )[0]

    return tf.cond(tf.cast(own_rate, tf.float32) == sample_rate, lambda: frames, resampled)
