import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from parity import recording
from parity.runner import Call, Each, Named, Output
from parity.table import FAMILIES, check_result, table_of

import headrace
from headrace import ArgumentError, types
from headrace._operators.schema import find
from headrace.experimental import dynamic, eager
from headrace.tensors import TensorListCPU

IMAGES = np.random.default_rng(0).integers(0, 256, (2, 4, 5, 3), np.uint8)


@pytest.mark.filterwarnings("ignore:.*deprecated:DeprecationWarning")
@pytest.mark.parametrize("mode", [eager, dynamic], ids=["eager", "dynamic"])
@pytest.mark.parametrize("family", [name for name in FAMILIES if table_of(name).cases])
def test_every_operator_gives_dalis_result_outside_a_pipeline(mode, family):
    def argument(value):
        if not isinstance(value, Each):
            return getattr(types, value.name) if isinstance(value, Named) else value
        dtype = "int32" if value.dtype == "filter" else value.dtype
        batch = TensorListCPU([np.array(item, dtype) for item in value.values])
        return mode.per_frame(batch) if value.per_frame else batch

    recorded = recording.load(family)
    for name, case in list(table_of(family).cases.items())[mode is eager :: 2]:
        call = case.call
        if not isinstance(call, Call) or case.measure:
            continue
        function = eager.rng_state(1) if mode is eager and find(call.operator).random else mode
        for part in call.operator.split("."):
            function = getattr(function, part)
        layouts = [call.layout] if isinstance(call.layout, str) else list(call.layout)
        inputs = list(map(TensorListCPU, call.inputs, layouts + [""] * len(call.inputs)))
        arguments = {key: argument(value) for key, value in call.arguments.items()}

        results = function(*inputs, batch_size=len(inputs[0]) if inputs else 3, **arguments)

        results = results if isinstance(results, list | tuple) else [results]
        layouts = [x.layout() if mode is eager else x.layout or "" for x in results]
        outputs = list(map(Output, (list(map(np.array, x)) for x in results), layouts))
        check_result(case, outputs, recorded[name], name)


def test_a_result_has_memory_of_its_own():
    batch = TensorListCPU(IMAGES, "HWC")
    for result in eager.copy(batch), eager.reshape(batch, shape=[-1]):
        assert not np.shares_memory(result.as_array(), IMAGES)


def test_random_operators_follow_their_state():
    def draws(state):
        return [state.random.uniform(batch_size=4).as_array().tolist() for _ in range(2)]

    first, second = draws(eager.rng_state(seed=3))

    assert first != second
    assert draws(eager.rng_state(seed=3)) == [first, second] != draws(eager.rng_state(seed=4))
    with pytest.raises(ArgumentError, match="rng_state"):
        eager.random.uniform(batch_size=4)
    with pytest.raises(AttributeError, match="no random operator `flip`"):
        _ = eager.rng_state().flip


def test_a_reader_gives_each_sample_of_its_shard_once(photos):
    files = sorted(photos.glob("*/*.jpg"))[:7]
    reader = eager.readers.file(files=files, batch_size=3, num_shards=2)

    epochs = [[labels.as_array().ravel().tolist() for _, labels in reader] for _ in range(3)]

    assert len(reader) == 2
    assert epochs == [[[0, 1, 2]], [[3, 4, 5], [6]], [[0, 1, 2]]]


def test_arithmetic_is_there_only_on_request():
    batch = TensorListCPU(np.float32([[1, 4], [9, 16]]))
    with eager.arithmetic():
        got = np.float32([1, 2]) * eager.math.sqrt(batch) + batch / 2
        assert (batch == batch).as_array().all()
    assert_allclose(got.as_array(), [[1.5, 6], [7.5, 16]])
    with pytest.raises(TypeError):
        batch + 1
    assert_array_equal(np.sqrt(batch), [[1, 2], [3, 4]])


def test_wrong_calls():
    batch = TensorListCPU(IMAGES, "HWC")
    with pytest.raises(ArgumentError, match=r"\[1, 2\]"):
        eager.flip(batch, horizontal=TensorListCPU(np.int32([1])))
    with pytest.raises(ArgumentError, match=r"eager.flip \(test_eager.py.*`horizontal`"):
        eager.flip(batch, horizontl=1)
    with pytest.raises(headrace.ShapeError, match="sample 0"):
        eager.crop(batch, crop=(9, 9))
