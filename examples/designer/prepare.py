"""Writes what `make designer` shows: painted scenes, and a small network that tells them apart.

Its convolutions are random, and its last layer is fitted by least squares, which takes a second.
"""

import sys
from pathlib import Path

import numpy as np
from train import pipeline

import headrace.model as hm
from headrace.cli._scenes import write_scenes

RANDOM = np.random.default_rng(0)


def convolve(model: hm.Model, name: str, x: str, given: int, made: int, stride: int = 1) -> str:
    weight = RANDOM.normal(0, (2 / (9 * given)) ** 0.5, (made, given, 3, 3))
    model.set_weight(f"{name}.weight", weight.astype(np.float32))
    attributes = {"pads": [1] * 4, "strides": [stride] * 2}
    return model.add_node("Conv", [x, f"{name}.weight"], name=name, attributes=attributes).outputs[
        0
    ]


def features() -> hm.Model:
    model = hm.Model.new("scenes")
    model.add_input("image", "float32[batch,3,128,128]")

    def apply(op: str, scope: str, *inputs: str) -> str:
        return model.add_node(op, inputs, name=f"/{scope}/{op}").outputs[0]

    x, given = "image", 3
    for stage, width in enumerate((16, 32, 64), 1):
        down, block = f"stage{stage}/down", f"stage{stage}/residual"
        x = apply("Relu", down, convolve(model, f"/{down}/Conv", x, given, width, stride=2))
        inner = apply("Relu", block, convolve(model, f"/{block}/Conv", x, width, width))
        x = apply("Add", block, convolve(model, f"/{block}/Conv_1", inner, width, width), x)
        given = width
    model.add_node(
        "Flatten", [apply("GlobalAveragePool", "head", x)], ["features"], name="/head/Flatten"
    )
    model.add_output("features")
    return model


def main(folder: Path) -> None:
    if (folder / "scenes.onnx").exists():  # it may have been edited
        return
    write_scenes(folder / "scenes")
    classes = sorted(x.name for x in (folder / "scenes").iterdir())
    (folder / "labels.txt").write_text("\n".join(classes) + "\n")

    model = features()
    images, labels = (x.as_array() for x in pipeline(str(folder / "scenes"), batch_size=512).run())
    seen = np.c_[hm.run(model, images)["features"], np.ones(len(images))]
    wanted = 8 * np.eye(len(classes))[labels.ravel()]
    fitted = np.linalg.solve(seen.T @ seen + np.eye(seen.shape[1]), seen.T @ wanted)
    model.set_weight("head.weight", fitted[:-1].astype(np.float32))
    model.set_weight("head.bias", fitted[-1].astype(np.float32))
    model.add_node("Gemm", ["features", "head.weight", "head.bias"], ["scores"], name="/head/Gemm")
    model.add_output("scores")
    model.remove_output("features")
    model.save(folder / "scenes.onnx")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
