import re
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from headrace.plugin.base_iterator import LastBatchPolicy

FILL, DROP, PARTIAL = LastBatchPolicy

quick = settings(max_examples=40, deadline=None, derandomize=True)
shapes = st.tuples(st.integers(4, 30), st.integers(1, 6), st.integers(1, 4), st.booleans())


def recorded_cases():
    blocks = Path(__file__).with_name("dali_epochs.txt").read_text().split("\n\n")[1:]
    for title, *epochs in map(str.splitlines, blocks):
        yield pytest.param(dict(re.findall(r"(\w+)=(\S+)", title)), epochs, id=title)


def spell(step):
    return "|".join("".join(np.base_repr(i, 36).lower() for i in d["i"].flat) for d in step)


def indices(epoch):
    return [int(i) for step in epoch for batch in step for i in batch["i"].flat]


def all_shards(reader, samples, batch, shards, **arguments):
    return [
        reader(samples, batch, num_shards=shards, shard_id=i, **arguments) for i in range(shards)
    ]


@pytest.mark.filterwarnings("ignore:.*(leaves out|made of padding)")
@pytest.mark.parametrize("style", ["for", "reset", "auto_reset", "len"])
@pytest.mark.parametrize(("case", "expected"), list(recorded_cases()))
def test_epochs_are_dalis(iterator, reader, case, expected, style):
    pipes = [
        reader(
            int(case["samples"]),
            int(case["batch"]),
            num_shards=int(case["shards"]),
            shard_id=int(shard),
            pad_last_batch="padded" in case,
            stick_to_shard="sticks" in case,
        )
        for shard in case["ids"].split(",")
    ]
    counting = {"reader_name": "R"}
    if "size" in case:
        counting = {"size": int(case["size"]), "last_batch_padded": "padded" in case}
    it = iterator(
        pipes,
        ["i"],
        last_batch_policy=LastBatchPolicy[case["policy"]],
        auto_reset=style == "auto_reset",
        prepare_first_batch=style != "reset",
        **counting,
    )

    for line in expected:
        heading, *steps = line.split()
        if style == "for":
            iter(it)
        assert f"{len(it)}/{it.size}:" == heading
        # A loop over `range(len(it))` never sees StopIteration.
        got = [next(it) for _ in steps] if style == "len" else list(iter(it.next, None))
        assert [spell(step) for step in got] == steps
        if style in ("reset", "len"):
            it.reset()


@quick
@given(shapes, st.booleans())
def test_padding_and_partial_give_each_sample_once(iterator, reader, shape, shuffled):
    samples, batch, shards, sticks = shape
    options = {"pad_last_batch": True, "stick_to_shard": sticks, "random_shuffle": shuffled}
    pipes = all_shards(reader, samples, batch, shards, **options)
    it = iterator(pipes, ["i"], reader_name="R", last_batch_policy=PARTIAL)

    for _ in range(shards + 1):
        assert sorted(indices(it)) == list(range(samples))


@quick
@given(shapes, st.sampled_from([FILL, PARTIAL]))
def test_warns_in_the_first_epoch_that_loses_samples_and_no_other(iterator, reader, shape, policy):
    samples, batch, shards, sticks = shape
    pipes = all_shards(reader, samples, batch, shards, stick_to_shard=sticks)
    it = iterator(pipes, ["i"], reader_name="R", last_batch_policy=policy)

    warned = False
    for epoch in range(1, 7):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            lost = samples - len(set(indices(it)))
        assert len(caught) == (lost > 0 and not warned)
        if caught:
            assert f"epoch {epoch} leaves out {lost} of" in str(caught[0].message)
            assert caught[0].filename == __file__
            warned = True


def test_a_rank_warns_of_what_all_ranks_lose_together(iterator, reader):
    it = iterator(reader(12, 4, num_shards=2, shard_id=1), ["i"], reader_name="R")
    assert len(indices(it)) == 8
    with pytest.warns(UserWarning, match="leaves out 4 of the reader's 12 .*pad_last_batch=True"):
        assert len(indices(it)) == 4


@pytest.mark.parametrize("policy", LastBatchPolicy)
@pytest.mark.parametrize("shuffle", ["random_shuffle", "shuffle_after_epoch"])
@pytest.mark.parametrize("padded", [False, True])
def test_training_set_ups_do_not_warn(iterator, reader, policy, shuffle, padded):
    pipe = reader(27, 4, num_shards=2, pad_last_batch=padded, **{shuffle: True})
    it = iterator(pipe, ["i"], reader_name="R", last_batch_policy=policy)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(4):
            assert len(list(it)) in (3, 4)
    assert not caught


def test_warns_where_drop_lets_padding_into_later_epochs(iterator, reader):
    pipe = reader(9, 2, num_shards=2, pad_last_batch=True)
    it = iterator(pipe, ["i"], reader_name="R", last_batch_policy=DROP)
    with pytest.warns(UserWarning, match="a batch made of padding"):
        assert indices(it) == [0, 1, 2, 3]
    assert indices(it) == [3, 3, 4, 5]


@pytest.mark.parametrize("auto_reset", [True, "yes", False, "no", None])
@pytest.mark.parametrize("size", [-1, 4])
def test_auto_reset_decides_what_follows_stop_iteration(iterator, source, auto_reset, size):
    it = iterator(source([0, 1], [2, 3]), ["i"], size=size, auto_reset=auto_reset)
    for _ in range(3):
        assert indices(iter(it.next, None)) == [0, 1, 2, 3]
        if auto_reset not in (True, "yes"):
            assert next(it, "still over") == "still over"
        it.reset()


def test_an_epoch_of_unknown_size_lasts_as_long_as_its_source(iterator, source):
    it = iterator(source([0, 1], [2, 3], [4]), ["i"], last_batch_policy=DROP)
    assert (len(it), it.size) == (0, -1)
    assert [indices(it), indices(it)] == [[0, 1, 2, 3, 4]] * 2


def test_a_loop_that_stops_at_its_sources_last_batch_starts_again(iterator, source):
    it = iterator(source([0], [1]), ["i"])
    for _ in range(3):
        assert indices(step for _, step in zip(range(2), it, strict=False)) == [0, 1]


def test_peeking_does_not_join_two_passes_of_a_source(iterator, source):
    it = iterator(source([0], [1]), ["i"])
    next(it)
    assert [indices(it), indices(it)] == [[1], [0, 1]]


@pytest.mark.parametrize(
    ("policy", "padded", "expected"),
    [
        (PARTIAL, True, ["012 345 6"] * 3),
        (DROP, True, ["012 345"] * 3),
        (FILL, True, ["012 345 666"] * 3),
        (FILL, False, ["012 345 666", "012 345", "666 012"]),
    ],
)
def test_a_source_of_known_size(iterator, source, policy, padded, expected):
    pipe = source([0, 1, 2], [3, 4, 5], [6, 6, 6])
    it = iterator(pipe, ["i"], size=7, last_batch_policy=policy, last_batch_padded=padded)
    assert [" ".join(map(spell, it)) for _ in expected] == expected


def test_a_source_shorter_than_size_warns_and_starts_again(iterator, source):
    it = iterator(source([0, 1], [2, 3]), ["i"], size=10)
    for _ in range(2):
        with pytest.warns(UserWarning, match="ended after 2 of the epoch's 5 batches"):
            assert indices(it) == [0, 1, 2, 3]


def test_reset_in_mid_epoch_warns_and_loses_nothing(iterator, reader):
    it = iterator(reader(6, 2), ["i"], reader_name="R")
    it.reset()
    assert indices([next(it)]) == [0, 1]
    with pytest.warns(UserWarning, match="ignored after 1 of an epoch's 3 batches"):
        it.reset()
    assert indices(it) == [2, 3, 4, 5]


@pytest.mark.parametrize(("fill", "expected"), [(True, [0, 1, 2, 0]), (False, [0, 1, 2])])
def test_fill_last_batch_overrides_the_policy(iterator, reader, fill, expected):
    with pytest.deprecated_call(match="last_batch_policy=LastBatchPolicy"):
        it = iterator(reader(3, 2), ["i"], size=3, fill_last_batch=fill, last_batch_policy=DROP)
    assert indices(it) == expected
