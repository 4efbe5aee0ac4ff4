"""Outlined functions, barriers, drawings, and what the planner does to a graph."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pipes import make, run_op, take

import headrace
from headrace import ArgumentError, Pipeline, fn, outlined_function, types

IMAGES = list(np.random.default_rng(0).integers(0, 256, (4, 40, 50, 3), np.uint8))


def augment(images):
    return fn.flip(fn.crop(images, crop=(20, 30)), horizontal=fn.random.coin_flip())


def steps(pipe):
    return re.findall(r"^  \d+\. (.*) ->", pipe.explain(), re.MULTILINE)


def test_an_outlined_function_is_named_and_changes_nothing():
    unit = outlined_function(augment)
    pipe = make(lambda x: fn.cast(unit(unit(x)), dtype=types.FLOAT), IMAGES, layout="HWC")
    plain = make(lambda x: fn.cast(augment(augment(x)), dtype=types.FLOAT), IMAGES, layout="HWC")

    assert_array_equal(take(pipe, 3), take(plain, 3))
    assert steps(pipe) == steps(plain)
    assert "augment: 2 calls" in pipe.explain()
    profile = pipe.profile().to_dict()
    inside = sum(ms for name, ms in profile["operators"].items() if name.startswith("augment/"))
    assert profile["functions"] == {"augment": pytest.approx(inside)}
    assert 0 < inside < sum(profile["operators"].values())


def test_an_error_names_the_outlined_function():
    with pytest.raises(headrace.ShapeError, match=r"^small/fn.crop \(test_units.py:\d+\)"):
        run_op(outlined_function(name="small")(augment), [IMAGES[0][:5]], layout="HWC")
    with pytest.raises(ArgumentError, match="name="):
        outlined_function("small")


def test_an_outlined_function_may_branch_and_be_stored():
    @outlined_function
    def maybe(images, flag):
        return fn.flip(images) if flag else images

    @headrace.pipeline_def(batch_size=4, enable_conditionals=True)
    def graph():
        images, flag = fn.external_source(name="x", layout="HWC"), fn.external_source(name="flag")
        if flag:
            images = maybe(images, fn.cast(flag, dtype=types.BOOL))
        return maybe(images, not flag)

    for pipe in graph(), Pipeline.deserialize(graph().serialize()):
        (batch,) = pipe.run(x=IMAGES, flag=np.int32([0, 1, 1, 0]))
        assert_array_equal(batch.as_array(), np.array(IMAGES)[:, :, ::-1])


def test_nothing_fuses_across_a_barrier():
    def graph(barrier):
        return lambda x: fn.flip(barrier(fn.crop(x, crop=(20, 30))))

    pipe = make(graph(headrace.barrier), IMAGES, layout="HWC")

    assert_array_equal(take(pipe, 1), np.array(IMAGES)[:, 10:30, 39:9:-1])
    assert steps(pipe) == ["view", "view"]
    assert steps(make(graph(lambda x: x), IMAGES, layout="HWC")) == ["view + view"]


def test_repeated_calls_are_merged_but_random_ones_are_not():
    def graph(x):
        twins = [fn.resize(x, size=(8, 8)) for _ in range(2)]
        flipped = [fn.flip(y, horizontal=fn.random.coin_flip()) for y in twins]
        return [*flipped, fn.flip(fn.resize(x, size=(8, 9)))]

    merged = make(graph, IMAGES, layout="HWC")
    plain = make(graph, IMAGES, layout="HWC", disable_fusion="merge_repeats")

    assert sum("resample" in step for step in steps(merged)) == 2
    assert sum("resample" in step for step in steps(plain)) == 3
    for output in range(3):
        assert_array_equal(take(merged, 3, output), take(plain, 3, output))
    batches = [merged.run() for _ in range(8)]
    assert any((a.as_array() != b.as_array()).any() for a, b, _ in batches)


def test_equal_outputs_do_not_share_memory():
    first, second = make(lambda x: [fn.flip(x), fn.flip(x)], IMAGES, layout="HWC").run()
    assert not np.shares_memory(first.as_array(), second.as_array())


def test_calls_that_differ_only_in_the_sign_of_zero_stay_apart():
    def graph(x):
        pads = [
            fn.crop(x, crop=(3, 1), out_of_bounds_policy="pad", fill_values=zero)
            for zero in (0.0, -0.0)
        ]
        return [fn.flip(padded) for padded in pads]

    positive, negative = run_op(graph, [np.ones((1, 1, 1), np.float32)], layout="HWC")
    assert not np.signbit(positive[0]).any()
    assert np.signbit(negative[0]).sum() == 2


def test_constants_are_computed_when_the_pipeline_is_built():
    def graph():
        return fn.cast(fn.flip(fn.reshape(IMAGES[0], layout="HWC")), dtype=types.FLOAT)

    folded, plain = make(graph), make(graph, disable_fusion="fold_constants")

    assert not any("convert" in step for step in steps(folded))
    assert any("convert" in step for step in steps(plain))
    for _ in range(4):
        (batch,) = folded.run()
        assert batch.layout() == "HWC"
        assert_array_equal(batch.as_array(), np.float32([IMAGES[0][:, ::-1]] * 4), strict=True)
        batch.as_array()[...] = 0  # which must not reach later batches


def test_a_constant_that_cannot_be_computed_is_reported():
    with pytest.raises(headrace.ShapeError, match=r"fn\.crop"):
        make(lambda: fn.crop(fn.reshape(IMAGES[0], layout="HWC"), crop=(99, 99))).run()


def test_unused_nodes_are_dropped_unless_they_are_sinks():
    drawn = []

    def source():
        drawn.append(1)
        return IMAGES

    for sink in False, True:
        with Pipeline(4, prefetch_queue_depth=1) as pipe:
            unused = fn.external_source(source)
            pipe.set_outputs(fn.random.coin_flip())
            if sink:
                pipe.add_sink(unused)
        pipe.run()
        assert len(drawn) == sink


def test_a_drawing_has_every_node_and_keeps_names_as_text(tmp_path):
    name = 'a"b\\ <i>&amp;\n'
    unit = outlined_function(augment)
    pipe = make(lambda x: fn.cast(unit(x), dtype=types.FLOAT, name=name), IMAGES, layout="HWC")

    pipe.save_graph_to_dot_file(tmp_path / "plain.dot")
    pipe.save_graph_to_dot_file(tmp_path / "full.dot", show_tensors=True, use_colors=True)

    text = (tmp_path / "plain.dot").read_text()
    edges = {"n0 -> n1", "n1 -> n3", "n2 -> n3", "n3 -> n4", "n4 -> output0"}
    assert set(re.findall(r"\w+ -> \w+", text)) == edges
    assert re.search(r'label="augment";\nn1 .*fn.crop.*\nn2 .*\nn3 .*fn.flip.*\n}', text)
    assert 'n2 -> n3 [style=dashed, label="horizontal"]' in text
    assert r'\na\"b\\ <i>&amp;amp;\\n"' in text
    full = (tmp_path / "full.dot").read_text()
    assert (full.count("ellipse"), full.count("fillcolor")) == (5, 5)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["full.dot", "plain.dot"]
