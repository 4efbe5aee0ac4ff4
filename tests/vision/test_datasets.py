"""What `from_torchvision` makes of a data set and its own arguments."""

import inspect
import json
import random
import shutil

import numpy as np
import pytest
from PIL import Image
from support.photos import picture

import headrace

pytestmark = pytest.mark.torch

FIXED = "CenterCrop(32), ToTensor()"
TRAIN = "RandomResizedCrop(32), RandomHorizontalFlip(), ToTensor(), Normalize([0.5], [0.25])"


@pytest.fixture
def same_as_a_dataloader(torch, load):
    def check(dataset, batch_size=5, **options):
        ours = load(dataset, batch_size, **options)
        theirs = torch.utils.data.DataLoader(dataset, batch_size, **options)
        assert len(ours) == len(theirs)
        torch.testing.assert_close(list(ours), list(theirs), rtol=0, atol=1e-6)

    return check


def listed(loader):
    return [(images.numpy().tobytes(), labels.tolist()) for images, labels in loader]


@pytest.mark.parametrize("drop_last", [False, True])
def test_batches_are_a_dataloaders(photos, folder, compose, same_as_a_dataloader, drop_last):
    same_as_a_dataloader(folder(photos, compose(FIXED)), drop_last=drop_last)


def test_a_dataloaders_defaults_and_tuning_change_nothing(photos, torch, folder, compose, load):
    dataset = folder(photos, compose(FIXED))
    parameters = inspect.signature(torch.utils.data.DataLoader).parameters
    defaults = {name: x.default for name, x in parameters.items() if x.default is not x.empty}
    tuned = {"pin_memory": True, "persistent_workers": True, "prefetch_factor": 4}

    expected = listed(load(dataset, 5))

    assert listed(load(dataset, **defaults | {"batch_size": 5})) == expected
    assert listed(load(dataset, 5, sampler=None, num_workers=2, **tuned)) == expected


def test_subsets_of_subsets(photos, torch, folder, compose, load, same_as_a_dataloader):
    whole = folder(photos, compose(FIXED))
    part, _ = torch.utils.data.random_split(whole, [15, 9], torch.Generator().manual_seed(0))
    subset = torch.utils.data.Subset(part, torch.tensor([3, 3, 14, 0, -2, 7]))
    same_as_a_dataloader(subset)

    loader = load(subset, 6)
    next(iter(loader))
    assert loader.dataset is subset
    assert loader.class_names == ("class0", "class1", "class2")
    assert loader.sample_paths[2] == whole.samples[part.indices[14]][0]


def test_labels_are_the_data_sets_own(photos, tmp_path, folder, compose, same_as_a_dataloader):
    # headrace's own listing would leave out the hidden folder and the nested files.
    shutil.copytree(photos, tmp_path, dirs_exist_ok=True)
    shutil.copytree(photos / "class0", tmp_path / ".hidden" / "deeper")
    dataset = folder(tmp_path, compose(FIXED))
    same_as_a_dataloader(dataset)
    dataset.samples = [(path, index / 2) for index, (path, _) in enumerate(dataset.samples[::3])]
    same_as_a_dataloader(dataset)


@pytest.mark.parametrize(
    "text",
    [
        "{0: 2**40, 1: -1, 2: 7}.get",
        "float",
        "lambda y: y == 1",
        "lambda y: torch.eye(3)[y]",
        "lambda y: {'fine': y, 'pair': (y // 2, torch.full((2, 2), y))}",
    ],
)
def test_target_transforms(text, photos, names, folder, compose, same_as_a_dataloader):
    same_as_a_dataloader(folder(photos, compose(FIXED), eval(text, dict(names))))


def test_a_random_target_transform_draws_for_each_sample(photos, folder, compose, load):
    def noisy(label):
        return label + random.random()

    dataset = folder(photos, compose(FIXED), noisy)
    with pytest.warns(UserWarning, match="target_transform noisy runs as Python"):
        ((_, labels),) = load(dataset, 24)
    assert labels.long().tolist() == dataset.targets
    assert len(set(labels.tolist())) == 24


def test_files_are_decoded_as_by_pillow(tmp_path, folder, compose, same_as_a_dataloader):
    (place := tmp_path / "class").mkdir()
    image, turned = Image.fromarray(picture(0, 40, 50)), Image.Exif()
    turned[0x0112] = 6
    image.save(place / "turned.jpg", exif=turned)
    image.save(place / "progressive.jpeg", progressive=True)
    for name in ("L.jpg", "CMYK.jpg", "RGBA.png", "P.png", "LA.png", "1.bmp", "RGB.webp", "L.tif"):
        converted = image.convert(name.partition(".")[0])
        if "A" in converted.mode:
            converted.putalpha(image.getchannel(0))
        converted.save(place / name)
    same_as_a_dataloader(folder(tmp_path, compose(FIXED)))


def test_the_usual_transforms_are_one_pass(photos, folder, compose, load):
    loader = load(folder(photos, compose(TRAIN)), 8)
    next(iter(loader))
    plan = str(loader.pipeline.explain())
    for word in ("RandomResizedCrop", "window_into_decode", "stream_decode", "fold_convert"):
        assert word in plan


def test_channels_last(photos, torch, folder, compose, load):
    dataset = folder(photos, compose(TRAIN))
    for (usual, _), (last, _) in zip(
        load(dataset, 8), load(dataset, 8, channels_last=True), strict=True
    ):
        assert last.is_contiguous(memory_format=torch.channels_last)
        assert torch.equal(usual, last)


def test_torchs_seed_repeats_a_run(photos, torch, folder, compose, load):
    def run(seed):
        torch.manual_seed(seed)
        return listed(load(folder(photos, compose(TRAIN)), 8, True, seed=None))

    assert run(1) == run(1)
    assert [labels for _, labels in run(1)] != [labels for _, labels in run(2)]


def test_results_do_not_depend_on_the_batch(photos, torch, folder, compose, load):
    text = f"TrivialAugmentWide(), RandomApply([ColorJitter(0.3, 0.3)]), {TRAIN}, RandomErasing()"
    dataset = folder(photos, compose(text))
    one, many = (torch.cat([images for images, _ in load(dataset, size)]) for size in (1, 24))
    assert torch.equal(one, many)


def test_a_state_resumes_in_mid_epoch(photos, folder, compose, load):
    dataset = folder(photos, compose(f"RandAugment(), {TRAIN}"))
    first, second = (load(dataset, 5, True) for _ in range(2))
    batches = iter(first)
    next(batches)
    second.load_state_dict(json.loads(json.dumps(first.state_dict())))
    assert listed(second) + listed(second) == listed(batches) + listed(first)


def test_ranks_share_each_epoch(photos, folder, compose, load):
    seen = []
    for rank in range(3):
        loader = load(folder(photos, compose(TRAIN)), 5, True, seed=None, rank=rank, world_size=3)
        seen += [index for _ in loader for index in loader.sample_indices.tolist()]
    assert sorted(seen) == list(range(24))


@pytest.mark.parametrize("weights", ["balanced", [1] * 8 + [4] * 2])
def test_sample_weights(photos, torch, folder, compose, load, weights):
    subset = torch.utils.data.Subset(folder(photos, compose(FIXED)), range(10))
    ((_, labels),) = load(subset, 10, sample_weights=weights)
    assert 4 <= labels.sum() <= 6


def test_bad_samples(photos, tmp_path, folder, compose, load):
    shutil.copytree(photos, tmp_path, dirs_exist_ok=True)
    (tmp_path / "class0" / "0000.jpg").write_bytes(b"<html>")
    Image.new("RGB", (40, 9)).save(tmp_path / "class1" / "thin.png")
    dataset = folder(tmp_path, compose("RandomCrop(32), ToTensor()"))

    batches = iter(load(dataset, 10))
    with pytest.raises(headrace.DataError, match=r"0000\.jpg"):
        next(batches)
    with pytest.raises(headrace.ShapeError, match=r"RandomCrop .*thin\.png.*9x40.*pad_if_needed"):
        next(batches)
    assert len(next(batches)[0]) == 5

    with pytest.warns(UserWarning, match="skip"):
        labels = np.concatenate([labels for _, labels in load(dataset, 10, on_error="skip")])
    assert np.bincount(labels).tolist() == [7, 8, 8]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("Resize(8)", {}, "gives PIL images.*ToTensor"),
        ("FiveCrop(8)", {}, "after FiveCrop, a PIL image makes no batch"),
        ("Normalize([0], [1])", {}, r"On .*0000\.jpg, Normalize raised TypeError"),
        ("ToTensor(), v2.ToDtype(torch.bfloat16)", {}, "after ToDtype, .*BFloat16"),
        ("ToTensor(), torch.flatten", {"channels_last": True}, "channels_last needs one image"),
        (FIXED, {"sampler": [0]}, "takes no `sampler`.*sample_weights"),
        (FIXED, {"sampler": []}, "takes no `sampler`"),
        (FIXED, {"timeout": 5}, "takes no `timeout`.*Leave it out"),
        (FIXED, {"worker_init_fn": print}, "takes no `worker_init_fn`.*seeded"),
        (FIXED, {"num_thread": 2}, "Did you mean `num_threads`"),
        (FIXED, {"num_workers": -1}, "num_workers"),
        (FIXED, {"batch_size": 0}, "batch_size"),
        (FIXED, {"device": "cuda"}, '`device` must be "cpu" or "mixed"'),
    ],
)
def test_refused_calls(text, options, message, photos, folder, compose, load):
    with pytest.raises(headrace.ArgumentError, match=message):
        load(folder(photos, compose(text)), **options)


def test_refused_data_sets(photos, torch, folder, compose, load):
    class WithPaths(folder):
        def __getitem__(self, index):
            return *super().__getitem__(index), self.samples[index][0]

    whole, data = folder(photos, compose(FIXED)), torch.utils.data
    for dataset, message in [
        (WithPaths(photos), "not WithPaths, which makes its samples in a way of its own"),
        (data.TensorDataset(torch.zeros(3)), "not TensorDataset. For other data"),
        (data.Subset(whole, []), "no samples"),
        (data.Subset(whole, [24]), "integers below 24"),
        (folder(photos, compose(FIXED), str), "the targets make no batch"),
    ]:
        with pytest.raises(headrace.ArgumentError, match=message):
            load(dataset)
