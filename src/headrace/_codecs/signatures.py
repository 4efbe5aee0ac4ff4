"""Tells what a file is from its first bytes."""

from __future__ import annotations

import re

from headrace._codecs import bmp, jpeg2000, png
from headrace._codecs.base import CodecError

_SIGNATURES = {
    png.SIGNATURE: "png",
    b"GIF87a": "gif",
    b"GIF89a": "gif",
    jpeg2000.SIGNATURE: "jpeg2000",
    jpeg2000.CODESTREAM: "jpeg2000",
    **dict.fromkeys((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"), "tiff"),
}
# What else gets saved under an image's name.
_OTHERS = (
    (rb"(?i)\s*(?:<[?!][^>]*>\s*)*<svg", "an SVG drawing, not pixels"),
    (rb"(?i)(?:\xef\xbb\xbf)?\s*<\?xml", "an XML document, not an image"),
    (rb"(?i)(?:\xef\xbb\xbf)?\s*<[!a-z]", "an HTML page, not an image"),
    (rb'\s*(?:\{\s*"|\[\s*[{"])', "JSON, not an image"),
    (rb"version https://git-lfs", "a Git LFS pointer to an image that was never fetched"),
    (rb"data:image/|/9j/|iVBORw0K", "an image in base64, which has to be decoded first"),
    (rb"\0\x05\x16\x07", "macOS metadata about another file, not an image"),
    (rb"(?s).{4}ftyp(?:hei[cxms]|hev[cx]|mif1|msf1)", "a HEIC image"),
    (rb"(?s).{4}ftyp|RIFF.{4}AVI |\x1a\x45\xdf\xa3", "a video or sound file, not an image"),
    (rb"(?s)RIFF.{4}WAVE|fLaC|OggS|ID3", "a sound file, not an image"),
    (rb"\xff\x0a|\0\0\0\x0cJXL ", "a JPEG XL image"),
    (rb"\x76\x2f\x31\x01", "an OpenEXR image"),
    (rb"8BPS", "a Photoshop document"),
    (rb"P[7fF]\s", "a PAM or PFM image"),
    (rb"(?s).{128}DICM", "a DICOM file"),
    (rb"%PDF", "a PDF document, not an image"),
    (rb"PK\x03\x04|\x1f\x8b", "a compressed archive, not an image"),
    (rb"\x93NUMPY", "a NumPy array, not an image"),
    (rb"[\t\n\r -~]+\Z", "text, not an image"),
)


def identify(data: memoryview) -> str:
    """Return the format of an image that is not a JPEG, or say what the file is instead."""
    start = bytes(data[:64])
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    if start.startswith(b"RIFF") and start[8:12] == b"WEBP":
        return "webp"
    if start.startswith(b"BM") and int.from_bytes(start[14:18], "little") in bmp.HEADER_SIZES:
        return "bmp"
    if re.match(rb"P[1-6][\s#]", start):
        return "pnm"
    if start[4:8] == b"ftyp" and re.search(rb"avi[fs]", start[8 : int.from_bytes(start[:4])]):
        return "avif"
    raise _diagnose(bytes(data[:512]))


def _diagnose(start: bytes) -> CodecError:
    if not start:
        return CodecError("empty", "it has no bytes")
    beginnings = (*_SIGNATURES, b"\xff\xd8", b"RIFF", b"BM", b"P1", b"P2", b"P3", b"P4", b"P5")
    shortest = len(start) < 16 and any(
        known.startswith(start[: len(known)]) for known in (*beginnings, b"P6", b"\0\0\0")
    )
    if shortest:
        return CodecError("truncated", f"it ends after byte {len(start)}")
    if start[1:4] == b"PNG" or start.startswith((png.SIGNATURE[:1] + b"P", b"\xef\xbf\xbd")):
        return CodecError("damaged", "its signature is altered, as by a copy made in text mode")
    if not start.strip(b"\0"):
        return CodecError("damaged", "it starts with nothing but zeros")
    for pattern, kind in _OTHERS:
        if re.match(pattern, start):
            return CodecError("unsupported", f"it is {kind}")
    return CodecError("unsupported", f"it starts with {start[:8].hex(' ')}, like no known image")
