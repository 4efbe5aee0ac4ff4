"""PyTorch is imported in fixtures, so that collecting these tests does not need it."""

import pytest


@pytest.fixture(scope="session")
def torch():
    import torch

    torch.set_num_threads(1)
    return torch


@pytest.fixture(scope="session")
def names(torch):
    """What the tests' expressions can use."""
    import torchvision
    from torchvision import transforms
    from torchvision.transforms import v2

    modes = {mode.name: mode for mode in transforms.InterpolationMode}
    return {"torch": torch, "torchvision": torchvision, "v1": transforms, "v2": v2, **modes}


@pytest.fixture(scope="session")
def compose(names):
    """Makes a Compose from the text of its list, with the classes of "v1" or "v2"."""

    def make(text, version="v1", **more):
        module = names[version]
        return module.Compose(eval(f"[{text}]", vars(module) | names | more))

    return make


@pytest.fixture(scope="session")
def folder(names):
    return names["torchvision"].datasets.ImageFolder


@pytest.fixture
def load(torch):
    """`from_torchvision`, with few threads and a seed."""
    from headrace.plugin.pytorch import from_torchvision

    loaders = []

    def make(dataset, *arguments, **options):
        options = {"num_threads": 2, "seed": 1} | options
        loaders.append(from_torchvision(dataset, *arguments, **options))
        return loaders[-1]

    yield make
    for loader in loaders:
        loader.close()
