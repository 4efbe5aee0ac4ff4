"""What the Designer shows of a model, and the edits that it asks for."""

import base64
import json
import random as dice
from pathlib import Path

import numpy as np
import onnx
import pytest
from support.models import convnet, nested, nested_feed, outputs_of, parse, random

import headrace.model as hm
from headrace import ArgumentError
from headrace.model._viewing import activations, details, edits, forms, operators, tiles
from headrace.model._viewing.activations import Activations, Seen
from headrace.model._viewing.outline import Outline


def apply(model, *steps):
    return edits.apply(model, list(steps), Path())


def test_a_replaced_output_keeps_its_place():
    model = hm.Model.new()
    model.add_input("x", "float32[2]")
    first, second, third = (model.add_node(x, ["x"]).outputs[0] for x in ("Neg", "Abs", "Relu"))
    model.add_output(first)
    model.add_output(second)

    apply(model, {"do": "replace_output", "name": first, "value": third, "graph": ""})
    assert list(model.graph.outputs) == [third, second]
    with pytest.raises(ArgumentError, match="no output"):
        apply(model, {"do": "replace_output", "name": first, "value": "x", "graph": ""})
    model.undo()
    assert list(model.graph.outputs) == [first, second]


def random_edit(model, roll):
    graph = model.graph
    values = [*graph.inputs, *graph.weights, *(y for x in graph.nodes for y in x.outputs)]
    node, value = roll.choice(graph.nodes).id, roll.choice(values)
    name = f"n{roll.randrange(10**6)}"
    return roll.choice(
        [
            {
                "do": "add",
                "op": roll.choice(["Neg", "Flatten", "If"]),
                "graph": "",
                "after": value,
                "insert": True,
            },
            {"do": "remove", "nodes": [node], "reconnect": roll.random() < 0.8},
            {"do": "connect", "node": node, "index": 0, "value": value},
            {"do": "rename_value", "value": value, "name": name},
            {"do": "rename_node", "node": node, "name": name},
            {
                "do": "set_weight",
                "name": roll.choice([value, name]),
                "graph": "",
                "type": "int64[2]",
                "values": "4",
            },
            {"do": "set_type", "value": graph.inputs[0], "type": "float32[7,3,8,8]"},
            {"do": "add_input", "name": value, "type": "float32[2]"},
            {"do": "group", "nodes": [node], "name": name},
            {"do": "inline", "call": node},
        ]
    )


@pytest.mark.parametrize("seed", range(30))
def test_an_outline_with_its_changes_is_the_outline_made_anew(seed):
    model, roll = hm.Model.from_proto((convnet, nested)[seed % 2]()), dice.Random(seed)
    outline = Outline(model)
    known = outline.whole()
    for _ in range(25):
        try:
            if roll.random() < 0.25 or not (model.graph.nodes and model.graph.inputs):
                model.undo()
            else:
                apply(model, random_edit(model, roll))
        except ArgumentError:
            continue
        if (changes := outline.changes()) is None:
            known = outline.whole()
            continue
        gone = {*changes["removed"], *(x["id"] for x in changes["nodes"])}
        known["nodes"] = [x for x in known["nodes"] if x["id"] not in gone] + changes["nodes"]
        known["stored"] = {
            k: x for k, x in known["stored"].items() if k not in changes["unstored"]
        } | changes["stored"]
        known["types"] |= changes["types"]

        fresh = Outline(model).whole()
        assert sorted(known["nodes"], key=lambda x: x["id"]) == sorted(
            fresh["nodes"], key=lambda x: x["id"]
        )
        assert known["stored"] == fresh["stored"]
        assert {x: known["types"].get(x, "") for x in fresh["types"]} == fresh["types"]


def test_pasted_nodes_compute_the_same_in_a_model_with_a_template_of_that_name():
    source = hm.Model.from_proto(nested())
    target = hm.Model.from_proto(
        parse(
            """g (float[2,4] x, int64 n, bool c) => (float[2,4] y) { y = local.Act(x) }
            <domain: "local", opset_import: ["": 18]> Act (a) => (b) { b = Neg(a) }"""
        )
    )
    pasted = target.paste(source.copy_nodes(["loop", "choose"]))
    target.add_output(pasted[-1].outputs[0])

    own, copied = outputs_of(target.to_proto(), **nested_feed())
    np.testing.assert_array_equal(own, -nested_feed()["x"])
    np.testing.assert_array_equal(copied, outputs_of(nested(), **nested_feed())[0])


def test_every_operator_has_a_form_whose_defaults_can_be_typed():
    model = hm.Model.new()
    listed = {x["op"] for x in operators.catalogue(model)}
    standard = {x.name for x in onnx.defs.get_all_schemas() if not x.domain and not x.deprecated}
    assert listed >= standard | {"com.microsoft.Attention", "ai.onnx.ml.Scaler"}
    for op in listed:
        for formal in json.loads(json.dumps(operators.describe(model, op)))["attributes"]:
            if formal["default"]:
                kind = getattr(onnx.AttributeProto, formal["kind"].upper())
                assert forms.parse_attribute(formal["name"], kind, formal["default"]) is not None


@pytest.mark.parametrize(
    ("op", "name", "text", "value"),
    [
        ("Conv", "pads", " [1, 2 3;4]\n", [1, 2, 3, 4]),
        ("Softmax", "axis", "\N{MINUS SIGN}1", -1),
        ("LeakyRelu", "alpha", "1", 1.0),
        ("Cast", "to", "float16", 10),
        ("Gemm", "transB", "True", 1),
        ("LSTM", "activations", "Tanh, Relu", ["Tanh", "Relu"]),
        ("ConstantOfShape", "value", "int32[1] = 7", np.array([7], np.int32)),
        ("mine.Op", "sizes", "0.5, 2", [0.5, 2.0]),
        ("mine.Op", "mode", "fast one", "fast one"),
    ],
)
def test_an_attribute_is_read_as_people_type_it_and_shown_so_that_it_reads_back(
    op, name, text, value
):
    model = hm.Model.new()
    (node,) = apply(model, {"do": "add", "op": op, "graph": ""})
    for _ in range(2):
        apply(model, {"do": "set_attribute", "node": node, "name": name, "text": text})
        np.testing.assert_array_equal(model.attributes(node)[name], value, strict=True)
        text = details.node_details(model, node)["attributes"][name]["text"]


@pytest.mark.parametrize("dtype", ["float32", "float64", "float16", "int64", "bool", "complex64"])
def test_a_weights_text_gives_the_same_bits(dtype):
    array = (random(3, 4) * 100).astype(dtype)
    np.testing.assert_array_equal(
        forms.parse_array(f"{dtype}[3,4]", forms.array_text(array)), array, strict=True
    )


@pytest.mark.parametrize(
    ("type_", "text", "cause"),
    [
        ("uint8[1]", "300", "not values of uint8"),
        ("float16[1]", "1e9", "not values of float16"),
        ("float32[3]", "1 2", "takes 3 values, not 2"),
        ("float32[n]", "1", "fixed sizes"),
        ("float32[99999,99999]", "0", "Load it from a file"),
    ],
)
def test_wrong_values_are_refused(type_, text, cause):
    with pytest.raises(ArgumentError, match=cause):
        forms.parse_array(type_, text)


def test_a_tensors_tiles_and_histogram_match_numpy():
    array = random(2, 70, 5, 6)
    array[1, 65, 0, 0] = np.nan
    view = tiles.view("t", Seen(array, 1), sample=1, page=1, scale=[-1, 1])

    finite = array[np.isfinite(array)].astype(float)
    assert view["histogram"] == np.histogram(finite, 64)[0].tolist()
    assert [x["index"] for x in view["tiles"]] == list(range(64, 70))
    levels = np.frombuffer(base64.b64decode(view["tiles"][1]["levels"]), np.uint8)
    assert levels[0] == 255
    np.testing.assert_allclose(
        levels[1:], (array[1, 65].ravel()[1:].clip(-1, 1) + 1) * 127, atol=0.501
    )


@pytest.mark.parametrize("stored", [False, True])
@pytest.mark.parametrize(
    "value",
    [
        *map(
            np.ones,
            [
                (),
                (1,),
                (7,),
                (1009,),
                (3, 0),
                (2, 1000),
                (1, 8, 1, 1),
                (4, 3, 3, 3),
                (2, 5, 3, 4, 4),
            ],
        ),
        np.full((2, 2), np.inf),
        np.array([1e308, -1e308]),
        np.array([["a"]], object),
        np.ones((2, 2), np.complex64),
        np.ones((1, 3, 4), bool),
        [np.ones(3), np.ones(5)],
        [],
        [{"a": 0.5}],
        None,
    ],
)
def test_any_value_has_a_view_whose_tiles_hold_their_pixels(value, stored):
    axis = (0 if stored else 1) if getattr(value, "ndim", 0) > 1 else None
    view = json.loads(json.dumps(tiles.view("t", Seen(value, axis, stored)), allow_nan=False))

    assert len(view["tiles"]) == min(view["channels"], 64)
    for tile in view["tiles"]:
        pixels = tile["width"] * tile["height"]
        assert len(base64.b64decode(tile["levels"])) in (pixels, 3 * pixels)


def test_each_call_of_a_template_has_its_own_values_also_past_the_memory_kept(monkeypatch):
    monkeypatch.setattr(activations, "_KEPT_BYTES", 0)
    model = hm.Model.from_proto(
        parse(
            """g (float[2] x) => (float[2] z) { [one] y = local.F(x) [two] z = local.F(y) }
            <domain: "local", opset_import: ["": 18]> F (a) => (c) { b = Add(a, a) c = Log(b) }"""
        )
    )
    x = np.float32([0.25, 4])
    run = Activations(model, {"x": x}, hm.Runtime())

    for call, wanted in (("one", 2 * x), ("two", 2 * np.log(2 * x))):
        np.testing.assert_allclose(
            run.get("b", "local.F", [model.node(call).id]).value, wanted, rtol=1e-6
        )
    assert list(run.not_finite) == ["z"]
