import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from support import models
from support.models import assert_same_outputs, convnet, evaluate, parse, random

IMAGE = random(2, 3, 16, 16)
EVIL = "\x1b[2Jname\n"


@pytest.fixture
def model(command):
    """Runs `headrace model` beside net.onnx, whose first node has a name that must stay text."""
    proto = convnet()
    proto.graph.node[0].name = proto.graph.name = EVIL
    models.save(proto, "net.onnx")
    np.save("x.npy", IMAGE)
    return lambda line: command("model", *line.split())


@pytest.mark.parametrize(
    ("line", "shown", "key"),
    [
        ("info net.onnx", "float32[n,3,16,16]", "operators"),
        ("check net.onnx", "0 errors, 0 warnings", "ok"),
        ("diff net.onnx net.onnx", "are the same", "same"),
        ("extract net.onnx --from r1 --to a -o part.onnx", "with 2 nodes", "inputs"),
        ("sanitize net.onnx", "not saved", "models"),
        ("fp16 net.onnx --keep Gemm --input x=x.npy -o half.onnx", "saved as half.onnx", "models"),
        (
            "convert net.onnx --batch 4 --opset 21 --type float32=float16 --keep-io",
            "casts added",
            "models",
        ),
        ("profile net.onnx --runs 2 --shape n=2 --threads 1", "Conv + Relu", "kernels"),
        ("profile net.onnx net.onnx --runs 2", "times as fast", "speedup"),
        ("inspect net.onnx --input x.npy --channels --tensor r*", "Axis 1 of r2", "classes"),
        ("inspect net.onnx --weights -o weights", "as 6 files", "tensors"),
        ("inspect net.onnx net.onnx", "agree in all 9", "tensors"),
        ("inspect net.onnx --saliency map.png --steps 3", "Saved map.png", "peak"),
        ("inspect net.onnx --inject c2 --noise 1 --channel 3", "moved: 6", "outputs"),
        ("to-torch net.onnx -o net.py --no-compare", "net.npz", "source"),
    ],
)
def test_every_verb_has_a_table_and_json(model, line, shown, key):
    plain, as_json = model(line), model(f"{line} --json")

    assert (plain.status, plain.err, as_json.status) == (0, "", 0)
    assert shown in plain.out and "\x1b" not in plain.out
    assert json.loads(as_json.out, parse_constant=pytest.fail)[key]


def test_check_fails_on_errors_and_shows_remedies(model):
    models.save(parse("g (float[1] x) => (float[1] y) { [n] y = Rellu(x) }"), "bad.onnx")
    done = model("check bad.onnx")
    assert done.status == 1
    assert "error at 'n': There is no operator 'Rellu'.\n  Replace the node. Did you" in done.out


def test_check_takes_many_files_and_goes_on_past_bad_ones(model):
    models.save(parse("g (float[1] x) => (float[1] y) { [n] y = Rellu(x) }"), "bad.onnx")
    Path("page.onnx").write_text("<html>")
    alone = [model(f"check {name}") for name in ("bad.onnx", "net.onnx")]

    both = model("check bad.onnx net.onnx")
    done = model("check page.onnx bad.onnx net.onnx --json")

    assert (both.status, both.out) == (1, alone[0].out + alone[1].out)
    page, bad, good = done.json()["models"]
    assert (done.status, page["ok"], bad["ok"], "web page" in str(page)) == (1, False, False, True)
    assert good == {"model": "net.onnx", **model("check net.onnx --json").json()}
    assert model("check net.onnx net.onnx").status == 0


def test_one_bad_file_does_not_stop_the_others(model):
    Path("bad.onnx").write_text("<html>")

    done = model("fp16 bad.onnx net.onnx -o out --json")

    bad, good = done.json()["models"]
    assert (done.status, "web page" in bad["error"], good["output"]) == (1, True, "out/net.onnx")
    assert_same_outputs(convnet(), onnx.load("out/net.onnx"), 0.05, x=IMAGE)


def test_a_model_is_replaced_only_in_place(model):
    before = Path("net.onnx").read_bytes()
    for line in (
        "fp16 net.onnx -o net.onnx",
        "fp16 net.onnx -o .",
        "extract net.onnx --to a -o net.onnx",
    ):
        assert model(line).status == 2
    assert Path("net.onnx").read_bytes() == before

    assert model("convert net.onnx --batch 2 --in-place").status == 0
    assert onnx.load("net.onnx").graph.input[0].type.tensor_type.shape.dim[0].dim_value == 2


def test_tensors_are_saved_from_a_pipeline(model, photos):
    Path("train.py").write_text(
        "from headrace import fn\ndef images(root):\n"
        "    images = fn.decoders.image(fn.readers.file(file_root=root)[0])\n"
        "    return fn.crop_mirror_normalize(images, crop=(16, 16), std=255)"
    )

    done = model(f"inspect net.onnx --pipeline train.py:images --arg root={photos} -o out")

    assert done.status == 0, done.err
    np.testing.assert_allclose(
        np.load("out/y.npy"), evaluate(convnet(), x=np.load("out/x.npy"))[0], atol=1e-4
    )


def test_tools_come_from_the_users_settings(model, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (tmp_path / "config/headrace").mkdir(parents=True)
    Path("config/headrace/tools.toml").write_text(
        '[tools.copy]\ncommand = ["cp", "{input}", "{output}"]'
    )

    assert [x["name"] for x in model("tool --json").json()["tools"]] == ["copy"]
    assert model("tool copy net.onnx -o twin.onnx").status == 0
    assert onnx.load("twin.onnx") == onnx.load("net.onnx")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check net.onnx --seed 1", "--seed has no use without --deep"),
        ("inspect net.onnx --weights --input x.npy", "--input has no use with --weights"),
        ("inspect net.onnx --noise 1", "--noise has no use"),
        ("inspect net.onnx --inject c1", "needs --constant"),
        ("inspect net.onnx --shape batch=2", "no input or open size 'batch'"),
        ("inspect net.onnx --input x.npy --mean 1", "pictures"),
        ("profile net.onnx -o report.txt", ".json or .csv"),
        ("convert net.onnx", "Say what to convert"),
        ("extract net.onnx -o part.onnx --node conv", "Did you mean 'conv2'"),
        ("sanitize missing.onnx", "does not exist"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(model, line, cause):
    done = model(line)
    assert (done.status, cause in done.err) == (2, True), done.err
