import contextlib

import fsspec
import numpy as np
import pytest
from support.pipes import samples_of
from support.tables import assert_same, read, read_in_dali, spoilt

from headrace import Pipeline, _native, fn, types
from headrace._errors import ArgumentError, DataError
from headrace._operators.readers import numpy as module
from headrace._readers import arrays

numpy = fn.readers.numpy


@pytest.fixture(params=["whole", "in slabs", "in rows"])
def _any_size(request, monkeypatch):
    """Has small files read in each of the ways that large ones are."""
    if request.param != "whole":
        monkeypatch.setattr(module, "_IN_PARTS_FROM_BYTES", 0)
    if request.param == "in rows":
        monkeypatch.setattr(arrays, "_LOCAL_READ_BYTES", 0)


def save(folder, samples):
    for number, sample in enumerate(samples):
        np.save(folder / f"{number:02}.npy", sample)
    return str(folder)


def volumes(dtype="i2"):
    """Of several shapes, in both byte orders and both memory orders."""
    generator = np.random.default_rng(2)
    plain = [generator.integers(99, size=generator.integers(5, 9, 3)).astype(dtype) for _ in "1234"]
    forms = zip(plain, "<<>>", "CFCF", strict=True)
    return plain, [np.array(x, x.dtype.newbyteorder(end), order=order) for x, end, order in forms]


@pytest.mark.parametrize("dtype", ["?", "u1", "i2", "u4", "i8", "f2", "f4", "f8"])
def test_types_and_orders(tmp_path, dtype):
    expected, stored = volumes(dtype)

    assert_same(read(numpy, 4, file_root=save(tmp_path, stored))[0], expected)


@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize("policy", ["pad", "trim_to_shape"])
def test_each_sample_has_its_own_region(tmp_path, policy):
    plain, stored = volumes()
    generator = np.random.default_rng(3)
    starts, shapes = generator.integers(-3, 9, (60, 3)), generator.integers(0, 9, (60, 3))
    with Pipeline(batch_size=60, num_threads=2) as pipe:
        start, shape = (fn.external_source([x], cycle=True) for x in (starts, shapes))
        region = {"roi_start": start, "roi_shape": shape, "out_of_bounds_policy": policy}
        pipe.set_outputs(numpy(file_root=save(tmp_path, stored), fill_value=-2.5, **region))

    for row, got in enumerate(samples_of(pipe.run()[0])):
        margin = 20 * (policy == "pad")
        ends = np.maximum([starts[row] + margin, starts[row] + shapes[row] + margin], 0)
        padded = np.pad(plain[row % 4], margin, constant_values=-3)
        assert_same(got, padded[tuple(map(slice, *ends))])


@pytest.mark.usefixtures("_any_size")
def test_shares_axes_and_bounds(tmp_path):
    values = np.arange(70).reshape(2, 5, 7)
    root = save(tmp_path, [values])

    got = read(numpy, 1, file_root=root, rel_roi_start=[0.25, 0.3], roi_end=4, roi_axes=[-1, 1])

    assert_same(got[0], [values[:, 2:4, 2:4]])
    with pytest.raises(DataError, match=r"00\.npy.*does not fit.*2x5x7.*out_of_bounds_policy"):
        read(numpy, 1, file_root=root, roi_shape=[2, 6, 7])


@pytest.mark.dali
@pytest.mark.usefixtures("_any_size")
def test_regions_are_dalis(tmp_path):
    generator = np.random.default_rng(4)
    (tmp_path / "inner").mkdir()
    save(tmp_path / "inner", volumes("f4")[0][:1])
    root, calls = save(tmp_path, volumes("f4")[0][1:2] + volumes("f4")[1][:2]), []
    for start in ("roi_start", "rel_roi_start", None):
        for stop in ("roi_end", "rel_roi_end", "roi_shape", "rel_roi_shape", None):
            for policy in ("pad", "trim_to_shape"):
                call = {"file_root": root, "out_of_bounds_policy": policy, "fill_value": 0.7}
                call["roi_axes"] = generator.permutation(3)[:2].tolist()
                for name, low, high in ((start, -2, 3), (stop, 5, 12)):
                    values = generator.integers(low, high, 2)
                    call[name] = (values / 10 if "rel" in str(name) else values).tolist()
                calls.append({name: value for name, value in call.items() if name})

    assert_same([read(numpy, 4, **x) for x in calls], read_in_dali("readers.numpy", 4, calls))


def test_little_more_than_a_region_is_read(tmp_path, monkeypatch):
    values = np.random.default_rng(0).random((4, 64, 128, 128), np.float32)
    sizes, real = [], _native.read_rows

    def counted(file, pieces, rows, out):
        sizes.append(len(pieces) * (rows[-1] + out.nbytes // len(pieces) // len(rows)))
        return real(file, pieces, rows, out)

    monkeypatch.setattr(_native, "read_rows", counted)
    region = {"roi_start": [8, 9, 10], "roi_shape": [4, 100, 100], "roi_axes": [1, 2, 3]}

    got = read(numpy, 1, file_root=save(tmp_path, [values]), **region)

    assert_same(got[0], [values[:, 8:12, 9:109, 10:110]])
    assert got[0][0].nbytes <= max(sizes) < 2 * got[0][0].nbytes


@pytest.mark.usefixtures("_any_size")
def test_regions_of_scalars_and_of_files_at_a_url(tmp_path):
    plain, stored = volumes()
    save(tmp_path, stored)
    np.save(scalar := tmp_path / "scalar.npy", 7)
    remote = fsspec.filesystem("memory")
    for number in range(4):
        remote.pipe(f"{tmp_path}/{number}.npy", (tmp_path / f"{number:02}.npy").read_bytes())

    got = read(numpy, 4, file_root=f"memory://{tmp_path}", roi_start=1, roi_end=[4, 3, 5])

    assert_same(got[0], [x[1:4, 1:3, 1:5] for x in plain])
    assert read(numpy, 1, files=[scalar], roi_start=0) == [[7]]


def test_files_are_found_in_dalis_order(tmp_path):
    (tmp_path / "m" / "deeper").mkdir(parents=True)
    for number, name in enumerate(["b", "z", "m/a", "m/deeper/a", "._b"]):
        np.save(tmp_path / name, number)
    (tmp_path / "list.txt").write_text("\ufeffm/a.npy\r\n\r\nb.npy\r\n")

    assert np.ravel(read(numpy, 4, file_root=tmp_path)).tolist() == [0, 1, 2, 0]
    assert np.ravel(read(numpy, 2, file_root=tmp_path, file_filter="[az]*")).tolist() == [1, 2]
    assert np.ravel(read(numpy, 2, file_list=tmp_path / "list.txt")).tolist() == [2, 0]
    with pytest.warns(DeprecationWarning, match="fn.readers.numpy"):
        assert read(fn.numpy_reader, 1, file_root=tmp_path, files=["z.npy"]) == [[1]]
    with pytest.raises(DataError, match=r"no file in it.*\*\.bin"):
        read(numpy, 1, file_root=tmp_path, file_filter="*.bin")


@pytest.mark.usefixtures("_any_size")
@pytest.mark.parametrize(("order", "skip"), [("little", 0), ("big", 3)])
def test_raw_arrays(tmp_path, order, skip):
    clouds = [np.arange(4 * points, dtype="f4").reshape(-1, 4) for points in (2, 5)]
    for name, cloud in zip("ab", clouds, strict=True):
        stored = cloud.astype(cloud.dtype.newbyteorder(order))
        (tmp_path / name).write_bytes(bytes(skip) + stored.tobytes())
    raw = {"file_root": tmp_path, "dtype": types.FLOAT, "byte_order": order, "header_bytes": skip}

    assert_same(read(numpy, 2, shape=[-1, 4], **raw)[0], clouds)
    assert_same(read(numpy, 2, shape=[-1, 4], roi_start=1, **raw)[0], [x[1:, 1:] for x in clouds])
    with pytest.raises(DataError, match=rf"/b.*has {80 + skip} bytes.*takes 32"):
        read(numpy, 2, shape=[2, 4], **raw)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.usefixtures("_any_size")
def test_bad_files_fail_alone(tmp_path):
    good = np.arange(6)
    save(tmp_path, [good, np.array([Trap()]), good, good[None], good.astype("f4"), good])
    (tmp_path / "02.npy").write_bytes((tmp_path / "00.npy").read_bytes()[:-1])

    with pytest.raises(DataError, match=r"01\.npy.*unsupported"):
        read(numpy, 2, file_root=tmp_path, roi_end=3)
    with pytest.warns(UserWarning) as caught:
        got = read(numpy, 6, on_error="skip", file_root=tmp_path, roi_end=3)
    assert_same(got[0], [good[:3]] * 2)
    assert any("02.npy" in str(x.message) and "truncated" in str(x.message) for x in caught)
    got = read(numpy, 2, files=["00.npy", "04.npy"], file_root=tmp_path, dtype=types.UINT8)
    assert_same(got[0], [good.astype("u1")] * 2)


@pytest.mark.usefixtures("_any_size")
def test_spoilt_files_give_an_array_or_a_data_error(tmp_path):
    root, path = save(tmp_path, [np.ones((3, 4), "f4")]), tmp_path / "00.npy"

    for data in spoilt(path.read_bytes(), 12):
        path.write_bytes(data)
        with contextlib.suppress(DataError):
            assert read(numpy, 1, file_root=root, rel_roi_end=1.0)[0][0].nbytes < len(data)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"roi_end": 1, "rel_roi_shape": 1}, "roi_end.*rel_roi_shape"),
        ({"roi_start": [1, 1, 1]}, "roi_start"),
        ({"roi_start": 1, "roi_axes": 2}, "roi_axes"),
        ({"shape": 4}, "need a `dtype`"),
        ({"shape": [-1, -1], "dtype": types.UINT8}, "one -1"),
        ({"byte_order": "big"}, "for raw arrays"),
    ],
)
def test_wrong_calls(tmp_path, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        read(numpy, 1, file_root=save(tmp_path, [np.ones((2, 2))]), **arguments)


def test_a_folder_called_tilde_is_not_the_home_folder(tmp_path, monkeypatch):
    for folder in (tmp_path / "data" / "~", tmp_path / "home"):
        folder.mkdir(parents=True)
    np.save(tmp_path / "data" / "~" / "own.npy", np.arange(3))
    np.save(tmp_path / "home" / "other.npy", np.arange(4))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    assert_same(read(numpy, 1, file_root=tmp_path / "data")[0], [np.arange(3)])
