"""A family's calls whose results must be DALI's. Each module in `tables` has one, as `TABLE`."""

import functools
import importlib
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from parity import data
from parity.runner import Call, Each, Output, Program

FAMILIES = sorted(path.stem for path in Path(__file__).with_name("tables").glob("*.py"))

DRAWS = 4000  # the batch size of a case that is compared by distribution
_STEPS = 200
# By Kolmogorov and Smirnov, two samples of 4000 from one distribution are further apart than 0.06
# once in a million times. Keeping only quantiles adds a step for each.
MAX_DISTANCE = 0.06 + 2 / _STEPS


class Case(NamedTuple):
    call: Call | Program
    # The largest difference allowed: a number, or a function of the call and DALI's sample.
    tolerance: float | Callable = 0
    # For a random call. Takes each output's samples, and gives vectors of `DRAWS` measurements.
    measure: Callable | None = None

    def digest(self, outputs):
        """What is compared and recorded: the outputs, or the quantiles of each measure."""
        if self.measure is None:
            return outputs
        levels = (np.arange(_STEPS) + 0.5) / _STEPS
        measures = self.measure(*(output.samples for output in outputs))
        rows = [np.quantile(np.array(x, float), levels, method="lower") for x in measures]
        return [Output([row.astype(np.float32) for row in rows], outputs[0].layout)]


def distance(ours, theirs):
    """The largest gap between two distribution functions, given as quantiles."""
    points = np.concatenate([ours, theirs])
    gaps = np.searchsorted(ours, points, "right") - np.searchsorted(theirs, points, "right")
    return abs(gaps).max() / _STEPS


def describe(outputs):
    return [(out.layout, [(x.dtype, x.shape) for x in out.samples]) for out in outputs]


def pairs(ours, theirs):
    assert describe(ours) == describe(theirs), (describe(ours), describe(theirs))
    for our_output, their_output in zip(ours, theirs, strict=True):
        yield from zip(our_output.samples, their_output.samples, strict=True)


def check_result(case, ours, theirs, name):
    call, tolerance, _ = case
    for got, expected in pairs(ours, theirs):
        if allowed := tolerance(call, expected) if callable(tolerance) else tolerance:
            np.testing.assert_allclose(got.astype(float), expected, 0, allowed, err_msg=name)
        else:
            np.testing.assert_array_equal(got, expected, name)


class Table:
    """`tolerance` is for the cases that give none."""

    def __init__(self, tolerance=0):
        self.cases = {}
        self.excused = {}
        self._tolerance = tolerance

    def put(self, name, call, tolerance=None, measure=None):
        assert name not in self.cases, name
        self.cases[name] = Case(call, self._tolerance if tolerance is None else tolerance, measure)

    def add(self, operator, /, *inputs, layout="", note="", tolerance=None, measure=None, **given):
        """One call. An argument of its own with one of these names takes a trailing underscore."""
        arguments = {name.removesuffix("_"): value for name, value in given.items()}
        described = [note] if note else []
        described += [f"{name}={_describe(value)}" for name, value in arguments.items()]
        name = f"{operator}({','.join(described)})".replace(" ", "")
        call = Call(operator, inputs, arguments, layout, DRAWS if measure else 3)
        self.put(name, call, tolerance, measure)

    def on_images(self, operator, layout="HWC", stored="uint8", named=True, **arguments):
        note = f"{layout if named else layout.lower()}:{stored}"
        samples = data.samples(layout, stored)
        self.add(operator, samples, layout=layout * named, note=note, **arguments)

    def program(self, name, source, *inputs, layout="", tolerance=None, measure=None, **options):
        """`source` defines `graph(*inputs)`. `options` go to `pipeline_def`."""
        call = Program(textwrap.dedent(source), inputs, options, layout, DRAWS if measure else 3)
        self.put(name, call, tolerance, measure)

    def excuse(self, operator, *arguments, reason):
        """Say why these arguments, or with none the whole operator, cannot be compared."""
        self.excused |= {(operator, name): reason for name in arguments or [None]}


def _describe(value):
    if isinstance(value, Each):
        return "frames" if value.per_frame else "each"
    return getattr(value, "name", value)


@functools.cache
def table_of(family):
    return importlib.import_module(f"parity.tables.{family}").TABLE
