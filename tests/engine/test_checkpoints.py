"""Resuming gives what the pipeline would have given, or is refused."""

import hashlib
import json
import os
import random
import signal
import subprocess
import sys
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.pipes import take, train
from support.resuming import numbered, rows

import headrace
from headrace import ArgumentError, Pipeline, fn, pipeline_def

TESTS = Path(__file__).parents[1]
ORDERS = [
    {},
    {"random_shuffle": True},
    {"shuffle_after_epoch": True, "shuffle_after_epoch_seed": 3},
    {"random_shuffle": True, "num_shards": 3, "shard_id": 2},
    {"random_shuffle": True, "num_shards": 3, "shard_id": 1, "stick_to_shard": True},
    {"sample_weights": np.arange(23)},
    {"sampler": lambda epoch: np.arange(epoch, epoch + 11) % 23},
    {"random_shuffle": True, "bucket_by_length": np.arange(23) % 7, "bucket_window": 10},
]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    path = tmp_path_factory.mktemp("checkpoints") / "file"
    path.write_bytes(b"x")
    return path


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    root, rng = tmp_path_factory.mktemp("images"), np.random.default_rng(0)
    for number in range(13):
        (root / str(number % 3)).mkdir(exist_ok=True)
        pixels = rng.integers(0, 256, (40, 48, 3), np.uint8)
        Image.fromarray(pixels).save(root / str(number % 3) / f"{number}.jpg")
    return root


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("options", ORDERS)
def test_resuming_at_any_step_with_other_settings(file, options, pad):
    options = options | {"pad_last_batch": pad}
    pipe = numbered(file, 23, seed=None, **options)
    saved, given = [], []
    for _ in range(20):
        saved.append(pipe.checkpoint())
        given += rows(pipe, 1)
    for step in range(13):
        other = {"seed": None, "num_threads": 2, "prefetch_queue_depth": 1 + step % 3}
        resumed = numbered(file, 23, checkpoint=saved[step], **options, **other)
        assert resumed.is_restored_from_checkpoint
        assert resumed.checkpoint() == saved[step]
        assert rows(resumed, 7) == given[4 * step : 4 * step + 28]
        assert resumed.checkpoint() == saved[step + 7]
    assert not pipe.is_restored_from_checkpoint


@pytest.mark.parametrize("pad", [False, True])
@pytest.mark.parametrize("options", [ORDERS[1], ORDERS[3], {"bucket_by_length": np.arange(23) % 7}])
def test_the_batch_size_may_change_again_and_again(file, options, pad):
    def real(found):
        """Padding repeats the sample before it."""
        return [b for a, b in zip([(-1, -1), *found], found, strict=False) if a[:2] != b[:2]]

    options = options | {"pad_last_batch": pad}
    wanted = real(rows(numbered(file, 23, **options), 200))
    rng, saved, given = random.Random(0), None, []
    for batch in [4, *(rng.choice([1, 3, 5, 7, 30]) for _ in range(15))]:
        pipe = numbered(file, 23, batch_size=batch, checkpoint=saved, **options)
        found = rows(pipe, rng.randint(1, 4))
        if pad:
            assert all(
                len({row[1] for row in found[n : n + batch]}) == 1
                for n in range(0, len(found), batch)
            )
        given += found
        saved = pipe.checkpoint()
    given = real(given)
    assert given[-1][1] > 4
    assert given == wanted[: len(given)]


def test_training_resumes_with_an_added_operator_from_a_small_file(images, tmp_path):
    @pipeline_def(batch_size=5, num_threads=2, enable_checkpointing=True)
    def changed():
        jpegs, labels = fn.readers.file(file_root=images, random_shuffle=True)
        labels = labels + 1
        resized = fn.resize(fn.copy(fn.decoders.image_random_crop(jpegs)), size=(32, 32))
        mirror = fn.random.coin_flip()
        return fn.crop_mirror_normalize(resized, mirror=mirror, mean=128, std=64), labels

    settings = {"disable_fusion": True}
    pipe = train(images, random_shuffle=True, batch_size=256, seed=None, **settings)
    pipe.run()
    assert pipe.checkpoint(tmp_path / "saved") == (tmp_path / "saved").read_bytes()
    assert (tmp_path / "saved").stat().st_size < 400
    resumed = changed(checkpoint=(tmp_path / "saved").read_bytes(), **settings)
    np.testing.assert_array_equal(take(resumed, 6), take(pipe, 1)[:30])
    assert resumed.seed == pipe.seed


def test_a_deserialized_pipeline_resumes(file):
    pipe = numbered(file, 23, random_shuffle=True)
    rows(pipe, 3)
    resumed = Pipeline.deserialize(pipe.serialize(), checkpoint=pipe.checkpoint())
    assert rows(resumed, 9) == rows(pipe, 9)
    with pytest.raises(ArgumentError, match="it had 23 samples") as refusal:
        Pipeline.deserialize(numbered(file, 9).serialize(), checkpoint=pipe.checkpoint())
    assert "damaged" not in str(refusal.value)


def test_the_step_goes_on():
    make = pipeline_def(fn.step, batch_size=3)
    pipe = make()
    take(pipe, 4)
    assert take(make(batch_size=1, checkpoint=pipe.checkpoint()), 2).tolist() == [4, 5]


@pytest.mark.filterwarnings("ignore:.*(skip|replac)")
@pytest.mark.parametrize("on_error", ["skip", "replace"])
def test_bad_samples_keep_their_positions(file, on_error):
    @pipeline_def(batch_size=4, num_threads=1, seed=1, on_error=on_error)
    def holed():
        files = [str(file) + "-gone" * (n % 4 == 1) for n in range(11)]
        data, index = fn.readers.file(files=files, random_shuffle=True, pad_last_batch=True)
        return index, fn.random.uniform(), data

    pipe = holed()
    for _ in range(5):
        resumed = holed(checkpoint=pipe.checkpoint())
        assert rows(resumed, 4) == rows(pipe, 4)


def by_sample(info):
    if info.idx_in_epoch >= 12:
        raise StopIteration
    return np.int64(100 * info.epoch_idx + info.idx_in_epoch)


def by_batch(info):
    if info.iteration >= 3:
        raise StopIteration
    return np.full(1 + info.iteration, 100 * info.epoch_idx + info.iteration)


BATCHES = [np.arange(3) + 10 * n for n in range(4)]
SOURCES = [
    {"source": by_sample, "batch": False},
    {"source": by_sample, "batch": False, "parallel": True},
    {"source": by_batch, "batch_info": True},
    {"source": by_batch, "batch": True, "batch_info": True, "parallel": True},
    {"source": lambda iteration: np.array([iteration])},
    {"source": BATCHES, "cycle": "raise"},
    {"source": BATCHES, "cycle": "no"},
    {"source": BATCHES, "cycle": "raise", "batch": True, "parallel": True},
    {"source": np.array(BATCHES), "cycle": "quiet"},
    {"source": list(np.arange(10)), "cycle": "quiet", "batch": False},
    {"source": list(np.arange(10)), "cycle": "raise", "batch": False},
]


@pipeline_def(batch_size=3, num_threads=1, seed=1, py_num_workers=2)
def external(**arguments):
    return fn.external_source(**arguments), fn.random.uniform()


def events(pipe, count):
    found = []
    for _ in range(count):
        try:
            found.append(rows(pipe, 1))
        except StopIteration:
            found.append("end")
            pipe.reset()
    return found


@pytest.mark.parametrize("source", SOURCES)
def test_indexable_sources_resume(source):
    pipe, saved, wanted = external(**source, prefetch_queue_depth=3), [], []
    for _ in range(15):
        saved.append(pipe.checkpoint())
        wanted += events(pipe, 1)
    for step in (2, 4, 7) if source.get("parallel") else range(9):
        assert events(external(**source, checkpoint=saved[step]), 6) == wanted[step : step + 6]


def test_a_reset_before_the_last_batches_is_kept():
    pipe = external(**SOURCES[2], prefetch_queue_depth=4)
    rows(pipe, 2)
    pipe.reset()  # the source has ended already, with a batch still in flight
    rows(pipe, 1)
    assert events(external(**SOURCES[2], checkpoint=pipe.checkpoint()), 2) == events(pipe, 2)


@pytest.mark.parametrize("source", SOURCES[:2])
def test_a_source_of_samples_resumes_with_another_batch_size(source):
    pipe = external(**source, batch_size=2)
    rows(pipe, 2)
    assert rows(external(**source, batch_size=4, checkpoint=pipe.checkpoint()), 2) == rows(pipe, 4)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (lambda: (yield BATCHES[0]), "an iterable that has no index"),
        (iter(BATCHES), "an iterable that has no index"),
        (lambda: BATCHES[0], "not told which data to give"),
        (None, "fed by feed_input"),
    ],
)
def test_a_source_that_cannot_resume_is_refused(source, cause):
    pipe = external(source=source, enable_checkpointing=True)
    with pytest.warns(UserWarning, match=cause):
        pipe.build()
    with pytest.raises(ArgumentError, match=f"test_checkpoints.py.*{cause}"):
        pipe.checkpoint()
    with pytest.raises(ArgumentError, match=cause):
        external(source=source, checkpoint=external(source=BATCHES).checkpoint()).build()


@pytest.mark.parametrize(
    ("then", "now", "message"),
    [
        (SOURCES[2], SOURCES[2] | {"batch_size": 4}, "counts in batches.*was 3"),
        (SOURCES[0], SOURCES[2], "was a function of samples.*is a function of batches"),
        ({"source": BATCHES}, {"source": BATCHES[:2]}, "a list of 4 batches.*a list of 2"),
    ],
)
def test_another_source_is_refused(then, now, message):
    with pytest.raises(ArgumentError, match=message):
        external(**now, checkpoint=external(**then).checkpoint()).build()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"size": 10}, "it had 9 samples, and there are 10 now"),
        ({"file": __file__}, "names, labels or order differ"),
        ({"labels": list(range(9, 0, -1))}, "names, labels or order differ"),
        ({"random_shuffle": True}, "`random_shuffle` was not set and is now True"),
        ({"shuffle_after_epoch_seed": 0}, "`shuffle_after_epoch_seed` was not set and is now 0"),
        ({"sampler": [2, 1, 0]}, "`sampler` has other values"),
    ],
)
def test_other_data_is_refused(file, changes, message):
    same = {"file": file, "size": 9, "sampler": [0, 1, 2]}
    with pytest.raises(ArgumentError, match=f"fn.readers.file.*{message}"):
        numbered(**same | changes, checkpoint=numbered(**same).checkpoint()).build()


def test_data_may_move(images, tmp_path):
    (tmp_path / "moved").symlink_to(images)
    pipe = train(images, random_shuffle=True)
    pipe.run()
    resumed = train(tmp_path / "moved", random_shuffle=True, checkpoint=pipe.checkpoint())
    np.testing.assert_array_equal(take(resumed, 2), take(pipe, 2))


def test_another_graph_is_refused_or_warned_of(file):
    saved = numbered(file, 9).checkpoint()
    with pytest.raises(ArgumentError, match="1 readers and 0 external sources, and this one has 0"):
        external(source=BATCHES, checkpoint=saved).build()
    with Pipeline(4, 1, checkpoint=saved) as pipe:
        pipe.set_outputs(fn.readers.file(files=[file] * 9)[1])
    with pytest.warns(UserWarning, match="random draws are new"):
        pipe.build()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\n\x17\n\x01R\x12\x12\n\x10\n\n2098763033\x10\x01\x18\x00", "written by NVIDIA DALI"),
        (b"", "it is empty"),
        (b"PK\x03\x04", "is not a checkpoint"),
        (b"headrace checkpoint 2\n", "has version 2.*Upgrade"),
        ("saved.bin", "Read the file first"),
        ([], "empty list"),
        ([None], r"`checkpoint\[0\]` must be the bytes"),
    ],
)
def test_what_is_no_checkpoint_is_named(data, message):
    with pytest.raises(ArgumentError, match=message):
        Pipeline(1, checkpoint=data)


def test_truncation_and_damage_are_noticed(file):
    saved = numbered(file, 9, random_shuffle=True).checkpoint()
    flipped = [saved[:n] + bytes([saved[n] ^ 2]) + saved[n + 1 :] for n in range(len(saved) - 6)]
    for data in [saved[:end] for end in range(len(saved))] + [saved + b"\0"]:
        with pytest.raises(ArgumentError):
            Pipeline(1, checkpoint=data)
    intact = Pipeline(1, checkpoint=saved)._saved
    for data in flipped:
        try:
            assert Pipeline(1, checkpoint=data)._saved == intact  # an unused bit
        except ArgumentError:
            continue


def test_wrong_fields_work_or_are_refused(file):
    options = {"random_shuffle": True, "pad_last_batch": True}
    old = [numbered(file, 23, num_shards=2, shard_id=n, **options) for n in range(2)]
    for pipe in old:
        pipe.run()
    saved = numbered(file, 23, checkpoint=[x.checkpoint() for x in old], **options).checkpoint()
    header, body = saved.split(b"\n", 1)

    def places(value):
        keys = value if isinstance(value, dict) else range(len(value))
        for key in list(keys):
            yield value, key
            if isinstance(value[key], dict | list):
                yield from places(value[key])

    fields = json.loads(zlib.decompress(body))
    for holder, key in places(fields):
        good = holder[key]
        for holder[key] in (None, -1, 0, 2**39, "x", []):
            data = header + b"\n" + zlib.compress(json.dumps(fields).encode())
            try:
                with pytest.MonkeyPatch.context() as patch:
                    patch.setattr("warnings.warn", lambda *args, **keywords: None)
                    assert len(rows(numbered(file, 23, checkpoint=data, **options), 6)) == 24
            except headrace.Error:
                continue
        holder[key] = good


def test_a_stored_checkpoint_of_version_1_resumes(tmp_path, monkeypatch):
    """It was taken after two ranks had become three, and then the batch size had changed."""
    stored = TESTS / "stored" / "checkpoint-v1"
    monkeypatch.chdir(tmp_path)
    Path("file").write_bytes(b"x")
    options = {"random_shuffle": True, "pad_last_batch": True, "num_shards": 3, "shard_id": 1}
    pipe = numbered("file", 50, checkpoint=(stored / "checkpoint").read_bytes(), **options)
    assert np.array(rows(pipe, 8)).tolist() == json.loads((stored / "rows.json").read_text())


JOB = """
import hashlib, os, sys
from support.pipes import train

root, saved, log = sys.argv[1:]
checkpoint = open(saved, "rb").read() if os.path.exists(saved) else None
pipe = train(root, random_shuffle=True, checkpoint=checkpoint, seed=None if checkpoint else 7)
with open(log, "ab", buffering=0) as lines:
    for count in range(10**9):
        batch = pipe.run()[0].as_array()
        lines.write(hashlib.md5(batch.tobytes()).hexdigest().encode() + b"\\n")
        pipe.checkpoint(saved)
        if not count:
            print(flush=True)
"""


def test_a_process_that_is_killed_at_random_loses_nothing(images, tmp_path):
    rng, logs = random.Random(0), [tmp_path / f"log{run}" for run in range(5)]
    for log in logs:
        command = [sys.executable, "-c", JOB, images, tmp_path / "saved", log]
        environment = os.environ | {"PYTHONPATH": str(TESTS)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as job:
            try:
                assert job.stdout.readline()
                time.sleep(rng.uniform(0, 0.05))
            finally:
                job.kill()
        assert job.returncode == -signal.SIGKILL

    given = []
    for log in logs:
        lines = log.read_text().split()
        # A batch that was logged, but not yet in the checkpoint, rightly comes again.
        given += lines[given[-1:] == lines[:1] :]
    pipe = train(images, random_shuffle=True, seed=7)
    assert given == [hashlib.md5(take(pipe, 1).tobytes()).hexdigest() for _ in given]
