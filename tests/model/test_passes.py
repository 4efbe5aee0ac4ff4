"""`sanitize`, `fp16`, `convert` and users' tools."""

import json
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

IMAGE = random(2, 3, 16, 16)


def sanitized(proto, **feed):
    outcome = hm.sanitize(proto, inputs=feed)
    assert_same_outputs(proto, outcome.model, **feed)
    assert outcome.drift.relative < 1e-6
    assert hm.sanitize(outcome.model, compare=False).changes == {}
    return outcome.model


def test_constants_are_folded_and_dead_nodes_go():
    proto = parse(
        """g (float[n,2,3] x) => (float[n,2,3] y) {
            rows = Gather(table, places)
            patched = ScatterND(rows, at, update)
            dead = Sin(x)
            y = Add(x, patched)
        }""",
        table=random(5, 3),
        places=np.array([4, 1]),
        at=np.array([[1]]),
        update=random(1, 3),
    )
    model = sanitized(proto, x=random(4, 2, 3))
    assert (ops(model.graph), model.graph.weights) == (["Add"], ("patched",))


def test_bounds_that_turn_out_constant_become_static():
    proto = parse(
        """g (float[8,n] x, float[2,n] u) => (float[4,n] y, float[8,n] z)
                <int64[1] zero = {0}, int64[1] two = {2}, int64 one = {1}> {
            s = Shape<end=1>(x)
            half = Div(s, two)
            y = Slice(x, zero, half, zero)
            start = Squeeze(half)
            stop = Add(start, width)
            places = Range(start, stop, one)
            column = Unsqueeze(places, last)
            z = ScatterND(x, column, u)
        }""",
        width=np.array(2),
        last=np.array([1]),
    )
    model = sanitized(proto, x=random(8, 3), u=random(2, 3))
    assert sorted(ops(model.graph)) == ["Concat", "Slice", "Slice", "Slice"]
    assert model.weight("half") == 4


def test_invariant_work_leaves_a_loop():
    proto = parse(
        """g (float[3] x, float[3] k, int64 n) => (float[3] y) <bool go = {1}> {
            y = Loop(n, go, x) <body = b (int64 i, bool c, float[3] s) => (bool d, float[3] t) {
                d = Identity(c)
                e = Exp(k)
                f = Tanh(e)
                t = Mul(s, f)
            }>
        }"""
    )
    model = sanitized(proto, x=random(3), k=random(3, seed=1), n=np.array(4))
    assert ops(model.graph) == ["Exp", "Tanh", "Loop"]


def test_random_and_huge_values_are_not_folded():
    proto = parse(
        """g (float[1] x) => (float[2000,2000] y) <int64[2] s = {2000, 2000}> {
            big = ConstantOfShape(s)  noise = RandomNormal<shape=[1]>()  y = Sum(x, big, noise)
        }"""
    )
    assert len(hm.sanitize(proto).model.graph.nodes) == 3


def test_a_constant_branch_is_taken_and_templates_stay():
    model = hm.Model.from_proto(nested())
    model.set_weight("c", np.array(False))
    feed = {x: y for x, y in nested_feed().items() if x != "c"}

    clean = hm.sanitize(model, inputs=feed)

    assert (ops(clean.model.graph), len(clean.model.templates)) == (["Loop", "Sub"], 2)
    assert clean.drift.relative == 0


def test_fp16_keeps_the_interface_and_reports_the_true_drift():
    outcome = hm.fp16(convnet(), inputs=IMAGE)
    model = outcome.model

    assert hm.info(model).bytes_by_type.keys() == {"float16", "int64"}
    assert (model.type_of("x").dtype, model.type_of("y").dtype) == ("float32", "float32")
    assert_same_outputs(convnet(), model, 0.05, x=IMAGE)
    gap = np.abs(hm.run(model, IMAGE)["y"] - evaluate(convnet(), x=IMAGE)[0]).max()
    assert outcome.drift.outputs[0].max_abs == pytest.approx(gap, abs=1e-5)
    assert hm.fp16(convnet(), keep_io=False).model.type_of("y").dtype == "float16"


def test_fp16_spares_what_overflows():
    proto = parse(
        """g (float[4] x) => (float[4] y) {
            [scale] a = Mul(x, k)  [square] b = Mul(a, a)  [root] c = Sqrt(b)  [end] y = Tanh(c)
        }""",
        k=np.float32(1000),
    )
    outcome = hm.fp16(proto, inputs=np.float32([1, 2, 3, 1e-3]))

    kinds = {x.name: outcome.model.type_of(x.inputs[0]).dtype for x in outcome.model.graph.nodes}
    assert [kinds[x] for x in ("scale", "square", "root", "end")] == [
        "float16",
        "float32",
        "float32",
        "float16",
    ]
    assert "'square', 'root'" in outcome.notes[0]
    assert hm.fp16(convnet(), keep=["Gemm"]).model.weight("w3").dtype == np.float32


def test_fp16_reaches_subgraphs_and_templates():
    outcome = hm.fp16(nested(), inputs=nested_feed())

    onnx.checker.check_model(outcome.model.to_proto(), full_check=True)
    assert outcome.model.weight("w").dtype == np.float16
    assert 0 < outcome.drift.relative < 1e-2


def test_types_are_converted_in_bulk():
    text = "g (int64[3] k) => (float[3,2] y, int64[3] z) { y = Gather(t, k)  z = Add(k, big) }"
    proto = parse(text, t=random(4, 2), big=np.array(2**40))

    outcome = hm.convert(proto, types={"int64": "int32", np.float32: "double"})

    y, z = evaluate(outcome.model, k=np.int32([3, 0, 1]))
    np.testing.assert_array_equal(y, random(4, 2)[[3, 0, 1]].astype(float), strict=True)
    assert z.dtype == np.int32
    assert "do not fit int32" in outcome.notes[0]
    assert outcome.drift.relative > 0.9  # and it says so


@pytest.mark.parametrize(("old", "new"), [(1, "batch"), (1, 2), (4, 2), ("n", 2)])
def test_the_batch_size_changes(old, new):
    outcome = hm.convert(convnet(old), batch=new)

    assert outcome.model.type_of("y").shape == (new, 5)
    assert outcome.drift.relative < 1e-5
    assert_same_outputs(convnet(), outcome.model, x=IMAGE)


@pytest.mark.parametrize("opset", [9, 13, 21, onnx.defs.onnx_opset_version()])
def test_the_opset_changes(opset):
    text = """g (float[2,3,4] x) => (float[2,1,1] y) {
        a = Softmax<axis=1>(x)  b = Clip<min=0.05, max=0.5>(a)  c = Squeeze<axes=[0]>(w)
        d = Mul(b, c)  y = ReduceMax<axes=[1,2]>(d) }"""
    x = random(2, 3, 4)
    powers = np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)  # old Softmax takes all later axes

    model = hm.convert(parse(text, 9, w=random(1, 4)), opset=opset).model

    assert model.opsets[""] == opset
    onnx.checker.check_model(model.to_proto(), full_check=True)
    expected = (powers.clip(0.05, 0.5) * random(1, 4)).max((1, 2), keepdims=True)
    np.testing.assert_allclose(hm.run(model, x)["y"], expected, 1e-5)


@pytest.mark.parametrize("opset", [1, 6])
def test_the_first_opsets_run(opset):
    text = "g (float[2,3] x) => (float[2,3] y) { a = Add<broadcast=1>(x, w)  y = Relu(a) }"
    proto = parse(text, opset, w=random(3))
    expected = np.maximum(random(2, 3) + random(3), 0)
    for model in (proto, hm.convert(proto, opset=17).model, hm.sanitize(proto).model):
        np.testing.assert_array_equal(hm.run(model, random(2, 3))["y"], expected)


def test_an_operator_that_an_opset_lacks_is_named():
    with pytest.raises(hm.ModelError, match="Mish at 'm': it exists from opset 18"):
        hm.convert(parse("g (float[2] x) => (float[2] y) { [m] y = Mish(x) }"), opset=13)


def test_weights_move_out_of_the_file_and_back(tmp_path):
    hm.convert(convnet(), external_data=True).model.save(tmp_path / "out.onnx")
    hm.convert(tmp_path / "out.onnx", external_data=False).model.save(tmp_path / "in.onnx")
    (tmp_path / "out.onnx.data").unlink()

    assert onnx.load(tmp_path / "in.onnx") == convnet()


def declare(folder, program, extra=""):
    (folder / "tool.py").write_text(program)
    command = json.dumps([sys.executable, "{settings}/tool.py", "{input}", "{output}"])
    (folder / "tools.toml").write_text(
        f"\ufeff[tools.mine]\r\ncommand = {command}\r\n{extra}", "utf-8"
    )
    return folder / "tools.toml"


def test_settings_of_version_1_still_open():
    folder = Path(__file__).parents[1] / "stored/tools-v1"

    found = hm.tools(folder / "tools.toml")

    assert found["simplify"].command == ["{python}", "-m", "onnxsim", "{input}", "{output}"]
    assert (found["simplify"].description, found["simplify"].timeout) == ("onnx-simplifier", 60)
    assert found["in-place"].command == [f"{folder}/tool", "{input}"]


def test_a_users_tool_runs_like_a_verb(tmp_path):
    program = "import sys, onnx\nm = onnx.load(sys.argv[1])\nm.graph.node[4].op_type = 'Abs'\n"
    settings = declare(tmp_path, program + "onnx.save(m, sys.argv[2])\nprint('done')")
    source = models.save_external(convnet(), tmp_path / "a; $(b).onnx")

    outcome = hm.run_tool(source, "mine", settings=settings)

    assert (outcome.model.node("relu2").op, outcome.notes) == ("Abs", ["done"])
    assert outcome.drift.relative > 0.01


@pytest.mark.parametrize(
    ("program", "extra", "cause"),
    [
        ("raise SystemExit('no luck')", "", "status 1.\nno luck"),
        ("", "", "wrote no"),
        ("import time; time.sleep(99)", "timeout = 0.2", "did not finish"),
        ("", "timout = 1", "Did you mean 'timeout'"),
    ],
)
def test_a_tool_that_fails_says_why(tmp_path, program, extra, cause):
    with pytest.raises(hm.ModelError, match=cause):
        hm.run_tool(convnet(), "mine", settings=declare(tmp_path, program, extra))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"types": {"float32": "int8"}},
        {"batch": 0},
        {"opset": 999},
        {"opset": 18, "keep_io": True},
    ],
)
def test_a_conversion_that_makes_no_sense_is_refused(options):
    with pytest.raises(ArgumentError):
        hm.convert(convnet(), **options)
