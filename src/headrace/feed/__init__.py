"""Queues into and out of a training loop, collectives over shards, and TensorBoard logs.

No framework is imported until it is asked for. The Keras callback is in `headrace.feed.keras`.
"""

from headrace.feed._collectives import all_gather, all_reduce, reduce_scatter
from headrace.feed._infeed import InfeedQueue
from headrace.feed._logger import TensorBoardLogger
from headrace.feed._outfeed import OutfeedQueue

__all__ = [
    "InfeedQueue",
    "OutfeedQueue",
    "TensorBoardLogger",
    "all_gather",
    "all_reduce",
    "reduce_scatter",
]
