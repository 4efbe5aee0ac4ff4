import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from support.pipes import train

import headrace
from headrace import ArgumentError, fn, pipeline_def
from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator
from headrace.plugin.numpy import DALIGenericIterator


@pipeline_def(batch_size=2, num_threads=1, device_id=None)
def decoded(files, **arguments):
    labels = list(range(len(files)))
    jpegs, labels = fn.readers.file(files=files, labels=labels, name="R", **arguments)
    return fn.decoders.image(jpegs), labels


def write_images(folder, count, bad=()):
    files = [str(folder / f"{i}.jpg") for i in range(count)]
    for i, file in enumerate(files):
        Image.new("RGB", (8, 8)).save(file)
        if i in bad:
            (folder / f"{i}.jpg").write_text("<html>Not found</html>")
    return files


def outcomes(it):
    """One epoch: each step's labels, or its error."""
    iter(it)
    while True:
        try:
            yield [int(label) for batch in next(it) for label in batch["y"].flat]
        except headrace.DataError as error:
            yield error
        except StopIteration:
            return


@pytest.mark.parametrize("bad", [0, 3, 5])
def test_a_bad_sample_costs_its_own_batch_alone(iterator, tmp_path, bad):
    files = write_images(tmp_path, 6, [bad])
    it = iterator(decoded(files), ["x", "y"], reader_name="R")
    expected = [[0, 1], [2, 3], [4, 5]]
    del expected[bad // 2]

    for _ in range(2):
        epoch = list(outcomes(it))
        assert files[bad] in str(epoch.pop(bad // 2))
        assert epoch == expected


@pytest.mark.parametrize("bad", [[0], [4], [0, 4]])
def test_pipelines_stay_in_step_after_an_error(iterator, tmp_path, bad):
    files = write_images(tmp_path, 8, bad)
    pipes = [decoded(files, num_shards=2, shard_id=i, stick_to_shard=True) for i in range(2)]
    it = iterator(pipes, ["x", "y"], reader_name="R")

    for _ in range(2):
        error, second = outcomes(it)
        assert second == [2, 3, 6, 7]
        told = "\n".join([str(error), *getattr(error, "__notes__", [])])
        assert [i for i, file in enumerate(files) if file in told] == bad


def test_a_bad_sample_in_a_dropped_batch_is_no_error(iterator, tmp_path):
    pipe = decoded(write_images(tmp_path, 3, [2]), pad_last_batch=True)
    it = iterator(pipe, ["x", "y"], reader_name="R", last_batch_policy=LastBatchPolicy.DROP)
    assert [list(outcomes(it)), list(outcomes(it))] == [[[0, 1]]] * 2


def test_an_error_in_the_users_source_counts_toward_the_epoch(iterator):
    @pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def failing(at):
        def sample(info):
            if info.idx_in_epoch == at:
                raise KeyError("no such row")
            return np.array([info.idx_in_epoch])

        return fn.external_source(sample, batch=False)

    it = iterator([failing(1), failing(-1)], ["y"], size=6)
    next(it)
    with pytest.raises(Exception, match="no such row"):
        next(it)
    assert list(outcomes(it)) == [[2, 2]]


def test_an_interrupted_step_resumes_with_nothing_lost(iterator, reader):
    class InterruptedOnce:
        def __init__(self, pipe):
            self.pipe, self.calls = pipe, 0

        def __getattr__(self, name):
            return getattr(self.pipe, name)

        def run(self):
            self.calls += 1
            if self.calls == 2:
                raise KeyboardInterrupt
            return self.pipe.run()

    first, second = (reader(8, 2, num_shards=2, shard_id=i) for i in range(2))
    it = iterator([first, InterruptedOnce(second)], ["y"], reader_name="R")
    next(it)
    with pytest.raises(KeyboardInterrupt):
        next(it)
    assert list(outcomes(it)) == [[2, 3, 6, 7]]


def test_samples_of_different_shapes_are_named(iterator, tmp_path):
    files = write_images(tmp_path, 4)
    Image.new("RGB", (12, 10)).save(files[1])
    error, second = outcomes(iterator(decoded(files), ["x", "y"], reader_name="R"))

    assert isinstance(error, headrace.ShapeError)
    assert "Output 'x'" in str(error)
    assert f"sample 0 ({files[0]}) is (8, 8, 3), but sample 1 ({files[1]}) is (10, 12, 3)" in str(
        error
    )
    assert error.source == files[1]
    assert second == [2, 3]


def test_shapes_may_change_between_batches(iterator, source):
    it = iterator(source([[1], [2]], [[1, 2], [3, 4]]), ["y"])
    assert [batch["y"].shape for (batch,) in it] == [(2, 1), (2, 2)]


def test_a_counted_epoch_refuses_a_short_batch(iterator, source):
    first, error = outcomes(iterator(source([0, 1], [2]), ["y"], size=4))
    assert first == [0, 1]
    assert "'y' has 1 samples, not the batch size of 2" in str(error)


def test_batches_that_the_user_keeps_stay_intact(iterator, reader):
    kept = [batch["y"] for (batch,) in iterator(reader(40, 2), ["y"], reader_name="R")]
    assert np.concatenate(kept).ravel().tolist() == list(range(40))


def test_the_constructor_does_not_call_a_subclasss_next(iterator, reader):
    class Scaled(iterator):
        def __init__(self, pipe):
            super().__init__(pipe, ["y"], reader_name="R")
            self._step = self._epoch = self.factor = 10

        def __next__(self):
            return super().__next__()[0]["y"].item() * self.factor

    it = Scaled(reader(3, 1))
    assert [it.next(), *it] == [0, 10, 20]
    assert (it._size, it.batch_size, len(it._pipes)) == (3, 1, 1)


def test_the_first_batch_can_wait_for_its_data(iterator):
    later = []

    @pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def waiting():
        return fn.external_source(lambda: [np.array([later[0]])])

    it = iterator(waiting(), ["y"], prepare_first_batch=False)
    later.append(7)
    assert next(it)[0]["y"].item() == 7


def test_a_pipeline_that_cannot_start_fails_in_the_constructor(iterator):
    @pipeline_def(batch_size=1, num_threads=1, device_id=None)
    def unfed():
        return fn.external_source(name="rows")

    with pytest.raises(ArgumentError, match="feed_input"):
        iterator(unfed(), ["y"])


def test_an_empty_source_is_an_error(iterator, source):
    with pytest.raises(headrace.Error, match="ended before its first batch"):
        iterator(source(), ["y"])


def test_drop_that_leaves_nothing_is_never_silent(iterator, reader):
    options = {"reader_name": "R", "last_batch_policy": LastBatchPolicy.DROP}
    with pytest.raises(ArgumentError, match="an epoch has 3 samples, and a step takes 4"):
        iterator(reader(3, 4), ["y"], **options)
    with pytest.warns(UserWarning, match="DROP leaves no batch"):
        assert not list(iterator(reader(3, 4), ["y"], prepare_first_batch=False, **options))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"size": 0}, "size must be"),
        ({"size": "many"}, "size must be"),
        ({"size": 4, "reader_name": "R"}, "size cannot go with reader_name"),
        ({"last_batch_padded": True, "reader_name": "R"}, "last_batch_padded cannot go"),
        ({"reader_name": "Nobody"}, "Nobody"),
        ({"auto_reset": "silent"}, "auto_reset must be"),
        ({"last_batch_policy": "FILL"}, "last_batch_policy must be"),
        ({"output_map": ["y", "y"]}, "distinct name"),
        ({"output_map": None}, "distinct name"),
        ({"output_map": ["x", "y"]}, "the pipeline has 1 outputs"),
        ({"pipelines": []}, "is empty"),
        ({"pipelines": decoded}, "Call the function"),
    ],
)
def test_wrong_arguments_are_refused(iterator, reader, arguments, message):
    with pytest.raises(ArgumentError, match=message):
        next(iterator(**{"pipelines": reader(4, 2), "output_map": ["y"], **arguments}))


def test_pipelines_that_cannot_run_in_step_are_refused(iterator, reader):
    for pipes, name, message in [
        ([reader(4, 2), reader(4, 2)], None, "need reader_name or size"),
        ([reader(4, 2)] * 2, "R", "one pipeline twice"),
        ([reader(4, 2), reader(4, 3)], "R", r"batch_size, but have \[2, 3\]"),
        ([reader(4, 2), reader(5, 2)], "R", r"epoch_size: \[4, 5\]"),
        ([reader(4, 2), reader(4, 2, pad_last_batch=True)], "R", "differ in pad_last_batch"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            iterator(pipes, ["y"], reader_name=name)


def test_without_torch_the_plugin_says_how_to_get_it():
    program = "import sys; sys.modules['torch'] = None; import headrace.plugin.pytorch"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stderr.splitlines()[-1].startswith("headrace._extras.MissingExtra")
    assert done.stderr.endswith("pip install torch\n")


def test_a_subclass_can_work_out_its_length_from_the_readers_figures(photos):
    class Whole(_DaliBaseIterator):
        def __len__(self):
            return self._size_no_pad // self._shards_num // self.batch_size

    pipe = train(photos, num_shards=2, pad_last_batch=True, batch_size=2)

    assert len(Whole(pipe, ["x", "y"], reader_name="Reader")) == len([*photos.glob("*/*")]) // 4


class Direct(_DaliBaseIterator):
    """A subclass in the manner of DALI's own plugins."""

    def __init__(self, pipelines, size=-1, reader_name=None, policy=LastBatchPolicy.FILL):
        super().__init__(pipelines, size, reader_name, True, None, False, policy)
        self._first_batch = None
        if self._prepare_first_batch:
            self._first_batch = next(self)
            self._ever_consumed = False

    def __next__(self):
        self._ever_consumed = True
        if self._first_batch is not None:
            batch, self._first_batch = self._first_batch, None
            return batch
        batches = [outputs[0].as_array().ravel().tolist() for outputs in self._get_outputs()]
        self._schedule_runs()
        self._advance_and_check_drop_last()
        if self._reader_name:
            short, rows = self._remove_padded()
            return [x[:n] for x, n in zip(batches, rows, strict=True)] if any(short) else batches
        if self._last_batch_policy is LastBatchPolicy.PARTIAL and self._counter > self._size:
            return [batches[0][: self._size - self._counter]]
        return batches


@pytest.mark.filterwarnings("ignore:.* leaves out")
@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("samples", [3, 7])
@pytest.mark.parametrize("by_name", [False, True])
def test_a_direct_subclass_counts_as_our_iterators_do(iterator, reader, policy, samples, by_name):
    counted = {"reader_name": "R"} if by_name else {"size": samples}
    direct = Direct(reader(samples, 3), policy=policy, **counted)
    ours = iterator(reader(samples, 3), ["y"], last_batch_policy=policy, **counted)
    for _ in range(3):
        assert list(direct) == [[batch["y"].ravel().tolist()] for (batch,) in ours]


def test_a_direct_subclass_gets_an_entry_for_each_pipeline(reader):
    pipes = [reader(5, 2), reader(5, 2)]
    direct = Direct(pipes, size=5, policy=LastBatchPolicy.PARTIAL)
    assert len(direct._get_outputs()) == 2  # though the last step has no sample for the second


def test_a_direct_subclasss_checkpoint_keeps_the_batch_that_it_holds(reader):
    def make(**restored):
        pipe = pipeline_def(lambda: fn.readers.file(files=[__file__] * 6, name="R")[1])
        return Direct(pipe(batch_size=2, num_threads=1, **restored), reader_name="R")

    direct = make()
    for rest in ([[[0, 1]], [[2, 3]], [[4, 5]]], [[[2, 3]], [[4, 5]]]):
        assert list(make(checkpoint=direct.checkpoints()[0])) == rest
        next(direct)


def test_a_subclass_may_look_for_dalis_first_batch(reader):
    class Labels(DALIGenericIterator):
        def __next__(self):
            if self._first_batch is not None:
                return self._first_batch
            (batch,) = super().__next__()
            return [batch[name].ravel().tolist() for name in self._output_categories]

    assert list(Labels(reader(4, 2), ["y"], reader_name="R")) == [[[0, 1]], [[2, 3]]]
