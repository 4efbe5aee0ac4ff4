"""The steps between a sensor and a file."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from headrace._tape.batch import Batch, Primitive, Result, record
from headrace._tape.primitives.per_frame import Numbers, Parameters, split
from headrace._tape.xp import Column


class Method(enum.IntEnum):
    """Red and blue are always bilinear. These differ in green, at the border and in rounding."""

    BILINEAR = 0
    EDGE_AWARE = 1  # along the axis where green differs less
    CHROMA_AWARE = 2  # along the axis where the pixel's own colour bends less
    GREY = 3  # the luma of BILINEAR


@dataclass(slots=True)
class Demosaic(Primitive):
    """uint8 or uint16 Bayer mosaics, of 2x2 or more, to interleaved channels.

    `red` is the row and column of the first red pixel.
    """

    first_axis: int
    method: Method
    red: Parameters


@dataclass(slots=True)
class JpegRoundTrip(Primitive):
    """uint8 RGB images, in the last three axes, as libjpeg encodes them in 4:2:0 and decodes."""

    quality: Column  # 1 to 100


def demosaic(x: Batch, method: Method, red: Numbers, result: Result) -> Batch:
    parameters, tables = split(red, result.layout)
    return record(Demosaic(result.layout.index("H"), method, parameters), (x, *tables), result)


def jpeg_round_trip(x: Batch, quality: Column, layout: str) -> Batch:
    return x.then(JpegRoundTrip(quality), layout=layout)
