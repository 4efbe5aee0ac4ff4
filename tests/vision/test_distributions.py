"""Random transforms, against many of torchvision's own results for the same image."""

import collections
import functools
import random
from collections import Counter

import numpy as np
import pytest
from PIL import Image
from support.photos import picture

pytestmark = pytest.mark.torch

DRAWS = 1500


def ramps(height, width):
    """Red and green give a pixel's row and column, and blue is never 0."""
    rows, columns = np.mgrid[:height, :width]
    planes = rows * (255 // height), columns * (255 // width), np.full_like(rows, 200)
    return np.stack(planes, -1).astype(np.uint8)


@pytest.fixture
def draw(tmp_path, torch, folder, compose, load):
    """Our results and torchvision's, each stacked."""

    def both(text, version, pixels, count=DRAWS):
        (tmp_path / "class").mkdir()
        Image.fromarray(pixels).save(tmp_path / "class" / "image.png")
        transform = compose(text, version)
        dataset = torch.utils.data.Subset(folder(tmp_path, transform), [0] * count)
        ours = torch.cat([images for images, _ in load(dataset, 250)])
        torch.manual_seed(0)
        random.seed(0)
        theirs = torch.stack([transform(Image.fromarray(pixels)) for _ in range(count)])
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
        return ours.numpy(), theirs.numpy()

    return both


def assert_same_frequencies(ours, theirs):
    """Pearson's test for two samples of one size, at five standard deviations."""
    ours, theirs = Counter(ours), Counter(theirs)
    outcomes = ours | theirs
    assert len(outcomes) > 1
    terms = [(ours[x] - theirs[x]) ** 2 / (ours[x] + theirs[x]) for x in outcomes]
    assert max(terms) < 20
    assert sum(terms) < len(terms) + 5 * np.sqrt(2 * len(terms))


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test for each column. Chance fails one in 40,000."""
    for a, b in zip(np.sort(ours, 0).T, np.sort(theirs, 0).T, strict=True):
        points = np.concatenate([a, b])
        gap = np.abs(np.searchsorted(a, points, "right") - np.searchsorted(b, points, "right"))
        assert gap.max() < 2.38 * np.sqrt(2 * len(a))


def statistics(images):
    """Means of four parts of each channel, contrasts between them, and the sharpness."""
    images = images.astype(float)
    count, channels, height, width = images.shape
    parts = images.reshape(count, channels, 2, height // 2, 2, width // 2).mean((3, 5))
    down, across = np.diff(parts, axis=2), np.diff(parts, axis=3)
    measures = parts, down, across, np.diff(parts, axis=1), np.abs(np.diff(images)).mean((2, 3))
    return np.concatenate([x.reshape(count, -1) for x in measures], 1)


JITTER = "ColorJitter((1.4, 1.4), (0.6, 0.6), (1.7, 1.7), (0.1, 0.1))"


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize(
    "text",
    [
        "RandomHorizontalFlip(), RandomVerticalFlip(0.2)",
        "RandomCrop((17, 20))",
        "RandomCrop((20, 24), padding=(1, 2, 3, 0), fill=7)",
        "RandomCrop((23, 22), pad_if_needed=True)",
        "RandomCrop((20, 24), 2, padding_mode='reflect')",
        "RandomCrop((25, 24), (0, 1), pad_if_needed=True, padding_mode='symmetric')",
        "RandomAffine(0, translate=(0.1, 0.15))",
        JITTER,  # in 24 orders
        f"RandomApply([{JITTER}, RandomVerticalFlip()], 0.8), RandomGrayscale(0.2)",
        "RandomInvert(0.3), RandomSolarize(128, 0.2), RandomEqualize(0.7)",
        "RandomChoice([RandomInvert(1), RandomApply([Grayscale(3)]), Pad(0)], [1, 3, 2])",
        "RandomOrder([RandomSolarize(90, 1), RandomPosterize(2, 1), RandomEqualize(1)])",
    ],
)
def test_each_result_is_one_of_torchvisions_and_as_frequent(text, version, draw):
    ours, theirs = draw(f"{text}, PILToTensor()", version, picture(3, 20, 24), 1000)
    assert_same_frequencies(*([image.tobytes() for image in x] for x in (ours, theirs)))


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize(
    "text",
    [
        "RandAugment(1, 17)",
        "RandAugment(1, 3, 6, BILINEAR, fill=[120, 30, 200])",
        "TrivialAugmentWide(4)",
        "AutoAugment()",
        "AutoAugment(AutoAugmentPolicy.CIFAR10, fill=128)",
    ],
)
def test_each_result_of_a_policy_is_one_of_torchvisions_and_as_frequent(text, version, draw):
    ours, theirs = draw(f"{text}, PILToTensor()", version, picture(3, 37, 43) // 5 * 4 + 20)
    ours, theirs = ([image.tobytes() for image in x] for x in (ours, theirs))
    known = np.array([np.frombuffer(x, np.uint8) for x in dict.fromkeys(theirs)], np.int16)

    # Warps may differ by a level, or at ties. Results that are as close as that count as one.
    @functools.cache
    def nearest(image):
        apart = np.abs(known - np.frombuffer(image, np.uint8)) > 1
        return np.flatnonzero(apart.mean(axis=1) < 0.02)[:1].tobytes()

    ours, theirs = list(map(nearest, ours)), list(map(nearest, theirs))
    # A second sample has about as many results that the first lacks as the first has just once.
    once = sum(count == 1 for count in collections.Counter(theirs).values())
    assert ours.count(b"") <= once + 4 * (2 * once + 1) ** 0.5
    assert_same_frequencies(ours, theirs)


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ("RandomResizedCrop(16), v1.ToTensor()", "v1"),
        ("ToImage(), RandomResizedCrop((8, 16), (0.3, 0.7), (0.5, 1.5))", "v2"),
        ("RandomRotation((-10, 50)), PILToTensor()", "v2"),
        ("RandomAffine(20, (0.1, 0.3), (0.7, 1.2), (-9, 20, 0, 15)), PILToTensor()", "v1"),
        ("ColorJitter(0.4, 0.4, 0.4, 0.1), PILToTensor()", "v1"),
        ("RandAugment(3, 20), PILToTensor()", "v1"),
        ("ToTensor(), Normalize([0.5], [0.2]), RandomErasing(0.7)", "v1"),
        ("ToImage(), RandomErasing(1, (0.3, 0.9), (0.5, 4), (255, 9, 0))", "v2"),
        ("v1.ToTensor(), RandomErasing(0.8, value='random')", "v2"),
    ],
)
def test_results_are_distributed_as_torchvisions(text, version, draw):
    ours, theirs = draw(text, version, ramps(40, 60))
    assert_same_distribution(*(statistics(x).round(4) for x in (ours, theirs)))


def test_a_crop_that_rarely_fits_falls_back_on_the_middle(draw):
    text = "RandomResizedCrop(8, (0.55, 1), interpolation=NEAREST), PILToTensor()"
    ours, theirs = draw(text, "v1", ramps(30, 66))
    assert_same_distribution(statistics(ours), statistics(theirs))
    usual, count = Counter(image.tobytes() for image in theirs).most_common(1)[0]
    assert DRAWS / 4 < count < DRAWS * 0.9
    assert_same_frequencies(*([image.tobytes() == usual for image in x] for x in (ours, theirs)))


def test_a_blurs_width_is_distributed_as_torchvisions(draw):
    ours, theirs = draw("v1.ToTensor(), GaussianBlur(7, (0.3, 2))", "v2", picture(0, 16, 16))
    assert_same_distribution(statistics(ours)[:, -3:], statistics(theirs)[:, -3:])
