import contextlib
import random as choices
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import models
from support.models import (
    assert_same_outputs,
    convnet,
    evaluate,
    nested,
    nested_feed,
    ops,
    parse,
    random,
)

import headrace.model as hm
from headrace import ArgumentError
from headrace.model import Model
from headrace.model._core import rules

IMAGE = random(2, 3, 16, 16)
STORED = Path(__file__).parents[1] / "stored/template-v1/block.onnx"


def test_a_model_is_built_from_nothing():
    model = Model.new(opset=18)
    model.add_input("x", "float32[batch,4]")
    model.set_weight("w", random(4, 3))
    product = model.add_node("MatMul", ["x", "w"])
    model.add_node("LeakyRelu", product.outputs, ["y"], attributes={"alpha": 0.5})
    model.add_output("y")

    assert str(model.type_of("y")) == "float32[batch,3]"
    expected = random(2, 4) @ random(4, 3)
    np.testing.assert_allclose(
        evaluate(model, x=random(2, 4))[0], np.maximum(expected, expected / 2), 1e-6
    )


def test_nodes_are_replaced_removed_and_reconnected():
    model = Model.from_proto(convnet())
    model.replace_node("relu1", "Tanh")
    model.remove_node("relu2", reconnect=True)
    added = model.add_node("Neg", ["r1"], name="neg")
    model.connect("add", 1, added.outputs[0])
    model.rename_value("x", "image")
    model.rename_node("fc", "head")

    wanted = convnet()
    wanted.graph.node[1].op_type, wanted.graph.node[3].op_type = "Tanh", "Sub"
    wanted.graph.node[4].op_type = "Identity"
    np.testing.assert_allclose(evaluate(model, image=IMAGE)[0], evaluate(wanted, x=IMAGE)[0], 1e-5)
    assert model.node("head").op == "Gemm"


def test_declared_types_follow_an_edit():
    model = Model.from_proto(onnx.shape_inference.infer_shapes(convnet()))
    with model.transaction():
        model.set_weight("w3", random(7, 16))
        model.set_weight("b3", random(7))

    assert str(hm.info(model).outputs["y"]) == "float32[n,7]"
    assert evaluate(model, x=IMAGE)[0].shape == (2, 7)


def test_subgraphs_and_functions_are_edited_too():
    model = Model.from_proto(nested())
    model.replace_node("double", "Mul")
    model.replace_node("leak", "Abs")
    model.rename_value("last", "state")  # which both branches read
    model.set_weight("two", np.float32(2), graph="loop/body")
    model.replace_node("copy", "Mul", inputs=["next", "two"])

    state = np.abs(np.abs(random(2, 4) @ (random(4, 4) / 2)) @ (random(4, 4) / 2))
    y, seen = hm.run(model, nested_feed(2)).values()
    np.testing.assert_allclose(y, state**2, 1e-5)
    np.testing.assert_allclose(seen[-1], 2 * state, 1e-5)
    assert hm.check(model).ok


def test_a_failed_transaction_changes_nothing():
    model = Model.from_proto(convnet())
    with pytest.raises(ArgumentError, match="Did you mean 'relu1'"), model.transaction():
        model.remove_node("relu2")
        model.remove_node("relu_1")

    assert model.to_proto() == convnet()
    assert not model.undo()


def test_an_edit_works_out_only_the_types_that_it_reaches(monkeypatch):
    chain = " ".join(f"[n{i}] v{i + 1} = Concat<axis=0>(v{i}, v0)" for i in range(300))
    model = Model.from_proto(parse(f"g (float[1] v0) => (float[301] v300) {{ {chain} }}"))
    model.type_of("v300")
    judged, judge = [], rules.judge
    monkeypatch.setattr(rules, "judge", lambda *x: judged.append(x) or judge(*x))

    model.connect("n290", 2, "v0")

    assert model.type_of("v300").shape == (302,)
    assert len(judged) <= 10


def random_edit(model, rng):
    graph = rng.choice(list(model.graphs()))
    values = [*graph.inputs, *graph.weights, *(y for x in graph.nodes for y in x.outputs)] or ["x"]
    node, value, other = rng.choice(graph.nodes or [0]), rng.choice(values), rng.choice(values)
    name = rng.choice(["a", "it's", '"""\n', "\\", "ünï", "x"]) + str(rng.randrange(5))
    rng.choice(
        [
            lambda: model.add_node(
                rng.choice(["Relu", "Shape", "Transpose"]), [value], graph=graph
            ),
            lambda: model.remove_node(node, reconnect=rng.random() < 0.8),
            lambda: model.replace_node(node, "Add", inputs=[value, other]),
            lambda: model.connect(node, 0, value),
            lambda: model.redirect(value, other, graph=graph),
            lambda: model.rename_node(node, name),
            lambda: model.rename_value(value, name, graph=graph),
            lambda: model.set_attribute(node, "axis", rng.choice([None, 0, 1])),
            lambda: model.set_weight(value, random(rng.choice([4, 70]), 4), graph=graph),
            lambda: model.set_type(value, "float32[k,4]", graph=graph),
            lambda: model.add_input(name, "int64[2]", graph=graph),
            lambda: model.add_output(value, graph=graph),
            lambda: model.remove_output(value, graph=graph),
            lambda: model.group(graph.nodes[rng.randrange(4) :][:2], f"T{rng.randrange(99)}"),
            lambda: model.inline(node),
            lambda: model.set_metadata(name, name),
        ]
    )()


@pytest.mark.parametrize("seed", range(40))
def test_random_edits_undo_redo_and_replay(tmp_path, seed):
    rng, start = choices.Random(seed), (convnet, nested)[seed % 2]()
    model, states = Model.from_proto(start), [start]
    for _ in range(25):
        with contextlib.suppress(ArgumentError, hm.ModelError):
            random_edit(model, rng)
            states.append(model.to_proto())
        assert model.to_proto() == states[-1]
        fresh = Model.from_proto(states[-1])
        if not any(x.code in ("cycle", "duplicate") for x in hm.check(model).errors):
            for name in (y for x in model.graph.nodes for y in x.outputs):
                assert model.type_of(name) == fresh.type_of(name)

    (tmp_path / "edits.py").write_text(model.script(), "utf-8")
    runpy.run_path(tmp_path / "edits.py")["edit"](twin := Model.from_proto(start))
    assert twin.to_proto() == states[-1]
    for state in states[-2::-1]:
        assert model.undo()
        assert model.to_proto() == state
    for state in states[1:]:
        assert model.redo()
        assert model.to_proto() == state


def test_the_log_runs_as_a_program(tmp_path):
    model = hm.load(models.save(convnet(), tmp_path / "in.onnx"))
    model.rename_node("fc", "'); raise SystemExit(3) #")
    model.set_weight("b3", np.float32([np.inf, 1, 2, 3, 4]))
    (tmp_path / "edits.py").write_text(model.script())

    subprocess.run([sys.executable, "edits.py", "in.onnx", "out.onnx"], cwd=tmp_path, check=True)

    assert onnx.load(tmp_path / "out.onnx") == model.to_proto()


def test_templates_nest_and_inline():
    model = Model.from_proto(convnet())
    inner = model.group(["conv2", "add"], "Residual")
    outer = model.group([inner, "relu2"], "Block")
    assert list(model.templates) == ["local.Residual", "local.Block"]
    assert ops(model.graph)[:4] == ["Conv", "Relu", "Block", "GlobalAveragePool"]
    assert str(model.type_of("r2")) == "float32[n,16,16,16]"
    assert_same_outputs(convnet(), model, x=IMAGE)

    model.inline(model.inline(outer)[0])

    assert ops(model.graph) == [x.op_type for x in convnet().graph.node]
    assert_same_outputs(convnet(), model, x=IMAGE)


def test_weights_inputs_and_templates_are_removed():
    model = Model.from_proto(convnet())
    model.set_weight("spare", random(2))
    model.add_input("idle", "float32[1]")
    call = model.group(["conv2", "add"], "Residual")
    with pytest.raises(ArgumentError, match="is called by"):
        model.remove_template("Residual")

    model.inline(call)
    model.remove_template("Residual")
    model.remove_weight("spare")
    model.remove_input("idle")

    proto, wanted = model.to_proto(), convnet().graph
    assert (proto.graph.initializer, proto.graph.input) == (wanted.initializer, wanted.input)
    assert not proto.functions
    assert_same_outputs(convnet(), model, x=IMAGE)


def test_a_selection_that_a_path_leaves_and_reenters_is_refused():
    with pytest.raises(ArgumentError, match="comes back through 'c2'"):
        Model.from_proto(convnet()).group(["relu1", "add"], "Broken")


def uses_block(path):
    model = Model.new(opset=18)
    model.add_input("x", "float32[2,4]")
    model.set_weight("m", random(4, 4))
    model.add_node(model.import_template(path), ["x", "m"], ["y"], attributes={"alpha": 0.1})
    model.add_output("y")
    product = random(2, 4) @ random(4, 4)
    np.testing.assert_allclose(
        hm.run(model, random(2, 4))["y"], np.maximum(product, product / 10), 1e-5
    )
    return model


def test_a_template_is_saved_and_imported_elsewhere(tmp_path):
    Model.from_proto(nested()).save_template("Block", tmp_path / "block.onnx")
    model = uses_block(tmp_path / "block.onnx")
    model.replace_node("leak", "Abs")

    assert model.import_template(tmp_path / "block.onnx") == "local.Block_2"  # it now differs


def test_a_template_of_version_1_is_imported():
    assert list(uses_block(STORED).templates) == ["local.Act", "local.Block"]


@pytest.mark.parametrize(
    ("options", "inputs", "outputs"),
    [
        ({"nodes": ["conv2", "add"]}, ["r1"], ["a"]),
        ({"inputs": ["c1"], "outputs": ["p"]}, ["c1"], ["p"]),
        ({"outputs": ["r1", "c2"]}, ["x"], ["r1", "c2"]),
        ({"inputs": ["f"]}, ["f"], ["y"]),
    ],
)
def test_an_extracted_part_computes_what_the_whole_does(options, inputs, outputs):
    whole = onnx.reference.ReferenceEvaluator(convnet()).run(None, {"x": IMAGE}, intermediate=True)

    part = hm.extract(convnet(), **options)

    assert (list(part.graph.inputs), list(part.graph.outputs)) == (inputs, outputs)
    for name, value in zip(outputs, evaluate(part, **{x: whole[x] for x in inputs}), strict=True):
        np.testing.assert_allclose(value, whole[name], 1e-5)


def test_a_subgraph_and_a_template_are_extracted():
    x, w = random(2, 4), random(4, 4) / 2
    expected = np.maximum(x @ w, x @ w / 4)

    body = hm.extract(nested(), graph="loop/body")
    block = hm.extract(nested(), graph="local.Block")
    branch = hm.extract(nested(), graph="choose/else_branch")

    np.testing.assert_allclose(hm.run(body, {"s": x})["next"], expected, 1e-5)
    np.testing.assert_allclose(hm.run(block, {"a": x, "m": w})["b"], expected, 1e-5)
    np.testing.assert_array_equal(evaluate(branch, last=x, x=x)[0], np.zeros((2, 4)))
