"""Transforms with nothing left to chance, against torchvision's results.

A warning is an error here, so none of them has run as Python.
"""

import numpy as np
import pytest
from support.photos import write_folder

pytestmark = pytest.mark.torch

# What comes before and after a transform, for each type that it may be given.
PIL, BYTES, FLOATS = "{}, PILToTensor()", "PILToTensor(), {}", "v1.ToTensor(), {}"
GREY = "Grayscale(), {}, PILToTensor()"
ANY = PIL, GREY, BYTES, FLOATS


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("few"), 5, sizes=(40, 90))


@pytest.fixture
def differences(root, folder, compose, load):
    """In levels, for v1 and for v2."""

    def compare(text, versions=("v1", "v2")):
        found = []
        for version in versions:
            dataset = folder(root, compose(text, version))
            for (got, _), (want, _) in zip(load(dataset), dataset, strict=True):
                assert (got[0].shape, got.dtype) == (want.shape, want.dtype)
                assert got.is_contiguous()
                levels = 255 if want.is_floating_point() else 1
                found.append((got[0].double() - want.double()).abs().flatten().numpy() * levels)
        return np.concatenate(found)

    return compare


def cases(*rows):
    return [frame.format(text) for text, frames in rows for frame in frames]


@pytest.mark.parametrize(
    "text",
    cases(
        ("CenterCrop(31)", ANY),
        ("CenterCrop((70, 55))", ANY),
        ("Pad(3)", ANY),
        ("Pad((1, 2, 3, 4), fill=(1, 20, 200))", [PIL]),
        ("Pad((-1, 2, 3, -4), fill=1)", ANY),
        ("Pad((1, 20), padding_mode='edge')", ANY),
        ("Pad((1, 20), padding_mode='reflect')", ANY),
        ("Pad(200, padding_mode='reflect')", [PIL]),
        ("Pad([7], padding_mode='symmetric')", ANY),
        ("RandomHorizontalFlip(1), RandomVerticalFlip(0)", ANY),
        ("RandomVerticalFlip(1)", ANY),
        ("Resize(33, NEAREST), Resize((70, 9), 0), Resize(20, NEAREST_EXACT)", [PIL]),
        ("RandomRotation((90, 90), expand=True)", [PIL]),
        ("ColorJitter()", [PIL]),
        ("ColorJitter(brightness=(1.3, 1.3))", [PIL, GREY, BYTES]),
        ("ColorJitter(contrast=(1.3, 1.3))", [PIL, GREY]),
        ("ColorJitter(saturation=(0.3, 0.3))", [PIL, GREY]),
        ("ColorJitter(hue=(-0.4, -0.4))", [PIL, GREY]),
        ("Grayscale(3)", [PIL, GREY, FLOATS]),
        ("RandomGrayscale(1)", [PIL, GREY]),
        ("RandomInvert(1), RandomSolarize(100, 1), RandomPosterize(3, 1)", [PIL, GREY, BYTES]),
        ("RandomAdjustSharpness(2, 1)", [PIL, GREY, BYTES]),
        ("RandomPosterize(2, 1), RandomAutocontrast(1)", [PIL, GREY]),
        ("RandomEqualize(1)", [PIL, GREY, BYTES]),
        ("RandomApply([Pad(3), RandomInvert(1)], 1), RandomApply([Pad(1)], 0)", [PIL, BYTES]),
        ("RandomChoice([Pad(1), Pad(2), Pad(3)], [0, 2, 0])", ANY),
        ("Compose([Pad(1), torch.nn.Sequential(Pad(2), torch.nn.Identity())])", ANY),
        ("RandAugment(0), v2.RGB()", [PIL, GREY]),
        ("ToPILImage(), Pad(1, (1, 2, 3)), v1.ToTensor()", [BYTES]),
    ),
)
def test_the_same_pixels(text, differences):
    assert differences(text).max() < 0.01  # which only floats use


@pytest.mark.parametrize(
    "text",
    cases(
        ("Resize(32)", ANY),
        ("Resize((120, 31))", ANY),
        ("Resize([32], max_size=40)", ANY),
        ("v2.Resize(None, max_size=50)", [PIL]),
        ("Resize(32, antialias=False)", [BYTES, FLOATS]),
        ("Resize(48), CenterCrop(40)", ANY),
        ("RandomResizedCrop(24, scale=(2, 2), ratio=(0.9, 1.1))", ANY),  # it never fits
        ("RandomRotation((20, 20), BILINEAR, expand=True, fill=(9, 99, 200))", [PIL]),
        ("RandomRotation((-20, -20), BILINEAR, center=(10, 20))", [PIL, GREY]),
        ("RandomAffine((9, 9), None, (0.7, 0.7), (10, 10, -7, -7), BILINEAR)", [PIL]),
        ("GaussianBlur((5, 9), 1.5)", ANY),
        ("ColorJitter(contrast=(1.3, 1.3))", [BYTES]),
        ("ColorJitter(saturation=(0.3, 0.3))", [BYTES]),
        ("ColorJitter(hue=(0.13, 0.13))", [BYTES]),
        ("Grayscale()", [BYTES]),
        ("RandomPosterize(2, 1), RandomAutocontrast(1)", [BYTES]),
    ),
)
def test_within_a_level(text, differences):
    assert differences(text).max() <= 1


@pytest.mark.parametrize(
    "text", cases(("Resize(32, BICUBIC)", ANY), ("Resize(99, LANCZOS)", [PIL]))
)
def test_sharper_filters_differ_only_where_they_overshoot(text, differences):
    assert np.mean(differences(text) > 1) < 0.002  # saturating between the two passes matters


@pytest.mark.parametrize(
    "text",
    cases(
        ("RandomRotation((20, 20), fill=1)", ANY),
        ("RandomRotation((-70, -70), center=(10, 20))", ANY),
        ("RandomRotation((20, 20), expand=True)", [PIL]),
        ("RandomAffine((20, 20), None, (1.2, 1.2), (10, 10, -20, -20), center=(9, 30))", ANY),
        ("RandomAffine(0, shear=(11, 11), fill=(1, 2, 99))", [PIL, BYTES]),
    ),
)
def test_the_nearest_pixel_differs_only_at_ties(text, differences):
    assert np.mean(differences(text) > 0.01) < 0.002


@pytest.mark.parametrize("text", cases(("RandomRotation((20, 20), BILINEAR)", [BYTES, FLOATS])))
def test_a_filtered_tensor_differs_only_on_its_rim(text, differences):
    found = differences(text)
    assert np.mean(found > 1) < 0.05
    assert found.max() <= 255 / 4 + 1  # torchvision fades the rim twice: x - x * x


NORMALISE = "Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])"


@pytest.mark.parametrize(
    "text",
    [
        f"v1.ToTensor(), {NORMALISE}",
        f"v1.ToTensor(), {NORMALISE}, Normalize([0.5], [2.0]), RandomHorizontalFlip(1)",
        f"v1.ToTensor(), {NORMALISE}, Pad(2, 1), {NORMALISE}",
        "Grayscale(), v1.ToTensor(), Normalize((0.1307,), (0.3081,))",
        "v1.ToTensor(), v1.Normalize(0.5, 0.5)",
        "v1.ToTensor(), Normalize(torch.tensor([0.1, 0.2, 0.3]), torch.ones(3))",
        f"PILToTensor(), ConvertImageDtype(torch.float32), {NORMALISE}",
        f"v2.ToImage(), v2.ToDtype(torch.float32, scale=True), {NORMALISE}, v2.ToPureTensor()",
        "v2.ToImage(), v2.ToDtype(torch.float32), v2.Normalize([128.0] * 3, [255.0] * 3)",
        "v2.ToDtype(torch.float32, scale=True), v2.ToImage(), v2.ToDtype(torch.uint8, scale=True)",
    ],
)
def test_conversions(text, differences):
    assert differences(text).max() < 0.001


def test_half_precision(differences):
    text = f"v1.ToTensor(), {NORMALISE}, v2.ToDtype(torch.float16), RandomVerticalFlip(1)"
    assert differences(text).max() <= 255 * 2**-9  # the last place, below 4


def test_a_pretrained_models_own_transforms(differences):
    text = "torchvision.models.ResNet50_Weights.DEFAULT.transforms(crop_size=40, resize_size=48)"
    assert differences(text, ["v1"]).max() <= 1.001 / 0.224
