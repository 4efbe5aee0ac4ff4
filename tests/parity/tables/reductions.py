import numpy as np
from parity.data import FLOAT, UINT8, Each, Named, noise, samples
from parity.table import Table


def rounding(call, theirs):
    """DALI adds in float32: a few units in the last place of the largest result."""
    return 2e-6 * abs(theirs).max(initial=1) if theirs.dtype.kind == "f" else 0


TABLE = Table(rounding)
SMALL = [noise(shape, seed=seed) for seed, shape in enumerate([(4, 5, 3), (3, 2, 3)])]

for name in ("sum", "min", "max", "mean", "mean_square", "rms"):
    operator = f"reductions.{name}"
    TABLE.on_images(operator)
    TABLE.on_images(operator, axis_names="HW", keep_dims=True)
    TABLE.on_images(operator, "FHWC", "float32", axes=[0, -2])
    TABLE.add(operator, SMALL, layout="HWC", axes=[])
    for stored in ("int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"):
        # DALI's squares of uint16 overflow.
        if stored != "uint16" or name not in ("mean_square", "rms"):
            TABLE.on_images(operator, stored=stored, axes=[0, 1])
for name in ("sum", "mean", "mean_square", "rms"):
    TABLE.on_images(f"reductions.{name}", stored="int16", axes=1, dtype=FLOAT)
TABLE.on_images("reductions.sum", axes=0, dtype=UINT8)
TABLE.on_images("reductions.mean_square", axes=0, dtype=Named("UINT64"))
TABLE.add("reductions.mean", [x // 8 for x in SMALL], axes=0, dtype=UINT8)

for name in ("variance", "std_dev"):
    operator, images = f"reductions.{name}", samples()
    channels = [noise(3, "float32", seed) for seed in range(3)]
    TABLE.add(operator, images, [np.array(100, "float32")] * 3)
    TABLE.add(operator, images, channels, axes=[0, 1], ddof=1)
    kept = [x.reshape(1, 1, 3) for x in channels]
    TABLE.add(operator, images, kept, layout="HWC", axis_names="HW", keep_dims=True)


def normalize(inputs=SMALL, **arguments):
    TABLE.add("normalize", inputs, layout="HWC", **arguments)


MEANS, SPREADS = Each([[[[90, 120, 150]]], [[[1, 2, 3]]]]), Each([[[[50, 0, -70]]], [[[9, 8, 7]]]])
normalize()
normalize([x.astype("float32") for x in SMALL], axes=[1], ddof=1, epsilon=100.0)
normalize([x.astype("int16") for x in SMALL], axis_names="HW", scale=2.0, shift=-1.0)
normalize(axes=[0], ddof=3, epsilon=4.0, note="too few")
normalize([np.ones((2, 2, 3), "uint8")], shift=5.0, note="flat")
normalize(axis_names="HW", scale=64.0, shift=128.0, dtype=UINT8, tolerance=1)
normalize(mean=100.0, axes=[2])
normalize(stddev=30.0, epsilon=50.0)
normalize(mean=100.0, stddev=30.0, scale=3.0, shift=1.0)
normalize(mean=MEANS)
normalize(mean=np.float32([[[90, 120, 150]]]), stddev=np.float32([[[5, 6, 7]]]))
normalize(stddev=SPREADS, axis_names="HW")
normalize(mean=MEANS, stddev=SPREADS, epsilon=9.0)
normalize(batch=True)
normalize(batch=True, axis_names="HW", ddof=1, epsilon=10.0)
normalize(batch=True, axes=[0, 1], mean=100.0)
normalize(batch=True, axes=[0, 1], stddev=30.0)
