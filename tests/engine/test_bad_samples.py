"""`on_error`: a bad sample costs itself alone, and the good ones are those of a clean run."""

import contextlib
import io
import itertools
import shutil
import warnings

import numpy as np
import pytest
from PIL import Image
from support import servers
from support.jpegs import with_frame
from support.photos import encode, picture
from support.pipes import samples_of

import headrace
from headrace import fn, pipeline_def
from headrace._graph.calls import call
from headrace._operators.schema import Operator
from headrace.pipeline import experimental
from headrace.plugin.base_iterator import LastBatchPolicy, _DaliBaseIterator

pytestmark = pytest.mark.filterwarnings("ignore:.*(skipped|replaced)")

COUNT = 12
POLICIES = ["skip", "replace"]


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


def damage_png(path):
    data = bytearray(encode(picture(0, 50, 50), "PNG"))
    data[100:200] = bytes(100)
    path.write_bytes(data)


# How to spoil a file, and a word of the reason.
FAULTS = {
    "cut": (cut, "truncated"),
    "html": (lambda path: path.write_text("<html>Not found</html>"), "unsupported"),
    "empty": (lambda path: path.write_bytes(b""), "empty"),
    "missing": (lambda path: path.unlink(), "missing"),
    "huge": (
        lambda path: path.write_bytes(with_frame(path.read_bytes(), size=(20000, 20000))),
        "20000x20000|truncated|too large",
    ),
    "png": (damage_png, "damaged"),
    "small": (lambda path: path.write_bytes(encode(picture(0, 9, 9))), "does not fit"),
}


def test_the_error_names_the_way_out_only_where_there_is_one(tmp_path):
    (path := tmp_path / "a.jpg").write_text("<html>Not found</html>")
    junk = np.fromfile(path, np.uint8)

    def decoding(encoded):
        return pipeline_def(lambda: fn.decoders.image(encoded()))(batch_size=1)

    with pytest.raises(headrace.DataError, match=r'on_error="skip".*`headrace check`'):
        decoding(lambda: fn.readers.file(files=[str(path)])[0]).run()
    with pytest.raises(headrace.DataError, match=r"goes on with the next\.$"):
        decoding(lambda: junk).run()
    with pytest.raises(headrace.DataError, match=r"HTML.*data set\.$"):
        headrace.experimental.eager.decoders.image(headrace.tensors.TensorListCPU([junk]))


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    root = tmp_path_factory.mktemp("clean")
    for i in range(COUNT):
        kind = "PNG" if i % 4 == 3 else "JPEG"  # a library's rows must survive gaps too
        (root / f"{i}.jpg").write_bytes(encode(picture(i, 40 + i, 60 - i), kind))
    return root


@pytest.fixture
def spoil(clean, tmp_path):
    def spoiled(**faults):
        root = shutil.copytree(clean, tmp_path / "bad")
        for fault, indices in faults.items():
            for index in indices:
                FAULTS[fault][0](root / f"{index}.jpg")
        return root

    return spoiled


def read(root, count=COUNT, **options):
    files = [f"{i}.jpg" for i in range(count)]
    return fn.readers.file(file_root=root, files=files, **options)


def augment(images):
    images = fn.crop(images, crop=(24, 24), crop_pos_x=fn.random.uniform(range=(0, 1)))
    return fn.flip(images, horizontal=fn.random.coin_flip())


@pipeline_def(batch_size=4, num_threads=2, seed=5, enable_conditionals=True)
def loader(root, then=augment, **options):
    encoded, labels = read(root, name="Reader", **options)
    return then(fn.decoders.image(encoded)), labels


def batches(pipe, count=3):
    """For each batch, its labels and its samples."""
    outputs = [pipe.run() for _ in range(count)]
    return [(labels.as_array().ravel().tolist(), samples_of(x)) for x, labels in outputs]


def assert_same(a, b):
    assert [labels for labels, _ in a] == [labels for labels, _ in b]
    for (_, ours), (_, theirs) in zip(a, b, strict=True):
        for x, y in zip(ours, theirs, strict=True):
            np.testing.assert_array_equal(x, y)


def without(run, bad):
    rows = [[row for row, label in enumerate(labels) if label not in bad] for labels, _ in run]
    return [
        ([labels[r] for r in kept], [samples[r] for r in kept])
        for (labels, samples), kept in zip(run, rows, strict=True)
        if kept
    ]


def assert_replaced(run, expected, bad):
    for (labels, samples), (own, clean_samples) in zip(run, expected, strict=True):
        assert len(labels) == len(samples) == len(own) and not set(labels) & set(bad)
        for row, label in enumerate(own):
            if label not in bad:
                assert labels[row] == label
                np.testing.assert_array_equal(samples[row], clean_samples[row])


@pytest.mark.parametrize("fault", FAULTS)
class TestEachFault:
    def test_raise_names_the_file_and_goes_on(self, spoil, fault):
        pipe = loader(spoil(**{fault: [1]}))
        with pytest.raises(headrace.DataError, match=rf"1\.jpg.*({FAULTS[fault][1]})"):
            pipe.run()
        assert batches(pipe, 1)[0][0] == [4, 5, 6, 7] and pipe.bad_samples == []

    def test_skip_drops_it_alone(self, clean, spoil, fault):
        root = spoil(**{fault: [0, 6]})
        pipe = loader(root, on_error="skip")
        assert_same(batches(pipe, 6), without(batches(loader(clean), 6), [0, 6]))
        assert [x.source for x in pipe.bad_samples] == [str(root / f"{i}.jpg") for i in (0, 6)]
        assert any(word in pipe.bad_samples[0].reason for word in FAULTS[fault][1].split("|"))

    def test_replace_changes_its_slot_alone(self, clean, spoil, fault):
        run = batches(loader(spoil(**{fault: [0, 6]}), on_error="replace"), 6)
        assert_replaced(run, batches(loader(clean), 6), [0, 6])


MIXED = {"cut": [0, 9], "missing": [1], "html": [2], "small": [10]}
BAD = [0, 1, 2, 9, 10]


def branching(images):
    if fn.random.coin_flip():
        images = fn.crop(images, crop=(24, 24))
    elif fn.random.coin_flip():
        images = fn.crop(fn.hsv(images, hue=40), crop=(20, 20))
    else:
        images = fn.crop(images, crop=(16, 30))
    return images


@pytest.mark.parametrize("then", [augment, branching])
def test_faults_of_every_stage_in_one_batch(clean, spoil, then):
    root, expected = spoil(**MIXED), batches(loader(clean, then), 9)
    assert_same(batches(loader(root, then, on_error="skip"), 9), without(expected, BAD))
    assert_replaced(batches(loader(root, then, on_error="replace"), 9), expected, BAD)


def test_substitutes_do_not_depend_on_threads_or_prefetch(spoil):
    root = spoil(**MIXED)
    first, *others = (
        batches(loader(root, on_error="replace", random_shuffle=True, **settings), 12)
        for settings in ({}, {"num_threads": 1}, {"num_threads": 4, "prefetch_queue_depth": 1})
    )
    for other in others:
        assert_same(first, other)


def test_a_substitute_has_its_own_pixels_label_and_source(clean, spoil):
    pipe = loader(spoil(cut=[1, 2], missing=[5]), lambda x: x, on_error="replace")
    for _ in range(6):
        images, labels = pipe.run()
        for row, label in enumerate(labels.as_array().ravel()):
            file = io.BytesIO((clean / f"{label}.jpg").read_bytes())
            np.testing.assert_array_equal(images.at(row), Image.open(file))
            assert images[row].source_info() == f"{label}.jpg"


@pytest.mark.parametrize("on_error", POLICIES)
def test_two_readers_stay_paired(clean, spoil, on_error):
    @pipeline_def(batch_size=4, seed=1, on_error=on_error)
    def pairs(masks):
        one, other = (read(root, random_shuffle=True, seed=3) for root in (clean, masks))
        return fn.decoders.image(one[0]), fn.decoders.image(other[0]), one[1], other[1]

    pipe = pairs(spoil(cut=[1, 4], missing=[7]))
    for _ in range(9):
        images, masks, labels, mask_labels = pipe.run()
        assert labels.as_array().tolist() == mask_labels.as_array().tolist()
        assert all(map(np.array_equal, samples_of(images), samples_of(masks)))
    assert len(pipe.bad_samples) == 3


def test_substitutes_come_from_the_shard_and_never_from_padding(spoil):
    options = {"num_shards": 2, "stick_to_shard": True, "pad_last_batch": True}
    pipe = loader(spoil(empty=[5]), on_error="replace", batch_size=128, **options)
    ((labels, _),) = batches(pipe, 1)
    assert len(labels) == 128 and set(labels) == {0, 1, 2, 3, 4}


def test_substitutes_come_from_the_whole_epoch(spoil):
    run = batches(loader(spoil(cut=[0]), on_error="replace"), 90)
    assert len({labels[0] for labels, _ in run[::3]}) > 7


class Iterator(_DaliBaseIterator):
    def _to_framework(self, array, on_gpu, device_id):
        return array


@pytest.mark.parametrize(
    ("bad", "expected"),
    [
        ([1, 10], [[0, 2, 3, 4], [5, 6, 7, 8, 9], [11]]),
        ([5, 6, 7, 8, 9, 10, 11], [[0, 1, 2, 3, 4]]),
    ],
)
@pytest.mark.parametrize("padded", [False, True])
def test_epochs_count_skipped_samples(spoil, bad, expected, padded):
    pipe = loader(spoil(cut=bad), on_error="skip", batch_size=5, pad_last_batch=padded)
    policy = LastBatchPolicy.PARTIAL
    steps = Iterator(pipe, ["x", "y"], reader_name="Reader", last_batch_policy=policy)
    for _ in range(1 + padded):
        assert [step[0]["y"].ravel().tolist() for step in steps] == expected


@pytest.mark.parametrize("on_error", POLICIES)
def test_good_samples_are_fetched_once(spoil, on_error):
    with contextlib.closing(servers.Server(spoil(cut=[0], missing=[1], html=[2]))) as server:
        pipe = loader(server.url, on_error=on_error, batch_size=COUNT, exec_pipelined=False)
        pipe._built()._read_ahead = 0
        pipe.run()
        pipe.close()
    assert [str(server.requests).count(f"/{i}.jpg") for i in range(3, COUNT)] == [1] * (COUNT - 3)


@pytest.mark.parametrize("on_error", POLICIES)
def test_a_checkpoint_resumes_with_the_same_substitutes(spoil, on_error):
    settings = {"root": spoil(**MIXED), "on_error": on_error, "random_shuffle": True}
    pipe = loader(**settings)
    batches(pipe, 4)
    resumed = loader(**settings, checkpoint=pipe.checkpoint(), seed=77)
    assert_same(batches(resumed, 9), batches(pipe, 9))


def test_a_batch_with_none_left_is_passed_over(spoil):
    pipe = loader(spoil(cut=[4, 5], missing=[6, 7]), on_error="skip")
    assert [labels for labels, _ in batches(pipe, 2)] == [[0, 1, 2, 3], [8, 9, 10, 11]]


def test_a_file_that_is_deleted_during_the_run(spoil):
    root = spoil()
    pipe = loader(root, on_error="skip")
    batches(pipe)
    (root / "3.jpg").unlink()
    assert 3 not in [label for labels, _ in batches(pipe, 120)[-3:] for label in labels]
    assert "missing" in pipe.bad_samples[0].reason


class TestBatchWide:
    """A cut JPEG is noticed only once the batch has been planned."""

    def test_pad_ignores_the_bad_sample(self, spoil):
        pipe = loader(spoil(cut=[0]), lambda x: fn.pad(x, axes=(0, 1)), on_error="skip")
        assert pipe.run()[0].shape() == [(43, 59, 3)] * 3

    @pytest.mark.parametrize("on_error", POLICIES)
    def test_normalize_counts_what_is_delivered(self, spoil, on_error):
        def then(x):
            return fn.normalize(fn.resize(x, size=(8, 8)), batch=True)

        values = loader(spoil(cut=[2]), then, on_error=on_error).run()[0].as_array()
        assert abs(values.mean()) < 1e-4 and abs(values.std() - 1) < 1e-4

    @pytest.mark.parametrize("on_error", POLICIES)
    @pytest.mark.parametrize("indices", [fn.batch_permutation, lambda: [1, 2, 3, 0]])
    @pytest.mark.parametrize("early", [False, True])
    def test_permute_batch_keeps_each_good_sample(self, spoil, on_error, indices, early):
        @pipeline_def(batch_size=4, seed=2, on_error=on_error)
        def shuffled(root):
            (x, labels), order = read(root), indices()
            x = fn.permute_batch(x if early else fn.decoders.image(x), indices=order)
            return fn.decoders.image(x) if early else x, fn.permute_batch(labels, indices=order)

        pipe = shuffled(spoil(cut=[2]))
        ((labels, images),) = batches(pipe, 1)
        assert {0, 1, 3} <= set(labels) and len(labels) == (3 if on_error == "skip" else 4)
        assert [len(image) - 40 for image in images] == labels
        assert [x.position for x in pipe.bad_samples] == [2]

    def test_multi_paste_finds_the_samples_that_are_left(self, clean, spoil):
        def then(x):
            return fn.multi_paste(augment(x), in_ids=[3], output_size=(24, 24))

        run = batches(loader(spoil(cut=[1]), then, on_error="skip"), 1)
        assert_same(run, without(batches(loader(clean, then), 1), [1]))


class TestUsersCode:
    @pytest.mark.parametrize("on_error", POLICIES)
    @pytest.mark.parametrize("batched", [False, True])
    def test_a_function_runs_once_and_in_order(self, spoil, on_error, batched):
        seen = []

        def note(image, label):
            seen.extend(np.ravel(label).tolist())
            return image

        @pipeline_def(batch_size=4, seed=1, on_error=on_error)
        def calling(root):
            encoded, labels = read(root)
            images = fn.python_function(
                fn.decoders.image(encoded),
                labels,
                function=note,
                batch_processing=batched,
                output_layouts="HWC",
            )
            return fn.crop(images, crop=(24, 24)), labels

        run = [labels for labels, _ in batches(calling(spoil(small=[1], cut=[6])), 3)]
        assert seen[:6] == [0, 1, 2, 3, 4, 5] and 6 not in seen
        if on_error == "skip":
            assert run == [[0, 2, 3], [4, 5, 7], [8, 9, 10, 11]] and seen[6:11] == [7, 8, 9, 10, 11]
        else:
            assert run[0][1] in (0, 2, 3) and seen[4:12] == run[1] + run[2]

    @pytest.mark.parametrize("on_error", POLICIES)
    def test_a_function_that_raises_fails_that_sample(self, clean, on_error):
        seen = []

        def double(label):
            seen.append(int(label[0]))
            if label[0] == 1:
                raise ValueError("not this one")
            return label * 2

        @pipeline_def(batch_size=4, seed=1, on_error=on_error)
        def calling():
            labels = read(clean)[1]
            return fn.python_function(labels, function=double), labels

        pipe = calling()
        for labels, doubled in batches(pipe):
            assert 1 not in labels and np.ravel(doubled).tolist() == [2 * x for x in labels]
        assert seen[:COUNT] == list(range(COUNT)) and "not this one" in pipe.bad_samples[0].reason

    def test_replace_keeps_a_batch_of_one_full(self, clean):
        @pipeline_def(batch_size=1, seed=1, on_error="replace")
        def calling():
            labels = read(clean)[1]
            return fn.python_function(labels, function=lambda x: x + 1 // (int(x[0]) - 1)), labels

        first, substitute, third = (labels for labels, _ in batches(calling()))
        assert (first, third) == ([0], [2]) and substitute != [1]

    @pytest.mark.parametrize("on_error", POLICIES)
    def test_an_external_source_is_drawn_once(self, spoil, on_error):
        root, drawn = spoil(cut=[1], html=[6]), itertools.count()

        def source(info):
            assert next(drawn) == info.idx_in_epoch
            index = info.idx_in_epoch % COUNT
            return np.fromfile(root / f"{index}.jpg", np.uint8), np.array([index])

        @pipeline_def(batch_size=4, on_error=on_error)
        def external():
            encoded, labels = fn.external_source(source, 2, batch=False)
            return fn.decoders.image(encoded), labels

        pipe = external()
        for (labels, images), good in zip(batches(pipe, 2), [{0, 2, 3}, {4, 5, 7}], strict=True):
            assert set(labels) == good and len(labels) == (3 if on_error == "skip" else 4)
            assert [len(image) - 40 for image in images] == labels
        assert [x.position for x in pipe.bad_samples] == [1, 6]


@pytest.mark.parametrize("on_error", POLICIES)
def test_a_failure_in_a_library_step(clean, on_error):
    def odd_only(ctx, x, /):
        values = ctx.demand(x)

        def step(row):
            if values[row][0] % 2 == 0:
                raise headrace.DataError("it is even.")
            return values[row]

        return ctx.batch(ctx.each(step)) if len(ctx) else x

    pipe = headrace.Pipeline(4, seed=1, on_error=on_error)
    with pipe:
        pipe.set_outputs(call(Operator("test", odd_only, ("cpu",), 1), [read(clean)[1]], {}))
    labels = pipe.run()[0].as_array().ravel()
    assert (labels % 2 == 1).all() and len(labels) == (2 if on_error == "skip" else 4)


@pipeline_def(batch_size=16, seed=1)
def bytes_of(root, count, **options):
    return read(root, count, **options)


@pytest.mark.parametrize("on_error", POLICIES)
class TestLimit:
    @pytest.mark.parametrize("count", [5, 100_000])
    def test_a_dead_disk_stops_the_pipeline_for_good(self, spoil, on_error, count):
        root = spoil()
        pipe = bytes_of(root, count, on_error=on_error, lazy_init=True)
        pipe.reader_meta()
        shutil.rmtree(root)
        for _ in range(2):
            with pytest.raises(headrace.Error, match=r"(?s)has stopped.*missing") as raised:
                pipe.run()
            assert not isinstance(raised.value, headrace.DataError)
        assert len(pipe.bad_samples) == count or 100 < len(pipe.bad_samples) < 300

    def test_a_few_bad_files_never_stop_it(self, spoil, on_error):
        pipe = bytes_of(spoil(missing=range(1, 9)), COUNT, on_error=on_error)
        batches(pipe, 40)
        assert len(pipe.bad_samples) == 8

    def test_it_can_be_set(self, spoil, on_error):
        pipe = loader(spoil(missing=[1, 2, 5]), on_error=on_error, max_bad_samples=2)
        with pytest.raises(headrace.Error, match="3 samples were bad, and the limit is 2"):
            batches(pipe)

    def test_warnings_do_not_flood(self, clean, on_error):
        pipe = bytes_of(clean, 150, on_error=on_error, max_bad_samples=1000, random_shuffle=True)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            batches(pipe, 30)
        assert len(pipe.bad_samples) == 150 - COUNT and len(caught) == 7
        assert ".jpg: the file is missing" in str(caught[0].message)
        assert caught[0].filename == __file__


def test_the_default_limit_allows_a_hundred(clean):
    def run(bad):
        files = [name for i in range(bad) for name in ("0.jpg", f"lost{i}.jpg")]
        pipe = headrace.Pipeline(2 * bad, on_error="skip")
        with pipe:
            pipe.set_outputs(fn.readers.file(file_root=clean, files=files)[0])
        return len(pipe.run()[0])

    assert run(100) == 100
    with pytest.raises(headrace.Error, match=r"101 samples were bad.*max_bad_samples"):
        run(101)


def test_debug_mode_says_that_it_raises():
    with pytest.warns(UserWarning, match="in spite of on_error='skip'"):
        experimental.pipeline_def(fn.random.uniform, debug=True)(batch_size=1, on_error="skip")


@pytest.mark.parametrize("settings", [{"on_error": "ignore"}, {"max_bad_samples": -1}])
def test_wrong_settings(settings):
    with pytest.raises(headrace.ArgumentError, match=next(iter(settings))):
        headrace.Pipeline(1, **settings)
