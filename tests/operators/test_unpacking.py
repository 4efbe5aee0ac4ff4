import io
import pickle

import imagecodecs
import numpy as np
import pytest
from support.pipes import make, run_op

from headrace import DataError, ShapeError, fn, types

ARRAY = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def as_bytes(data):
    return np.frombuffer(data, np.uint8)


def npy(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


def load(*files, **arguments):
    return run_op(lambda x: fn.decoders.numpy(x, **arguments), list(map(as_bytes, files)))


@pytest.mark.parametrize("first", range(3))
def test_any_order_and_version_is_read_in_one_batch(first):
    forms = [ARRAY, np.asfortranarray(ARRAY), ARRAY.astype(">f4")]
    forms = forms[first:] + forms[:first]

    got = load(*[npy(x, (version, 0)) for version, x in enumerate(forms, 1)], npy(ARRAY[:0]))

    for result, expected in zip(got, [ARRAY] * 3 + [ARRAY[:0]], strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_a_header_of_any_length_and_style_is_read():
    text = b'{"shape":(2L,),"fortran_order":True,"descr":"<i8"}\n'
    file = b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + np.array([7, -9]).tobytes()

    assert load(file, dtype=types.FLOAT)[0].tolist() == [7, -9]


@pytest.mark.parametrize(
    ("file", "words"),
    [
        (b"", "empty"),
        (npy(ARRAY)[:-1], "truncated.*its values"),
        (npy(ARRAY)[:40], "truncated.*its header"),
        (npy(np.array([{}])), "type '|O'"),
        (npy(np.zeros(2, "i4,f4")), "records"),
        (npy(np.zeros(2, complex)), "c16"),
        (npy(ARRAY).replace(b"(2,", b"(x,"), "damaged"),
        (npy(np.zeros((1,) * 9)), "9 axes"),
        (pickle.dumps([1, 2, 3]), "not an .npy file"),
        (b"PK\3\4" + bytes(20), ".npz"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_fails_its_sample(file, words):
    with pytest.raises(DataError, match=f"sample 1: .*({words})"):
        load(npy(ARRAY), file)


def test_a_changed_header_gives_an_array_or_our_error():
    file, rng, refused = npy(ARRAY), np.random.default_rng(0), 0
    pipe = make(
        lambda: fn.decoders.numpy(fn.external_source(name="file")),
        batch_size=1,
        prefetch_queue_depth=1,
    )
    for place in range(80):
        changed = as_bytes(file).copy()
        changed[place] = rng.choice(list(b"09,()'L\0\xff"))
        pipe.feed_input("file", [changed])
        try:
            pipe.run()
        except DataError:
            refused += 1

    assert 40 < refused < 80


def test_the_odd_array_out_is_blamed():
    with pytest.raises(ShapeError, match=r"sample 0: the array is 3-D int16.*3-D float32"):
        load(npy(ARRAY.astype(np.int16)), npy(ARRAY), npy(ARRAY))


def lz4(array):
    return bytes(imagecodecs.lz4_encode(array.tobytes(), header=False))


def inflate(data, **arguments):
    arguments = {"shape": (3, 4), "dtype": types.FLOAT} | arguments
    return make(lambda x: fn.experimental.inflate(x, **arguments), [as_bytes(data)]).run()[0]


def test_each_sample_is_inflated_to_its_own_shape():
    arrays = [ARRAY, ARRAY[:1], ARRAY[:0]]

    got = run_op(
        lambda x, shape: fn.experimental.inflate(x, shape=shape, dtype=types.FLOAT),
        [as_bytes(lz4(x)) for x in arrays],
        [np.array(x.shape) for x in arrays],
    )

    for result, expected in zip(got, arrays, strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_chunks_become_frames():
    first, second = map(lz4, ARRAY)
    sizes, offsets = [len(first), len(second)], [0, len(first)]

    by_sizes = inflate(first + second, chunk_sizes=sizes, layout="HW")
    by_offsets = inflate(first + second, chunk_offsets=offsets, layout="HW", sequence_axis_name="D")
    by_both = inflate(first + second, chunk_offsets=offsets[::-1], chunk_sizes=sizes[::-1])

    assert [x.layout() for x in (by_sizes, by_offsets, by_both)] == ["FHW", "DHW", ""]
    np.testing.assert_array_equal([by_sizes.at(0), by_offsets.at(0)], [ARRAY, ARRAY])
    np.testing.assert_array_equal(by_both.at(0), ARRAY[::-1])


def test_samples_may_differ_in_their_number_of_chunks():
    chunks = [[lz4(x) for x in ARRAY], []]

    got = run_op(
        lambda x, sizes: fn.experimental.inflate(x, shape=48, chunk_sizes=sizes),
        [as_bytes(b"".join(x)) for x in chunks],
        [np.array(list(map(len, x)), np.int32) for x in chunks],
    )

    assert [x.shape for x in got] == [(2, 48), (0, 48)]
    assert got[0].tobytes() == ARRAY.tobytes()


def test_a_short_block_is_filled_up_with_zeros():
    assert inflate(lz4(ARRAY[1, 0]), shape=6).at(0).tolist() == [12, 13, 14, 15, 0, 0]


@pytest.mark.parametrize(
    ("data", "arguments", "words"),
    [
        (lz4(np.zeros(10**6)), {}, "more than the 48 bytes"),
        (lz4(ARRAY[0])[:-3], {}, "damaged"),
        (b"", {}, "damaged"),
        (lz4(ARRAY[0]), {"chunk_sizes": [999]}, "not inside"),
        (lz4(ARRAY[0]), {"chunk_offsets": [-1]}, "not inside"),
        (lz4(ARRAY[0]), {"chunk_offsets": [0], "chunk_sizes": [1, 2]}, "one of each"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_block_fails_its_sample(data, arguments, words):
    with pytest.raises(DataError, match=f"sample 0: .*{words}"):
        inflate(data, **arguments)
