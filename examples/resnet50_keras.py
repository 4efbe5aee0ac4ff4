"""Train ResNet-50 with Keras, on all of a machine's GPUs or on its CPU.

    python examples/resnet50_keras.py --data DIR --checkpoint run

DIR/train and DIR/val each have a folder of images for each class, as ImageNet has. If the folder
`run` has a checkpoint, training goes on from the end of its epoch.
"""

import argparse
import sys
from pathlib import Path

import keras
import tensorflow as tf

import headrace
from headrace import fn, pipeline_def
from headrace.feed.keras import TensorBoardCallback
from headrace.plugin.tf import Loader

NORMALISE = {
    "mean": [123.675, 116.28, 103.53],
    "std": [58.395, 57.12, 57.375],
    "output_layout": "HWC",
}
FULL = {"epochs": 90, "batch_size": 256, "side": 224, "width": 64, "lr": 0.1}
QUICK = {"epochs": 6, "batch_size": 16, "side": 32, "width": 8, "lr": 0.2}


@pipeline_def(seed=1)
def train_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(file_root=root)
    images = fn.resize(fn.decoders.image_random_crop(jpegs), size=(side, side))
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **NORMALISE), labels


@pipeline_def
def val_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(file_root=root)
    images = fn.resize(fn.decoders.image(jpegs), resize_shorter=side * 8 // 7)
    return fn.crop_mirror_normalize(images, crop=(side, side), **NORMALISE), labels


def resnet50(side: int, width: int, classes: int) -> keras.Model:
    layers = keras.layers

    def convolved(
        x: tf.Tensor, filters: int, size: int, stride: int = 1, gain: str = "ones"
    ) -> tf.Tensor:
        x = layers.Conv2D(
            filters, size, stride, "same", use_bias=False, kernel_initializer="he_normal"
        )(x)
        return layers.BatchNormalization(momentum=0.9, gamma_initializer=gain)(x)

    images = keras.Input([side, side, 3])
    x = layers.MaxPool2D(3, 2, "same")(keras.ops.relu(convolved(images, width, 7, 2)))
    for stage, blocks in enumerate([3, 4, 6, 3]):
        filters = width << stage
        for block in range(blocks):
            stride = 2 if stage and not block else 1
            y = keras.ops.relu(convolved(x, filters, 1))
            y = convolved(
                keras.ops.relu(convolved(y, filters, 3, stride)), 4 * filters, 1, gain="zeros"
            )
            x = keras.ops.relu(y + (x if block else convolved(x, 4 * filters, 1, stride)))
    return keras.Model(images, layers.Dense(classes)(layers.GlobalAveragePooling2D()(x)))


class Report(keras.callbacks.Callback):
    def __init__(self, loader: Loader, last_epoch: int | None) -> None:
        super().__init__()
        self.loader, self.last_epoch = loader, last_epoch

    def on_epoch_begin(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        if epoch == self.last_epoch:
            sys.exit()  # as an interruption would, this leaves the checkpoint in place
        self.loader.set_epoch(epoch)  # so that a resumed run gets the order that was due

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        print(f"epoch {epoch + 1}: loss {logs['loss']:.3f}; top-1 {logs['val_accuracy']:.1%}")


def train(args: argparse.Namespace) -> None:
    options = {"side": args.side, "batch_size": args.batch_size}
    loader = Loader(train_pipeline(args.data / "train", **options), shuffle=True, drop_last=True)
    val_loader = Loader(val_pipeline(args.data / "val", **options))
    if loader.class_names != val_loader.class_names or len(loader.class_names) < 2:
        sys.exit(f"error: train and val in {args.data} need the same two or more class folders.")

    keras.utils.set_random_seed(0)
    several = len(tf.config.list_logical_devices("GPU")) > 1
    steps, peak = args.epochs * len(loader), args.lr * args.batch_size / 256
    with (tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()).scope():
        model = resnet50(args.side, args.width, len(loader.class_names))
        rate = keras.optimizers.schedules.CosineDecay(
            peak / 100, steps - steps // 20, warmup_target=peak, warmup_steps=steps // 20
        )
        model.compile(
            keras.optimizers.SGD(rate, momentum=0.9, weight_decay=1e-4),
            keras.losses.SparseCategoricalCrossentropy(from_logits=True),
            metrics=["accuracy"],
        )
    callbacks = [Report(loader, args.stop_after)]
    if args.checkpoint:
        callbacks.append(keras.callbacks.BackupAndRestore(args.checkpoint, delete_checkpoint=False))
    if args.logs:
        callbacks.append(TensorBoardCallback(args.logs, loader))
    model.fit(
        loader.as_dataset(),
        validation_data=val_loader.as_dataset(),
        epochs=args.epochs,
        callbacks=callbacks,
        shuffle=False,
        verbose=0,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--checkpoint", metavar="DIR")
    parser.add_argument("--logs", metavar="DIR", help="for TensorBoard")
    parser.add_argument("--stop-after", type=int, metavar="EPOCH")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--batch-size", type=int, help="of all GPUs together")
    parser.add_argument("--lr", type=float, help="the learning rate for 256 images a step")
    parser.add_argument("--quick", action="store_true", help="narrow layers and 32x32 crops")
    parser.set_defaults(**(QUICK if parser.parse_args().quick else FULL))
    try:
        train(parser.parse_args())
    except headrace.Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
