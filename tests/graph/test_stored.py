import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from parity.runner import Call, _apply
from parity.table import FAMILIES, table_of
from support.pipes import samples_of, take, train

import headrace
from headrace import ArgumentError, DataError, Pipeline, fn, outlined_function, pipeline_def, types

STORED = Path(__file__).parents[1] / "stored"


@outlined_function
def turn(images):
    return fn.flip(images, horizontal=fn.random.coin_flip()), fn.cast(images, dtype=types.FLOAT)


@outlined_function(name="twice")
def turn_twice(images):
    return turn(turn(images)[0])[0]


@pipeline_def(batch_size=4, num_threads=1, seed=3)
def fed():
    images = fn.external_source(name="images", layout="HWC", dtype=types.UINT8)
    small = fn.resize(images, size=(4, 5), interp_type=types.INTERP_CUBIC, max_size=float("inf"))
    return turn_twice(small), turn_twice(images), turn(images)[1], np.float32([1.5, np.nan])


IMAGES = np.random.default_rng(0).integers(0, 256, (4, 6, 7, 3), np.uint8)


def test_a_training_pipeline_gives_the_same_batches(photos, tmp_path):
    pipe = train(photos, random_shuffle=True)

    data = pipe.serialize(filename=tmp_path / "pipe.json")

    assert (tmp_path / "pipe.json").read_bytes() == data
    expected = take(pipe, 4)
    for copy in Pipeline.deserialize(data), Pipeline.deserialize(filename=tmp_path / "pipe.json"):
        assert copy.epoch_size("Reader") == 24
        assert_array_equal(take(copy, 4), expected)


def test_a_pipeline_stored_as_version_1_still_runs():
    pipe = Pipeline.deserialize(filename=STORED / "pipeline-v1" / "pipeline.json")

    outputs = [x.as_array() for x in pipe.run(images=IMAGES, flag=np.int32([0, 1, 2, 3]))]

    chosen, scaled, small, drawn, shapes = outputs
    expected = np.stack([255 - IMAGES[0], IMAGES[1], 255 - IMAGES[2], IMAGES[3]])[:, 1:4, ::-2]
    assert_array_equal(chosen, expected)
    np.testing.assert_allclose(scaled, np.sqrt(expected * [1, 4, 9]), rtol=1e-6)
    assert_array_equal(small, IMAGES[:, 1::2])
    assert drawn.tolist() == [1, 1, 6, 0]  # as when it was stored
    assert shapes.tolist() == [[6, 7, 3]] * 4


def test_settings_can_be_replaced(photos):
    data = train(photos).serialize()

    assert len(Pipeline.deserialize(data, batch_size=3, num_threads=-1).run()[0]) == 3
    own = Pipeline(batch_size=5, seed=1)
    own.deserialize_and_build(data)
    assert_array_equal(take(own, 1), take(train(photos), 1)[:5])


def test_an_outlined_function_is_stored_once_and_survives():
    data = fed().serialize()

    # One form of `turn` gives the flipped images, and one the floats.
    assert [body["name"] for body in json.loads(data)["functions"]] == ["turn", "twice", "turn"]
    copy = Pipeline.deserialize(data)
    assert copy.serialize() == data
    assert "twice/turn/fn.flip (test_stored.py" in copy.explain()
    for got, expected in zip(copy.run(images=IMAGES), fed().run(images=IMAGES), strict=True):
        assert_array_equal(got.as_array(), expected.as_array())


@pytest.mark.filterwarnings("ignore:.*deprecated:DeprecationWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_every_operators_arguments_survive(family, monkeypatch):
    external_source, feeds = fn.external_source, {}

    def named(source, layout):
        feeds[name := f"input{len(feeds)}"] = source()
        return external_source(name=name, layout=layout)

    monkeypatch.setattr(fn, "external_source", named)
    for name, case in table_of(family).cases.items():
        call = case.call
        if not isinstance(call, Call) or case.measure or "function" in call.arguments:
            continue
        feeds.clear()
        with Pipeline(len(call.inputs[0]) if call.inputs else 3, 1, seed=1) as pipe:
            pipe.set_outputs(_apply(headrace, call))
        data = pipe.serialize()
        used = {key: value for key, value in feeds.items() if f'"{key}"'.encode() in data}

        got, expected = Pipeline.deserialize(data).run(**used), pipe.run(**used)

        for ours, theirs in zip(got, expected, strict=True):
            assert ours.layout() == theirs.layout(), name
            for a, b in zip(samples_of(ours), samples_of(theirs), strict=True):
                assert_array_equal(a, b, name, strict=True)


def test_what_is_code_is_refused():
    with Pipeline(1) as pipe:
        pipe.set_outputs(fn.external_source(lambda: [IMAGES[0]]))
    with pytest.raises(ArgumentError, match=r"test_stored.py:\d+.*Give this one a `name`"):
        pipe.serialize()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (
            b"\x08\x01\x10\x02\x1a\x20\n\x04Flip\x1a\x06device\x12\x03cpu",
            "protobuf from NVIDIA DALI",
        ),
        (b"", "cut short"),
        (b"[" * 100_000, "cut short"),
        (b"\x80\x04\x95\x05", "not made by"),
        (b"{}", "not made by"),
        (b'{"format": "headrace pipeline", "version": 2}', "version 2.*Upgrade"),
        (b'{"format": "headrace pipeline", "version": 1}', "damaged"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_other_files_are_named_for_what_they_are(data, message, tmp_path):
    (tmp_path / "model.dali").write_bytes(data)
    with pytest.raises(DataError, match=f"model.dali.*{message}"):
        Pipeline.deserialize(filename=tmp_path / "model.dali")


@pytest.mark.dali
def test_a_real_protobuf_is_recognised(tmp_path):
    import os
    import subprocess

    code = (
        "import sys; from nvidia import dali\n"
        "with dali.Pipeline(2, 1, None) as p: p.set_outputs(dali.fn.random.uniform())\n"
        "p.serialize(filename=sys.argv[1])"
    )
    subprocess.run([os.environ["HEADRACE_DALI_PYTHON"], "-c", code, tmp_path / "p"], check=True)
    with pytest.raises(DataError, match="protobuf from NVIDIA DALI"):
        Pipeline.deserialize(filename=tmp_path / "p")


def test_functions_that_unfold_without_end_are_refused():
    document = json.loads(fed().serialize())
    call = {"function": 0, "inputs": []}
    document |= {"nodes": [call], "functions": [{"name": "f", "nodes": [call], "outputs": []}]}
    with pytest.raises(DataError, match="damaged"):
        Pipeline.deserialize(json.dumps(document))

    bodies = [[{"function": i + 1}] * 10 for i in range(12)] + [[]]
    document["functions"] = [{"name": "f", "nodes": nodes, "outputs": []} for nodes in bodies]
    with pytest.raises(DataError, match="more than 100,000 operators"):
        Pipeline.deserialize(json.dumps(document))


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.integers(0), st.sampled_from([None, -2, 1, 1.5, "x", [], {}, [[0, 9]], {"array": 1}]))
@pytest.mark.filterwarnings("ignore:This pipeline asks for a GPU")
def test_a_damaged_document_opens_or_gives_our_error(place, value):
    document = json.loads(fed().serialize())
    choices = list(places(document))
    holder, key = choices[place % len(choices)]
    holder[key] = value
    try:
        pipe = Pipeline.deserialize(json.dumps(document))
    except headrace.Error as error:
        assert str(error)
    else:
        assert pipe.num_outputs == len(document["outputs"])
    assert Pipeline.current() is None
