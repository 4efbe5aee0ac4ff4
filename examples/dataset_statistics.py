"""Each channel's exact mean and deviation over a folder of images, in shards.

    python examples/dataset_statistics.py --data DIR --shards 4
    torchrun --nproc-per-node 2 examples/dataset_statistics.py --data DIR --shards 4

Every shard counts how often each level occurs. Counts are integers, so the result is the same to
the last bit however the images are shared out.
"""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

import numpy as np

import headrace
from headrace import fn, pipeline_def
from headrace.feed import all_gather, all_reduce, reduce_scatter
from headrace.plugin.numpy import Loader


@pipeline_def(batch_size=32)
def images(root: Path):  # noqa: ANN201
    files, labels = fn.readers.file(file_root=root)
    return fn.transpose(fn.decoders.image(files), perm=[2, 0, 1]), labels[0]


def count(root: Path, shard: int, shards: int, most: int | None) -> dict[str, np.ndarray]:
    loader = Loader(images(root), rank=shard, world_size=shards, ragged={0: "list"})
    levels, classes = np.zeros((3, 256), np.int64), np.zeros(len(loader.class_names), np.int64)
    for _, (batch, labels) in zip(range(most or len(loader)), loader, strict=False):
        np.add.at(classes, labels, 1)
        for image in batch:
            levels += [np.bincount(plane.ravel(), minlength=256) for plane in image]
    return {"levels": levels, "classes": classes}


def statistics(args: argparse.Namespace, rank: int, ranks: int, group: Any) -> dict[str, Any]:
    own = range(rank * args.shards, (rank + 1) * args.shards)
    counts = [
        count(args.data, shard, ranks * args.shards, 2 if args.quick else None) for shard in own
    ]

    # One call sums both inputs, and gives every shard the totals.
    totals = all_reduce(counts, group=group)[0]
    mean = np.average(np.tile(np.arange(256), (3, 1)), 1, totals["levels"])
    variance = np.average((np.arange(256) - mean[:, None]) ** 2, 1, totals["levels"])

    # Or each shard gets the totals of some of the channels, works on those, and passes that on.
    parts = reduce_scatter([one["levels"] for one in counts], group=group)
    medians = [(2 * part.cumsum(1) < part.sum(1, keepdims=True)).sum(1) for part in parts]
    return {
        "images": int(totals["classes"].sum()),
        "smallest_class": int(totals["classes"].min()),
        "mean": mean.tolist(),
        "std": np.sqrt(variance).tolist(),
        "median": all_gather(medians, group=group)[0].tolist(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, required=True, metavar="DIR", help="of class folders")
    parser.add_argument("--shards", type=int, default=2, help="in each process")
    parser.add_argument("--quick", action="store_true", help="two batches of each shard")
    args = parser.parse_args()
    rank, ranks, group = 0, 1, None
    if "TORCHELASTIC_RUN_ID" in os.environ:
        from torch import distributed

        distributed.init_process_group("gloo")
        rank, ranks, group = (
            distributed.get_rank(),
            distributed.get_world_size(),
            distributed.group.WORLD,
        )
    try:
        result = statistics(args, rank, ranks, group)
    except headrace.Error as error:
        sys.exit(f"error: {error}")
    finally:
        if group:
            distributed.destroy_process_group()
    if rank == 0:
        print(json.dumps(result))


if __name__ == "__main__":
    main()
