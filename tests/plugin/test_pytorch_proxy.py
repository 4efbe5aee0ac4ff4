import dataclasses
import inspect
import pickle
from collections import namedtuple
from functools import partial

import numpy as np
import pytest
from PIL import Image

import headrace
from headrace import ArgumentError, fn, pipeline_def

pytestmark = [
    pytest.mark.torch,
    pytest.mark.filterwarnings("ignore:This DataLoader will create"),
    pytest.mark.filterwarnings("ignore:This process .* is multi-threaded"),
]


@pytest.fixture
def proxy():
    from headrace.plugin.pytorch.experimental import proxy

    return proxy


@pytest.fixture
def data():
    from torch.utils import data

    return data


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def arithmetic():
    a, b = fn.external_source(name="a"), fn.external_source(name="b")
    return a + b, a - b


@pipeline_def(batch_size=4, num_threads=1, seed=1)
def noisy():
    return fn.external_source(name="x") + fn.random.uniform(range=(0, 0.5))


class Mapped:
    """A data set."""

    def __init__(self, count, function):
        self.count, self.function = count, function

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        return self.function(index)


@pytest.mark.parametrize(("workers", "start"), [(0, None), (2, "fork"), (1, "spawn")])
def test_an_image_folder_gives_pillows_pixels_with_their_labels(proxy, tmp_path, workers, start):
    from torchvision.datasets import ImageFolder

    rng = np.random.default_rng(0)
    for index in range(11):
        (tmp_path / str(index % 3)).mkdir(exist_ok=True)
        pixels = rng.integers(0, 256, (16, 24, 3), np.uint8)
        Image.fromarray(pixels).save(tmp_path / str(index % 3) / f"{index}.jpg")

    @pipeline_def(batch_size=4, num_threads=1)
    def flipped():
        return fn.flip(fn.decoders.image(fn.external_source(name="jpegs", no_copy=True)))

    with proxy.DALIServer(flipped()) as server:
        # The loader has to be one that a spawned worker can import.
        folder = ImageFolder(tmp_path, server.proxy, loader=partial(np.fromfile, dtype=np.uint8))
        options = {"num_workers": workers, "multiprocessing_context": start}
        loader = proxy.DataLoader(server, folder, 4, persistent_workers=workers > 0, **options)
        next(iter(loader))  # what this started must not turn up later
        for _ in range(2):
            images, labels = zip(*loader, strict=True)
            assert [len(batch) for batch in images] == [4, 4, 3]
            wanted = [np.asarray(Image.open(path))[:, ::-1] for path, _ in folder.samples]
            np.testing.assert_array_equal(np.concatenate(images), wanted)
            assert np.concatenate(labels).tolist() == folder.targets


def test_results_do_not_depend_on_the_workers_or_the_loader(proxy, data):
    def run(workers, ours):
        server = proxy.DALIServer(noisy())
        numbers = Mapped(14, lambda index: server.proxy(np.float32(index)))
        if ours:
            return np.concatenate([*proxy.DataLoader(server, numbers, 4, num_workers=workers)])
        loader = data.DataLoader(numbers, 4, num_workers=workers)
        return np.concatenate([*map(server.produce_data, loader)])

    wanted = run(0, True)
    assert wanted.astype(int).tolist() == list(range(14))
    assert len(set(wanted % 1)) == 14
    for other in (run(2, True), run(2, False)):
        np.testing.assert_array_equal(other, wanted)


def test_the_next_batch_is_started_before_one_is_handed_over(proxy):
    pipe = noisy()
    server = proxy.DALIServer(pipe)
    batches = iter(proxy.DataLoader(server, Mapped(8, lambda n: server.proxy(np.float32(n))), 4))
    assert [(len(next(batches)), pipe.empty()) for _ in range(2)] == [
        (4, False),
        (4, True),
    ]


def test_outputs_are_found_anywhere_and_share_one_run(proxy, data):
    server = proxy.DALIServer(arithmetic())
    assert list(inspect.signature(server.proxy).parameters) == ["a", "b"]
    pair, holder = namedtuple("pair", "plus rest"), dataclasses.make_dataclass("holder", ["held"])
    samples = [server.proxy(a=np.array([n, 10]), b=np.array([1, n])) for n in range(3)]
    plus, minus = pickle.loads(pickle.dumps(data.default_collate(samples)))
    batch = [pair(plus, {"minus": holder((minus, "text"))})]
    batch.append(batch)

    (plus, rest), itself = server.produce_data(batch)

    assert itself is batch
    assert plus.tolist() == [[1, 10], [2, 11], [3, 12]]
    assert rest["minus"].held[0].tolist() == [[-1, 10], [0, 9], [1, 8]]
    assert server._pipe.profile().to_dict()["batches"] == 1


def test_a_sample_may_call_proxies_several_times_and_be_left_out(proxy, data):
    one, other = proxy.DALIServer(noisy()), proxy.DALIServer(noisy())

    def views(index):
        return [call(np.float32(index)) for call in (one.proxy, one.proxy, other.proxy)]

    def collate(samples):
        return data.default_collate(samples[:0:-1])

    (batch,) = proxy.DataLoader(one, Mapped(4, views), 4, num_workers=1, collate_fn=collate)
    first, second, third = other.produce_data(batch)
    assert [x.int().tolist() for x in (first, second, third)] == [[3, 2, 1]] * 3
    assert (first != second).all()


@pytest.mark.parametrize("fault", ["shape", "type", "data set"])
def test_an_error_costs_its_own_batch_alone(proxy, fault):
    server = proxy.DALIServer(arithmetic(batch_size=1))

    def sample(index):
        b = np.array([1, 1])
        if index == 1:
            b = {"shape": np.array([1, 1, 1]), "type": b / 2}[fault]
        return server.proxy(a=np.array([index, index]), b=b)[0]

    batches = iter(proxy.DataLoader(server, Mapped(4, sample)))
    assert next(batches).tolist() == [[1, 1]]
    with pytest.raises(KeyError if fault == "data set" else headrace.DataError):
        next(batches)
    assert [batch.tolist() for batch in batches] == [[[3, 3]], [[4, 4]]]


def test_a_stray_run_never_pairs_a_batch_with_other_labels(proxy):
    pipe = noisy(batch_size=1)
    server = proxy.DALIServer(pipe)
    batches = iter(proxy.DataLoader(server, Mapped(4, lambda n: server.proxy(np.float32(n)))))
    next(batches)
    pipe.run()
    with pytest.raises(headrace.Error, match="something other than its server"):
        next(batches)
    assert [int(batch) for batch in batches] == [2, 3]


def test_mistakes_are_explained(proxy, data):
    server = proxy.DALIServer(arithmetic())
    sample = server.proxy(a=1, b=2)
    unnamed = pipeline_def(lambda: fn.external_source(), batch_size=1)
    for call, message in [
        (lambda: proxy.DALIServer(noisy), "takes a pipeline"),
        (lambda: proxy.DALIServer(unnamed()), "needs a name"),
        (lambda: proxy.DALIServer(noisy(on_error="skip")), "such as the labels"),
        (lambda: proxy.DataLoader([], 4), "first argument is the DALIServer"),
        (lambda: server.proxy(1, 2), r"\['a', 'b'\] by name"),
        (lambda: server.proxy(a=1, b="text"), "input 'b'"),
        (lambda: server.produce_data([sample]), "not collated"),
        (lambda: data.default_collate(sample), "the same output"),
        (lambda: server.produce_data(data.default_collate([sample] * 5)), "batch_size is 4"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
