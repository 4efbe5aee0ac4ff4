"""Checks the arguments of iterators and Loaders."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from headrace._caller import warn
from headrace._engine import settings
from headrace._errors import ArgumentError
from headrace.plugin._epochs import LastBatchPolicy
from headrace.plugin._place import MOST_RANKS

if TYPE_CHECKING:
    from headrace import Pipeline


def no_pipeline(wanted: str, given: Any) -> ArgumentError:
    hint = " Call the function to get its pipeline." if callable(given) else ""
    return ArgumentError(f"{wanted}, not {type(given).__name__}.{hint}")


def one_pipeline(pipe: Pipeline) -> Pipeline:
    """A Loader's."""
    if not hasattr(pipe, "_built"):
        raise no_pipeline("A Loader takes one pipeline", pipe)
    if pipe.is_restored_from_checkpoint:
        raise ArgumentError(
            "A Loader keeps its own place, so its pipeline takes no `checkpoint`. Use the loader's "
            "state_dict() and load_state_dict()."
        )
    return pipe


def ranks(rank: Any, world_size: Any) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise ArgumentError("Give both rank and world_size, or neither.")
    world_size = settings.whole("world_size", world_size, 1, MOST_RANKS)
    return settings.whole("rank", 0 if rank is None else rank, 0, world_size - 1), world_size


def pipelines(given: Any) -> list[Pipeline]:
    pipes = list(given) if isinstance(given, Sequence) else [given]
    if not pipes:
        raise ArgumentError("pipelines is empty. Give a pipeline, or a list of them.")
    for pipe in pipes:
        # By interface rather than by class: anything that runs like a pipeline will do.
        if not hasattr(pipe, "run"):
            raise no_pipeline("pipelines takes pipelines", pipe)
    if len({id(pipe) for pipe in pipes}) < len(pipes):
        raise ArgumentError("pipelines holds one pipeline twice. Make one for each shard.")
    sizes = [pipe.max_batch_size for pipe in pipes]
    if len(set(sizes)) > 1:
        raise ArgumentError(f"The pipelines must share one batch_size, but have {sizes}.")
    return pipes


def names(given: Any, argument: str) -> list[str]:
    try:
        listed = [given] if isinstance(given, str) else list(given)
        distinct = len(set(listed)) == len(listed)
    except TypeError:
        distinct = False
    if not distinct:
        raise ArgumentError(f"{argument} must list a distinct name for each output: {given!r}.")
    return listed


def size(size: Any) -> int:
    try:
        # Truncated, since programs pass `samples / world_size`.
        count = -1 if size is None else int(size)
    except (TypeError, ValueError, OverflowError):
        count = 0
    if count == 0:
        raise ArgumentError(f"size must be a number of samples, or -1 if unknown, not {size!r}.")
    return count


def auto_reset(auto_reset: Any) -> bool:
    if auto_reset not in (True, "yes", False, "no", None):
        raise ArgumentError(
            f'auto_reset must be True or "yes", or else False, "no" or None, not {auto_reset!r}.'
        )
    return auto_reset in (True, "yes")


def policy(policy: Any, fill_last_batch: bool | None) -> LastBatchPolicy:
    if fill_last_batch is not None:
        chosen = LastBatchPolicy.FILL if fill_last_batch else LastBatchPolicy.PARTIAL
        warn(f"fill_last_batch is deprecated: pass last_batch_policy={chosen}.", DeprecationWarning)
        return chosen
    if not isinstance(policy, LastBatchPolicy):
        raise ArgumentError(
            f"last_batch_policy must be LastBatchPolicy.FILL, .DROP or .PARTIAL, not {policy!r}."
        )
    return policy
