import ast
import re
import runpy
import sys
import warnings

import numpy as np
import pytest
from support.models import backend_cases, convnet, evaluate, nested, nested_feed, parse, random

import headrace.model as hm

needs_torch = pytest.mark.torch


def run_written(path, feed):
    import torch

    def given(x):
        if isinstance(x, np.ndarray) and x.dtype.name == "bfloat16":
            return torch.from_numpy(x.astype(np.float32)).bfloat16()
        return list(map(given, x)) if isinstance(x, list) else x if x is None else torch.tensor(x)

    def taken(x):
        if isinstance(x, list | tuple):
            return list(map(taken, x))
        return x if x is None else (x.float() if x.dtype == torch.bfloat16 else x).detach().numpy()

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Initializing zero-element")
        return taken(runpy.run_path(path)["load"]()(*map(given, feed.values())))


def test_the_source_is_readable_and_needs_no_torch_to_write(tmp_path):
    hm.to_torch(convnet(), tmp_path / "net.py", compare=False)

    source = (tmp_path / "net.py").read_text()
    assert "self.conv = nn.Conv2d(3, 16, kernel_size=3, padding=1)\n" in source
    assert "x1 = F.relu(x1)\n" in source
    with np.load(tmp_path / "net.npz") as weights:
        np.testing.assert_array_equal(weights["gemm.weight"], random(5, 16))


def test_names_stay_out_of_the_source(tmp_path):
    model, evil = hm.Model.from_proto(convnet()), '"""\n__import__("os").abort() #'
    for i, name in enumerate(["x", "y", "r1", "w1", "b3"]):
        model.rename_value(name, f"{evil}{i}.weight")
    model.rename_node("conv2", f"{evil}/Conv")

    hm.to_torch(model, tmp_path / "net.py", compare=False)

    tree = ast.parse((tmp_path / "net.py").read_text())
    assert not {"__import__", "abort"} & {
        getattr(x, "id", getattr(x, "attr", "")) for x in ast.walk(tree)
    }


def test_what_has_no_translation_is_refused_by_name(tmp_path):
    text = """g (float[1,1,4,4] x) => (float[?] y, float[1,1,2,2] p, int64[1,1,2,2] i) {
        [odd] y = Unique(x)  [pool] p, i = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x) }"""
    with pytest.raises(
        hm.ModelError, match="Unique, at 'odd'\nMaxPool with the output Indices, at 'pool'"
    ):
        hm.to_torch(parse(text), tmp_path / "net.py")
    assert not list(tmp_path.iterdir())


@needs_torch
@pytest.mark.parametrize("steps", [1, 3])
def test_loops_branches_and_templates_give_the_same_outputs(tmp_path, steps):
    feed = nested_feed(steps, steps > 1)
    hm.to_torch(nested(), tmp_path / "net.py", compare=False)

    for got, wanted in zip(
        run_written(tmp_path / "net.py", feed), hm.run(nested(), feed).values(), strict=True
    ):
        np.testing.assert_allclose(got, wanted, 1e-5, strict=True)


# Random; precise beyond ONNX's own definition or beyond float16; or refused by ONNX's inference.
LEFT_OUT = "bernoulli|sce_small_loss|.*float16_large|affine_grid|negative_pad_axes|scan_sum"
# ONNX Runtime disagrees with this one too.
LEFT_OUT += "|averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


@needs_torch
@pytest.mark.parametrize("part", range(2))
def test_onnxs_cases_give_their_expected_outputs_or_are_refused(tmp_path, part):
    """All inputs but the first are made weights, so that layers are written."""
    translated = 0
    for name, proto, feed, expected in backend_cases()[part::2]:
        if re.match(LEFT_OUT, name) or "expanded" in name:
            continue
        model, feed = hm.Model.from_proto(proto), dict(feed)
        for input in list(feed)[1:]:
            if model.type_of(input).kind == "tensor":
                model.set_weight(input, feed.pop(input))
        try:
            hm.to_torch(model, tmp_path / "net.py", compare=False)
        except hm.ModelError as error:
            assert re.search("no translation|PyTorch lacks", str(error)), name
            continue
        found = run_written(tmp_path / "net.py", feed)
        for got, wanted in zip(found if len(expected) > 1 else [found], expected, strict=True):
            pairs = zip(got, wanted, strict=True) if isinstance(wanted, list) else [(got, wanted)]
            for a, b in pairs:
                b = b.astype(np.float32) if (coarse := b.dtype.name == "bfloat16") else b
                tolerance = 2e-2 if coarse or b.dtype == np.float16 else 1e-3
                np.testing.assert_allclose(
                    a, b, tolerance, tolerance / 10, err_msg=name, strict=True
                )
        translated += 1
    assert translated > 450


NET = """
import torch

class Net(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.table, self.drop = torch.nn.Embedding(9, width), torch.nn.Dropout()
        self.memory = torch.nn.LSTM(width, 3, batch_first=True, bidirectional=True)

    def forward(self, tokens, scale):
        states = self.memory(self.drop(self.table(tokens)))[0]
        return {"states": states, "score": states.mean((1, 2)) * scale}
"""


@needs_torch
def test_a_module_goes_to_onnx_and_back(tmp_path):
    import torch

    (tmp_path / "net.py").write_text(NET)
    net = runpy.run_path(tmp_path / "net.py")["Net"](4)
    tokens, scale = torch.randint(9, (5, 7)), torch.tensor(2.0)

    made = hm.from_torch(net, {"scale": scale, "tokens": "int64[batch,7]"}, opset=18)
    back = hm.to_torch(made.model, tmp_path / "back.py")

    assert net.training
    assert made.drift.relative < 1e-5 and back.drift.relative < 1e-5
    assert (made.model.graph.outputs, made.model.opsets[""]) == (("states", "score"), 18)
    feed = {"tokens": tokens.numpy(), "scale": scale.numpy()}
    wanted = net.eval()(tokens, scale)["score"].detach()
    np.testing.assert_allclose(hm.run(made.model, feed)["score"], wanted, atol=1e-5)
    np.testing.assert_allclose(run_written(tmp_path / "back.py", feed)[1], wanted, atol=1e-5)


@needs_torch
def test_another_python_exports_a_named_module_with_its_checkpoint(tmp_path):
    import torch

    layer = torch.nn.Linear(4, 2)
    state = {f"module.{name}": x for name, x in layer.state_dict().items()}
    torch.save({"epoch": 3, "state_dict": state}, tmp_path / "last.pt")
    # As an environment with neither headrace nor the newer exporter.
    (tmp_path / "net.py").write_text(
        "import sys, torch\nsys.modules.update(headrace=None, onnxscript=None)\n"
        "def make(size): return torch.nn.Linear(size, 2)"
    )

    made = hm.from_torch(
        f"{tmp_path}/net.py:make",
        "float32[n,4]",
        weights=tmp_path / "last.pt",
        arguments={"size": 4},
        python=sys.executable,
    )

    wanted = layer(torch.from_numpy(random(3, 4))).detach()
    np.testing.assert_allclose(evaluate(made.model, input=random(3, 4))[0], wanted, atol=1e-6)


def test_a_python_that_is_missing_is_named():
    with pytest.raises(hm.ModelError, match="cannot start '/no/python'"):
        hm.from_torch("net.py:Net", "float32[1]", python="/no/python")
