"""Train a U-Net with PyTorch, on images and masks that are augmented together.

    python examples/segmentation_pytorch.py --data DIR --classes 21

DIR/train and DIR/val each have the folders `images` and `masks`. The mask of images/NAME.jpg is
masks/NAME.png. It holds each pixel's class as a palette index or a grey level, as in Pascal VOC,
and 255 where the pixel does not count.
"""

import argparse
import itertools
import sys
from pathlib import Path

import torch
from torch import nn
from torchvision.ops import Conv2dNormActivation

import headrace
from headrace import fn, pipeline_def, types
from headrace.plugin.pytorch import Loader

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
IGNORED = 255
FULL = {"epochs": 60, "batch_size": 16, "side": 384, "widths": (32, 64, 128, 256, 512), "lr": 2e-3}
QUICK = {"epochs": 5, "batch_size": 16, "side": 48, "widths": (8, 16), "lr": 3e-2}


def pairs(root: Path) -> tuple[list[Path], list[Path]]:
    masks = sorted(root.glob("masks/[!.]*.png"))
    images = {path.stem: path for path in root.glob("images/[!.]*")}
    if not masks:
        sys.exit(f"error: {root / 'masks'} holds no PNG files.")
    for mask in masks:
        if mask.stem not in images:
            sys.exit(f"error: {mask} has no image of that name in {root / 'images'}.")
    return [images[mask.stem] for mask in masks], masks


@pipeline_def(seed=1)
def pipeline(root: Path, side: int, augment: bool):  # noqa: ANN201
    # The Loader gives both readers the same order.
    image_files, mask_files = (fn.readers.file(files=files)[0] for files in pairs(root))
    # A mask is drawn on the image as it is stored, whatever its EXIF tag says.
    images = fn.decoders.image(image_files, adjust_orientation=False)
    masks = fn.decoders.image(mask_files, palette_indices=True)
    # Blending two class numbers would give a third class, so masks take the nearest pixel.
    nearest = {"interp_type": types.INTERP_NN}

    if augment:
        # Each value is drawn once for a sample, and its image and its mask both use it.
        extent = fn.random.uniform(range=(0.5, 1), shape=2)
        start = fn.random.uniform(range=(0, 1), shape=2) * (1 - extent)
        window = {"roi_start": start, "roi_end": start + extent, "roi_relative": True}
        turn = {"angle": fn.random.uniform(range=(-15, 15)), "keep_size": True}
        mirror = fn.random.coin_flip()

        images = fn.resize(images, size=(side, side), **window)
        images = fn.color_twist(
            images,
            brightness=fn.random.uniform(range=(0.7, 1.3)),
            saturation=fn.random.uniform(range=(0.7, 1.3)),
        )
        images = fn.flip(fn.rotate(images, **turn, fill_value=0), horizontal=mirror)
        masks = fn.resize(masks, size=(side, side), **window, **nearest)
        masks = fn.flip(fn.rotate(masks, **turn, **nearest, fill_value=IGNORED), horizontal=mirror)
    else:
        images = fn.resize(images, size=(side, side))
        masks = fn.resize(masks, size=(side, side), **nearest)
    return fn.crop_mirror_normalize(images, mean=MEAN, std=STD), masks[:, :, 0]


def block(before: int, after: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        Conv2dNormActivation(before, after, stride=stride), Conv2dNormActivation(after, after)
    )


class UNet(nn.Module):
    def __init__(self, classes: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        levels = list(itertools.pairwise(widths))
        self.first = block(3, widths[0])
        self.down = nn.ModuleList(block(narrow, wide, stride=2) for narrow, wide in levels)
        self.up = nn.ModuleList(block(narrow + wide, narrow) for narrow, wide in reversed(levels))
        self.last = nn.Conv2d(widths[0], classes, 1)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        x, finer = self.first(images), []
        for down in self.down:
            finer.append(x)
            x = down(x)
        for up, skipped in zip(self.up, reversed(finer), strict=True):
            x = up(torch.cat([skipped, nn.functional.interpolate(x, skipped.shape[2:])], 1))
        return self.last(x)


def targets(masks: torch.Tensor, classes: int, device: str) -> torch.Tensor:
    if (unknown := masks[(masks >= classes) & (masks != IGNORED)]).numel():
        sys.exit(f"error: a mask has the class {unknown[0]}, but --classes is {classes}.")
    return masks.to(device).long()


@torch.no_grad()
def mean_iou(model: nn.Module, loader: Loader, classes: int, device: str) -> float:
    """Over the classes that occur, at the network's resolution."""
    model.eval()
    confusion = torch.zeros(classes * classes, dtype=torch.int64, device=device)
    for images, masks in loader:
        truth, guess = targets(masks, classes, device), model(images.to(device)).argmax(1)
        cells = (truth * classes + guess)[truth != IGNORED]
        confusion += torch.bincount(cells, minlength=len(confusion))
    model.train()
    confusion = confusion.view(classes, classes)
    both = confusion.diagonal()
    return (both / (confusion.sum(0) + confusion.sum(1) - both)).nanmean().item()


def train(args: argparse.Namespace) -> None:
    options = {"side": args.side, "batch_size": args.batch_size}
    loader = Loader(pipeline(args.data / "train", augment=True, **options), shuffle=True)
    val_loader = Loader(pipeline(args.data / "val", augment=False, **options))

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = UNet(args.classes, args.widths).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, args.lr, args.epochs * len(loader))

    for epoch in range(1, args.epochs + 1):
        total = 0.0
        for images, masks in loader:
            truth = targets(masks, args.classes, device)
            scores = model(images.to(device))
            loss = nn.functional.cross_entropy(scores, truth, ignore_index=IGNORED)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        iou = mean_iou(model, val_loader, args.classes, device)
        print(f"epoch {epoch}: loss {total / len(loader):.3f}; mean IoU {iou:.1%}", flush=True)
    if args.output:
        torch.save(model.state_dict(), args.output)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--classes", type=int, default=21, help="the background included")
    parser.add_argument("--output", type=Path, metavar="FILE", help="for the trained weights")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--lr", type=float)
    parser.add_argument("--quick", action="store_true", help="a small network and 48x48 crops")
    parser.set_defaults(**(QUICK if parser.parse_args().quick else FULL))
    try:
        train(parser.parse_args())
    except headrace.Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
