"""Operators can be traced with image sizes left open, and the formulas give DALI's shapes."""

import numpy as np
import pytest
from parity import recording
from parity.runner import Call, Each, Named
from parity.tables.images import TABLE

from headrace import types
from headrace._operators.context import Context
from headrace._operators.schema import OPERATORS
from headrace._tape.batch import Batch
from headrace._tape.symbols import Symbol

CALLS = {name: case.call for name, case in TABLE.cases.items()}

TRACED = ("resize", "resize_crop_mirror", "crop", "crop_mirror_normalize", "flip")
# A traced image is never empty.
NAMES = [name for name, call in CALLS.items() if call.operator in TRACED and "empty" not in name]


class Tracer(Context):
    """Has no data. Conditions on samples are kept, to be checked when the sizes are known."""

    def __init__(self):
        self.positions = np.zeros(1, np.int64)
        self.failures = []

    def reject(self, mask, explain, error=None):
        self.failures.append(mask)

    def once(self, make):
        return make()

    def stack(self, columns, dtype):
        return Batch(None, (), dtype, (len(columns),), "", self.positions)

    def demand(self, *_):
        raise AssertionError("a traced operator asked for data")

    read = compute = image_headers = each = take_turn = demand


def evaluate(value, inputs):
    if not isinstance(value, Symbol):
        return value
    if value.op == "input":
        return inputs[value.args]
    operands = [evaluate(operand, inputs) for operand in value.args]
    with np.errstate(all="ignore"):
        return getattr(np, value.op)(*operands)


def trace(call):
    """Returns the outputs, the conditions for failure, and each sample's inputs to the formulas."""
    operator, ctx, (samples,) = OPERATORS[call.operator], Tracer(), call.inputs
    inputs = [{("shape", i): np.int64(n) for i, n in enumerate(x.shape)} for x in samples]
    arguments = {}
    for name, value in call.arguments.items():
        kind = operator.arguments[name].kind
        if not isinstance(value, Each):
            value = getattr(types, value.name) if isinstance(value, Named) else value
            arguments[name] = kind.constant(name, value)
            continue
        table = np.array(value.values, kind.element.column_type).reshape(len(samples), -1)
        for known, row in zip(inputs, table, strict=True):
            known.update({(name, i): number for i, number in enumerate(row)})
        columns = tuple(Symbol("input", name, i) for i in range(table.shape[1]))
        arguments[name] = columns if kind.vector else columns[0]

    shape = tuple(
        extent if call.layout[axis : axis + 1] == "C" else Symbol("input", "shape", axis)
        for axis, extent in enumerate(samples[0].shape)
    )
    images = Batch(None, (), samples[0].dtype, shape, call.layout, ctx.positions)
    return operator.run(ctx, [images], operator.bind(arguments)), ctx.failures, inputs


@pytest.fixture(scope="module")
def dali():
    return recording.load("images")


@pytest.mark.parametrize("name", NAMES)
def test_traced_shapes_are_dalis(dali, name):
    outputs, failures, inputs = trace(CALLS[name])

    for output, expected in zip(outputs, dali[name], strict=True):
        shapes = [tuple(evaluate(extent, known) for extent in output.shape) for known in inputs]
        assert shapes == [sample.shape for sample in expected.samples]
        assert (output.dtype, output.layout) == (expected.samples[0].dtype, expected.layout)
    assert not any(evaluate(mask, known) for mask in failures for known in inputs)


@pytest.mark.parametrize(
    ("operator", "arguments"), [("resize", {"size": (5, 6)}), ("crop", {"crop": (5, 6)})]
)
def test_a_fixed_size_stays_a_plain_number(operator, arguments):
    call = Call(operator, ([np.empty((8, 9, 3), np.uint8)],), arguments, "HWC")

    (output,), _, _ = trace(call)

    assert [type(extent) for extent in output.shape] == [int] * 3
    assert output.shape == (5, 6, 3)


def test_the_traced_condition_finds_an_image_that_is_too_small():
    samples = [np.empty(shape, np.uint8) for shape in [(5, 6, 3), (4, 9, 3), (9, 5, 3)]]

    _, failures, inputs = trace(Call("crop", (samples,), {"crop": (5, 6)}, "HWC"))

    failed = [any(evaluate(mask, known) for mask in failures) for known in inputs]
    assert failed == [False, True, True]
