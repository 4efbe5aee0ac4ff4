"""`info`, `check` and `diff`."""

import numpy as np
import onnx
import pytest
from support.models import assert_same_outputs, convnet, nested, parse, random

import headrace.model as hm
from headrace.model import Model


def test_info_counts_through_subgraphs_and_templates():
    found = hm.info(nested())

    assert (found.nodes, found.subgraphs, found.parameters, found.weight_bytes) == (10, 3, 17, 65)
    assert found.templates == {"local.Block": 1, "local.Act": 1}
    assert found.to_dict()["inputs"] == {"x": "float32[2,4]", "n": "int64[]", "c": "bool[]"}


def broken():
    return parse(
        """g (float[2,3] x, int64[2,3] k, float idle) => (float[2,3] y, float[2,3] lost) {
            [typo] a = Rellu(x)
            [loose] b = Add(a, ghost)
            [mixed] c = Add(x, k)
            [sizes] d = MatMul(x, x)
            [lacks] e = Concat(x, x)
            [ping] f = Relu(g)
            [pong] g = Relu(f)
            [again] a = Neg(x)
            [contrib] h = com.microsoft.FastGelu(k)
            [sum] y = Sum(b, c, d, e, f, h)
            [dead] z = Neg(x)
        }""",
        spare=random(2),
    )


def test_check_finds_everything_at_once():
    found = hm.check(broken())

    assert {(x.code, x.node or x.value) for x in found.errors} == {
        ("operator", "typo"),
        ("dangling", "loose"),
        ("dangling", "lost"),
        ("types", "mixed"),
        ("types", "sizes"),
        ("operator", "lacks"),
        ("cycle", "pong"),
        ("duplicate", "again"),
        ("types", "contrib"),
    }
    assert {"dead", "spare", "idle"} <= {x.node or x.value for x in found.warnings}
    assert all(x.remedy.endswith((".", "?")) for x in found.errors + found.warnings)
    assert "Did you mean 'Relu'?" in next(x.remedy for x in found.errors if x.node == "typo")


def test_a_broken_model_is_saved_as_it_is_and_can_be_repaired():
    model = Model.from_proto(broken())
    assert model.to_proto() == broken()

    for name in ("mixed", "sizes", "lacks", "ping", "pong", "again", "contrib"):
        model.remove_node(name)
    model.replace_node("typo", "Relu")
    model.connect("loose", 1, "x")
    model.replace_node("sum", "Identity", inputs=["b"])
    model.remove_output("lost")

    assert hm.check(model).errors == []
    onnx.checker.check_model(model.to_proto(), full_check=True)


def test_a_fault_inside_is_reported_with_its_place():
    model = Model.from_proto(nested())
    model.connect("double", 1, "n")
    model.set_attribute("leak", "beta", 1.0)

    places = {(x.node, x.graph) for x in hm.check(model).errors}

    assert places == {("double", "choose/then_branch"), ("leak", "local.Act")}


def test_types_pass_through_contrib_operators():
    text = "g (float[n,8] x) => (float[] y) { h = com.microsoft.BiasGelu(x, b)  y = Transpose(h) }"
    assert str(Model.from_proto(parse(text, b=random(8))).type_of("y")) == "float32[8,n]"


def test_the_deep_check_finds_what_only_a_run_shows():
    text = """g (float[n,6] x) => (float[?,4] y) { [fine] a = Relu(x)  [fold] y = Reshape(a, s) }"""
    proto = parse(text, s=np.array([-1, 4]))

    assert hm.check(proto).ok
    assert [(x.code, x.node) for x in hm.check(proto, deep=True).errors] == [("lint", "fold")]
    assert hm.check(proto, deep=True, inputs=random(2, 6)) == hm.Check([], [])


def test_diff_reports_structure_weights_and_outputs():
    model = Model.from_proto(convnet())
    model.set_weight("b3", random(5) + 0.5)
    model.rename_node("pool", "average")
    model.set_attribute("conv1", "group", 1)
    model.connect("average", 0, model.add_node("Abs", ["r2"], name="abs").outputs[0])

    found = hm.diff(convnet(), model)

    assert {(x.kind, x.first, x.second) for x in found.structure} == {
        ("changed", "conv1", "conv1"),
        ("changed", "pool", "average"),
        ("added", None, "abs"),
    }
    assert [(x.name, x.max_abs) for x in found.weights] == [("b3", pytest.approx(0.5))]
    assert found.drift.outputs[0].mean_abs == pytest.approx(0.5, 1e-4)
    assert not found.same


def test_diff_sees_through_other_names():
    model = Model.from_proto(convnet())
    for node in model.graph.nodes:
        model.rename_node(node, "")
        if node.outputs != ("y",):
            model.rename_value(node.outputs[0], str(node.id))
    for name in model.graph.weights:
        model.rename_value(name, f"onnx::{name}")

    assert_same_outputs(convnet(), model, x=random(1, 3, 16, 16))
    assert hm.diff(convnet(), model).same
