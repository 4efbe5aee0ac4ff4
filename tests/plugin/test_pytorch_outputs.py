"""The ragged iterator, and tensors from `Pipeline.run()`."""

import numpy as np
import pytest
from support.pipes import make

from headrace import ArgumentError, ShapeError, types

pytestmark = pytest.mark.torch

ROWS = [np.array(row, np.float32) for row in ([1, 0, 3], [], [4], [])]


@pytest.fixture
def torch():
    import torch

    return torch


@pytest.fixture
def plugin():
    import headrace.plugin.pytorch

    return headrace.plugin.pytorch


def test_each_output_takes_the_form_of_its_tag(plugin):
    ragged = plugin.DALIRaggedIterator
    pipe = make(lambda x: (x.shape(), x, x), ROWS)
    tags = [ragged.DENSE_TAG, ragged.SPARSE_LIST_TAG, ragged.SPARSE_COO_TAG]
    partial = plugin.LastBatchPolicy.PARTIAL
    (whole,), (last,) = ragged(pipe, ["d", "l", "s"], 6, None, tags, last_batch_policy=partial)

    assert whole["d"].tolist() == [[3], [0], [1], [0]]
    assert [row.tolist() for row in whole["l"]] == [row.tolist() for row in ROWS]
    assert whole["s"].indices().tolist() == [[0, 0, 0, 2], [0, 1, 2, 0]]
    assert whole["s"].to_dense().tolist() == [[1, 0, 3], [0, 0, 0], [4, 0, 0], [0, 0, 0]]
    assert (len(last["d"]), len(last["l"]), last["s"].shape) == (2, 2, (2, 3))


def test_a_sparse_tensor_may_hold_boxes_or_scalars(plugin):
    def sparse(samples):
        it = plugin.DALIRaggedIterator(make(lambda x: x, samples), ["x"], -1, None, ["sparse_coo"])
        return next(it)[0]["x"].to_dense().tolist()

    boxes = [np.array([[1, 2]]), np.array([[3, 4], [5, 6]])]
    assert sparse(boxes) == [[[1, 2], [0, 0]], [[3, 4], [5, 6]]]
    assert sparse([np.array(7), np.array(8)]) == [[7], [8]]
    with pytest.raises(ShapeError, match="differ after their first axis"):
        sparse([np.ones((1, 2)), np.ones((1, 3))])


@pytest.mark.parametrize("tags", [["dense", "dense"], ["sparse"], "dense"])
def test_wrong_tags_are_refused(plugin, tags):
    with pytest.raises(ArgumentError, match="output_types must have"):
        plugin.DALIRaggedIterator(make(lambda x: x, ROWS), ["x"], output_types=tags)


def test_feed_ndarray_copies_batches_and_samples_into_any_strides(torch, plugin):
    wanted = np.arange(12, dtype=np.int16).reshape(2, 2, 3)
    (batch,) = make(lambda x: x, list(wanted)).run()
    for given, values in [(batch, wanted), (batch.as_tensor(), wanted), (batch[1], wanted[1])]:
        target = torch.empty(values.shape[::-1], dtype=plugin.to_torch_type[batch.dtype])
        target = target.permute(*reversed(range(values.ndim)))
        assert plugin.feed_ndarray(given, target) is target
        assert target.tolist() == values.tolist()

    for given, target, message in [
        (batch, torch.empty(2, 2, 3), "torch.int16, but arr is .* torch.float32"),
        (batch[0], torch.empty(1, 3, dtype=torch.int16), r"\[2, 3\] .* \[1, 3\]"),
        (batch, wanted, "arr must be a torch.Tensor"),
        (wanted, torch.empty(1), "must be an output of a pipeline"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            plugin.feed_ndarray(given, target)


def test_no_ragged_argument_is_suggested_where_there_is_none(torch, plugin):
    (batch,) = make(lambda x: x, [np.ones(1), np.ones(2)]).run()
    with pytest.raises(ShapeError, match=r"fn.pad them to one shape in the pipeline\.$"):
        plugin.torch_utils.to_torch_tensor(batch, False)


def test_to_torch_tensor_copies_on_request_only(plugin):
    (batch,) = make(lambda x: x, [np.ones(3)]).run()
    shared, copied = (plugin.torch_utils.to_torch_tensor(batch, copy) for copy in (False, True))
    assert shared.data_ptr() == batch.data_ptr() != copied.data_ptr()
    assert shared.tolist() == copied.tolist() == [[1, 1, 1]]


def test_every_type_has_pytorchs(torch, plugin):
    assert len(plugin.to_torch_type) == 12
    for ours, theirs in plugin.to_torch_type.items():
        assert torch.empty(0, dtype=theirs).numpy().dtype == types.to_numpy_type(ours)
