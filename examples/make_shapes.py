"""Paint a small data set of coloured shapes, for trying the examples with no data at hand.

    python examples/make_shapes.py shapes

It writes three forms, each with a part for training and one for validation:

    shapes/classes   a folder of JPEGs for each class
    shapes/masks     JPEGs, and PNGs that hold each pixel's class
    shapes/coco      JPEGs, and their boxes in COCO's format
"""

import argparse
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

# Each class is a regular polygon, with its number of corners and its colour.
CLASSES = {"disc": (40, (220, 50, 40)), "square": (4, (40, 190, 60)), "wedge": (3, (50, 80, 230))}
PALETTE = [0, 0, 0, *(level for _, colour in CLASSES.values() for level in colour)]

Object = tuple[int, list[float]]  # a label from 1, and a box as x, y, width and height


def paint(
    rng: np.random.Generator, labels: list[int], radii: tuple[float, float]
) -> tuple[Image.Image, Image.Image, list[Object]]:
    """An image, its mask and its objects. `radii` are shares of the shorter side."""
    size = rng.integers(96, 160, 2)
    blotches = Image.fromarray(rng.integers(70, 170, (6, 6, 3), np.uint8))
    image = blotches.resize(tuple(size), Image.Resampling.BICUBIC)
    mask = Image.new("P", image.size)
    mask.putpalette(PALETTE)
    objects, taken = [], []
    for label in labels:
        corners, colour = list(CLASSES.values())[label - 1]
        radius = rng.uniform(*radii) * size.min()
        centre = rng.uniform(radius, size - radius)
        if any(np.hypot(*(centre - other)) < radius + reach for other, reach in taken):
            continue
        taken.append((centre, radius))
        angles = rng.uniform(0, np.pi) + np.linspace(0, 2 * np.pi, corners, endpoint=False)
        points = centre + radius * np.stack([np.cos(angles), np.sin(angles)], 1)
        shade = tuple(np.clip(colour + rng.integers(-30, 30, 3), 0, 255))
        ImageDraw.Draw(image).polygon(points.ravel().tolist(), shade)
        ImageDraw.Draw(mask).polygon(points.ravel().tolist(), label)
        objects.append((label, [*points.min(0), *np.ptp(points, axis=0)]))
    return image, mask, objects


def made(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write(root: Path, split: str, count: int, rng: np.random.Generator) -> None:
    names = list(CLASSES)
    images, annotations = [], []
    for number in range(count):
        name, kind = f"{number:05}.jpg", number % len(names)
        image, _, _ = paint(rng, [kind + 1], (0.3, 0.5))
        image.save(made(root / "classes" / split / names[kind] / name), quality=90)

        image, mask, objects = paint(rng, rng.integers(1, len(names) + 1, 4).tolist(), (0.14, 0.3))
        image.save(made(root / "masks" / split / "images" / name), quality=90)
        mask.save(made(root / "masks" / split / "masks" / name).with_suffix(".png"))
        image.save(made(root / "coco" / f"{split}2017" / name), quality=90)
        size = {"width": image.width, "height": image.height}
        images.append({"id": number, "file_name": name, **size})
        for label, box in objects:
            ids = {"id": len(annotations) + 1, "image_id": number, "category_id": 10 * label}
            annotations.append({**ids, "bbox": box, "area": box[2] * box[3], "iscrowd": 0})

    # As in COCO itself, the categories' ids have gaps.
    categories = [{"id": 10 * label, "name": name} for label, name in enumerate(names, 1)]
    document = {"info": {}, "images": images, "annotations": annotations, "categories": categories}
    file = made(root / "coco" / "annotations" / f"instances_{split}2017.json")
    file.write_text(json.dumps(document))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    folder, rng = parser.parse_args().folder, np.random.default_rng(0)
    write(folder, "train", 192, rng)
    write(folder, "val", 45, rng)


if __name__ == "__main__":
    main()
