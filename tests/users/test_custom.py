"""`custom.operator`."""

import inspect
import threading
from collections.abc import Sequence
from typing import Literal

import numpy as np
import numpy.typing as npt
import pytest
from support.pipes import make, run_op, take

import headrace
from headrace import Pipeline, custom, fn

IMAGES = [np.full((2, width, 3), width, np.uint8) for width in (1, 2, 3)]


def each(*values, dtype=None):
    return fn.external_source([np.array(values, dtype)], cycle=True)


def probe(
    x,
    y=None,
    *,
    count: int,
    gain: float = 1.5,
    on=False,
    size: tuple[int, int] = (1, 1),
    weights: Sequence[float] | None = None,
    table: npt.NDArray[np.int64] | None = None,
    mode: Literal["a", "b"] = "a",
    log: list,
) -> None:
    """Notes what it is given."""
    table = None if table is None else table.tolist()
    log.append((y is None, count, gain, on, size, weights, table, mode))


def test_arguments_are_constants_or_per_sample():
    operator, log = custom.operator(probe), []

    def graph(x):
        operator(x, count=2.0, log=log, weights=3, table=[[1]], mode="b")
        operator(
            x,
            x,
            count=each(1, 2),
            gain=each(0.5, 2),
            on=each(0, 1),
            size=each([1, 2], [3, 4]),
            table=fn.external_source([[[7], [8, 9]]]),
            log=log,
        )
        return x

    run_op(graph, IMAGES[:2], prefetch_queue_depth=1)
    assert repr(log) == repr(
        [(True, 2, 1.5, False, (1, 1), (3.0,), [[1]], "b")] * 2
        + [
            (False, 1, 0.5, False, (1, 2), None, [7], "a"),
            (False, 2, 2.0, True, (3, 4), None, [8, 9], "a"),
        ]
    )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"count": None}, "`count` is required"),
        ({"count": 1.5}, "whole number"),
        ({"gian": 1}, "Did you mean `gain`"),
        ({"mode": "c"}, 'one of "a", "b"'),
        ({"size": (1, 2, 3)}, "takes 2 values, not 3"),
    ],
)
def test_arguments_are_checked(arguments, words):
    operator = custom.operator(probe)
    with pytest.raises(headrace.ArgumentError, match=rf"fn.custom.probe \(test_custom.*{words}"):
        run_op(lambda: [operator(1, **{"count": 1, "log": []} | arguments), each(1)][1])


@pytest.mark.parametrize("pure", [False, True])
def test_outputs_follow_the_annotation_and_keep_a_layout_that_fits(pure):
    @custom.operator(pure=pure, output_layouts=[None, "CHW"])
    def parts(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        image += 1
        return image, image.transpose(2, 0, 1), image.size

    same, planar, sizes, before = make(lambda x: [*parts(x), x], IMAGES, layout="HWC").run()
    assert [x.layout() for x in (same, planar, sizes)] == ["HWC", "CHW", ""]
    assert planar.at(2).tolist() == np.full((3, 2, 3), 4).tolist()
    assert sizes.as_array().tolist() == [6, 12, 18]
    assert before.at(2).max() == 3


def test_draws_depend_on_the_seed_and_the_position_alone():
    def noise(*, rng: np.random.Generator):
        return rng.random()

    def draws(pure, batches=2, own=None, **settings):
        operator = custom.operator(pure=pure)(noise)
        return take(make(lambda: operator(seed=own), **settings), batches).tolist()

    first = draws(False)
    assert len(set(first)) == 8
    assert first == draws(True, num_threads=4) == draws(True, 1, batch_size=8)
    assert first != draws(True, seed=2)
    assert draws(True, own=5) == draws(True, own=5, seed=2)


def test_pure_functions_run_side_by_side_and_lend_nothing():
    barrier, constant = threading.Barrier(2, timeout=60), np.ones(3)

    @custom.operator(pure=True)
    def meet():
        barrier.wait()
        return constant

    (output,) = make(meet, prefetch_queue_depth=1).run()
    assert not np.shares_memory(output.at(0), constant)


def test_an_error_on_a_thread_names_its_sample():
    @custom.operator(pure=True)
    def invert(x):
        return 1 / int(x)

    with pytest.raises(headrace.DataError, match=r"(?s)custom.invert .* sample 1: .*1 / int\(x\)"):
        run_op(lambda: invert(each(1, 0, 2)))


@pytest.mark.parametrize("pure", [False, True])
def test_in_a_branch_a_sample_draws_as_it_would_outside(pure):
    @custom.operator(pure=pure)
    def noise(x, *, rng: np.random.Generator):
        return rng.random() if x else -1.0

    @headrace.pipeline_def(batch_size=3, enable_conditionals=True)
    def graph():
        x = each(1, 0, 1, dtype=float)
        everywhere = noise(x, seed=1)
        if x:
            x = noise(x, seed=1)
        return x, everywhere

    inside, outside = (output.as_array() for output in graph().run())
    assert inside.tolist() == [outside[0], 0, outside[2]]


def test_it_is_known_by_name():
    @custom.operator(name="times")
    def multiply(x, *, factor: float = 2.0):
        """Scale."""
        return x * factor

    assert fn.custom.times is multiply
    assert (multiply.__doc__, multiply.__wrapped__(2)) == ("Scale.", 4)
    assert list(inspect.signature(multiply).parameters)[:2] == ["x", "factor"]
    stored = make(lambda: multiply(fn.external_source(name="x"), factor=3)).serialize()
    pipe = Pipeline.deserialize(stored)
    assert [pipe.run(x=np.ones(1))[0].as_array().item() for _ in range(2)] == [3, 3]
    assert "fn.custom.times" in pipe.explain()
    assert any("fn.custom.times" in label for label in pipe.profile().to_dict()["operators"])
    with pytest.raises(headrace.ArgumentError, match="multiply has that name"):
        custom.operator(name="times")(probe)


def with_default(x, size=3): ...
def with_anything(x, **options): ...
def with_seed(x, *, seed: int): ...
def with_many(x) -> tuple[int, ...]: ...
def with_unknown(x: "Missing"): ...  # noqa: F821


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (with_default, r"Put a `\*` before"),
        (with_anything, "Name each argument"),
        (with_seed, "`seed` has a meaning"),
        (with_many, "Pass `num_outputs`"),
        (with_unknown, "'Missing' is not defined"),
        (lambda x: x, "no public Python name"),
        (print, "takes a function"),
    ],
)
def test_unsuitable_functions(function, words):
    with pytest.raises(headrace.ArgumentError, match=words):
        custom.operator(function)
