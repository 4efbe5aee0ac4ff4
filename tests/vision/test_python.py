"""Transforms that have no translation."""

import multiprocessing
import os
import random

import numpy as np
import pytest
from PIL import Image, ImageOps

import headrace

pytestmark = pytest.mark.torch


@pytest.fixture
def run(photos, torch, folder, compose, load):
    """Gives the data set, its loader, and the warnings."""

    def make(text, more=(), dataset=(), **options):
        transform = compose(f"CenterCrop(32), {text}", np=np, ImageOps=ImageOps, **dict(more))
        data = torch.utils.data.Subset(folder(photos, transform, **dict(dataset)), range(0, 24, 3))
        with pytest.warns(UserWarning, match="runs as Python") as caught:
            loader = load(data, 4, **options)
        assert {warning.filename for warning in caught} == {load.__code__.co_filename}
        return data, loader, [str(warning.message) for warning in caught]

    return make


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("ImageOps.mirror, ToTensor(), Normalize([0.5], [0.2])", ["mirror"]),
        ("Lambda(lambda x: x.convert('L')), Pad(2), ToTensor()", ["Lambda(<lambda>)"]),
        ("ToTensor(), Normalize([0.5], [0.2]), torch.abs, Pad(1)", ["abs"]),
        ("PILToTensor(), torch.bitwise_not, RandomEqualize(1)", ["bitwise_not"]),
        ("ImageOps.flip, Pad(1), ImageOps.mirror, ToTensor()", ["flip", "mirror"]),
        ("np.array, ToTensor(), Normalize([0.5], [0.2])", ["array", "ToTensor"]),
        ("FiveCrop(8), lambda x: torch.stack([*map(ToTensor(), x)])", ["FiveCrop", "<lambda>"]),
        ("ToTensor(), lambda x: [x, {'mean': x.mean()}]", ["<lambda>"]),
        ("RandomApply([Pad(1), ImageOps.flip], 1), ToTensor()", ["flip"]),
        ("type('Resize', (Resize,), {})(8), ToTensor()", ["Resize"]),
        ("Resize(8, HAMMING), ToTensor()", ["Resize"]),
        ("ToTensor(), Resize(8, NEAREST)", ["Resize"]),
        ("ToTensor(), Resize(8, BICUBIC, antialias=False)", ["Resize"]),
        ("RandomRotation((9, 9), BICUBIC), ToTensor()", ["RandomRotation"]),
        ("ToTensor(), ColorJitter((0.5, 0.5))", ["ColorJitter"]),
        ("ToTensor(), ToPILImage(), PILToTensor()", ["ToPILImage"]),
        ("ToTensor(), v2.ToDtype(torch.float64)", ["ToDtype"]),
        ("v2.Pad(1, {'others': 9}), ToTensor()", ["Pad"]),
    ],
)
def test_they_give_a_dataloaders_batches(text, named, run, torch):
    dataset, loader, notices = run(text, num_workers=0)
    assert [notice.split()[1] for notice in notices] == named
    want = list(torch.utils.data.DataLoader(dataset, 4))
    torch.testing.assert_close(list(loader), want, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("before", "kind"),
    [
        ("Pad(0)", ("Image", "RGB")),
        ("Grayscale()", ("Image", "L")),
        ("ToTensor()", ("Tensor", "torch.float32")),
        ("v2.ToImage()", ("Image", "torch.uint8")),
    ],
)
def test_they_get_the_type_that_they_would_have(before, kind, run):
    seen = []

    def spy(image):
        seen.append((type(image).__name__, str(getattr(image, "dtype", None) or image.mode)))
        return image

    list(run(f"{before}, spy, v2.ToImage()", {"spy": spy}, num_workers=0)[1])
    assert len(seen) > 8
    assert set(seen) == {kind}


def test_a_loader_of_the_users_own(run, torch):
    def read(path):
        with Image.open(path) as image:
            return torch.tensor(np.array(image)).permute(2, 0, 1)

    dataset, loader, notices = run("ConvertImageDtype(torch.float32)", dataset={"loader": read})
    assert [notice.split()[1] for notice in notices] == ["read"]
    torch.testing.assert_close(list(loader), list(torch.utils.data.DataLoader(dataset, 4)))


def test_workers_draw_afresh_for_each_sample_and_repeatably(run, torch):
    def draws(image):
        return torch.tensor([torch.rand(()), random.random(), np.random.rand()])  # noqa: NPY002

    def epochs(loader):
        return torch.cat([numbers for _ in range(2) for numbers, _ in loader])

    before = torch.get_rng_state(), random.getstate()
    one, three = (epochs(run("draws", {"draws": draws}, num_workers=n)[1]) for n in (1, 3))

    assert torch.equal(one, three)
    assert len(one.unique()) == 2 * 8 * 3
    assert torch.equal(before[0], torch.get_rng_state())
    assert before[1] == random.getstate()


def test_workers_are_processes_that_end_with_the_loader(run, torch):
    _, loader, _ = run("lambda image: torch.tensor(os.getpid())", {"os": os}, num_workers=2)
    pids = {pid for pids, _ in loader for pid in pids.tolist()}
    assert pids == {child.pid for child in multiprocessing.active_children()}
    assert len(pids) == 2
    loader.close()
    assert not multiprocessing.active_children()


def after_the_trial(action):
    """A transform that is harmless in this process."""
    own = os.getpid()
    return {"act": lambda image: image if os.getpid() == own else action(image)}


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda image: 1 / 0, r"(?s)act.*0000\.jpg.*ZeroDivisionError.*test_python\.py"),
        (lambda image: image.convert("L"), "1 x uint8 a pixel, but was .* 3 x uint8.*one Lambda"),
        (lambda image: os._exit(3), "a worker ended with status 3"),
    ],
    ids=["raises", "changes type", "dies"],
)
def test_failures_in_a_worker(action, message, run):
    more = after_the_trial(action)
    more["act"].__name__ = "act"
    with pytest.raises(headrace.DataError, match=message):
        next(iter(run("act, ToTensor()", more)[1]))
