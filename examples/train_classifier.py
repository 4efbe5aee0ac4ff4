"""Train a small image classifier with PyTorch, fed by headrace.

    python examples/train_classifier.py --data DIR

DIR has one subfolder of images for each class. With no data at hand, make some:

    headrace demo --save-data scenes
    python examples/train_classifier.py --data scenes --quick
"""

import argparse
import sys
from pathlib import Path

import torch
from torch import nn

import headrace
from headrace import fn, pipeline_def, types
from headrace.plugin.pytorch import DALIGenericIterator, LastBatchPolicy

MEAN = [123.7, 116.3, 103.5]
STD = [58.4, 57.1, 57.4]


@pipeline_def(device_id=None, seed=1)
def train_pipeline(root: str, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(
        file_root=root, random_shuffle=True, pad_last_batch=True, name="Reader"
    )
    images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0])
    images = fn.resize(images, size=(side, side))
    images = fn.crop_mirror_normalize(
        images, mirror=fn.random.coin_flip(), dtype=types.FLOAT, mean=MEAN, std=STD
    )
    return images, labels


def small_network(classes: int) -> nn.Module:
    layers: list[nn.Module] = []
    for before, after in ((3, 16), (16, 32), (32, 64), (64, 128)):
        layers += [
            nn.Conv2d(before, after, 3, stride=2, padding=1),
            nn.BatchNorm2d(after),
            nn.ReLU(),
        ]
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(128, classes))


def train(root: Path, epochs: int, batch_size: int, side: int) -> None:
    # A padding reader and PARTIAL give each image exactly once an epoch.
    loader = DALIGenericIterator(
        train_pipeline(str(root), side, batch_size=batch_size),
        ["images", "labels"],
        reader_name="Reader",
        last_batch_policy=LastBatchPolicy.PARTIAL,
    )
    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    classes = sum(path.is_dir() and not path.name.startswith(".") for path in root.iterdir())
    if classes < 2:
        sys.exit(f"error: {str(root)!r} needs a subfolder for each of two or more classes.")
    model = small_network(classes).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)

    for epoch in range(1, epochs + 1):
        seen, total_loss, correct = 0, 0.0, 0
        # Each step is a list with one dict for each pipeline.
        for (batch,) in loader:
            images = batch["images"].to(device)
            labels = batch["labels"].squeeze(1).long().to(device)
            scores = model(images)
            loss = nn.functional.cross_entropy(scores, labels)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            seen += len(labels)
            total_loss += loss.item() * len(labels)
            correct += (scores.argmax(1) == labels).sum().item()
        print(
            f"epoch {epoch}: {seen} images, loss {total_loss / seen:.3f}, "
            f"training accuracy {correct / seen:.0%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=32)
    parser.add_argument("--quick", action="store_true", help="train on 64x64 crops, not 224x224")
    args = parser.parse_args()
    try:
        train(args.data, args.epochs, args.batch_size, side=64 if args.quick else 224)
    except headrace.Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
