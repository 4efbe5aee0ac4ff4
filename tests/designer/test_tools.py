"""Whole-model tools, from the page."""

import os
import re
import runpy

import numpy as np
import onnx
import pytest
from support import models
from support.designer import expect
from support.models import outputs_of, random
from support.serving import eventually

pytestmark = pytest.mark.designer
X = random(2, 3, 16, 16)
TOOLS = """version = 1
[tools.stamp]
command = ["{python}", "-c", "import onnx, sys; m = onnx.load(sys.argv[1]); m.doc_string = 'stamped'; onnx.save(m, sys.argv[1])", "{input}"]
[tools.slow]
command = ["{python}", "-c", "import os, sys, time; print(os.getpid(), file=open(sys.argv[1], 'w'), flush=True); time.sleep(300)", "{settings}/pid", "{input}"]
"""  # noqa: E501


def finish(user, text):
    expect(user.role("dialog", re.compile(": done"))).to_contain_text(text)
    user.press("Close")


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def test_sanitize_fp16_and_convert_are_steps_that_undo_takes_back(design, folder):
    proto = models.convnet()
    proto.graph.node.add(op_type="Exp", input=["x"], output=["unused"], name="dead")
    models.save(proto, folder / "net.onnx")
    user = design("net.onnx")
    user.menu("Tools", "Sanitize…")
    user.press("Run")
    finish(user, "9 → 8")
    assert "dead" not in user.cards()
    user.menu("Tools", "Convert types, batch or opset…")
    user.field("Opset").fill("20")
    user.type("Batch size", "2")
    finish(user, "of its largest value")
    user.menu("Tools", "Convert to FP16…")
    user.press("Run")
    finish(user, "of its largest value")
    user.save()

    saved = onnx.load(folder / "net.onnx")
    assert saved.opset_import[0].version == 20
    assert onnx.TensorProto.FLOAT16 in {x.data_type for x in saved.graph.initializer}
    assert saved.graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2
    np.testing.assert_allclose(outputs_of(saved, x=X), outputs_of(proto, x=X), atol=0.05)
    for _ in range(3):
        user.keys("Control+z")
    assert "dead" in user.cards()


def test_a_declared_tool_runs_and_cancelling_ends_its_process(design, folder):
    (folder / "tools.toml").write_text(TOOLS)
    user = design("net.onnx", "--settings", "tools.toml")
    user.menu("Tools", "Run slow…")
    user.press("Run")
    expect(user.role("region", "slow")).to_contain_text("is running")
    eventually(lambda: (folder / "pid").exists() and (folder / "pid").read_text().endswith("\n"))
    pid = int((folder / "pid").read_text())
    assert is_running(pid)
    user.press("Cancel")
    eventually(lambda: not is_running(pid))

    user.menu("Tools", "Run stamp…")
    user.press("Run")
    finish(user, "Undo takes it back")
    user.save()
    assert onnx.load(folder / "net.onnx").doc_string == "stamped"
    np.testing.assert_array_equal(
        outputs_of(folder / "net.onnx", x=X), outputs_of(models.convnet(), x=X)
    )


def test_tensorrt_says_what_it_lacks_and_the_deep_check_runs(design, folder):
    user = design("net.onnx")
    user.menu("Tools", "Export to TensorRT…")
    user.press("Next")
    expect(user.field("File name")).to_have_value("net.engine")
    user.press("Save")
    expect(user.role("alert")).to_contain_text("NVIDIA GPU")
    assert not (folder / "net.engine").exists()

    user.menu("Tools", "Deep check")
    expect(user.role("dialog")).to_contain_text("The model runs")


@pytest.mark.torch
def test_a_module_comes_from_pytorch_and_goes_back(design, folder):
    import torch

    (folder / "net.py").write_text(
        "import torch\n"
        "def make(width):\n"
        "    torch.manual_seed(0)\n"
        "    return torch.nn.Sequential(torch.nn.Linear(4, width), torch.nn.GELU())\n"
    )
    user = design("--torch", "net.py:make")
    user.menu("Tools", "Import from PyTorch…")
    user.field("Inputs").fill("x=float32[batch,4]")
    user.type("Arguments of the module", "width=6")
    user.type("File name", "made.onnx")
    finish(user, "Saved made.onnx")
    user.menu("Tools", "Export to PyTorch…")
    user.field("Measure how far the outputs move").uncheck()
    user.press("Next")
    user.type("File name", "back.py")
    finish(user, "Saved back.py")

    x = random(3, 4)
    wanted = runpy.run_path(folder / "net.py")["make"](6)(torch.tensor(x)).detach()
    back = runpy.run_path(str(folder / "back.py"))["load"]()(torch.tensor(x)).detach()
    np.testing.assert_allclose(outputs_of(folder / "made.onnx", x=x)[0], wanted, atol=1e-5)
    np.testing.assert_allclose(back, wanted, atol=1e-5)
