"""`numba_function`."""

import numpy as np
import pytest
from support.pipes import make, run_op

import headrace
from headrace import fn, types

pytestmark = pytest.mark.numba

RAGGED = [np.arange(h * w, dtype=np.uint8).reshape(h, w) for h, w in [(2, 3), (1, 1), (0, 2)]]
PLAIN = {"in_types": [types.UINT8], "out_types": [types.UINT8], "ins_ndim": [2], "outs_ndim": [2]}


@pytest.fixture
def plugin():
    import headrace.plugin.numba

    return headrace.plugin.numba


def set_up(outs, ins):
    for sample in range(len(outs[0])):
        outs[0][sample][:] = ins[0][sample][::-1]


def turn(out, large, image, gain):
    out[:] = image.T * gain[()]
    large[()] = image.size > 1


def turn_all(outs, larges, images, gains):
    for i, image in enumerate(images):
        outs[i][:] = image.T * gains[i][()]
        larges[i][()] = image.size > 1


@pytest.mark.parametrize("batched", [False, True])
def test_shapes_come_from_the_setup_function(plugin, batched):
    operator = plugin.experimental.NumbaFunction(
        turn_all if batched else turn,
        [types.FLOAT, types.BOOL],
        [types.UINT8, types.FLOAT],
        [2, 0],
        [2, 0],
        set_up,
        batch_processing=batched,
    )

    def graph():
        return operator(fn.external_source([RAGGED], dtype=types.UINT8, layout="HW"), 0.5)

    turned, large = run_op(graph)
    assert [(x.dtype, x.tolist()) for x in turned] == [("f4", (x.T / 2).tolist()) for x in RAGGED]
    assert large == [True, False, False]


@pytest.mark.parametrize("batched", [False, True])
def test_a_compiled_function_may_write_to_its_input(plugin, batched):
    import numba

    @numba.njit
    def spoil(out, image):
        image += np.uint8(1)
        out[:] = image

    def spoil_all(outs, images):
        for row in range(len(outs)):
            spoil(outs[row], images[row])

    apply = plugin.fn.experimental.numba_function
    options = {"run_fn": spoil_all if batched else spoil, "batch_processing": batched}
    after, before = run_op(lambda x: [apply(x, **options, **PLAIN), x], RAGGED)
    assert [x.tolist() for x in after] == [(x + 1).tolist() for x in RAGGED]
    assert [x.tolist() for x in before] == [x.tolist() for x in RAGGED]


def fragile(out, image):
    if image.size == 1:
        raise ValueError("too small")


def negative(outs, ins):
    outs[0][2][0] = -1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "sample 1: `run_fn` raised an exception"),
        ({"setup_fn": negative}, r"sample 2: `setup_fn` gave output 0 the shape \(-1, 0\)"),
        ({"run_fn": lambda out, image: open("x").close()}, "cannot compile `run_fn`"),
        ({"run_fn": lambda out: None}, "cannot compile `run_fn`"),
        ({"in_types": types.FLOAT}, "input 0 is 2-D uint8, but"),
        ({"outs_ndim": 1}, "need a `setup_fn`"),
        ({"ins_ndim": [2, 2]}, "2 entries, and needs 1"),
        ({"out_types": types.FLOAT16}, "FLOAT16"),
    ],
)
def test_errors(plugin, options, words):
    options = PLAIN | {"run_fn": fragile} | options
    with pytest.raises(headrace.Error, match=words):
        make(lambda x: plugin.fn.experimental.numba_function(x, **options), RAGGED).run()
