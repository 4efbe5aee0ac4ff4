import functools
import math
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.feeding import plain
from support.pipes import make

import headrace
from headrace.feed import all_gather, all_reduce, reduce_scatter

# From Python 3.12, `sum` makes up for rounding.
total = functools.partial(functools.reduce, operator.add)
IN_PYTHON = {
    "sum": total,
    "prod": math.prod,
    "min": min,
    "max": max,
    "mean": lambda values: total(values) / len(values),
}


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.sampled_from(list(IN_PYTHON)),
    st.sampled_from(["bool", "uint8", "int16", "uint64", "float64"]),
    st.integers(1, 5),
    st.integers(0, 9),
)
def test_reductions_match_pythons_own_arithmetic(op, dtype, count, rows):
    rng = np.random.default_rng([count, rows])
    shards = [(rng.random(rows) * 255).astype(dtype) for _ in range(count)]
    expected = [IN_PYTHON[op](values) for values in zip(*plain(shards), strict=True)]
    assert plain(all_reduce(shards, op)) == [expected] * count
    parts = [expected[i * rows // count : (i + 1) * rows // count] for i in range(count)]
    assert plain(reduce_scatter(shards, op)) == parts


def test_several_inputs_go_in_one_call_whatever_the_order_of_their_keys():
    first = {"n": 2, "sums": (np.ones((2, 2), np.float32), np.float16(1))}
    second = {"sums": (np.full((2, 2), 2, np.float32), np.float16(2)), "n": 3}
    results = all_reduce([first, second])
    assert plain(results) == [{"n": 5, "sums": [[[3, 3], [3, 3]], 3]}] * 2
    one, other = results
    assert list(other) == ["sums", "n"]
    assert (type(one["n"]), one["sums"][0].dtype, type(one["sums"][1])) == (int, "f4", np.float16)
    assert not np.shares_memory(one["sums"][0], other["sums"][0])
    assert first["sums"][0].tolist() == [[1, 1], [1, 1]]


def test_floats_are_summed_in_double_precision():
    shards = [np.float32([x]) for x in (2**24, 1, 1, -(2**24))]
    assert all_reduce(shards)[0].tolist() == [2]


def test_gathering_joins_parts_of_any_length_and_undoes_scattering():
    shards = [(np.arange(2 * rows).reshape(rows, 2), rows) for rows in (2, 0, 1)]
    assert plain(all_gather(shards)) == [[[[0, 1], [2, 3], [0, 1]], [2, 0, 1]]] * 3
    wholes = [np.arange(14).reshape(7, 2) * x for x in (1, 2, 3)]
    assert plain(all_gather(reduce_scatter(wholes))) == plain([wholes[0] * 6] * 3)


def test_pipelines_outputs_are_shards():
    outputs = [make(lambda x: x, [np.full(2, shard)]).run() for shard in (1, 2)]
    assert plain(all_gather(outputs)[0]) == [[[1, 1], [2, 2]]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: all_reduce(np.ones(3)), r"call all_reduce\(\[inputs\]\)"),
        (lambda: all_gather([]), "an entry for each shard"),
        (lambda: all_reduce([1], "median"), "`op` must be one of sum, mean"),
        (lambda: reduce_scatter([np.ones(1)], None), "`op` must be one of"),
        (lambda: all_reduce([{"a": 1}, {"b": 1}]), r"shard 1, only one has input\['a'\]"),
        (lambda: all_reduce([[np.ones(2)], [np.ones(3)]]), r"input\[0\] is float64 \(2,\).*\(3,\)"),
        (lambda: all_reduce([1, 1.5]), "int64 .* but float64"),
        (lambda: all_gather([np.ones((1, 2)), np.ones((1, 3))]), "but for the first axis"),
        (lambda: all_gather([{"name": "cat"}]), r"input\['name'\] must hold numbers"),
        (lambda: reduce_scatter([1, 2]), "no axis to split"),
    ],
)
def test_wrong_calls_are_refused(call, message):
    with pytest.raises(headrace.Error, match=message):
        call()
