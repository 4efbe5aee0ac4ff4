"""When a reader looks for its data."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from headrace._operators.context import Context, Undetermined
from headrace._readers.order import Reader, ReaderOptions

T = TypeVar("T", bound=Reader)


def opened(ctx: Context, options: ReaderOptions, make: Callable[[], T]) -> T:
    """The operator's reader. With `lazy_init`, it is not made for the check on no samples."""
    if options.lazy_init and not len(ctx):
        raise Undetermined
    return ctx.once(make)
