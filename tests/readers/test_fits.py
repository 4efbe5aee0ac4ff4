import contextlib
import gzip
import sys
import warnings

import numpy as np
import pytest
from astropy.io import fits
from support.tables import assert_same, read, spoilt

from headrace import Error, fn, types
from headrace._codecs import fits as codec
from headrace._codecs.base import CodecError
from headrace._errors import ArgumentError, DataError

reader = fn.experimental.readers.fits
IMAGE = np.random.default_rng(0).integers(-30_000, 30_000, (2, 9, 11))


def save(path, *units):
    fits.HDUList([fits.PrimaryHDU(), *units]).writeto(path, checksum=True)
    return path


@pytest.mark.parametrize("name", ["x.fits", "x.fits.gz"])
def test_every_type(tmp_path, name):
    images = [IMAGE.astype(x) for x in ("u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")]
    save(tmp_path / name, *map(fits.ImageHDU, images))

    got = read(reader, 1, file_root=tmp_path, hdu_indices=range(11, 1, -1))

    assert_same(got, [[image] for image in images[::-1]])


@pytest.mark.parametrize("method", ["RICE_1", "GZIP_1", "GZIP_2", "HCOMPRESS_1"])
@pytest.mark.parametrize("dtype", ["i2", "u2", "f4"])
def test_compressed_images(tmp_path, method, dtype):
    unit = fits.CompImageHDU(IMAGE[0].astype(dtype), compression_type=method)
    path = save(tmp_path / "x.fits.fz", unit)

    assert_same(read(reader, 1, file_root=tmp_path)[0], [fits.getdata(path).astype(dtype)])


def test_the_primary_image_scaling_and_dtypes(tmp_path):
    scaled = fits.ImageHDU(np.int16([0, 4, -1]))
    scaled.header.update(BSCALE=0.5, BZERO=3, BLANK=-1)
    table = fits.BinTableHDU.from_columns([fits.Column("x", "PJ()", array=[[1] * 999, [2]])])
    fits.HDUList([fits.PrimaryHDU(np.float32([2.5, 300])), table, scaled]).writeto(tmp_path / "x")
    files = {"files": [tmp_path / "x"]}

    assert_same(read(reader, 1, hdu_indices=3, **files), [[np.float32([3, 5, np.nan])]])
    assert_same(read(reader, 1, hdu_indices=1, dtypes=types.UINT8, **files), [[np.uint8([3, 255])]])
    with pytest.raises(DataError, match=r"HDU 2 is not an image\. Check `hdu_indices`"):
        read(reader, 1, **files)
    with pytest.raises(DataError, match="no HDU 4, only 3"):
        read(reader, 1, hdu_indices=4, **files)
    with pytest.raises(ArgumentError, match="from 1 on"):
        read(reader, 1, hdu_indices=0, **files)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:5800], "truncated"),
        (lambda data: gzip.compress(data)[:-20], "truncated"),
        (lambda data: data[:5800] + b"!!" + data[5802:], "DATASUM"),
        (lambda data: b"<html>", "not a FITS file"),
    ],
)
def test_a_bad_file_is_named(tmp_path, spoil, cause):
    good = save(tmp_path / "a.fits", fits.ImageHDU(IMAGE))
    (tmp_path / "b.fits").write_bytes(spoil(good.read_bytes()))

    with pytest.warns(UserWarning, match=rf"b\.fits.*{cause}"):
        assert_same(read(reader, 2, on_error="skip", file_root=tmp_path), [[IMAGE]])


@pytest.mark.parametrize("kind", [fits.ImageHDU, fits.CompImageHDU])
def test_spoilt_files_give_an_image_or_a_codec_error(tmp_path, kind):
    original = save(tmp_path / "x.fits", kind(IMAGE.astype("i2"))).read_bytes()
    start, rest = original[:2880], original[4800:]

    for header in spoilt(original[2880:4800], 100):
        with contextlib.suppress(CodecError), warnings.catch_warnings(action="ignore"):
            assert codec.images(memoryview(start + header + rest), [2])[0].ndim <= 3


def test_only_compressed_images_need_astropy(tmp_path, monkeypatch):
    save(tmp_path / "x.fits", fits.ImageHDU(IMAGE), fits.CompImageHDU(IMAGE.astype("i2")))
    monkeypatch.setitem(sys.modules, "astropy.io.fits", None)

    assert_same(read(reader, 1, file_root=tmp_path), [[IMAGE]])
    with pytest.raises(Error, match="pip install"):
        read(reader, 1, file_root=tmp_path, hdu_indices=3)
