"""Whether a pretrained model gives the same answers through headrace, DALI and Pillow.

DATA has folders of ImageNet's photographs, named by synset (n01440764). The model is downloaded
from Hugging Face, which takes timm. DALI runs in the Python that HEADRACE_DALI_PYTHON names.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import timm
import torch
from common import Report
from torch import Tensor
from torch.utils.data import DataLoader, Subset
from torchvision import transforms
from torchvision.datasets import ImageFolder

from headrace.cli import _arguments
from headrace.cli._bench.measure import evenly
from headrace.cli._terminal import print_json, print_table, say
from headrace.plugin.pytorch import from_torchvision

MODEL = "timm/resnet50.a1_in1k"
BATCH = 16
PAIRS = [
    ("from_torchvision", "Pillow"),
    ("headrace", "DALI"),
    ("headrace", "Pillow"),
    ("DALI", "Pillow"),
]


def stacked(loader: Iterable[tuple[Tensor, Tensor]]) -> Tensor:
    return torch.cat([images for images, _ in loader])


def from_pipeline(python: str, library: str, job: Report) -> Tensor:
    with tempfile.TemporaryDirectory(prefix="headrace-pretrained-") as scratch:
        job_file, output = Path(scratch, "job.json"), Path(scratch, "crops.npy")
        job_file.write_text(json.dumps(job))
        script = Path(__file__).with_name("centre_crops.py")
        subprocess.run([python, script, library, job_file, output], check=True)
        return torch.from_numpy(np.load(output)).permute(0, 3, 1, 2)


def run(data: Path, most: int) -> Report:
    model = timm.create_model(f"hf-hub:{MODEL}", pretrained=True).eval()
    config = timm.data.resolve_model_data_config(model)
    # The model's own transform, up to its bytes.
    resize, crop, *_ = timm.data.create_transform(**config).transforms
    folder = ImageFolder(data, transforms.Compose([resize, crop, transforms.PILToTensor()]))
    synsets = timm.data.ImageNetInfo().label_names()
    if strangers := sorted(set(folder.classes) - set(synsets)):
        sys.exit(f"error: the folder {strangers[0]!r} is not named for one of ImageNet's synsets.")
    dataset = Subset(folder, evenly(list(range(len(folder))), most))
    files, kinds = zip(*(folder.samples[index] for index in dataset.indices), strict=True)
    labels = torch.tensor([synsets.index(folder.classes[kind]) for kind in kinds])

    job = {"files": files, "resize": resize.size, "crop": crop.size[0]}
    crops = {
        "Pillow": stacked(DataLoader(dataset, BATCH)),
        "from_torchvision": stacked(from_torchvision(dataset, BATCH)),
        "headrace": from_pipeline(sys.executable, "headrace", job),
    }
    if python := os.environ.get("HEADRACE_DALI_PYTHON"):
        crops["DALI"] = from_pipeline(python, "nvidia.dali", job)

    normalise = transforms.Normalize(config["mean"], config["std"])
    with torch.inference_mode():
        chances = {
            name: torch.cat([model(normalise(x / 255)) for x in images.split(BATCH)]).softmax(1)
            for name, images in crops.items()
        }

    def accuracy(name: str) -> Report:
        hits = chances[name].topk(5).indices == labels[:, None]
        return {"top_1": hits[:, 0].sum().item(), "top_5": hits.sum().item()}

    def agreement(one: str, other: str) -> Report:
        levels = (crops[one].short() - crops[other]).abs()
        return {
            "same_answer": (chances[one].argmax(1) == chances[other].argmax(1)).sum().item(),
            "largest_change_of_a_probability": (chances[one] - chances[other]).abs().max().item(),
            "mean_pixel_difference": levels.sum().item() / levels.numel(),
            "largest_pixel_difference": levels.max().item(),
        }

    return {
        "images": len(files),
        "correct": {name: accuracy(name) for name in crops},
        "pairs": {" and ".join(pair): agreement(*pair) for pair in PAIRS if {*pair} <= {*crops}},
    }


def show(report: Report) -> None:
    def share(count: int) -> str:
        return f"{count} ({count / report['images']:.2%})"

    say(f"{MODEL} on {report['images']} images:")
    rows = [[name, *map(share, counts.values())] for name, counts in report["correct"].items()]
    print_table([["", "top-1", "top-5"], *rows], right=(1, 2))
    say()
    rows = [["", "same answer", "largest change of a probability", "pixels: mean", "largest"]]
    for pair, figures in report["pairs"].items():
        same, change, mean, largest = figures.values()
        rows.append([pair, share(same), f"{change:.3f}", f"{mean:.3f}", str(largest)])
    print_table(rows, right=range(1, 5))
    if "DALI" not in report["correct"]:
        say("DALI is left out, since HEADRACE_DALI_PYTHON is not set.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=_arguments.folder, metavar="DATA")
    parser.add_argument("--max-files", type=_arguments.count, default=1000, metavar="N")
    parser.add_argument("--json", action="store_true", help="print the report as JSON")
    args = parser.parse_args()
    (print_json if args.json else show)(run(args.data, args.max_files))
