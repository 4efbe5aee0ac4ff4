"""Demosaicing by a variable number of gradients, which OpenCV does."""

from __future__ import annotations

from collections.abc import Callable

from headrace._codecs.base import Pixels
from headrace._extras import need

_TILES = (("BG", "GB"), ("GR", "RG"))


def load_vng() -> Callable[[Pixels, int, int, Pixels], None]:
    """A function of a uint8 mosaic, the row and column of its first red pixel, and the output."""
    cv2 = need("cv2", 'algorithm="vng_ocv"', "opencv-python-headless")

    def demosaic(mosaic: Pixels, row: int, column: int, out: Pixels) -> None:
        cv2.cvtColor(mosaic, getattr(cv2, f"COLOR_Bayer{_TILES[row][column]}2RGB_VNG"), dst=out)

    return demosaic
