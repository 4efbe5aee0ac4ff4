"""`@pipeline_def`."""

from __future__ import annotations

import contextlib
import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from headrace._caller import warn
from headrace._engine.pipeline import Pipeline
from headrace._errors import ArgumentError, nearest
from headrace._graph.conditionals.convert import conditionals, converted
from headrace._graph.conditionals.scopes import check_outputs

Factory = Callable[..., Pipeline]
_NO_DEBUG = "`debug` has no effect here. Use headrace.pipeline.experimental.pipeline_def for it."


@overload
def pipeline_def(fn: Callable[..., Any], **pipeline_kwargs: Any) -> Factory: ...
@overload
def pipeline_def(**pipeline_kwargs: Any) -> Callable[[Callable[..., Any]], Factory]: ...
def pipeline_def(
    fn: Callable[..., Any] | None = None,
    *,
    enable_conditionals: bool = False,
    **pipeline_kwargs: Any,
) -> Any:
    """Turn a function that builds a graph and returns its outputs into a maker of pipelines.

    `Pipeline`'s arguments may be given here, or with the function's own when it is called. A name
    that the function has too goes to the function.

    With `enable_conditionals=True`, a DataNode that holds a scalar for each sample can steer `if`,
    `and`, `or` and `not`, here and in the functions that this one calls. Each branch is computed
    for its own samples only. See `do_not_convert` for keeping a function as it is.
    """
    return maker(fn, pipeline_kwargs | {"enable_conditionals": enable_conditionals}, defined)


def defined(define: Callable[[Pipeline], None], **settings: Any) -> Pipeline:
    pipe = Pipeline(**settings)
    define(pipe)
    return pipe


def maker(
    fn: Callable[..., Any] | None, pipeline_kwargs: dict[str, Any], new: Factory, *more: str
) -> Any:
    """`new` takes a function that defines a pipeline, and the settings, which include `more`."""
    enable_conditionals = pipeline_kwargs.pop("enable_conditionals", False)
    settings = [*inspect.signature(Pipeline).parameters, *more]
    for name in pipeline_kwargs.keys() - settings:
        raise ArgumentError(f"A pipeline has no argument `{name}`.{nearest(name, settings)}")

    def decorate(define: Callable[..., Any]) -> Factory:
        parameters = inspect.signature(define).parameters
        open_ended = any(p.kind is p.VAR_KEYWORD for p in parameters.values())

        @functools.wraps(define)
        def make(*args: Any, **kwargs: Any) -> Pipeline:
            branching = kwargs.pop("enable_conditionals", enable_conditionals)
            if "debug" not in (*parameters, *settings) and kwargs.pop("debug", False):
                warn(_NO_DEBUG)
            ours = {key: kwargs.pop(key) for key in settings if key in kwargs.keys() - parameters}
            for name in () if open_ended else kwargs.keys() - parameters:
                shown = getattr(define, "__name__", "the function")
                raise ArgumentError(
                    f"Neither {shown} nor a pipeline has an argument `{name}`."
                    f"{nearest(name, [*parameters, *settings])}"
                )
            shared: dict[str, Any] = {"batch_size": kwargs.get("batch_size")}

            def fill(pipe: Pipeline) -> None:
                with pipe, conditionals() if branching else contextlib.nullcontext():
                    outputs = converted(define)(*args, **kwargs)
                    pipe.set_outputs(*(outputs if isinstance(outputs, tuple) else [outputs]))
                    check_outputs(pipe._graph_outputs)

            return new(fill, **shared | pipeline_kwargs | ours)

        make._is_pipeline_def = True  # type: ignore[attr-defined]
        return make

    return decorate if fn is None else decorate(fn)
