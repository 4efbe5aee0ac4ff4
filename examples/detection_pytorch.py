"""Train a single-shot detector with PyTorch on COCO files, and score it with pycocotools.

    python examples/detection_pytorch.py --data DIR

DIR is laid out as COCO is: train2017, val2017, annotations/instances_train2017.json and
annotations/instances_val2017.json. The pipeline crops around the boxes, flips them with their
image and matches them to the anchors, so a batch is three dense tensors.
"""

import argparse
import contextlib
import io
import itertools
import sys
from pathlib import Path
from typing import Any

import torch
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from torch import Tensor, nn
from torchvision.ops import Conv2dNormActivation, batched_nms, box_convert

import headrace
from headrace import fn, pipeline_def
from headrace.plugin.pytorch import Loader

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
OFFSET_STDS = (0.1, 0.1, 0.2, 0.2)
# An anchor's size as a multiple of its level's, and its width over its height.
ANCHOR_SHAPES = list(itertools.product((1, 2**0.5), (0.5, 1, 2)))
FIRST_LEVEL = 3  # a cell of level n is 2**n pixels wide
FULL = {"epochs": 65, "batch_size": 32, "side": 320, "widths": (32, 64, 128, 256, 384, 384, 384)}
QUICK = {"epochs": 15, "batch_size": 16, "side": 64, "widths": (8, 16, 32, 32), "lr": 2e-2}


def annotations(root: Path, split: str) -> Path:
    return root / "annotations" / f"instances_{split}2017.json"


def read(root: Path, split: str, **options: Any) -> Any:
    files = {"file_root": root / f"{split}2017", "annotations_file": annotations(root, split)}
    return fn.readers.coco(**files, ratio=True, ltrb=True, clip_boxes=True, **options)


@pipeline_def(seed=1)
def train_pipeline(root: Path, side: int, anchors: list[float]):  # noqa: ANN201
    jpegs, boxes, labels = read(root, "train", skip_empty=True, include_iscrowd=False)
    start, size, boxes, labels = fn.random_bbox_crop(
        boxes,
        labels,
        bbox_layout="xyXY",
        scaling=(0.3, 1.0),
        aspect_ratio=(0.5, 2.0),
        thresholds=(0, 0.1, 0.3, 0.5, 0.7, 0.9),
    )
    # Boxes are drawn on the image as it is stored, whatever its EXIF tag says.
    images = fn.decoders.image_slice(jpegs, start, size, adjust_orientation=False)
    images = fn.color_twist(
        fn.resize(images, size=(side, side)),
        brightness=fn.random.uniform(range=(0.8, 1.2)),
        contrast=fn.random.uniform(range=(0.6, 1.4)),
        saturation=fn.random.uniform(range=(0.6, 1.4)),
    )
    mirror = fn.random.coin_flip()
    images = fn.crop_mirror_normalize(images, mirror=mirror, mean=MEAN, std=STD)
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=mirror)
    offsets, labels = fn.box_encoder(boxes, labels, anchors=anchors, offset=True, stds=OFFSET_STDS)
    return images, offsets, labels


@pipeline_def
def val_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, _, _, ids = read(root, "val", image_ids=True)
    images = fn.resize(fn.decoders.image(jpegs, adjust_orientation=False), size=(side, side))
    return fn.crop_mirror_normalize(images, mean=MEAN, std=STD), ids[0]


def make_anchors(side: int, levels: int) -> Tensor:
    """Centres and sizes as shares of the image, in the order of the detector's outputs."""
    anchors = []
    for level in range(FIRST_LEVEL, levels + 1):
        cells, size = -(-side // 2**level), 2 * 2**level / side
        for y, x, (scale, ratio) in itertools.product(range(cells), range(cells), ANCHOR_SHAPES):
            extents = size * scale * ratio**0.5, size * scale / ratio**0.5
            anchors.append([(x + 0.5) / cells, (y + 0.5) / cells, *extents])
    return torch.tensor(anchors)


class Detector(nn.Module):
    """Gives four offsets and a score for each class, at each anchor. Class 0 is the background."""

    def __init__(self, classes: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(Conv2dNormActivation(a, b, stride=2), Conv2dNormActivation(b, b))
            for a, b in itertools.pairwise((3, *widths))
        )
        self.heads = nn.ModuleList(
            nn.Conv2d(width, len(ANCHOR_SHAPES) * (4 + classes), 3, padding=1)
            for width in widths[FIRST_LEVEL - 1 :]
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        levels = [x := stage(x) for stage in self.stages][FIRST_LEVEL - 1 :]
        maps = [head(level).flatten(2) for head, level in zip(self.heads, levels, strict=True)]
        rows = torch.cat(maps, 2).transpose(1, 2).unflatten(2, (len(ANCHOR_SHAPES), -1))
        return rows.flatten(1, 2).tensor_split([4], dim=2)


def multibox_loss(guessed: Tensor, scores: Tensor, offsets: Tensor, labels: Tensor) -> Tensor:
    """The anchors with a box count, and three times as many of the worst others."""
    matched = labels > 0
    errors = nn.functional.cross_entropy(scores.transpose(1, 2), labels, reduction="none")
    places = errors.detach().masked_fill(matched, -1).argsort(descending=True).argsort()
    counted = matched | (places < 3 * matched.sum(1, keepdim=True))
    misplaced = nn.functional.smooth_l1_loss(guessed[matched], offsets[matched], reduction="sum")
    return (errors[counted].sum() + misplaced) / matched.sum().clamp(min=1)


def detections(
    offsets: Tensor, scores: Tensor, anchors: Tensor
) -> list[tuple[list[float], int, float]]:
    """One image's boxes (x, y, width and height, as shares), with classes from 0 and scores."""
    chances = scores.softmax(1)[:, 1:]
    best, where = chances.flatten().topk(min(400, chances.numel()))
    rows, classes = torch.unravel_index(where, chances.shape)
    moves, sizes = (offsets[rows] * offsets.new_tensor(OFFSET_STDS)).chunk(2, 1)
    centres, extents = anchors[rows].chunk(2, 1)
    boxes = torch.cat([centres + moves * extents, extents * sizes.exp()], 1)
    boxes = box_convert(boxes, "cxcywh", "xyxy").clamp(0, 1)
    kept = batched_nms(boxes, best, classes, 0.5)[:100]
    columns = box_convert(boxes, "xyxy", "xywh"), classes, best
    return list(zip(*(column[kept].tolist() for column in columns), strict=True))


@torch.no_grad()
def validate(model: nn.Module, loader: Loader, anchors: Tensor, file: Path) -> str:
    model.eval()
    with contextlib.redirect_stdout(io.StringIO()):  # pycocotools prints at every step
        truth, found = COCO(file), []
        # The reader numbers the classes along the file's list of categories.
        categories = [category["id"] for category in truth.dataset["categories"]]
        for images, ids in loader:
            outputs = model(images.to(anchors.device))
            for image_id, offsets, scores in zip(ids.tolist(), *outputs, strict=True):
                size = [truth.imgs[image_id][key] for key in ("width", "height")] * 2
                for shares, kind, score in detections(offsets, scores, anchors):
                    box = [share * whole for share, whole in zip(shares, size, strict=True)]
                    keys = {"image_id": image_id, "category_id": categories[kind]}
                    found.append({**keys, "bbox": box, "score": score})
        scoring = COCOeval(truth, truth.loadRes(found), "bbox")
        scoring.evaluate()
        scoring.accumulate()
        scoring.summarize()
    model.train()
    return f"AP {scoring.stats[0]:.1%}, AP50 {scoring.stats[1]:.1%}"


def train(args: argparse.Namespace) -> None:
    anchors = make_anchors(args.side, len(args.widths))
    edges = box_convert(anchors, "cxcywh", "xyxy").flatten().tolist()
    options = {"root": args.data, "side": args.side, "batch_size": args.batch_size}
    loader = Loader(train_pipeline(anchors=edges, **options), shuffle=True)
    val_loader = Loader(val_pipeline(**options))
    if loader.class_names != val_loader.class_names:
        sys.exit("error: both annotation files must list the same categories, in the same order.")

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    model = Detector(len(loader.class_names), args.widths).to(device)
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, args.lr, args.epochs * len(loader))

    for epoch in range(1, args.epochs + 1):
        total = 0.0
        for batch in loader:
            images, offsets, labels = (tensor.to(device) for tensor in batch)
            loss = multibox_loss(*model(images), offsets, labels.long())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item()
        line = f"epoch {epoch}: loss {total / len(loader):.3f}"
        if epoch % 5 == 0 or epoch == args.epochs:
            file = annotations(args.data, "val")
            line += f"; {validate(model, val_loader, anchors.to(device), file)}"
        print(line, flush=True)
    if args.output:
        torch.save(model.state_dict(), args.output)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--output", type=Path, metavar="FILE", help="for the trained weights")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--lr", type=float, default=2e-3)
    parser.add_argument("--quick", action="store_true", help="a small network and 64x64 crops")
    parser.set_defaults(**(QUICK if parser.parse_args().quick else FULL))
    try:
        train(parser.parse_args())
    except headrace.Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
