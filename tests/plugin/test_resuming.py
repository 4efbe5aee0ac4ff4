"""Checkpoints through iterators."""

import itertools

import pytest
from support.resuming import numbered

from headrace import ArgumentError, fn, pipeline_def
from headrace.plugin.base_iterator import LastBatchPolicy

pytestmark = pytest.mark.filterwarnings("ignore:.*(leaves out|padding)")
NAMES = ["index", "epoch", "draw"]


@pytest.fixture(scope="module")
def make(iterator, tmp_path_factory):
    file = tmp_path_factory.mktemp("resuming") / "file"
    file.write_bytes(b"x")

    def made(shards, batch, policy, saved=None, size=-1, auto_reset=False, **options):
        options |= {"batch_size": batch, "checkpoint": saved, "num_shards": shards}
        pipes = [numbered(file, 23, shard_id=n, seed=n, **options) for n in range(shards)]
        name = "R" if size < 0 else None
        return iterator(pipes, NAMES, size, name, auto_reset, last_batch_policy=policy)

    return made


def events(it, count):
    """Steps and ends of epochs, with a checkpoint before each, and before a reset too."""
    found, saved = [], []
    while len(found) < count:
        saved.append(it.checkpoints())
        if found[-1:] == ["end"]:
            iter(it)
            found.append(("reset", len(it)))
        elif step := next(it, None):
            found.append([{name: x.tolist() for name, x in one.items()} for one in step])
        else:
            found.append("end")
    return found, saved


def indices(it):
    return [index for step in it for one in step for index in one["index"].ravel().tolist()]


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize(
    "options", [{}, {"pad_last_batch": True, "auto_reset": True}, {"size": 23}]
)
def test_an_iterator_resumes_at_any_point(make, policy, options):
    options = options | {"random_shuffle": True}
    wanted, saved = events(make(2, 5, policy, **options), 20)
    for at in range(12):
        it = make(2, 5, policy, saved[at], **options)
        assert it.checkpoints() == saved[at]
        if at and wanted[at - 1] == "end":
            iter(it)
            at += 1
        assert events(it, 7)[0] == wanted[at : at + 7]


@pytest.mark.parametrize(("shards", "batch"), [(2, 5), (3, 2), (1, 4)])
@pytest.mark.parametrize("steps", range(5))
def test_the_epoch_ends_with_each_sample_once_after_a_change(make, shards, batch, steps):
    options = {"random_shuffle": True, "pad_last_batch": True}
    old = make(2, 3, LastBatchPolicy.PARTIAL, **options)
    indices(old)
    seen = indices(itertools.islice(old, steps))
    new = make(shards, batch, LastBatchPolicy.PARTIAL, old.checkpoints(), **options)
    again = make(shards, batch, LastBatchPolicy.PARTIAL, new.checkpoints(), **options)

    rest = indices(iter(lambda: next(new, None), None))
    assert sorted(seen + rest) == list(range(23))
    assert indices(iter(lambda: next(again, None), None)) == rest
    for _ in range(2):
        epoch = indices(new)
        assert sorted(epoch) == list(range(23))
        assert indices(again) == epoch


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize(("shards", "batch"), [(2, 2), (3, 2)])
@pytest.mark.parametrize("options", [{}, {"pad_last_batch": True}, {"size": 23}])
def test_every_policy_ends_the_epoch_where_its_samples_do(make, policy, shards, batch, options):
    old = make(2, 3, policy, **options)
    seen = indices(itertools.islice(old, 2))
    new = make(shards, batch, policy, old.checkpoints(), **options)
    wanted, saved = events(new, 14)
    rest = indices(wanted_step for wanted_step in make(shards, batch, policy, saved[0], **options))

    assert len(rest) in range(11 - shards * batch + 1, 11 + shards * batch)
    if policy is LastBatchPolicy.FILL or (
        policy is LastBatchPolicy.PARTIAL and "size" not in options
    ):
        assert set(seen + rest) == set(range(23))
    assert events(make(shards, batch, policy, saved[1], **options), 13)[0] == wanted[1:]


def test_a_pipelines_own_checkpoint_knows_of_its_iterator(iterator, reader):
    pipe = reader(10, 2)
    before = pipe.checkpoint()
    it = iterator(pipe, ["index"], reader_name="R")  # it has fetched a batch
    assert pipe.checkpoint() == it.checkpoints()[0] != before
    assert next(it)[0]["index"].ravel().tolist() == [0, 1]
    assert pipe.checkpoint() == it.checkpoints()[0]


def test_a_checkpoint_made_without_an_iterator_goes_into_one(iterator):
    pipe = numbered(__file__, 10)
    pipe.run()
    it = iterator(numbered(__file__, 10, checkpoint=pipe.checkpoint()), NAMES, reader_name="R")
    assert indices(it) == [4, 5, 6, 7, 8, 9, 0, 1]
    assert indices(it) == [2, 3, 4, 5, 6, 7, 8, 9]


@pytest.mark.parametrize("size", [-1, 6])
@pytest.mark.parametrize("prepare", [False, True])
def test_an_iterator_over_a_source_resumes(iterator, size, prepare):
    def source(info):
        if info.idx_in_epoch >= 6:
            raise StopIteration
        return 10 * info.epoch_idx + info.idx_in_epoch

    def make(saved=None):
        pipe = pipeline_def(lambda: fn.external_source(source, batch=False), batch_size=2, seed=1)
        return iterator(pipe(checkpoint=saved), ["index"], size, prepare_first_batch=prepare)

    wanted, saved = events(make(), 20)
    for at in range(12):
        it = make(saved[at])
        if at and wanted[at - 1] == "end":
            iter(it)
            at += 1
        assert events(it, 7)[0] == wanted[at : at + 7]


def test_pipelines_from_different_steps_are_refused(iterator):
    it = iterator(numbered(__file__, 10), NAMES, reader_name="R")
    saved = events(it, 2)[1]
    for pair in (saved, [saved[0], None]):
        with pytest.raises(ArgumentError, match="checkpoints of one step"):
            iterator([numbered(__file__, 10, checkpoint=x) for x in pair], NAMES, reader_name="R")
