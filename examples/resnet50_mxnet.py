"""Train ResNet-50 with MXNet's Gluon.

    python examples/resnet50_mxnet.py --data DIR --checkpoint run

DIR/train and DIR/val each have a folder of images for each class, as ImageNet has. If the folder
`run` has a checkpoint, training goes on from the end of its epoch.
"""

import argparse
import math
import shutil
import sys
from pathlib import Path

import mxnet as mx
from mxnet import autograd, gluon
from mxnet.gluon.model_zoo import vision

import headrace
from headrace import fn, pipeline_def
from headrace.plugin.mxnet import DALIGluonIterator, LastBatchPolicy

NORMALISE = {"mean": [123.675, 116.28, 103.53], "std": [58.395, 57.12, 57.375]}
FULL = {"epochs": 90, "batch_size": 128, "side": 224, "width": 64, "lr": 0.1}
QUICK = {"epochs": 6, "batch_size": 16, "side": 32, "width": 8, "lr": 0.2}


@pipeline_def(seed=1)
def train_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(
        file_root=root, shuffle_after_epoch=True, pad_last_batch=True, name="Reader"
    )
    images = fn.resize(fn.decoders.image_random_crop(jpegs), size=(side, side))
    return fn.crop_mirror_normalize(images, mirror=fn.random.coin_flip(), **NORMALISE), labels[0]


@pipeline_def
def val_pipeline(root: Path, side: int):  # noqa: ANN201
    jpegs, labels = fn.readers.file(file_root=root, pad_last_batch=True, name="Reader")
    images = fn.resize(fn.decoders.image(jpegs), resize_shorter=side * 8 // 7)
    return fn.crop_mirror_normalize(images, crop=(side, side), **NORMALISE), labels[0]


def resnet50(width: int, classes: int, device: mx.Context) -> gluon.HybridBlock:
    channels = [width, *(width * 4 << stage for stage in range(4))]
    model = vision.ResNetV1(vision.BottleneckV1, [3, 4, 6, 3], channels, classes)
    for stage in model.features[4:8]:  # each block starts as the identity
        for block in stage:
            block.body[-1].gamma.init = mx.init.Zero()
    model.initialize(mx.init.MSRAPrelu(), device)
    model.hybridize()
    return model


def save(
    folder: Path, epoch: int, model: gluon.Block, trainer: gluon.Trainer, batches: DALIGluonIterator
) -> None:
    """Under its final name only once it is whole, so that a kill never leaves half of one."""
    (partial := folder / "partial").mkdir(parents=True, exist_ok=True)
    model.save_parameters(str(partial / "model"))
    trainer.save_states(str(partial / "trainer"))
    (partial / "pipeline").write_bytes(batches.checkpoints()[0])
    partial.rename(folder / f"epoch{epoch:04}")
    for old in sorted(folder.glob("epoch*"))[:-1]:
        shutil.rmtree(old)


def train(args: argparse.Namespace) -> None:
    saved = max(args.checkpoint.glob("epoch*"), default=None) if args.checkpoint else None
    options = {"side": args.side, "batch_size": args.batch_size}
    place = saved and (saved / "pipeline").read_bytes()
    pipe = train_pipeline(args.data / "train", checkpoint=place, **options)
    batches = DALIGluonIterator(pipe, reader_name="Reader", last_batch_policy=LastBatchPolicy.DROP)
    val_batches = DALIGluonIterator(
        val_pipeline(args.data / "val", **options),
        reader_name="Reader",
        last_batch_policy=LastBatchPolicy.PARTIAL,
    )
    if batches.class_names != val_batches.class_names or len(batches.class_names) < 2:
        sys.exit(f"error: train and val in {args.data} need the same two or more class folders.")

    mx.random.seed(0)
    device = mx.gpu() if mx.context.num_gpus() else mx.cpu()
    model = resnet50(args.width, len(batches.class_names), device)
    trainer = gluon.Trainer(model.collect_params(), "sgd", {"momentum": 0.9, "wd": 1e-4})
    if saved:
        model.load_parameters(str(saved / "model"), device)
        trainer.load_states(str(saved / "trainer"))
    cross_entropy, peak = gluon.loss.SoftmaxCrossEntropyLoss(), args.lr * args.batch_size / 256

    for epoch in range(int(saved.name[5:]) if saved else 0, args.stop_after or args.epochs):
        loss, accuracy = mx.metric.Loss(), mx.metric.Accuracy()
        for step, ((images, labels),) in enumerate(batches):
            done = (epoch + step / len(batches)) / args.epochs  # a warm-up, then half a cosine
            trainer.set_learning_rate(
                peak * min(1, 0.01 + 20 * done) * math.cos(math.pi * done / 2) ** 2
            )
            with autograd.record():
                losses = cross_entropy(
                    model(images.as_in_context(device)), labels.astype("f").as_in_context(device)
                )
            losses.backward()
            trainer.step(len(labels))
            loss.update(None, losses)
        for ((images, labels),) in val_batches:
            accuracy.update(labels, model(images.as_in_context(device)))
        print(f"epoch {epoch + 1}: loss {loss.get()[1]:.3f}; top-1 {accuracy.get()[1]:.1%}")
        if args.checkpoint:
            save(args.checkpoint, epoch + 1, model, trainer, batches)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR")
    parser.add_argument("--checkpoint", type=Path, metavar="DIR")
    parser.add_argument("--stop-after", type=int, metavar="EPOCH")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--batch-size", type=int)
    parser.add_argument("--lr", type=float, help="the learning rate for 256 images a step")
    parser.add_argument("--quick", action="store_true", help="narrow layers and 32x32 crops")
    parser.set_defaults(**(QUICK if parser.parse_args().quick else FULL))
    try:
        train(parser.parse_args())
    except headrace.Error as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
