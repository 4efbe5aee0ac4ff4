import numpy as np
import onnx
import onnxruntime_extensions
import pytest
from PIL import Image
from support.models import convnet, evaluate, nested, nested_feed, parse, random

import headrace.model as hm
from headrace import ArgumentError, DataError, fn, pipeline_def
from headrace.model._inspecting import lockstep, statistics

IMAGE = random(2, 3, 16, 16)


def every_value(proto, **feed):
    return onnx.reference.ReferenceEvaluator(proto).run(None, feed, intermediate=True)


def by_name(rows):
    return {x.name: x for x in rows}


def test_statistics_over_batches_are_numpys():
    batches = [IMAGE, random(3, 3, 16, 16)]
    values = every_value(convnet(), x=np.concatenate(batches))

    found = hm.inspect(convnet(), batches)

    assert [x.name for x in found.tensors] == ["x", *(x.output[0] for x in convnet().graph.node)]
    for row in found.tensors:
        value = values[row.name]
        others = tuple(i for i in range(value.ndim) if i != 1)
        for name in ("mean", "min", "max", "std"):
            assert getattr(row, name) == pytest.approx(getattr(value, name)(), abs=1e-4)
            np.testing.assert_allclose(
                getattr(row.channels, name), getattr(value, name)(others), atol=1e-4
            )
        assert (row.count, row.sparsity) == (
            value.size,
            pytest.approx((value == 0).mean(), abs=1e-3),
        )


@pytest.mark.parametrize("seed", range(8))
def test_blocks_and_values_that_are_not_finite(monkeypatch, seed):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(statistics, "BLOCK", int(rng.integers(1, 40)))
    x, axis = 1e6 + rng.standard_normal(rng.integers(3, 7, 3)), seed % 3
    x[rng.random(x.shape) < 0.1], x[0, 0, 0] = np.nan, np.inf
    proto = parse("g (double[a,b,c] x) => (double[a,b,c] y) { y = Identity(x) }")

    (row,) = hm.inspect(proto, x, tensors="y", channel_axis=axis).tensors

    finite, others = np.where(np.isfinite(x), x, np.nan), tuple({0, 1, 2} - {axis})
    assert (row.nans, row.infinities, row.max) == (np.isnan(x).sum(), 1, np.nanmax(finite))
    assert row.std == pytest.approx(np.nanstd(finite))
    np.testing.assert_allclose(row.channels.std, np.nanstd(finite, others), 1e-6)
    np.testing.assert_array_equal(row.channels.nans, np.isnan(x).sum(others))


def test_weights_go_by_their_output_channels():
    rows = by_name(hm.inspect_weights(convnet(), tensors="w*").tensors)

    assert list(rows) == ["w1", "w2", "w3"]
    np.testing.assert_allclose(rows["w3"].channels.max, random(5, 16).max(1))
    assert hm.inspect_weights(nested(), tensors="w").tensors[0].std == pytest.approx(
        random(4, 4).std() / 2
    )


def test_values_in_loops_and_templates_are_saved_under_safe_names(tmp_path):
    model = hm.Model.from_proto(nested())
    model.rename_value("last", "../../Next")

    rows = by_name(hm.inspect(model, nested_feed(3), save=tmp_path / "out").tensors)

    expected = hm.run(nested(), nested_feed(3))["all"]
    np.testing.assert_array_equal([-np.load(x) for x in rows["next"].files], expected)
    np.testing.assert_array_equal(np.load(*rows["../../Next"].files), -expected[-1])
    np.testing.assert_allclose(
        np.load(rows["call/t"].files[0]), random(2, 4) @ random(4, 4) / 2, 1e-5
    )
    assert "down" not in rows
    assert [x.name for x in tmp_path.iterdir()] == ["out"]


def test_sequences_maps_strings_and_complex_values():
    proto = parse(
        """g (float[2,2] x, string[2] s, complex64[2] c)
                => (seq(map(int64, float)) m, string[2] t) {
            parts = SplitToSequence(x)
            maybe = Optional(parts)
            m = ai.onnx.ml.ZipMap<classlabels_int64s=[7, 9]>(x)
            t = Identity(s)
        }"""
    )
    proto.opset_import.add(domain="ai.onnx.ml", version=3)
    feed = {
        "x": np.float32([[0.25, 0.75], [1, 0]]),
        "s": ["a", "b"],
        "c": np.complex64([3 + 4j, 0]),
    }

    found = hm.inspect(proto, feed, top=1)

    rows = by_name(found.tensors)
    assert (rows["parts"].mean, rows["maybe"].max, rows["m"].sparsity) == (0.5, 1, 0.25)
    assert (rows["t"].count, rows["c"].max) == (2, 5)
    assert found.classes == [[hm.Guess(1, "9", 0.75)], [hm.Guess(0, "7", 1)]]


def test_pictures_are_fitted_normalised_and_classified(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (16, 24, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    (tmp_path / "labels.txt").write_bytes("\ufeffant\r\nbee\r\ncat\r\ndög\r\neel\r\n\r\n".encode())
    x = ((pixels[:, 4:20] / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    powers = np.exp(evaluate(convnet(), x=x[None].astype(np.float32))[0][0])

    (guesses,) = hm.inspect(convnet(), tmp_path, top=2, labels=tmp_path / "labels.txt").classes

    best = np.argsort(-powers)[:2]
    assert [x.label for x in guesses] == [["ant", "bee", "cat", "dög", "eel"][i] for i in best]
    np.testing.assert_allclose([x.probability for x in guesses], powers[best] / powers.sum(), 1e-3)


def test_a_pipeline_feeds_the_model(photos):
    @pipeline_def(batch_size=4, seed=1)
    def pipeline():
        jpegs, labels = fn.readers.file(file_root=photos)
        return fn.crop_mirror_normalize(fn.resize(fn.decoders.image(jpegs), size=(16, 16))), labels

    twin = pipeline()
    expected = np.concatenate([twin.run()[0].as_array() for _ in range(2)])

    found = hm.inspect(convnet(), hm.Inputs(pipeline(), batches=2), tensors="x")

    np.testing.assert_allclose(
        found.tensors[0].channels.mean, expected.mean((0, 2, 3), float), 1e-6
    )
    assert len(found.classes) == 8


def test_wrong_inputs_are_explained(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(DataError, match="Python objects"):
        hm.run(convnet(), tmp_path / "objects.npy")
    with pytest.raises(
        ArgumentError, match=r"is float32\[n,3,16,16\], and was given float32\[3,16\]"
    ):
        hm.run(convnet(), random(3, 16))
    with pytest.raises(ArgumentError, match=r"no tensor 'r11'. Did you mean 'r1'"):
        hm.inspect(convnet(), tensors="r11")


@pytest.mark.parametrize(
    "kind", [("float", "Neg"), ("complex64", "Identity")], ids=["runtime", "reference"]
)
def test_an_endless_loop_is_stopped(kind):
    for verb in (hm.run, hm.inspect):
        with pytest.raises(hm.ModelError, match=r"did not finish within 0\.2 s"):
            verb(endless(*kind), runtime=hm.Runtime(timeout=0.2))


def endless(dtype, op):
    return parse(
        f"""g ({dtype} x) => ({dtype} y) <bool go = {{1}}, int64 n = {{9000000000000000000}}> {{
            y = Loop(n, go, x) <body = b (int64 i, bool c, {dtype} s) => (bool d, {dtype} t) {{
                d = Identity(c)  t = {op}(s) }}> }}"""
    )


def test_saliency_finds_the_pixels_that_count(tmp_path):
    weights = np.zeros((2, 3, 32, 32), np.float32)
    weights[1, :, 20:24, 4:8] = 1
    text = "g (float[1,3,32,32] x) => (float[1,2] y) { f = Flatten(x)  y = Gemm<transB=1>(f, w) }"
    image = np.zeros((1, 3, 32, 32), np.float32)
    image[..., 20:24, 4:8] = image[..., 2:6, 24:28] = 1

    found = hm.saliency(parse(text, w=weights.reshape(2, -1)), image, steps=15)
    found.save(tmp_path / "map.png")

    assert (found.target, found.score) == (1, 48)
    assert 20 <= found.peak[0] < 24 and 4 <= found.peak[1] < 8
    assert not found.map[:16].any()
    picture = np.asarray(Image.open(tmp_path / "map.png"))
    assert picture[found.peak].tolist() == [255, 255, 192]
    assert picture[3, 25].tolist() == [128, 128, 160]


def test_an_injected_signal_acts_as_the_same_edit_would():
    mask = np.ones((16, 1, 1), np.float32)
    mask[[2, 5]] = 3
    edited = hm.Model.from_proto(convnet())
    edited.set_weight("mask", mask)
    edited.connect("add", 0, edited.add_node("Mul", ["c2", "mask"]).outputs[0])

    found = hm.inject(convnet(), "c2", IMAGE, scale=3, channels=[2, 5])

    gap = np.abs(evaluate(edited, x=IMAGE)[0] - evaluate(convnet(), x=IMAGE)[0])
    assert [x.name for x in found.tensors] == ["c2", "a", "r2", "p", "f", "y"]
    assert found.outputs[0].max_abs == pytest.approx(gap.max(), 1e-4)


def test_noise_and_constants_reach_weights_and_loops():
    noisy = hm.inject(convnet(), "r1", IMAGE, noise=0.5).tensors[0]
    assert noisy.mean_abs == pytest.approx(0.5 * (2 / np.pi) ** 0.5, 0.05)
    moved = hm.inject(convnet(), "b3", IMAGE, constant=0).outputs[0]
    assert moved.max_abs == pytest.approx(np.abs(random(5)).max(), 1e-5)
    assert hm.inject(nested(), "next", nested_feed(), constant=0).outputs[0].relative == 1


@pytest.mark.parametrize("memory", [0, 1 << 20])
def test_the_first_divergence_is_found_whatever_the_order(monkeypatch, memory):
    monkeypatch.setattr(lockstep, "MEMORY", memory)
    lines = ["[a] a = Sin(x)", "[b] b = Cos(x)", "[c] c = Mul(x, w)", "[d] d = Exp(x)"]

    def model(order, w):
        return parse(
            f"g (float[9] x) => (float[9] y) {{ {' '.join(order)} y = Sum(a, b, c, d) }}",
            w=np.float32(w),
        )

    found = hm.first_divergence(model(lines, 2), model(lines[::-1], 2.5))

    assert (found.node, found.first.relative) == ("c", pytest.approx(0.25))
    assert [(x.name, x.max_abs) for x in found.tensors[:-1]] == [("x", 0), ("a", 0), ("b", 0)]
    assert hm.first_divergence(model(lines, 2), model(lines[::-1], 2)).first is None


def test_a_fused_node_is_no_divergence():
    text = "g (float[2,4] x) => (float[2,4] y) {{ {}  y = Relu(b) }}"
    apart = parse(
        text.format("[m] a = Gemm(x, w)  [add] b = Add(a, k)"), w=random(4, 4), k=random(4)
    )
    fused = parse(text.format("[m] b = Gemm(x, w, k)"), w=random(4, 4), k=random(4))

    assert [x.name for x in hm.first_divergence(apart, fused).tensors] == ["x", "b", "y"]


def test_every_verb_takes_a_library_of_custom_operators():
    text = """g (float[6] x) => (float[6] y) {
        [split] low, high = ai.onnx.contrib.NegPos(x)  [join] y = Sub(high, low) }"""
    proto = parse(text)
    proto.opset_import.add(domain="ai.onnx.contrib", version=1)
    options = {
        "inputs": random(6),
        "runtime": hm.Runtime(custom_ops=onnxruntime_extensions.get_library_path()),
    }
    with pytest.raises(hm.ModelError, match="--custom-ops"):
        hm.run(proto)

    np.testing.assert_array_equal(hm.run(proto, **options)["y"], np.abs(random(6)))
    assert hm.check(proto, deep=True, **options).ok
    assert hm.sanitize(proto, **options).drift.relative == 0
    assert hm.fp16(proto, **options).drift.relative < 1e-3
    assert hm.convert(proto, opset=21, **options).drift.relative == 0
    assert hm.diff(proto, proto, **options).drift.relative == 0
    assert hm.profile(proto, runs=1, **options).nodes[0].kernel == "split"
    assert by_name(hm.inspect(proto, **options).tensors)["low"].min == random(6).min()
