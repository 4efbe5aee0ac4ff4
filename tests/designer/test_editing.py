"""Edits by pointer and keys, checked by running the saved file in ONNX Runtime."""

import re
import subprocess
import sys

import numpy as np
import onnx
import onnxruntime
import pytest
from support import models
from support.designer import expect
from support.models import outputs_of, random

pytestmark = pytest.mark.designer
X = random(2, 3, 16, 16)


def add(user, op):
    user.tab("Operators")
    user.type("Search the operators", op)
    expect(user.role("heading", op).last).to_be_visible()
    user.settle()


def test_a_model_is_built_from_nothing(design, folder):
    user = design()
    user.press("Start with an input")
    user.type("Type", "float32[batch,4]")
    add(user, "Gemm")
    expect(user.role("listbox", "Problems")).to_contain_text("Gemm")
    user.press("New weight for B")
    user.field("Values").fill("1 2 3\n4 5 6\n7 8 9\n-1 -2 -3")
    user.type("Type", "float32[4,3]")
    expect(user.role("region", "Outputs")).to_contain_text("f32 batch×3")
    user.type("alpha", "0.5")
    add(user, "Softmax")
    user.click("Softmax_output", "link")
    user.press("Make it an output")
    expect(user.role("complementary", "Problems")).to_contain_text("None")
    user.keys("Control+s")
    user.type("File name", "made")
    user.saved()

    x = random(5, 4)
    scores = np.exp(0.5 * x @ np.array([[1, 2, 3], [4, 5, 6], [7, 8, 9], [-1, -2, -3]]))
    (got,) = outputs_of(folder / "made.onnx", x=x)
    np.testing.assert_allclose(got, scores / scores.sum(1, keepdims=True), rtol=1e-4, atol=1e-7)


def test_operators_are_dragged_onto_links_and_links_onto_nodes(design, folder):
    user = design("net.onnx")
    user.tab("Operators")
    user.field("Search the operators").fill("Neg")
    expect(user.role("complementary", "Lists")).to_contain_text("y = -x")
    start = user.role("option", "Neg").bounding_box()
    user.drag((start["x"] + 20, start["y"] + 10), user.locate("y", "link"))
    expect(user.field("Name")).to_have_value("Neg")
    user.connect("c1", "add")
    user.press("B r1")
    user.save()

    wanted = models.convnet()
    wanted.graph.node[3].input[1] = "c1"
    np.testing.assert_allclose(outputs_of(folder / "net.onnx", x=X)[0], -outputs_of(wanted, x=X)[0])
    assert [x.name for x in onnx.load(folder / "net.onnx").graph.output] == ["y"]


def test_a_problem_appears_leads_to_its_node_and_goes_with_undo(design):
    user = design("net.onnx")
    user.click("conv2")
    user.type("strides", "two")
    expect(user.role("alert")).to_contain_text("takes whole numbers")
    user.type("strides", "2, 2")
    expect(user.role("region", "Outputs")).to_contain_text("n×16×8×8")
    user.role("listbox", "Problems").get_by_role("option").first.click()

    expect(user.field("Name")).to_have_value("add")
    assert user.badges() == {"add": "!"}
    user.keys("Control+z")
    expect(user.role("complementary", "Problems")).to_contain_text("None")
    user.keys("Control+Shift+z")
    expect(user.role("complementary", "Problems")).to_contain_text("1 error")


def test_a_selection_is_copied_pasted_deleted_and_extracted(design, folder):
    user = design("net.onnx")
    (left, top), (_, bottom) = user.locate("conv1"), user.locate("relu1")
    with user.holding("Shift"):
        user.drag((left - 150, top - 14), (left + 20, bottom))
    expect(user.role("heading", "2 nodes")).to_be_visible()
    user.press("Extract")
    user.type("File name", "stem.onnx")
    expect(user.role("dialog")).to_have_count(0)
    user.keys("Control+c")
    user.keys("Control+v")
    user.click("r1_1", "link")
    user.press("Make it an output")
    user.click("relu2")
    user.keys("Delete")
    user.save()

    wanted = models.convnet()
    wanted.graph.node[4].op_type = "Identity"
    y, copied = outputs_of(folder / "net.onnx", x=X)
    np.testing.assert_allclose(y, outputs_of(wanted, x=X)[0], atol=1e-6)
    np.testing.assert_array_equal(copied, outputs_of(folder / "stem.onnx", x=X)[0])
    assert copied.shape == (2, 16, 16, 16)
    assert copied.min() == 0 < copied.max()


def test_weights_and_inputs_are_changed_and_the_edits_replay_as_python(design, folder, tmp_path):
    np.save(folder / "w.npy", weight := random(5, 16, seed=7))
    user = design("net.onnx")
    user.click("x")
    user.type("Name", "image")
    user.type("Type", "float32[2,3,16,16]")
    user.click("fc")
    user.press("Show b3")
    user.press("Change the values")
    user.field("Values").fill("10")
    user.press("Change")
    user.click("fc", part="toggle")
    user.click("fc")
    user.press("Show w3")
    user.press("Change the values")
    user.field("Fill with").select_option("file")
    user.press("Change")
    user.role("button", re.compile("w.npy")).click()
    expect(user.role("dialog")).to_have_count(0)
    script = user.download(lambda: user.menu("File", "Download the edits as Python"))
    subprocess.run([sys.executable, script, "net.onnx", "again.onnx"], cwd=folder, check=True)
    user.save()

    wanted = models.convnet()
    for tensor in wanted.graph.initializer:
        changed = {"w3": weight, "b3": np.full(5, 10, np.float32)}.get(tensor.name)
        tensor.raw_data = tensor.raw_data if changed is None else changed.tobytes()
    for name in ("net.onnx", "again.onnx"):
        np.testing.assert_allclose(outputs_of(folder / name, image=X), outputs_of(wanted, x=X))
        assert onnxruntime.InferenceSession(folder / name).get_outputs()[0].shape == [2, 5]


def test_templates_are_made_nested_edited_saved_and_imported(design, folder):
    user = design("net.onnx")
    user.click("add")
    user.click("relu2", holding="Shift")
    user.keys("Control+g")
    user.type("Name", "Join")
    user.click("conv2", holding="Shift")
    user.press("Make a template")
    user.type("Name", "Residual")
    user.click("Residual", part="toggle")
    user.page.mouse.dblclick(*user.locate("Join"))
    expect(user.role("navigation", "Breadcrumbs")).to_have_text("net.onnxResidualJoin")
    user.click("relu2")
    user.type("Operator", "Tanh")
    user.press("net.onnx")
    user.tab("Templates")
    user.press("Save local.Residual to a file")
    user.press("Save")
    user.save()

    wanted = models.convnet()
    wanted.graph.node[4].op_type = "Tanh"
    np.testing.assert_allclose(
        outputs_of(folder / "net.onnx", x=X), outputs_of(wanted, x=X), atol=1e-6
    )
    assert [x.name for x in onnx.load(folder / "net.onnx").functions] == ["Join", "Residual"]

    user.menu("File", "New")
    user.press("Start with an input")
    user.type("Type", "float32[1,2,4,4]")
    user.press("Import a template")
    user.role("button", re.compile("Residual.onnx")).click()
    user.press("Add local.Residual")
    user.press("New weight for w2")
    user.type("Type", "float32[2,2,3,3]")
    user.click("Residual_output", "link")
    user.press("Make it an output")
    user.click("Residual")
    user.press("Inline")
    user.keys("Control+s")
    user.type("File name", "other.onnx")
    user.saved()

    x = random(1, 2, 4, 4)
    np.testing.assert_allclose(outputs_of(folder / "other.onnx", x=x)[0], np.tanh(x), atol=1e-6)


def test_a_branch_is_entered_and_edited(design, folder):
    user = design("nested.onnx")
    user.click("choose", part="toggle")
    user.field("Branch").select_option(label="else_branch")
    user.click("shift")
    user.type("Operator", "Mul")
    assert user.cards() == ["last", "x", "shift", "down"]
    user.save()

    feed = models.nested_feed(condition=False)
    last = outputs_of(models.nested(), **feed)[0] + feed["x"]
    np.testing.assert_allclose(
        outputs_of(folder / "nested.onnx", **feed)[0], last * feed["x"], atol=1e-6
    )


def test_unsaved_work_survives_a_reload_and_a_killed_server(serve, visit, folder):
    server = serve("net.onnx")
    user = visit(server.address)
    user.click("relu1")
    user.type("Operator", "Abs")
    user.type("Name", "kept")
    user.settle()
    user.page.reload()
    assert "kept" in user.cards()
    server.process.kill()
    expect(user.role("alert")).to_contain_text("Your unsaved work is kept")

    user = visit(serve("net.onnx").address)
    expect(user.page.get_by_text("Your unsaved work is back")).to_be_visible()
    assert "kept" in user.cards()
    user.keys("Control+z")
    user.save()

    wanted = models.convnet()
    wanted.graph.node[1].op_type = "Abs"
    np.testing.assert_allclose(outputs_of(folder / "net.onnx", x=X), outputs_of(wanted, x=X))
    assert onnx.load(folder / "net.onnx").graph.node[1].name == "relu1"


def test_a_file_that_changed_on_disk_is_replaced_only_with_consent(design, folder):
    user = design("net.onnx")
    user.click("relu1")
    user.type("Name", "mine")
    theirs = (folder / "nested.onnx").read_bytes()
    (folder / "net.onnx").write_bytes(theirs)
    expect(user.role("alert")).to_contain_text("has changed on disk")

    user.press("Save")
    expect(user.role("dialog", "Replace the file?")).to_be_visible()
    user.press("Cancel")
    assert (folder / "net.onnx").read_bytes() == theirs
    user.press("Save")
    expect(user.role("dialog", "Replace the file?")).to_be_visible()
    user.press("Replace")
    user.saved()

    assert onnx.load(folder / "net.onnx").graph.node[1].name == "mine"
    np.testing.assert_array_equal(
        outputs_of(folder / "net.onnx", x=X), outputs_of(models.convnet(), x=X)
    )
