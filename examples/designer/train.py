"""A training pipeline to look at: headrace design train.py:pipeline --arg root=FOLDER"""

from typing import Any

from headrace import fn, pipeline_def

MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]


@pipeline_def(batch_size=32, seed=1)
def pipeline(root: str, size: int = 128) -> Any:
    jpegs, labels = fn.readers.file(file_root=root, random_shuffle=True)
    images = fn.decoders.image(jpegs)
    images = fn.random_resized_crop(images, size=(size, size), random_area=[0.35, 1.0])
    images = fn.color_twist(images, saturation=fn.random.uniform(range=[0.5, 1.5]))
    images = fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), mean=MEAN, std=STD)
    return images, labels
