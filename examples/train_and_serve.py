"""Train a classifier, export it with its preprocessing, serve it, and ask the server.

    python examples/train_and_serve.py --data DIR

DIR/train and DIR/val each have a folder of JPEGs for each class.
"""

import argparse
import json
import subprocess
import sys
import urllib.request
from pathlib import Path

import torch
from torch import nn

import headrace
from headrace import fn, pipeline_def
from headrace.data_node import DataNode
from headrace.plugin.pytorch import Loader

SIDE, BATCH = 32, 16


def prepare(jpegs: DataNode) -> DataNode:
    """The one definition, for training, validation and serving."""
    images = fn.resize(fn.decoders.image(jpegs), resize_shorter=SIDE)
    return fn.crop_mirror_normalize(images, crop=(SIDE, SIDE), mean=128, std=64)


@pipeline_def(batch_size=BATCH, seed=1)
def from_files(root: Path, augment: bool = False):  # noqa: ANN201
    jpegs, labels = fn.readers.file(file_root=root)
    images = prepare(jpegs)
    return fn.flip(images, horizontal=fn.random.coin_flip()) if augment else images, labels[0]


@pipeline_def(batch_size=BATCH)
def from_requests():  # noqa: ANN201
    return prepare(fn.external_source(name="image"))


def train(root: Path, epochs: int) -> nn.Module:
    loader = Loader(from_files(root, augment=True), shuffle=True)
    layers = nn.Conv2d(3, 16, 3, 2), nn.BatchNorm2d(16), nn.ReLU(), nn.AdaptiveMaxPool2d(1)
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(16, len(loader.class_names)))
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(epochs):
        for images, labels in loader:
            optimiser.zero_grad()
            nn.functional.cross_entropy(model(images), labels.long()).backward()
            optimiser.step()
    return model.eval()


def ask(url: str, file: Path) -> list[float]:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(url, file.read_bytes()) as reply:
        return json.load(reply)["outputs"][0]["data"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--output", type=Path, default=Path("classifier.onnx"))
    parser.add_argument("--epochs", type=int, default=5)
    args = parser.parse_args()

    torch.manual_seed(1)
    model = train(args.data / "train", args.epochs)
    with torch.no_grad():
        steps = [(model(x), y) for x, y in Loader(from_files(args.data / "val"), shuffle=False)]
    scores, labels = map(torch.cat, zip(*steps, strict=True))
    print(f"validation: {(scores.argmax(1) == labels).float().mean():.1%} correct")

    report = headrace.export(from_requests(), args.output, model, sample=args.data / "val")
    print(f"exported {report.path}, within {report.relative:.2%} of the pipeline")

    command = [sys.executable, "-m", "headrace", "serve", args.output, "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            started = json.loads(server.stdout.readline())
            url = f"{started['http']}/v2/models/{started['model']}/infer"
            files = sorted(x for x in (args.data / "val").glob("*/*") if x.is_file())
            served = torch.tensor([ask(url, file) for file in files])
        finally:
            server.terminate()
    same = (served.argmax(1) == scores.argmax(1)).sum()
    print(f"served: {same} of {len(files)} the same, within {(served - scores).abs().max():.1e}")


if __name__ == "__main__":
    main()
