"""Whether a small network learns as well from from_torchvision as from a DataLoader.

Photographs from DATA are cut into tiles, and the network learns which photograph a tile is from.
That takes seconds, and is too hard to end at 100%. A quarter of the tiles are held out, and Pillow
loads those for every network. The runs of one seed start from the same weights.
"""

from __future__ import annotations

import argparse
import itertools
import statistics
import tempfile
from pathlib import Path
from random import Random
from typing import Any

import torch
from common import Report
from PIL import Image
from torch import Tensor, nn
from torch.utils.data import DataLoader
from torchvision import transforms
from torchvision.datasets import ImageFolder
from torchvision.ops import Conv2dNormActivation

from headrace.cli import _arguments
from headrace.cli._bench import data, measure
from headrace.cli._terminal import print_json, print_table, say
from headrace.plugin.pytorch import from_torchvision

PHOTOGRAPHS = 40
GRID = 8
TILE = 40
SIDE = 24
BATCH = 64
ENDING = [transforms.ToTensor(), transforms.Normalize([0.45], [0.25])]
PLAIN = transforms.Compose([transforms.Resize(SIDE), *ENDING])
AUGMENTED = transforms.Compose(
    [
        transforms.RandomResizedCrop(SIDE, scale=(0.3, 1)),
        transforms.RandomHorizontalFlip(),
        transforms.ColorJitter(0.2, 0.2, 0.2),
        *ENDING,
        transforms.RandomErasing(0.25),
    ]
)
# The last shows how far the figures move when the samples do differ.
LOADERS = {
    "DataLoader": (DataLoader, AUGMENTED),
    "from_torchvision": (from_torchvision, AUGMENTED),
    "from_torchvision, not augmented": (from_torchvision, PLAIN),
}


def write_tiles(files: list[str], root: Path) -> None:
    for number, file in enumerate(files):
        photograph = Image.open(file).convert("RGB").resize((GRID * TILE, GRID * TILE))
        corners = list(itertools.product(range(0, GRID * TILE, TILE), repeat=2))
        Random(number).shuffle(corners)
        for place, (x, y) in enumerate(corners):
            folder = root / ("train" if place % 4 else "val") / f"{number:03}"
            folder.mkdir(parents=True, exist_ok=True)
            photograph.crop((x, y, x + TILE, y + TILE)).save(folder / f"{place}.jpg", quality=90)


def network(classes: int) -> nn.Module:
    widths = itertools.pairwise((3, 16, 32, 64))
    layers = [Conv2dNormActivation(before, after, stride=2) for before, after in widths]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(64, classes))


def train(model: nn.Module, loader: Any, epochs: int, held_out: tuple[Tensor, Tensor]) -> Report:
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 2e-2, epochs * len(loader))
    for _ in range(epochs):
        losses = []
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            losses.append(loss.item())
    images, labels = held_out
    with torch.no_grad():
        accuracy = (model.eval()(images).argmax(1) == labels).double().mean().item()
    return {"accuracy": accuracy, "training_loss": statistics.mean(losses)}


def run(source: Path, seeds: int, epochs: int) -> Report:
    torch.set_num_threads(1)
    files = measure.evenly(data.list_images(source), PHOTOGRAPHS)
    runs: dict[str, list[Report]] = {name: [] for name in LOADERS}
    with tempfile.TemporaryDirectory(prefix="headrace-learning-") as scratch:
        root = Path(scratch)
        write_tiles(files, root)
        val = ImageFolder(root / "val", PLAIN)
        (held_out,) = DataLoader(val, len(val))
        for seed, (name, (load, transform)) in itertools.product(range(seeds), LOADERS.items()):
            torch.manual_seed(seed)
            model = network(len(files))
            loader = load(ImageFolder(root / "train", transform), BATCH, shuffle=True)
            runs[name].append(train(model, loader, epochs, held_out))
    return {"classes": len(files), "held_out": len(val), "epochs": epochs, "runs": runs}


def show(report: Report) -> None:
    def spread(runs: list[Report], key: str, form: str) -> str:
        values = [run[key] for run in runs]
        error = statistics.stdev(values) / len(values) ** 0.5 if values[1:] else float("nan")
        return f"{statistics.mean(values):{form}} +- {error:{form}}"

    say(
        f"{report['classes']} classes, {report['epochs']} epochs, {report['held_out']} tiles held "
        f"out. Means of {len(report['runs']['DataLoader'])} seeds, with their standard errors:"
    )
    rows = [
        [name, spread(runs, "accuracy", ".1%"), spread(runs, "training_loss", ".3f")]
        for name, runs in report["runs"].items()
    ]
    print_table([["", "held-out accuracy", "last epoch's loss"], *rows], right=(1, 2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=_arguments.folder, metavar="DATA", help="a folder of JPEGs")
    parser.add_argument("--seeds", type=_arguments.count, default=8, metavar="N")
    parser.add_argument("--epochs", type=_arguments.count, default=12, metavar="N")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args()
    (print_json if args.json else show)(run(args.data, args.seeds, args.epochs))
