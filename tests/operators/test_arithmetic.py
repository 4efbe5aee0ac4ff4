import collections.abc
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import make, run_op

import headrace
from headrace import fn, math, types
from headrace._graph.arithmetic import operate

INTEGERS = ["uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"]
quick = settings(max_examples=80, derandomize=True, deadline=None, database=None)


def noise(shape, dtype="uint8", seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape).astype(dtype)


def where(*operands):
    return operate("where", "where", operands)


def all_pairs(dtype):
    """Of the values at which integer arithmetic goes wrong: more than two chunks of them."""
    low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, np.iinfo(dtype).bits
    values = [
        low,
        low + 1,
        -7,
        -2,
        -1,
        0,
        1,
        2,
        3,
        7,
        bits - 1,
        bits,
        100,
        high // 3,
        high - 1,
        high,
    ]
    values = np.array([value for value in values if value >= low], dtype)
    return values.repeat(len(values)), np.tile(values, len(values))


def cut_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


ON_INTEGERS = [
    *((f, f) for f in (operator.add, operator.sub, operator.mul, operator.and_, operator.or_)),
    *((f, f) for f in (operator.xor, operator.lt, operator.ge, operator.eq, operator.ne)),
    (operator.floordiv, cut_quotient),
    (operator.mod, lambda a, b: b and a - b * cut_quotient(a, b)),
    (operator.lshift, lambda a, b: a << b if 0 <= b < 64 else 0),
    (operator.rshift, lambda a, b: a >> (b if 0 <= b < 64 else 64)),
    (operator.pow, lambda a, b: pow(a, abs(b), 2**64) if b >= 0 or abs(a) == 1 else 0),
    (math.min, min),
    (math.max, max),
    (lambda a, b: -a, lambda a, b: -a),
    (lambda a, b: ~a, lambda a, b: ~a),
    (lambda a, b: abs(a), lambda a, b: abs(a)),
]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integers_wrap_and_never_trap(target, dtype):
    a, b = all_pairs(dtype)

    results = run_op(lambda x, y: [ours(x, y) for ours, _ in ON_INTEGERS], [a], [b])

    for (got,), (_, exact) in zip(results, ON_INTEGERS, strict=True):
        whole = [exact(x, y) % 2**64 for x, y in zip(a.tolist(), b.tolist(), strict=True)]
        np.testing.assert_array_equal(got, np.array(whole, np.uint64).astype(dtype))


@pytest.mark.parametrize("signed", ["int8", "int64"])
def test_uint64_is_compared_exactly_with_signed_types(signed):
    a = np.array([0, 1, 2**63 - 1, 2**63, 2**64 - 1], np.uint64)[:, None]
    b = np.array([np.iinfo(signed).min, -1, 0, 1, np.iinfo(signed).max], signed)
    tests = [operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne]

    results = run_op(lambda x, y: [f(x, y) for f in tests], [a], [b])

    for (got,), f in zip(results, tests, strict=True):
        np.testing.assert_array_equal(got, f(a.astype(object), b.astype(object)))


def floats():
    bits = np.random.default_rng(0).integers(0, 2**32, 2000).astype(np.uint32).view(np.float32)
    odd = [0, -0.0, 1, -1, 2, 0.5, -0.5, 1e-40, np.inf, -np.inf, np.nan, 2**23 - 0.5, 88.7, -103]
    usual = np.random.default_rng(1).normal(0, 5, 2001)
    return np.concatenate([bits[~np.isnan(bits)], odd, usual], dtype=np.float32)


@np.errstate(all="ignore")
def test_float_functions_are_within_two_ulps(target):
    a = floats()
    b = np.roll(a, 1000)
    names = ["floor", "ceil", "sqrt", "exp", "log", "log2", "log10"]

    def function(x, y):
        return [getattr(math, name)(x) for name in names] + [x**y, x**2, 2.5**x, x % y]

    results = run_op(function, [a], [b])

    x, y = a.astype(float), b.astype(float)
    exact = [getattr(np, name)(x) for name in names] + [x**y, x**2, 2.5**x, np.fmod(x, y)]
    for (got,), expected in zip(results, exact, strict=True):
        np.testing.assert_allclose(got, expected.astype(np.float32), rtol=2**-22, atol=2**-149)
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@np.errstate(all="ignore")
def test_powers_have_the_special_cases_of_c_and_are_nearly_always_correctly_rounded(target):
    sizes = [0, 1e-45, 0.5, 1 - 2**-24, 1, 1 + 2**-23, 1.5, 2, 3, 2**23 + 1, 2**24 - 1, 2**24, 3e38]
    odd = np.float32([*sizes, np.inf, np.nan])
    pairs = np.reshape(np.meshgrid([*odd, *-odd], [*odd, *-odd]), (2, -1))
    rng = np.random.default_rng(2)
    bases = np.exp(rng.normal(0, 1, 20_001) * 10.0 ** rng.uniform(-6, 1.3, 20_001))
    x, y = np.hstack([pairs, [bases, rng.uniform(-100, 88, 20_001) / np.log(bases)]], dtype="f4")

    (got,) = run_op(lambda a, b: a**b, [x], [y])

    expected = (x.astype(float) ** y.astype(float)).astype(np.float32)
    numbers = ~np.isnan(expected)
    np.testing.assert_allclose(got, expected, rtol=2**-23, atol=2**-149)
    np.testing.assert_array_equal(np.signbit(got[numbers]), np.signbit(expected[numbers]))
    assert np.mean(got[numbers] == expected[numbers]) > 0.999


def test_whole_logarithms_and_powers_are_exact(target):
    n = np.arange(11, dtype=np.float32)

    results = run_op(lambda x: [math.log10(10**x), math.log2(2**x), 3**x], [n])

    np.testing.assert_array_equal(np.squeeze(results), [n, n, 3 ** np.arange(11)])


def test_a_sample_has_the_same_bits_small_or_large_on_any_target(target):
    def function(x):
        return [
            math.log(x) * 3,
            math.sin(x) / x,
            abs(x) ** (x / 7),
            fn.cast(x * 9, dtype=types.INT8),
        ]

    values = floats()[-300:]
    as_scalars = run_op(function, list(values))
    as_vector = run_op(function, [values])
    headrace._native.select_target("baseline")

    for ours in (as_scalars, as_vector):
        assert [np.array(x).tobytes() for x in ours] == [
            x.tobytes() for (x,) in run_op(function, [values])
        ]


@pytest.mark.parametrize("count", [1537, 70001])  # past a block, and past the size that streams
def test_a_table_for_bytes_gives_what_the_steps_give(target, count):
    def function(x, gamma):
        curve = (x / 255) ** gamma * 255
        return [fn.cast(curve, dtype=types.UINT8), math.sqrt(x) + gamma, x * 3 - 1]

    data, gamma = noise((2, count)), [np.float32(0.7)]
    results = run_op(function, list(data), gamma * 2)
    tables = run_op(function, [np.arange(256, dtype=np.uint8)], gamma)

    for got, (table,) in zip(results, tables, strict=True):
        np.testing.assert_array_equal(got, table[data])


@st.composite
def operands(draw):
    """Three batches whose shapes broadcast."""
    extents = st.sampled_from([1, 2, 3, 3, 4, 5, 21, 70, 0])
    rank = draw(st.integers(0, 3))
    wholes = [draw(st.tuples(*[extents] * rank)) for _ in range(2)]
    batches = []
    for seed in range(3):
        skipped, dtype = draw(st.integers(0, rank)), draw(st.sampled_from(["u1", "i2", "i4", "f8"]))
        shapes = [[draw(st.sampled_from([n, n, 1])) for n in whole[skipped:]] for whole in wholes]
        batches.append([np.array(noise(shape, dtype, seed)) for shape in shapes])
    return batches


@quick
@given(operands(), st.booleans())
def test_trees_broadcast_as_in_numpy(batches, unfused):
    def function(x, y, z):
        product = x * 2 * y
        return where(product > z, product - z, math.clamp(z + 1, y, 200))

    results = run_op(function, *batches, disable_fusion=unfused)

    for got, *sample in zip(results, *batches, strict=True):
        x, y, z = (value.astype(np.int64) for value in sample)
        expected = np.where(x * 2 * y > z, x * 2 * y - z, np.minimum(np.maximum(z + 1, y), 200))
        np.testing.assert_array_equal(got, expected)
        assert got.shape == expected.shape


def test_casts_in_a_tree_are_those_of_fn_cast(target):
    dtypes = [types.to_dali_type(name) for name in (*INTEGERS, "?", "f2", "f4", "f8")]
    values = np.tile([-1e30, -7e4, -300, -2.5, 0.4, 1, 127.5, 300, 7e4, 2**31, 1e30], 7)
    sources = run_op(lambda x: [fn.cast(x, dtype=dtype) for dtype in dtypes], [values])

    def casts(prepare):
        return lambda *xs: [fn.cast(prepare(x), dtype=dtype) for x in xs for dtype in dtypes]

    joined, alone = (
        run_op(casts(lambda x: x * True), *sources),
        run_op(casts(lambda x: x), *sources),
    )

    assert [x.tobytes() for (x,) in joined] == [x.tobytes() for (x,) in alone]


@pytest.mark.usefixtures("on_cpu")
def test_arithmetic_between_casts_is_one_step():
    def function(x):
        scaled = fn.cast(x, dtype=types.FLOAT) * (fn.random.uniform() * 2 + 1) - [1, 2, 3]
        return fn.cast(scaled, dtype=types.UINT8)

    plan = str(make(function, [noise((20, 20, 3))]).explain())

    assert "1. expression -> uint8" in plan
    assert " 2. " not in plan


@pytest.mark.usefixtures("on_cpu")
def test_what_is_broadcast_is_computed_once_beforehand():
    def function(x, rows):
        return x * math.exp(rows / 64) + 1

    x, rows = noise((200, 30, 3)), noise((200, 1, 1))
    pipe = make(function, [x], [rows])

    np.testing.assert_allclose(pipe.run()[0].at(0), x * np.exp(rows / 64) + 1, rtol=1e-5)
    assert "1. expression -> float32 [200, 1, 1]" in pipe.explain()
    assert " 3. " not in pipe.explain()


def test_float16_is_computed_in_float32():
    a, b = floats()[-200:].astype(np.float16), noise(200)

    (got,) = run_op(lambda x, y: x * y + x, [a], [b])

    np.testing.assert_array_equal(got, a * b + a, strict=True)


def test_operands_that_dali_refuses_or_mangles():
    x = np.array([1, 2], np.int32)

    def function(x):
        return [np.array([[3], [4]]) * x, x + 2**40, x * np.float64(0.5), ~(x > 1), math.sqrt(4)]

    results = [got for (got,) in run_op(function, [x])]

    assert [got.dtype for got in results] == ["int32", "int64", "float32", "bool", "float32"]
    expected = [[[3, 6], [4, 8]], [2**40 + 1, 2**40 + 2], [0.5, 1], [True, False], 2]
    assert [got.tolist() for got in results] == expected


def test_a_node_can_be_a_key_and_cannot_be_looped_over():
    node = fn.random.uniform()

    assert {node: 1}[node] == 1
    assert node not in (None, "auto")
    assert not isinstance(node, collections.abc.Iterable)
    with pytest.raises(TypeError, match="not iterable"):
        list(node)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: (x > 1) + (x > 2), r"`\+` \(test_arithmetic.py:\d+\).*booleans alone"),
        (lambda x: (x / 2) << 1, "`<<`.*integers, not float32"),
        (lambda x: x * [x, x], "neither a DataNode nor an array"),
        (lambda x: math.min(x, "1"), "math.min.*neither a DataNode"),
        (lambda x: x + x[:, :, 0], 'layouts "HWC" and "HW" do not match'),
        (lambda x: x + np.ones((5, 1)), r"sample 1.*\(2, 4, 3\) and \(5, 1\) cannot be broadcast"),
    ],
)
def test_errors(function, message):
    with pytest.raises(headrace.Error, match=message):
        run_op(function, [noise((2, 5, 3)), noise((2, 4, 3))], layout="HWC")
