"""The transforms that run as Python."""

from __future__ import annotations

import contextlib
import copy
import functools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.utils import _pytree as pytree

from headrace._errors import ArgumentError, DataError
from headrace._graph.calls import call
from headrace._graph.nodes import DataNode
from headrace._operators.context import Context
from headrace._operators.schema import Operator
from headrace._operators.users import calling
from headrace._tape.batch import Array, Batch
from headrace._tape.foreign import as_array
from headrace.plugin.pytorch._torchvision.images import Form, Images
from headrace.plugin.pytorch._torchvision.workers import Workers


class TrialFailed(ArgumentError):
    """A transform raised on the sample that it was tried on."""


def name_of(transform: Any) -> str:
    name = getattr(transform, "__name__", type(transform).__name__)
    inner = getattr(transform, "lambd", None) if name == "Lambda" else None
    return f"Lambda({name_of(inner)})" if inner else name


def try_on(transform: Callable[[Any], Any], sample: Any) -> Any:
    try:
        return transform(copy.deepcopy(sample))
    except Exception as error:
        summary = f"{name_of(transform)} raised {type(error).__name__}: {error}"
        raise TrialFailed(summary) from error


@contextlib.contextmanager
def trial() -> Iterator[Callable[[], bool]]:
    """Undoes all draws from the global generators. It gives a test of whether there were any."""
    torchs, pythons, numpys = torch.get_rng_state(), random.getstate(), np.random.get_state()  # noqa: NPY002

    def drew() -> bool:
        same = map(np.array_equal, numpys, np.random.get_state())  # noqa: NPY002
        return not (
            all(same) and pythons == random.getstate() and torchs.equal(torch.get_rng_state())
        )

    try:
        yield drew
    finally:
        torch.set_rng_state(torchs)
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002


def leaves_of(value: Any) -> tuple[list[Array], Any]:
    """The arrays in tuples, lists and dicts, with the types that a DataLoader would give."""
    leaves, spec = pytree.tree_flatten(value)
    for leaf in leaves:
        if isinstance(leaf, Image.Image):
            raise ArgumentError("a PIL image makes no batch. End the transforms with ToTensor.")
    return [as_array(leaf, copy=False) for leaf in leaves], spec


class InPython:
    """Transforms in a row. With no `before`, the first takes something other than an image."""

    def __init__(self, before: Form | None) -> None:
        self.before = before
        self.transforms: list[Callable[[Any], Any]] = []
        self.notices: list[str] = []
        self.result: Any = None  # of the trial

    def add(self, transform: Callable[[Any], Any], notice: str, result: Any) -> None:
        self.transforms.append(transform)
        self.notices.append(notice)
        self.result = result

    @property
    def name(self) -> str:
        return ", ".join(map(name_of, self.transforms))

    @staticmethod
    def describe(value: Any) -> str:
        if form := Form.of(value):
            return str(form)
        if isinstance(value, Image.Image):
            return f"a PIL image of mode {value.mode}"
        if isinstance(value, torch.Tensor):
            return f"a {value.dtype} tensor of shape {tuple(value.shape)}"
        return f"of type {type(value).__name__}"

    def run(self, unwrap: Callable[[Any], list[Array]], value: Any) -> tuple[Array, ...]:
        value = self.before.wrap(value) if self.before else value
        for transform in self.transforms:
            value = transform(value)
        return tuple(unwrap(value))


def _image(form: Form, value: Any) -> list[Array]:
    if Form.of(value) != form:
        raise DataError(
            f"the result is {InPython.describe(value)}, but was {form} when it was tried. Where "
            "that varies, put this transform and those after it in one Lambda."
        )
    return [form.unwrap(value)]


def _leaves(spec: Any, value: Any) -> list[Array]:
    leaves, found = leaves_of(value)
    if found != spec:
        raise DataError("the result is nested differently from the one when it was tried.")
    return leaves


def _python(
    ctx: Context, data: Batch, /, *, workers: Any, task: int, layouts: Any, seed: int = -1
) -> calling.Outputs:
    """A file's bytes stand for its path."""
    path = data.source if data.ndim == 1 else None
    get: Callable[[int], Any] = (lambda row: str(path(row))) if path else calling.copier(ctx, data)
    key, positions = ctx.key, ctx.positions.tolist()

    def run(row: int) -> Any:
        return workers.run(task, get(row), (key, positions[row]))

    return (calling.on_threads if workers.count else calling.in_order)(ctx, run, layouts)


_OPERATOR = Operator(
    "_vision.python",
    _python,
    ("cpu", "gpu"),
    lambda constants, inputs: len(constants["layouts"]),
    stateful=True,
    python=True,
)


class Fallbacks:
    """All of one loader's."""

    def __init__(self) -> None:
        self.notices: dict[str, None] = {}
        self.workers = Workers()

    def images(self, step: InPython, source: Images | DataNode) -> Images:
        """For a step whose result is an image."""
        form = Form.of(step.result)
        assert form
        (node,) = self._call(step, source, functools.partial(_image, form), [form.layout])
        return Images(node, form, form.dtype, form.layout)

    def outputs(self, step: InPython, source: Images | DataNode) -> tuple[list[DataNode], Any]:
        """For a last step: a node for each array in its result, and how they are nested."""
        try:
            leaves, spec = leaves_of(step.result)
        except ArgumentError as error:
            raise ArgumentError(f"from_torchvision: after {step.name}, {error}") from None
        return self._call(step, source, functools.partial(_leaves, spec), [""] * len(leaves)), spec

    def _call(
        self,
        step: InPython,
        source: Images | DataNode,
        unwrap: Callable[[Any], list[Array]],
        layouts: Sequence[str],
    ) -> list[DataNode]:
        self.notices |= dict.fromkeys(step.notices)
        node = source.settled(source.form.layout).node if isinstance(source, Images) else source
        task = self.workers.add(functools.partial(step.run, unwrap))
        arguments = {"workers": self.workers, "task": task, "layouts": layouts}
        nodes = call(_OPERATOR, [node], arguments, shown=step.name)
        return nodes if isinstance(nodes, list) else [nodes]
