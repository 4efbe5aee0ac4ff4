"""Demosaicing by a variable number of gradients, which OpenCV does."""

from __future__ import annotations

from collections.abc import Callable

from headrace._codecs.base import Pixels
from headrace._errors import Error

_TILES = (("BG", "GB"), ("GR", "RG"))


def load_vng() -> Callable[[Pixels, int, int, Pixels], None]:
    """A function of a uint8 mosaic, the row and column of its first red pixel, and the output."""
    try:
        import cv2
    except ImportError:
        raise Error(
            'algorithm="vng_ocv" needs OpenCV. Run: pip install opencv-python-headless'
        ) from None

    def demosaic(mosaic: Pixels, row: int, column: int, out: Pixels) -> None:
        cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{_TILES[row][column]}2RGB_VNG"), dst=out)

    return demosaic
