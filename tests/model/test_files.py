"""Loading, saving, and files that cannot be trusted."""

import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from support import models
from support.models import assert_same_outputs, convnet, parse, random

import headrace.model as hm
from headrace import ArgumentError
from headrace.model._core import files, tensors


def unusual():
    proto = models.nested()
    proto.doc_string, proto.model_version = "notes", 7
    proto.metadata_props.add(key="licence", value="ours")
    proto.graph.node[0].metadata_props.add(key="scope", value="a.b")
    values, places = (numpy_helper.from_array(x, "thin") for x in (random(2), np.array([1, 4])))
    proto.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, [2, 3]))
    proto.graph.initializer.append(numpy_helper.from_array(np.complex64([1 + 2j]), "complex"))
    proto.graph.quantization_annotation.add(tensor_name="w")
    proto.training_info.add().update_binding.add(key="w", value="w_new")
    return proto


def test_rare_fields_survive_an_edit_and_its_undo(tmp_path):
    proto = unusual()
    model = hm.load(models.save(proto, tmp_path / "in.onnx"))
    model.rename_value("w", "other")
    assert model.to_proto().training_info[0].update_binding[0].key == "other"
    model.undo()
    model.save(tmp_path / "out.onnx")

    assert onnx.load(tmp_path / "out.onnx") == proto
    np.testing.assert_array_equal(model.weight("thin").ravel()[[1, 4]], random(2))
    assert model.weight("complex") == 1 + 2j


def test_external_weights_are_read_late_and_follow_the_model(tmp_path, monkeypatch):
    source = models.save_external(convnet(), tmp_path / "in.onnx")
    with monkeypatch.context() as patch:
        patch.delattr(tensors.Store, "chunks")
        model = hm.load(source)
        assert hm.check(model).ok
        assert hm.info(model).external_files == ["weights.bin"]
    (tmp_path / "far").mkdir()
    model.save(tmp_path / "far/out.onnx")
    (tmp_path / "weights.bin").unlink()

    assert sorted(os.listdir(tmp_path / "far")) == ["out.onnx", "out.onnx.data"]
    assert_same_outputs(convnet(), onnx.load(tmp_path / "far/out.onnx"), x=random(1, 3, 16, 16))


def test_weights_too_large_for_one_file_go_outside_and_still_run(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "_INLINE_LIMIT", 3000)
    monkeypatch.setattr(tensors, "_HELD", 0)
    half = hm.fp16(convnet())
    half.model.save(tmp_path / "out.onnx")

    assert half.drift.relative < 1e-2
    assert (tmp_path / "out.onnx.data").stat().st_size == 16 * 16 * 9 * 2
    assert_same_outputs(convnet(), onnx.load(tmp_path / "out.onnx"), 0.05, x=random(1, 3, 16, 16))
    with pytest.raises(hm.ModelError, match="too many for one file"):
        half.model.save(tmp_path / "whole.onnx", external_data=False)


def test_converted_weights_stay_external(tmp_path):
    proto = parse("g (float[999] x) => (float[999] y) { y = Add(x, w) }", w=random(999))
    hm.fp16(models.save_external(proto, tmp_path / "in.onnx")).model.save(tmp_path / "out.onnx")

    assert (tmp_path / "out.onnx.data").read_bytes() == random(999).astype(np.float16).tobytes()


def test_an_input_is_overwritten_only_on_request(tmp_path):
    source = models.save_external(convnet(), tmp_path / "in.onnx")
    (tmp_path / "link.onnx").symlink_to(source)
    model = hm.sanitize(source, compare=False).model
    model.set_weight("w2", np.zeros((16, 16, 3, 3), np.float32))
    for name in ("in.onnx", "link.onnx", "weights.bin"):
        with pytest.raises(ArgumentError, match="Choose another name"):
            model.save(tmp_path / name)

    model.save(source, overwrite=True)

    assert_same_outputs(model, onnx.load(source), x=random(1, 3, 16, 16))


@pytest.mark.parametrize("failing", range(5))
def test_a_save_that_fails_at_any_step_leaves_a_whole_model(tmp_path, monkeypatch, failing):
    target = tmp_path / "m.onnx"
    old, new = (hm.Model.from_proto(convnet()) for _ in range(2))
    old.save(target, external_data=True)
    new.set_weight("w1", random(16, 3, 3, 3, seed=1))
    steps, replace = iter(range(9)), os.replace

    def flaky(*paths):
        if next(steps) == failing:
            raise OSError(28, "No space left on device")
        replace(*paths)

    monkeypatch.setattr(os, "replace", flaky)
    try:
        new.save(target, external_data=True)
    except OSError:
        assert failing < 4

    found = {x.name: numpy_helper.to_array(x) for x in onnx.load(target).graph.initializer}
    np.testing.assert_array_equal(found["w1"], (old if failing < 2 else new).weight("w1"))


@pytest.mark.parametrize("way", ["parent", "absolute", "link", "backslash"])
def test_external_data_cannot_leave_the_folder(tmp_path, way):
    (tmp_path / "secret").write_bytes(bytes(2048))
    (folder := tmp_path / "model").mkdir()
    (folder / "link").symlink_to(tmp_path / "secret")
    proto = parse("g (float[512] x) => (float[512] y) { y = Add(x, w) }", w=random(512))
    places = {
        "parent": "../secret",
        "absolute": str(tmp_path / "secret"),
        "backslash": "..\\secret",
    }
    onnx.external_data_helper.set_external_data(proto.graph.initializer[0], places.get(way, way))
    proto.graph.initializer[0].ClearField("raw_data")
    (path := folder / "m.onnx").write_bytes(proto.SerializeToString())

    assert "outside the model's folder" in hm.check(path).errors[0].message
    for use in (hm.run, hm.profile, hm.inspect_weights, lambda x: hm.load(x).save(folder / "out")):
        with pytest.raises(hm.ModelError, match="outside the model's folder"):
            use(path)


def test_a_data_file_that_changes_or_is_short_is_an_error(tmp_path):
    model = hm.load(source := models.save_external(convnet(), tmp_path / "in.onnx"))
    os.truncate(tmp_path / "weights.bin", 2000)

    with pytest.raises(hm.ModelError, match="has changed"):
        hm.run(model)
    assert "cut short" in hm.check(source).errors[0].message


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"PK\x03\x04abc", "from-torch"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (convnet().SerializeToString()[:-3000], "cut short"),
    ],
    ids=["empty", "zip", "pointer", "short"],
)
def test_a_file_that_is_no_model_says_what_it_is(tmp_path, data, cause):
    (tmp_path / "m.onnx").write_bytes(data)
    with pytest.raises(hm.ModelError, match=f"m.onnx.*{cause}"):
        hm.load(tmp_path / "m.onnx")


def test_absurd_nesting_is_refused(tmp_path):
    def field(number, data):
        size, head = len(data), bytes([number << 3 | 2])
        while size > 127:
            head, size = head + bytes([size & 127 | 128]), size >> 7
        return head + bytes([size]) + data

    graph = b""
    for _ in range(2000):
        graph = field(1, field(5, field(6, graph)))
    (tmp_path / "deep.onnx").write_bytes(field(7, graph))
    with pytest.raises(hm.ModelError, match="nests"):
        hm.load(tmp_path / "deep.onnx")

    head = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    doubling = [
        f"{head} F{i} (a) => (c) {{ b = local.F{i + 1}(a)  c = local.F{i + 1}(b) }}"
        for i in range(50)
    ]
    for bodies, cause in (
        (doubling, "expands"),
        ([f"{head} F0 (a) => (b) {{ b = local.F0(a) }}"], "itself"),
    ):
        proto = parse("g (float x) => (float y) { y = local.F0(x) }" + " ".join(bodies))
        assert cause in hm.check(proto).errors[0].message
        for verb in (hm.run, hm.sanitize, hm.fp16, hm.inspect):
            with pytest.raises(hm.ModelError, match=cause):
                verb(proto)


def test_damaged_files_open_or_are_refused(tmp_path):
    data, rng, opened = unusual().SerializeToString(), np.random.default_rng(0), 0
    for _ in range(1500):
        damaged = bytearray(data)
        for at in rng.integers(len(data), size=rng.integers(1, 4)):
            damaged[at] = rng.integers(256) if rng.random() < 0.3 else rng.integers(20)
        (tmp_path / "m.onnx").write_bytes(damaged)
        try:
            model = hm.load(tmp_path / "m.onnx")
        except hm.ModelError:
            continue
        opened += 1
        (
            hm.info(model).to_dict(),
            hm.check(model).to_dict(),
            hm.diff(model, unusual(), compare=False),
        )
        assert model.to_proto().graph == onnx.ModelProto.FromString(bytes(damaged)).graph
    assert opened > 200


def test_without_the_extra_the_error_names_it():
    hide = "import sys; sys.modules['onnx'] = None; from headrace.cli import main; "
    program = hide + "sys.exit(main(['model', 'info', '.']))"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (done.returncode, "pip install 'headrace[model]'" in done.stderr) == (1, True)
