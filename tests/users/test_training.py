"""The examples that train, in their quick modes. They must learn, and resume."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support.feeding import read_events
from support.frameworks import torchrun
from support.photos import reference

EXAMPLES = Path(__file__).parents[2] / "examples"


def output(name, *arguments, ranks=1):
    command = [*(torchrun(ranks) if ranks > 1 else [sys.executable]), EXAMPLES / name, *arguments]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=400)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def epochs(text):
    """For each epoch by its number, the first percentage of its line."""
    return {
        int(n): float(x) for n, x in re.findall(r"^epoch (\d+):.*? ([\d.]+)%", text, re.MULTILINE)
    }


@pytest.fixture(scope="module")
def shapes(tmp_path_factory):
    output("make_shapes.py", folder := tmp_path_factory.mktemp("shapes"))
    return folder


@pytest.mark.torch
def test_resnet50_in_pytorch_resumes_in_mid_epoch_with_fewer_ranks(shapes, tmp_path):
    run = (
        "resnet50_pytorch.py",
        "--quick",
        "--data",
        shapes / "classes",
        "--checkpoint",
        tmp_path / "run.pt",
    )

    first, second = output(*run, "--max-steps", 8, ranks=2), output(*run)

    assert "on 192 images" in first and "of 45 images" in first
    assert "resumed after 1.33 epochs" in second and "on 128 images" in second
    assert list(epochs(second)) == [2, 3, 4, 5, 6]
    assert epochs(second)[6] > 65  # by chance, 33


@pytest.mark.parametrize(
    "framework",
    [
        pytest.param("keras", marks=pytest.mark.tensorflow),
        pytest.param("mxnet", marks=pytest.mark.mxnet),
    ],
)
def test_resnet50_resumes_after_an_epoch(shapes, tmp_path, framework):
    run = (
        f"resnet50_{framework}.py",
        "--quick",
        "--data",
        shapes / "classes",
        "--checkpoint",
        tmp_path / "run",
    )
    logs = ["--logs", tmp_path / "logs"] * (framework == "keras")

    first, second = epochs(output(*run, "--stop-after", 1)), epochs(output(*run, *logs))

    assert (list(first), min(second)) == ([1], 2)
    assert second[max(second)] > 65
    assert not logs or "input/samples_per_second" in read_events(logs[1])


@pytest.mark.torch
def test_segmentation(shapes):
    scores = epochs(
        output("segmentation_pytorch.py", "--quick", "--data", shapes / "masks", "--classes", 4)
    )

    assert scores[max(scores)] > 70  # masks that were moved apart from their images would not do


@pytest.mark.torch
def test_detection(shapes):
    text = output("detection_pytorch.py", "--quick", "--data", shapes / "coco")

    assert epochs(text)[15] > 25, text


@pytest.mark.parametrize(
    ("ranks", "shards"), [(1, 1), (1, 5), pytest.param(2, 2, marks=pytest.mark.torch)]
)
def test_statistics_are_exact_in_any_number_of_shards(photos, ranks, shards):
    images = [reference(path.read_bytes()) for path in photos.rglob("*.jpg")]
    pixels = np.concatenate([image.reshape(-1, 3) for image in images]).astype(float)

    got = json.loads(
        output(
            "dataset_statistics.py", "--data", photos, "--shards", shards, "--quick", ranks=ranks
        )
    )

    assert (got["images"], got["smallest_class"]) == (24, 8)
    np.testing.assert_allclose([got["mean"], got["std"]], [pixels.mean(0), pixels.std(0)], 1e-10)
    assert got["median"] == np.quantile(pixels, 0.5, axis=0, method="lower").tolist()


@pytest.mark.torch
def test_a_trained_model_gives_the_same_predictions_when_served(shapes, tmp_path):
    text = output(
        "train_and_serve.py", "--data", shapes / "classes", "--output", tmp_path / "m.onnx"
    )

    assert float(re.search(r"validation: ([\d.]+)%", text)[1]) > 80
    same, total, gap = re.search(r"served: (\d+) of (\d+) the same, within (\S+)", text).groups()
    assert same == total and float(gap) < 1e-4
