"""Conditionals against the same functions run by plain Python, one sample at a time."""

import collections
import functools
import itertools
import linecache
import textwrap
import traceback

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.pipes import samples_of

import headrace
from headrace import fn, pipeline_def, types
from headrace.pipeline import do_not_convert

CONDITIONS = np.array(list(itertools.product([False, True], repeat=3)))
Pair = collections.namedtuple("Pair", "first second")


def step(x, axis=0):
    """Flip or transpose a node or an array."""
    if isinstance(x, np.ndarray):
        return (x[::-1], x[:, ::-1], x.transpose(1, 0, 2))[axis]
    if axis == 2:
        return fn.transpose(x, perm=[1, 0, 2], transpose_layout=False)
    return fn.flip(x, horizontal=axis, vertical=1 - axis)


def images(count, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.integers(0, 256, (20 + row, 30 - row % 3, 3), np.uint8) for row in range(count)]


def build(function, batches, **settings):
    @pipeline_def(batch_size=8, num_threads=2, seed=1, enable_conditionals=True)
    def pipe():
        x = fn.external_source([images(len(b)) for b in batches], layout="HWC", dtype=types.UINT8)
        flags = [
            fn.external_source([b[:, i] for b in batches], dtype=types.BOOL, ndim=0)
            for i in range(3)
        ]
        return function(x, *flags)

    return pipe(**settings)


def check(function, **settings):
    # All paths at once, then each alone, then a mix with some empty.
    batches = [CONDITIONS, *CONDITIONS[:, None], CONDITIONS[[6, 1, 6]]]
    pipe = build(function, batches, **settings)
    for batch in batches:
        outputs = [samples_of(one) for one in pipe.run()]
        for row, image in enumerate(images(len(batch))):
            wanted = function(image, *map(bool, batch[row]))
            wanted = wanted if isinstance(wanted, tuple) else (wanted,)
            for output, one in zip(outputs, wanted, strict=True):
                np.testing.assert_array_equal(output[row], one)


PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


@program
def one_sided(x, a, b, c):
    if a:
        x = step(x)
    return x


@program
def chained(x, a, b, c):
    if a:
        y, n = step(x), 1
    elif len("python") == 0:
        raise AssertionError
    elif b:
        y, n = step(x, 1), 2
    elif d := c:
        y, n = x if d else step(x), 3
    else:
        y, n = step(x, 2), 4
    return y, n


@program
def nested(x, a, b, c):
    if a:
        x = step(x, 1)
        if b:
            temporary = step(x, 2)
            x = temporary if c else x
        elif a:
            x = step(x)
    return x


@program
def logic(x, a, b, c):
    return a and b, a or b or c, not a, (a or not b) and c, a and True, None or c


@program
def early_returns(x, a, b, c):
    if a:
        return step(x), 0
    x = step(x, 1)
    if b:
        return x, 1
    else:  # noqa: RET505
        if c:
            return step(x, 2), 2
        return step(step(x, 2)), 3


@program
def partial_returns(x, a, b, c):
    if a:
        if b:
            return step(x)
        y = step(x, 1)
    else:
        y = step(x, 2)
        if c:
            return x
    if b:
        y = step(y)
    return step(y, 2)


@program
def loops(x, a, b, c):
    for axis, flag in enumerate([a, b, c, None]):
        if flag is None:
            break
        if flag:
            continue
        x = step(x, axis)
    for axis, flag in enumerate([c, a]):
        if flag:
            return step(x, axis)
    return x


@program
def continues(x, a, b, c):
    for flag in (a, b):
        try:
            if flag:
                if c:
                    continue
                x = step(x, 1)
        except KeyError:
            pass
        else:
            x = step(x, 2)
        x = step(x)
    else:
        x = step(x, 1)
    return x


@program
def structures(x, a, b, c):
    if a:
        made = {"pair": Pair(x, 1.5), "list": [step(x)], "name": "same"}
        made["list"][0] = step(made["list"][0], 2)
    else:
        made = {"list": [x], "pair": Pair(step(x, 1), 2.5), "name": "same"}
    assert made["name"] == "same"
    return made["pair"].first, made["pair"].second, *made["list"]


@program
def items(x, a, b, c):
    table, row = {"p": x, "q": x}, [x, x]
    alias = table
    if a:
        for axis, key in enumerate(table):
            table[key] = step(table[key], axis)
        table["new"] = 1
    else:
        if b:
            row[-1] = step(x, 2)
        table["new"] = 2
    return *alias.values(), *row


class Base:
    def apply(self, x, flag):
        return step(x, 1) if flag else x


class Derived(Base):
    def __init__(self):
        self.__held = None

    def apply(self, x, flag, __other=None, *, axis=2):
        if flag:
            self.__held = step(x, axis)
        else:
            self.__held = x
        return super().apply(self.__held, flag) if __other else self.__held

    def __call__(self, x, flag):
        return self.apply(x, flag, flag)

    @staticmethod
    def static(x, flag):
        return x if flag else step(x)

    @classmethod
    def made(cls, x, flag):
        return cls.static(x, not flag)


@program
def callables(x, a, b, c):
    partial = functools.partial(Derived().apply, axis=0)
    return Derived()(x, a), partial(x, b), Derived.made(x, c), FIRST(x, a), SECOND(x, a)(b)


FIRST, SECOND = (
    (lambda x, f: step(x) if f else x),
    (lambda x, f: lambda g: x if f or g else step(x)),
)
shared = None


@program
def scoping(x, a, b, c):
    global shared

    def inner(flag, axis=1):
        nonlocal x
        if flag:
            x = step(x, axis)

    def generate():
        for flag in (a, b):
            y = x
            if flag:
                y = step(x)
            yield y

    inner(a)
    shared = x
    if b:
        shared = step(x, 2)
    return shared, *[step(x) if flag else x for flag in (b, c)], *generate()


def recursive(x, flags):
    if not flags:
        return x
    if flags[0]:
        return recursive(step(x, len(flags) - 1), flags[1:])
    return recursive(x, flags[1:])


program(lambda x, a, b, c: recursive(x, [a, b, c]))


@program
def caught(x, a, b, c):
    try:
        if a:
            x = step(x) if isinstance(x, np.ndarray) else {}["nothing"]
    except KeyError:
        x = step(x) if a else x
    return x


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_each_sample_gets_what_python_would_compute(function):
    check(function)


def test_it_works_unfused():
    check(partial_returns, disable_fusion=True)


def test_a_long_chain_of_branches_compiles():
    arms = "".join(f"    elif {'abc'[i % 3]}:\n        n = {i}\n" for i in range(1, 40))
    check(
        defined(f"def f(x, a, b, c):\n    n = -1\n    if a:\n        n = 0\n{arms}    return n\n")
    )


def defined(text, name="<cell>"):
    """As IPython runs a cell, unless the name is empty."""
    if name:
        linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    namespace = {"step": step}
    exec(compile(text, name or "<typed>", "exec"), namespace)
    return namespace["f"]


conditions = st.recursive(
    st.sampled_from(["a", "b", "c", "True", "False", "(n1 > 8)"]),
    lambda inner: (
        st.builds("(not {})".format, inner)
        | st.builds("({} {} {})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=3,
)
SIMPLE = ["n1 = 15 - n1", "n1 += 3", "d[0] = n1 - d[0]", "x = step(x, 2)", "x = step(x)"]


@st.composite
def blocks(draw, depth=2, in_loop=False):
    def clause(head, loop=in_loop):
        return f"{head}:\n" + textwrap.indent(draw(blocks(depth - 1, loop)), "    ")

    lines = []
    for kind in draw(st.lists(st.integers(0, 5 if depth else 0), min_size=1, max_size=3)):
        if kind < 2:
            lines.append(draw(st.sampled_from(SIMPLE)))
        elif kind == 2:
            lines.append(clause("for _ in range(2)", True))
        else:
            lines += [clause(f"{word} {draw(conditions)}") for word in ["if", "elif"][: kind - 2]]
            lines += [clause("else")] if draw(st.booleans()) else []
    ends = ["pass", "pass", "return x, n1, d[0]", "continue" if in_loop else "pass"]
    return "\n".join([*lines, draw(st.sampled_from(ends))])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(blocks())
def test_any_mix_of_branches_loops_and_returns(body):
    body = textwrap.indent(f"n1, d = 1, [0]\n{body}\nreturn x, -n1, d[0]\n", "    ")
    function = defined(f"def f(x, a, b, c):\n{body}", f"<cell {hash(body)}>")
    check(function)


def test_source_is_needed_only_for_a_per_sample_condition():
    check(defined("def f(x, a, b, c):\n    return step(x) if step else x\n", ""))
    with pytest.raises(headrace.Error, match="need the source of `f`, which <typed>"):
        build(defined("def f(x, a, b, c):\n    return x if a else step(x)\n", ""), [CONDITIONS])


def test_a_branch_sees_only_its_own_samples():
    def crop_if_large(x, a, b, c):
        return fn.crop(x, crop=(24, 24)) if a else x  # the first four are too small

    (out,) = build(crop_if_large, [CONDITIONS]).run()
    assert [len(sample) for sample in samples_of(out)] == [20, 21, 22, 23, 24, 24, 24, 24]
    with pytest.raises(
        headrace.ShapeError, match=r"fn.crop \(test_conditionals.py:\d+\): sample 2"
    ):
        build(crop_if_large, [CONDITIONS[[0, 0, 7, 0]]]).run()


def test_a_sample_goes_through_its_branches_in_one_trip():
    pipe = build(nested, [CONDITIONS])
    assert pipe.explain().count("For each sample") == 1


def test_operators_without_inputs_serve_the_whole_batch():
    def sources(x, a, b, c):
        if a:
            counted = fn.external_source(lambda info: np.int32(info.idx_in_epoch), batch=False)
            drawn = fn.random.uniform(seed=5)
        else:
            counted, drawn = -1, -9.0
        return counted, drawn, fn.random.uniform(seed=5)

    pipe = build(sources, [CONDITIONS] * 2)
    pipe.run()
    counted, drawn, everywhere = (out.as_array() for out in pipe.run())
    assert counted.tolist() == [-1] * 4 + [12, 13, 14, 15]
    assert drawn.tolist() == [-9] * 4 + everywhere[4:].tolist()


def test_a_branch_may_decode_and_depend_on_pixels(photos):
    def files():
        return fn.readers.file(file_root=photos)[0]

    @pipeline_def(batch_size=8, enable_conditionals=True)
    def pipe():
        if chosen := fn.random.coin_flip(seed=3):
            x = fn.resize(fn.decoders.image(files()), size=(9, 9))
            if fn.reductions.sum(x) & 1:
                x = fn.flip(x)
        else:
            x = fn.decoders.image_crop(files(), crop=(4, 4))
        return x, chosen, fn.resize(whole := fn.decoders.image(files()), size=(9, 9)), whole

    pipeline, seen = pipe(), set()
    for _ in range(3):
        for x, chosen, small, whole in zip(*map(samples_of, pipeline.run()), strict=True):
            top, left = ((extent - 3) // 2 for extent in whole.shape[:2])
            odd = small.sum() % 2
            wanted = small[:, :: -1 if odd else 1] if chosen else whole[top:, left:][:4, :4]
            np.testing.assert_array_equal(x, wanted)
            seen.add(int(chosen and 1 + odd))
    assert seen == {0, 1, 2}


def test_a_permutation_in_a_branch_is_among_its_own_samples():
    def mixes(x, a, b, c):
        rows = fn.external_source([np.arange(8)])
        return (
            fn.permute_batch(rows, indices=fn.batch_permutation(no_fixed_points=True))
            if b
            else rows
        )

    rows = build(mixes, [CONDITIONS]).run()[0].as_array()
    assert sorted(rows) == list(range(8))
    assert (rows != np.arange(8)).tolist() == CONDITIONS[:, 1].tolist()


def test_a_graph_with_branches_can_be_stored():
    @pipeline_def(batch_size=16, seed=1, enable_conditionals=True)
    def pipe():
        flags = [fn.random.coin_flip(dtype=types.BOOL) for _ in range(3)]
        return partial_returns(types.Constant(images(1)[0], layout="HWC"), *flags)

    restored = headrace.Pipeline.deserialize(pipe().serialize())
    np.testing.assert_equal(samples_of(restored.run()[0]), samples_of(pipe().run()[0]))


def test_a_source_defined_in_a_converted_function_runs_in_a_worker_process():
    @pipeline_def(batch_size=4, enable_conditionals=True, py_start_method="spawn")
    def pipe():
        def source(info):
            if info.idx_in_epoch % 2 and not info.epoch_idx:
                return np.int32(-1)
            return np.int32(info.idx_in_epoch)

        return fn.external_source(source, batch=False, parallel=True)

    assert pipe().run()[0].as_array().tolist() == [0, -1, 2, -1]


def test_any_scalar_steers_if_and_not():
    @pipeline_def(batch_size=4)
    def pipe():
        value = fn.external_source([np.float32([0, 0.5, -0.0, np.nan])])
        return 1 if value else 0, not value

    taken, negated = pipe(enable_conditionals=True).run()
    assert taken.as_array().tolist() == [0, 1, 0, 1]
    assert negated.as_array().tolist() == [True, False, True, False]


def unset(x, a, b, c):
    if a:
        y = x
    return y


def unset_item(x, a, b, c):
    table = {}
    if a:
        table["y"] = x
    return fn.flip(*table.values())


def other_type(x, a, b, c):
    if a:
        x = fn.cast(x, dtype=types.FLOAT)
    return x


def other_structure(x, a, b, c):
    if a:
        x = [x]
    return x


def no_return(x, a, b, c):  # noqa: RET503
    if a:
        return x


def escapes(x, a, b, c):
    found = []
    if a:
        found.append(step(x))
    return found[0]


def breaks(x, a, b, c):
    for _ in range(2):
        if a:
            break


@pytest.mark.parametrize(
    ("function", "line", "message"),
    [
        (unset, 1, "`y` is not set in every branch"),
        (unset_item, 2, r"`table\['y'\]` is not set in every branch"),
        (other_type, 1, "`x` is 3-D float32 with layout 'HWC' in one branch, and 3-D uint8"),
        (other_structure, 1, "`x` is a list of length 1 in one branch, and a DataNode"),
        (no_return, 1, "the returned value is a DataNode in one branch, and None"),
        (escapes, 2, "used outside it"),
        (breaks, 2, "a loop must run as often"),
        (lambda x, a, b, c: x if a else 1, 0, "3-D uint8 with layout 'HWC' in one branch, and 0-D"),
        (lambda x, a, b, c: 1 if x else 2, 0, "must be a scalar for each sample, not 3-D"),
        (lambda x, a, b, c: a and fn.random.coin_flip(), 0, "right operand must be a bool scalar"),
        (lambda x, a, b, c: x or a, 0, "left operand must be a bool scalar"),
    ],
)
def test_errors_name_the_line_and_the_cause(function, line, message):
    site = rf"\(test_conditionals.py:{function.__code__.co_firstlineno + line}\)"
    with pytest.raises(headrace.Error, match=f"{site}.*{message}"):
        build(function, [CONDITIONS]).build()


def test_tracebacks_show_the_users_lines():
    def fails(x, a, b, c):
        if a:
            return fn.flip(x, upward=1) if b else x
        return x

    with pytest.raises(headrace.ArgumentError) as caught:
        build(fails, [CONDITIONS])
    lines = [frame.line for frame in traceback.extract_tb(caught.tb) if frame.name == "fails"]
    assert lines == ["return fn.flip(x, upward=1) if b else x"]


def test_other_uses_as_a_condition_are_explained():
    def loops_on_data(x, a, b, c):
        while a:
            pass

    with pytest.raises(headrace.Error, match="but not `while`"):
        build(loops_on_data, [CONDITIONS])
    with pytest.raises(headrace.Error, match="enable_conditionals=True"):
        build(one_sided, [CONDITIONS], enable_conditionals=False)


def test_do_not_convert_leaves_a_function_and_its_callees_alone():
    def outer(*args):
        @do_not_convert
        def inner():
            return one_sided(*args)

        return inner()

    for function in outer, do_not_convert(functools.partial(one_sided)):
        with pytest.raises(headrace.Error, match="`one_sided` was not converted"):
            build(function, [CONDITIONS])
