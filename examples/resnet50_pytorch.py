"""Train ResNet-50 with PyTorch, in one process or in several.

    python examples/resnet50_pytorch.py --data DIR --checkpoint run.pt
    torchrun --nproc-per-node 4 examples/resnet50_pytorch.py --data DIR --checkpoint run.pt

DIR/train and DIR/val each have a folder of images for each class, as ImageNet has. If the
checkpoint exists, the run goes on from it, even in mid-epoch and with another number of processes.
"""

import argparse
import math
import os
import sys
from pathlib import Path

import torch
from torch import distributed, nn

import headrace
from headrace import fn, pipeline_def
from headrace.plugin.pytorch import Loader

MEAN = [123.675, 116.28, 103.53]
STD = [58.395, 57.12, 57.375]
FULL = {"epochs": 90, "batch_size": 128, "side": 224, "width": 64, "lr": 0.1}
QUICK = {"epochs": 6, "batch_size": 16, "side": 32, "width": 8, "lr": 0.2}


# Neither pipeline mentions ranks: the Loader shares each epoch among them.
@pipeline_def(seed=1)
def train_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(file_root=root)
    images = fn.decoders.image_random_crop(jpegs, random_area=[0.08, 1.0])
    images = fn.resize(images, size=(side, side))
    images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), mean=MEAN, std=STD)
    return images, labels[0]


@pipeline_def
def val_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(file_root=root)
    images = fn.resize(fn.decoders.image(jpegs), resize_shorter=side * 8 // 7)
    return fn.crop_mirror_normalize(images, crop=(side, side), mean=MEAN, std=STD), labels[0]


def convolved(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs))


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        narrow = convolved(inputs, width, 1), nn.ReLU(), convolved(width, width, 3, stride)
        self.body = nn.Sequential(*narrow, nn.ReLU(), last := convolved(width, 4 * width, 1))
        self.skip = (
            nn.Identity() if inputs == 4 * width else convolved(inputs, 4 * width, 1, stride)
        )
        nn.init.zeros_(last[1].weight)  # each block starts as the identity

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.relu(self.body(x) + self.skip(x))


def resnet50(width: int, classes: int) -> nn.Module:
    layers, inputs = [convolved(3, width, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, 1)], width
    for stage, blocks in enumerate([3, 4, 6, 3]):
        for block in range(blocks):
            layers.append(Bottleneck(inputs, width << stage, 2 if stage and not block else 1))
            inputs = 4 * width << stage
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(inputs, classes))


def say(line: str) -> None:
    if not distributed.is_initialized() or distributed.get_rank() == 0:
        print(line, flush=True)


def summed(figures: torch.Tensor) -> list[float]:
    """Over all ranks."""
    if distributed.is_initialized():
        distributed.all_reduce(figures)
    return figures.tolist()


@torch.no_grad()
def validate(model: nn.Module, loader: Loader, device: torch.device) -> str:
    """No image is repeated to fill a batch, so the figures are exact with any number of ranks."""
    model.eval()
    counts = torch.zeros(3, dtype=torch.int64, device=device)
    for images, labels in loader:
        scores = model(images.to(device))
        hits = scores.topk(min(5, scores.shape[1])).indices == labels.to(device)[:, None]
        counts[0] += len(labels)
        counts[1] += hits[:, 0].sum()
        counts[2] += hits.sum()
    model.train()
    seen, first, among_five = summed(counts)
    return f"top-1 {first / seen:.1%} and top-5 {among_five / seen:.1%} of {seen} images"


class Run:
    """All that a checkpoint holds."""

    def __init__(self, model: nn.Module, loader: Loader, path: Path | None) -> None:
        self.optimizer = torch.optim.SGD(model.parameters(), momentum=0.9, weight_decay=1e-4)
        self.parts = {"model": model, "optimizer": self.optimizer, "loader": loader}
        self.path = path
        self.epochs = 0.0
        if path and path.exists():
            saved = torch.load(path, map_location="cpu")
            # The loader comes first, since it refuses other data with a clear message.
            for name, part in reversed(self.parts.items()):
                part.load_state_dict(saved[name])
            self.epochs = saved["epochs"]
            say(f"resumed after {self.epochs:.2f} epochs")

    def save(self) -> None:
        # The loader's state is the same on all ranks, so the first saves for all.
        if self.path and (not distributed.is_initialized() or distributed.get_rank() == 0):
            states = {name: part.state_dict() for name, part in self.parts.items()}
            partial = self.path.with_name(f"{self.path.name}.partial")
            partial.parent.mkdir(parents=True, exist_ok=True)
            torch.save({**states, "epochs": self.epochs}, partial)
            partial.replace(self.path)  # so that a kill never leaves half a checkpoint

    def step(self, loss: torch.Tensor, rate: float) -> None:
        self.optimizer.param_groups[0]["lr"] = rate
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()


def schedule(done: float) -> float:
    """The share of the learning rate, by the share of the run: a warm-up, then half a cosine."""
    return min(1, 0.01 + done / 0.05) * (1 + math.cos(math.pi * done)) / 2


def train(args: argparse.Namespace, device: torch.device) -> None:
    options = {"side": args.side, "batch_size": args.batch_size}
    loader = Loader(train_pipeline(args.data / "train", **options), shuffle=True, drop_last=True)
    val_loader = Loader(val_pipeline(args.data / "val", **options))
    if loader.class_names != val_loader.class_names or len(loader.class_names) < 2:
        sys.exit(f"error: train and val in {args.data} need the same two or more class folders.")

    torch.manual_seed(0)
    classes = len(loader.class_names)
    model = resnet50(args.width, classes)
    run = Run(model.to(device), loader, args.checkpoint)
    ranks = distributed.get_world_size() if distributed.is_initialized() else 1
    network = nn.parallel.DistributedDataParallel(model) if ranks > 1 else model
    peak, steps = args.lr * args.batch_size * ranks / 256, 0

    for epoch in range(loader.epoch, args.epochs):
        totals = torch.zeros(2, dtype=torch.float64, device=device)
        for images, labels in loader:
            with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
                scores = network(images.to(device))
                loss = nn.functional.cross_entropy(scores, labels.to(device).long())
            run.step(loss, peak * schedule(run.epochs / args.epochs))
            totals[0] += len(labels)
            totals[1] += len(labels) * loss.detach()
            run.epochs += 1 / len(loader)
            steps += 1
            if steps % args.save_every == 0 or steps == args.max_steps:
                run.save()
            if steps == args.max_steps:
                say(f"stopped after {run.epochs:.2f} epochs")
                return
        seen, total = summed(totals)
        accuracy = validate(model, val_loader, device)
        say(f"epoch {epoch + 1}: loss {total / seen:.3f} on {seen:.0f} images; {accuracy}")
        run.save()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--checkpoint", type=Path, metavar="FILE")
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    parser.add_argument("--max-steps", type=int, help="save and stop after this many more")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--batch-size", type=int, help="of each process")
    parser.add_argument("--lr", type=float, help="the learning rate for 256 images a step")
    parser.add_argument("--quick", action="store_true", help="narrow layers and 32x32 crops")
    parser.set_defaults(**(QUICK if parser.parse_args().quick else FULL))
    args = parser.parse_args()
    if args.save_every < 1:
        parser.error("--save-every must be 1 or more")

    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("nccl" if device.type == "cuda" else "gloo")
    try:
        train(args, device)
    except headrace.Error as error:
        sys.exit(f"error: {error}")
    finally:
        if distributed.is_initialized():
            distributed.destroy_process_group()


if __name__ == "__main__":
    main()
