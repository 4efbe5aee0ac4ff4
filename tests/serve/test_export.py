"""Exports as ONNX, run by stock ONNX Runtime and by `headrace.load`."""

import inspect
import io
import json
import re
import runpy
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image
from support import models
from support.exports import calls, export_call, jpegs, through, validation
from support.models import convnet, evaluate, parse, random

import headrace
from headrace import ArgumentError, DataError, fn, pipeline_def, types
from headrace._backends.portable import filters

STORED = Path(__file__).parents[1] / "stored/export-v1"
define = pipeline_def(batch_size=4, num_threads=1, device_id=None, enable_conditionals=True)


def stock(path, **feed):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options).run(None, feed)


def pixels(data):
    return np.asarray(Image.open(io.BytesIO(data)).convert("RGB"))


def test_one_standard_file_runs_from_pixels_of_any_size(tmp_path, photos):
    report = headrace.export(validation(), tmp_path / "net.onnx", convnet(batch=1))

    onnx.checker.check_model(proto := onnx.load(tmp_path / "net.onnx"), full_check=True)
    assert ([x.name for x in proto.graph.input], report.outputs) == (["image"], ["y"])
    assert 0 < report.difference < 1.01 / 57  # one level
    for data in jpegs(photos):
        (wanted,) = evaluate(convnet(), x=through(validation(), image=[data] * 3))
        (found,) = stock(tmp_path / "net.onnx", image=np.stack([pixels(data)] * 3))
        np.testing.assert_allclose(found, wanted, atol=0.05, strict=True)


@pytest.mark.parametrize("optimise", [False, True])
def test_load_goes_from_files_to_predictions(tmp_path, photos, optimise):
    headrace.export(validation(), tmp_path / "net.onnx", convnet(), photos, optimise=optimise)
    files = jpegs(photos, 7)
    (wanted,) = evaluate(convnet(), x=through(validation(), image=files))

    with headrace.load(tmp_path / "net.onnx", batch_size=3) as model:
        assert model.inputs == [("image", "bytes", (None,))]
        np.testing.assert_allclose(model(files)["y"], wanted, atol=1e-4)
        np.testing.assert_allclose(
            model(image=min(photos.rglob("*.jpg")))["y"], wanted[:1], atol=1e-4
        )
        first, bad, last = model.predict_each(
            [{"image": x} for x in (files[0], files[1][:900], files[2])]
        )

    assert isinstance(bad, DataError)
    np.testing.assert_allclose(np.concatenate([first["y"], last["y"]]), wanted[[0, 2]], atol=1e-4)


def test_optimising_folds_into_standard_operators(tmp_path):
    text = """g (float[n,3,16,16] x) => (float[n,4,16,16] y) {
        c = Conv(x, w)  y = BatchNormalization(c, k, k, k, v) }"""
    proto = parse(text, 13, w=random(4, 3, 1, 1), k=random(4), v=np.ones(4, np.float32))

    report = headrace.export(validation(), tmp_path / "net.onnx", proto, optimise=True)

    nodes = onnx.load(tmp_path / "net.onnx").graph.node
    assert "BatchNormalization" not in [x.op_type for x in nodes]
    assert {x.domain for x in nodes} == {""}
    assert report.output_difference < 0.1


def test_an_export_of_version_1_gives_what_it_gave():
    with headrace.load(STORED / "net.onnx") as model:
        np.testing.assert_allclose(
            model(STORED / "photo.jpg")["y"], np.load(STORED / "y.npy"), atol=1e-4
        )


@pytest.mark.parametrize("step", [fn.io.file.read, fn.dump_image], ids=["read", "write"])
def test_a_model_file_cannot_touch_other_files(tmp_path, step):
    model = headrace.model.load(STORED / "net.onnx")
    pipeline = define(lambda: step(fn.external_source(name="image")))().serialize().decode()
    manifest = json.loads(model.metadata["headrace.export"]) | {"pipeline": pipeline}
    model.set_metadata("headrace.export", json.dumps(manifest))
    model.save(tmp_path / "net.onnx")

    with pytest.raises(DataError, match="cannot be served"):
        headrace.load(tmp_path / "net.onnx")


REFUSED = "cannot be exported|samples of this batch|batch has 1 samples|must be 0 to 0"


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("part", range(4))
def test_every_call_of_the_tables_agrees_or_is_refused_by_name(tmp_path, part):
    exported = 0
    for name, call in list(calls().items())[part::4]:
        if name.startswith("peek_image_shape"):  # a grey file has three channels once decoded
            continue
        try:
            report = export_call(call, tmp_path / "call.onnx")
        except headrace.Error as error:
            assert re.search(REFUSED, str(error)), name
        else:
            exported += report is not None
    assert exported > 155


def test_conditionals_take_their_branch_for_each_sample(tmp_path):
    @define
    def upright():
        image = fn.external_source(name="image", dtype=types.UINT8, layout="HWC")
        gain = fn.external_source(name="gain", dtype=types.FLOAT, ndim=0)
        if image.shape()[0] > image.shape()[1]:
            image = fn.transpose(image, perm=[1, 0, 2], transpose_layout=False)
        if gain > 0.5 and not gain > 5:
            return fn.crop(image, crop=(2, 3), crop_pos_x=0, crop_pos_y=0) * gain
        return image[-2:, -3:] * 1.0

    headrace.export(upright(), tmp_path / "p.onnx")

    for shape in [(3, 6, 4, 3), (3, 4, 6, 3)]:
        images = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
        wide = images.swapaxes(1, 2) if shape[1] > shape[2] else images
        (found,) = stock(tmp_path / "p.onnx", image=images, gain=np.float32([2, 0, 9]))
        np.testing.assert_array_equal(found, [wide[0, :2, :3] * 2.0, *wide[1:, -2:, -3:]])


def test_a_sample_that_the_pipeline_refuses_fails_in_the_export_too(tmp_path):
    @define
    def cropped():
        return fn.crop(fn.decoders.image(fn.external_source(name="image")), crop=(700, 20))

    headrace.export(cropped(), tmp_path / "p.onnx")

    with pytest.raises(Exception, match=r"fn.crop \(test_export.py:\d+\) refuses this sample"):
        stock(tmp_path / "p.onnx", image=np.zeros((1, 699, 30, 3), np.uint8))


def test_the_name_of_the_users_file_does_not_choose_the_decoder(tmp_path):
    (tmp_path / "peek.py").write_text(
        "from headrace import fn, types\n"
        "def graph():\n"
        "    files = fn.external_source(name='image')\n"
        "    height = fn.peek_image_shape(files)[0]\n"
        "    return fn.decoders.image(files, output_type=types.GRAY), height"
    )
    pipe = pipeline_def(runpy.run_path(tmp_path / "peek.py")["graph"], batch_size=1)

    headrace.export(pipe(), tmp_path / "p.onnx")

    image = np.arange(6, dtype=np.uint8).reshape(1, 3, 2, 1)
    grey, height = stock(tmp_path / "p.onnx", image=image)
    assert (grey.tolist(), height.tolist()) == (image.tolist(), [3])


def test_outlined_functions_become_local_functions(tmp_path):
    @headrace.outlined_function
    def double(x):
        return x * 2

    @headrace.outlined_function(name="both steps")
    def both(x):
        return double(double(x) + 1)

    @define
    def graph():
        return both(fn.external_source(name="x", dtype=types.INT32, ndim=1))

    headrace.export(graph(), tmp_path / "p.onnx")

    onnx.checker.check_model(proto := onnx.load(tmp_path / "p.onnx"), full_check=True)
    assert sorted(x.name for x in proto.functions) == ["both_steps", "double", "double_2"]
    np.testing.assert_array_equal(stock(tmp_path / "p.onnx", x=np.int32([[1, 5]]))[0], [[6, 22]])
    with headrace.load(tmp_path / "p.onnx") as model:
        np.testing.assert_array_equal(model([[1, 5]])["output"], [[6, 22]])


def test_sound_features_run_from_samples_of_any_length(tmp_path):
    def features(signal):
        start, length = fn.nonsilent_region(signal, window_length=64)
        signal = fn.preemphasis_filter(fn.slice(signal, start, length, axes=[0]))
        mels = fn.mel_filter_bank(
            fn.spectrogram(signal, nfft=512, window_length=400), nfilter=40, sample_rate=16000
        )
        return fn.normalize(fn.mfcc(fn.to_decibels(mels, cutoff_db=-60)), axes=[1])

    encoded = define(
        lambda: features(
            fn.decoders.audio(fn.external_source(name="sound"), downmix=True, sample_rate=16000)[0]
        )
    )
    report = headrace.export(encoded(), tmp_path / "p.onnx")

    signal = np.pad(random(5000) / 4, 900)
    wanted = through(define(lambda: features(fn.external_source(name="x")))(), x=[signal])
    np.testing.assert_allclose(stock(tmp_path / "p.onnx", sound=signal[None])[0], wanted, atol=1e-3)
    assert report.relative < 1e-3


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        (
            lambda x: fn.flip(x, horizontal=fn.random.coin_flip()),
            r"fn.random.coin_flip .* is random",
        ),
        (lambda x: fn.python_function(x, function=abs), r"fn.python_function .* code of your own"),
        (
            lambda x: fn.jpeg_compression_distortion(x),
            r"fn.jpeg_compression_distortion .* no export",
        ),
        (lambda x: fn.normalize(x, batch=True), r"fn.normalize .* plans from values"),
    ],
    ids=["random", "python", "untranslatable", "batch"],
)
def test_a_step_is_refused_with_its_line(tmp_path, step, cause):
    pipe = pipeline_def(
        lambda: step(fn.external_source(name="x", dtype=types.UINT8, layout="HWC")), batch_size=1
    )

    with pytest.raises(ArgumentError, match=cause) as caught:
        headrace.export(pipe(), tmp_path / "p.onnx")

    assert f"(test_export.py:{inspect.getsourcelines(step)[1]})" in str(caught.value)
    assert not list(tmp_path.iterdir())


def test_labels_are_left_out_and_a_reader_is_explained(tmp_path, photos):
    @define
    def graph(source):
        images = fn.crop_mirror_normalize(fn.decoders.image(source()), crop=(16, 16), std=255)
        return images, fn.readers.file(file_root=photos)[1]

    assert headrace.export(
        graph(lambda: fn.external_source(name="x")), tmp_path / "a.onnx", convnet()
    ).inputs == ["x"]
    with pytest.raises(ArgumentError, match=r"fn.readers.file .* fn.external_source"):
        headrace.export(
            graph(lambda: fn.readers.file(file_root=photos)[0]), tmp_path / "b.onnx", convnet()
        )


def test_an_export_that_differs_is_not_written(tmp_path, monkeypatch):
    monkeypatch.setattr(filters, "_shape_of", lambda kind, x, exact: abs(x))
    with pytest.raises(headrace.Error, match=r"Nothing was exported.*tolerance is 2.00%"):
        headrace.export(validation(), tmp_path / "net.onnx", convnet())
    assert not list(tmp_path.iterdir())


def test_a_model_that_does_not_fit_or_would_be_replaced_is_refused(tmp_path):
    with pytest.raises(ArgumentError, match=r"is float32\[n,3,16,16\], and the pipeline gives"):
        headrace.export(validation(side=24), tmp_path / "net.onnx", convnet())
    source = models.save(convnet(), tmp_path / "net.onnx")
    with pytest.raises(ArgumentError, match="came from"):
        headrace.export(validation(), source, source)


def test_requests_are_joined_only_where_samples_are_independent(tmp_path):
    for body, joins in (("y = Relu(x)", True), ("y = Softmax<axis=0>(x)", False)):
        path = models.save(
            parse(f"g (float[n,k] x) => (float[n,k] y) {{ {body} }}"), tmp_path / "m.onnx"
        )
        requests = [{"x": random(*shape)} for shape in [(2, 3), (1, 5), (3, 3)]]
        with headrace.load(path) as model:
            assert model._merges == joins
            for request, result in zip(requests, model.predict_each(requests), strict=True):
                np.testing.assert_allclose(
                    result["y"], evaluate(onnx.load(path), **request)[0], 1e-5
                )


@pytest.mark.torch
def test_a_torchvision_loader_and_a_module_export_with_pillows_resize(tmp_path, photos):
    import torch
    from torchvision import datasets, transforms

    from headrace.plugin.pytorch import from_torchvision

    steps = [
        transforms.Resize(36, transforms.InterpolationMode.BICUBIC),
        transforms.CenterCrop(32),
        transforms.ToTensor(),
    ]
    folder = datasets.ImageFolder(
        photos, transforms.Compose([*steps, transforms.Normalize(0.4, 0.2)])
    )
    net = torch.nn.Sequential(torch.nn.Conv2d(3, 2, 1), torch.nn.BatchNorm2d(2))
    loader = from_torchvision(folder, 4)

    headrace.export(loader, tmp_path / "net.onnx", net)

    loader.close()
    data, wanted = Path(folder.samples[0][0]).read_bytes(), net.eval()(folder[0][0][None]).detach()
    np.testing.assert_allclose(
        stock(tmp_path / "net.onnx", image=pixels(data)[None])[0], wanted, atol=0.05
    )
    with headrace.load(tmp_path / "net.onnx") as model:
        np.testing.assert_allclose(model(data)["output"], wanted, atol=0.05)
