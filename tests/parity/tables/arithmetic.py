"""Arithmetic, constants, indexing, shapes, filled tensors and labels."""

import numpy as np
from parity.data import FLOAT, FLOAT16, UINT8, Each, Named, noise, samples
from parity.table import Table

TABLE = Table()
IMAGES = [image[:4, :5] for image in samples()[:1]] + [samples()[1][:3, :6]]
INTEGERS = ("uint8", "uint16", "uint32", "uint64", "int8", "int16", "int32", "int64")
TYPES = ("bool", *INTEGERS, "float32", "float64")
HEADER = "from nvidia.dali import math, newaxis\n"


def case(name, results, *inputs, layout="", tolerance=None):
    names = ", ".join("xyz"[: len(inputs)])
    source = f"{HEADER}def graph({names}):\n    return {results}\n"
    TABLE.program(name, source, *inputs, layout=layout, tolerance=tolerance)


def vectors(dtype, *rows):
    return [np.array(row).astype(dtype) for row in rows]


def few_bits(call, expected):
    """DALI's C library is off by an ulp or two, and its rsqrt is an approximation."""
    return 4 * np.finfo(expected.dtype).eps * np.nanmax(abs(expected))


for left in TYPES:
    # One case has the type with every other, to keep the number of pipelines down.
    x = vectors(left, [-7, 0, 100, 3], [127, -128])
    others = [name for name in TYPES if "bool" not in (left, name) or left != name]
    casts = ", ".join(f"types.to_dali_type('{name}')" for name in others)
    operations = "x + z, z - x, x * z, x / z, x // z, x < z, x >= z, x == z, math.max(x, z)"
    body = f"[r for t in ({casts}) for z in [fn.cast(y, dtype=t)] for r in ({operations})]"
    case(f"promotion({left})", body, x, vectors("int32", [2, 5, 100, 3], [120, 9]))

pair = vectors("int16", [-7, 0, 300, 3], [12]), vectors("uint8", [2, 0, 1, 3], [3])
case("bits", "x & y, x | y, x ^ y, 5 & x, 5 | x, 5 ^ x, -x, -y, +x, math.abs(x)", *pair)
case("comparisons", "x != y, x <= y, x > y, 3 < x, 2.5 >= x, x == 3", *pair)
case("powers", "x ** y, 2 ** y, math.pow(x, 2), x ** -2, math.fpow(x, y)", *pair)
case("booleans", "x * y, x & y, x | y, x ^ y, x < y, x + 1, x * 0.5, x * True",
     vectors("bool", [0, 0, 1, 1]), vectors("bool", [0, 1, 0, 1]))  # fmt: skip
case(
    "nan",
    "math.min(x, 0), math.min(0, x), math.max(x, 0), math.max(0, x), math.clamp(x, 0, 1), x != x, "
    "math.clamp(x, 3, 1), math.floor(x), math.ceil(x), math.fabs(x), x // 2",
    vectors("float32", [np.nan, -1.5, 0.25, np.inf, 3e9]),
)
FUNCTIONS = "sqrt rsqrt cbrt exp log log2 log10 sin cos tan asin acos atan sinh cosh tanh asinh"
for stored, values in [("float32", [0.1, 0.5, 0.9]), ("float64", [0.3, 0.7]), ("uint8", [1])]:
    calls = ", ".join(f"math.{name}(x)" for name in FUNCTIONS.split() if name != "rsqrt")
    calls += ", math.acosh(x + 1), math.atanh(x / 2), math.atan2(x, -2), x ** 0.3, 1.5 ** x"
    case(f"math({stored})", calls, vectors(stored, values), tolerance=few_bits)
case("rsqrt", "math.rsqrt(x)", vectors("float32", [0.1, 4, 77]), tolerance=few_bits)

case(
    "scalars",
    "x + 1, x * 0.5, 10 - x, 7 // (x + 1), 7 / (x + 1), x + np.uint8(250), np.uint8(3) * x, "
    "x + np.int64(3), x * np.array(2.0), x + types.Constant(300, types.UINT8), "
    "x * types.Constant(3).int16(), types.Constant(2.7).uint8() * x, types.Constant(3) == x",
    IMAGES,
    layout="HWC",
)
case(
    "broadcasting",
    "x * y, x + [1, 2, 3], x - np.float32([[1, 2, 3]]), x * x[:, :, :1], x[:1] + x[:, :1], "
    "x + x[0, 0], x[0, 0] + np.ones((2, 3), np.int64), math.clamp(x, y, [50, 100, 150])",
    IMAGES,
    vectors("float32", 0.5, 70),
    layout="HWC",
)
case(
    "casts",
    "fn.cast((fn.cast(x, dtype=types.FLOAT) - 128) * y + 128, dtype=types.UINT8), "
    "fn.cast(x * 300, dtype=types.INT16), fn.cast(x / 255, dtype=types.BOOL)",
    IMAGES,
    vectors("float32", 0.5, 1.7),
    layout="HWC",
)
case(
    "constants",
    "types.Constant([1.5, 300, -2.5], types.UINT8), types.Constant(1.5, shape=[2, 2], layout='HW'),"
    " types.Constant([True, 2]), types.Constant([]), types.Constant(np.arange(80), shape=[8, 10]), "
    "types.Constant(np.ones(2)), types.Constant(1, device='cpu'), types.Constant(3, types.INT16), "
    "types.ConstantNode('cpu', [1, 2], types.FLOAT16, None, 'X', name='two'), np.int64(3)",
)
TABLE.add("constant", idata=[1, 2, 3, 4], shape=[2, 2], layout_="HW", dtype=FLOAT)
TABLE.add("constant", fdata=2.5)

case(
    "indexing",
    "x[0], x[-1, 1:3], x[1:-1, :-2], x[:, ::-1], x[:, 3:0:-2], x[::2, 1::3], x[:, :, 0], x[2:1], "
    "x[:100, -100:], x[0, 0, 0], x[:], x[newaxis], x[newaxis('F')], x[:, :, 0, newaxis('X')], "
    "x[0, 0, 0][newaxis('A')], x[np.int64(1)], x[types.Constant(1):], x.shape()[1], "
    "x.shape()[::-1]",
    IMAGES,
    layout="HWC",
)
case(
    "indexing by nodes",
    "x[y], x[y:], x[:, :y], x[:, ::z], x[y::z, y], x.shape()[y], types.Constant([5, 6, 7])[y], "
    "types.Constant(np.arange(100))[y], x[x.shape()[0] // 2:]",
    IMAGES,
    vectors("int8", 1, -2),
    vectors("int64", 2, -1),
    layout="HWC",
)
case(
    "properties",
    "x.shape(), x.shape(dtype=types.FLOAT), x[0, 0, 0].shape(), x.property('layout'), "
    "x.source_info()",
    IMAGES,
    layout="HWC",
)
TABLE.add("shapes", IMAGES, dtype=Named("UINT32"))
TABLE.add("get_property", IMAGES, layout="HWC", key="layout")
TABLE.add("cast_like", vectors("float32", [2.5, -1], [300]), IMAGES, layout="X")

SHAPES = Each([[2, 3], [0, 3]], "int32")
for name in ("zeros", "ones"):
    TABLE.add(name)
    TABLE.add(name, shape=[9, 10], dtype=FLOAT16)
    TABLE.add(name, shape=Each([[2, 3], [0, 3], [1, 1]], "int32"))
    TABLE.add(f"{name}_like", IMAGES, layout="HWC")
    TABLE.add(f"{name}_like", IMAGES, dtype=FLOAT)
TABLE.add("full", vectors("int16", [1, 2, 3], [4]), shape=SHAPES)
TABLE.add("full", vectors("float32", [1.5], [4]))
TABLE.add("full_like", IMAGES, vectors("float32", [2.5, 300, -1], [4]), layout="HWC")

TABLE.add("lookup_table", IMAGES, layout="HWC", keys=[172, 47, 172], values=[1.0, 2.5, 3.0])
TABLE.add(
    "lookup_table",
    vectors("int32", [-7, 0, 65535, 65536], [1000]),
    keys=[0, 1000, 65535],
    values=[1.5, 300.0, -2.0],
    default_value=9.0,
    dtype=UINT8,
)
MASKS = [noise((2, 3)) % 5, noise((3, 1), seed=1) % 5]
TABLE.add("one_hot", vectors("int32", [1], [7], [-1]), num_classes=4)
TABLE.add("one_hot", vectors("int32", [1], [2]), num_classes=300, axis=-1)
TABLE.add("one_hot", vectors("uint8", 1, 2), num_classes=3, axis_name="O")
TABLE.add("one_hot", vectors("float32", [1.7, -0.5, -1, 0.6]), num_classes=2)
TABLE.add("one_hot", MASKS, layout="HW", num_classes=4, axis=0, axis_name="C")
TABLE.add("one_hot", MASKS, layout="HW", num_classes=5, axis=1, on_value=0.9, off_value=0.025)
TABLE.add("one_hot", MASKS, num_classes=5, on_value=1.7, off_value=-1.7, dtype=Named("INT8"))
