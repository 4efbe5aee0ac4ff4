"""Profiles, tensors, comparisons and reports."""

import json
import re
import subprocess
import sys

import numpy as np
import onnx
import pytest
from support import models
from support.designer import expect
from support.models import outputs_of, random
from support.photos import encode, picture

pytestmark = pytest.mark.designer
X = random(2, 3, 16, 16)


def tensor_of(proto, name, **feed):
    proto.graph.output.add(name=name)
    return outputs_of(proto, **feed)[-1]


def rows(user, name):
    return user.role("listbox", name).get_by_role("option")


def write_engine(folder):
    def layer(name, kind, given, made):
        ends = (
            [{"Name": x, "Dimensions": [1, 8], "Format/Datatype": "FP16"}] for x in (given, made)
        )
        return {"Name": name, "LayerType": kind} | dict(
            zip(("Inputs", "Outputs"), ends, strict=True)
        )

    layers = [layer("conv + relu", "Convolution", "x", "a"), layer("pool", "Pooling", "a", "y")]
    times = [
        {"name": name, "timeMs": 10 * ms, "averageMs": ms, "medianMs": ms, "percentage": 25 * ms}
        for name, ms in (("conv + relu", 3.0), ("pool", 1.0))
    ]
    (folder / "e.graph.json").write_text(json.dumps({"Layers": layers, "Bindings": ["x", "y"]}))
    (folder / "e.profile.json").write_text(json.dumps([{"count": 10}, *times]))


def write_other(folder):
    other = models.convnet()
    other.graph.node[4].op_type = "Tanh"
    models.save(other, folder / "other.onnx")


def test_a_profile_colours_the_graph_and_its_views_share_the_selection(design):
    user = design("net.onnx")
    user.click("conv2")
    user.click("add", holding="Shift")
    user.keys("Control+g")
    user.type("Name", "Block")
    user.tab("Profile")
    user.press("Run a profile")
    table = rows(user, "Nodes by time")
    expect(table).to_have_count(8)
    assert "Block" in user.badges()
    expect(table.and_(user.page.get_by_role("option", selected=True))).to_have_count(2)

    user.press("Sort by Depth")
    expect(table.first).to_contain_text("fc")
    table.first.click()
    expect(user.field("Name")).to_have_value("fc")
    user.tab("Templates")
    expect(rows(user, "Templates by time")).to_have_text([re.compile(r"local\.Block2")])
    saved = json.loads(
        user.download(lambda: user.menu("More on profiles", "Download as JSON")).read_text()
    )
    assert {x["name"]: x["flops"] for x in saved["nodes"]}[
        "Block/conv2"
    ] == 2 * 16 * 16 * 16 * 16 * 9

    user.menu("More on profiles", "How to profile…")
    user.type("Sizes of generated input", "n=64")
    user.press("Run a profile")
    user.field("Run B").select_option("0")
    user.keys("Escape")
    user.tab("Nodes")
    expect(rows(user, "Nodes in both runs")).to_have_count(8)
    for letter, batch in (("A", 64), ("B", 1)):
        expect(user.role("region", f"Run {letter}")).to_contain_text(f"float32[{batch},3,16,16]")


def test_an_engine_may_have_profile_in_its_name(design, folder):
    write_engine(folder)
    files = [x.rename(folder / f"profiled-{x.name}") for x in sorted(folder.glob("e.*.json"))]
    user = design("net.onnx")
    user.drop(*files)
    user.tab("Profile")

    expect(rows(user, "Nodes by time").first).to_contain_text("3 ms75.0%")


def test_a_tensorrt_engine_has_its_graph_and_its_timings(design, folder):
    write_engine(folder)
    user = design("e.graph.json")
    expect(rows(user, "Nodes by time").first).to_contain_text("3 ms75.0%")
    assert user.badges() == {"conv + relu": "75.0%", "pool": "25.0%"}

    timeline = user.page.locator(".timeline")
    timeline.click(position={"x": timeline.bounding_box()["width"] * 0.8, "y": 30})
    expect(user.field("Name")).to_have_value("pool")


def test_a_link_shows_its_channels_and_figures_and_saves_them(design, folder):
    np.save(folder / "x.npy", X)
    (folder / "labels.txt").write_text("ant\nbee\ncat\ndog\neel\n")
    user = design("net.onnx", "--labels", "labels.txt")
    user.tab("Inspect")
    user.drop(folder / "x.npy")
    expect(user.field("Input").first).to_have_value("files")
    user.click("r1", "link")

    wanted, values = tensor_of(models.convnet(), "r1", x=X), user.role("complementary", "Values")
    expect(values).to_contain_text(f"maximum{wanted.max():.4g}")
    expect(values).to_contain_text(f"zeros{(wanted == 0).mean():.1%}")
    expect(values.locator(".channels canvas")).to_have_count(16)
    np.testing.assert_allclose(
        np.load(user.download(lambda: user.press("Save as .npy"))), wanted, atol=1e-5
    )
    user.press("Sample 2")
    values.get_by_title(re.compile(f"Channel 3: 0 to {wanted[1, 3].max():.4g}")).click()
    green = (
        user.role("figure", "Channel 3")
        .locator("canvas")
        .evaluate("(x) => [...x.getContext('2d').getImageData(0, 0, 16, 16).data]")[1::4]
    )
    assert np.corrcoef(green, wanted[1, 3].ravel())[0, 1] > 0.98
    best = ["ant", "bee", "cat", "dog", "eel"][outputs_of(models.convnet(), x=X)[0][1].argmax()]
    expect(user.page.locator(".guess").first).to_contain_text(best)

    user.press("Inject a signal")
    user.type("Replace by", "0")
    bias = onnx.numpy_helper.to_array(models.convnet().graph.initializer[-1])
    moved = np.abs(outputs_of(models.convnet(), x=X)[0] - bias).max()
    expect(user.role("region", "After the injection")).to_contain_text(
        f"moved by up to {moved:.4g}"
    )
    assert "fc" in user.badges()
    assert "conv1" not in user.badges()


def test_a_picture_has_a_saliency_and_weights_have_a_view(design, folder):
    (folder / "cat.png").write_bytes(encode(picture(1, 40, 60), "PNG"))
    user = design("net.onnx")
    user.tab("Inspect")
    user.press("Choose an input")
    user.role("button", re.compile("cat.png")).click()
    expect(user.field("Input").first).to_have_value("files")
    user.page.locator(".scrolls[aria-busy=false] .guess button").first.click()
    expect(user.page.get_by_alt_text("Saliency for class")).to_have_js_property("naturalWidth", 16)

    user.tab("Weights")
    user.press("Sort by Size")
    rows(user, "Weights").first.click()
    weight = random(16, 16, 3, 3) / 8
    expect(user.role("complementary", "Values")).to_contain_text(f"minimum{weight.min():.4g}")
    np.testing.assert_array_equal(
        np.load(user.download(lambda: user.press("Save as .npy"))), weight
    )


def test_a_weight_of_nans_leaves_the_others_in_order(design, folder):
    values = {"a": 1, "b": np.nan, "c": 3, "d": 2}
    weights = {name: np.full(2, x, np.float32) for name, x in values.items()}
    text = "net (float[2] x) => (float[2] y) { y = Sum(x, a, b, c, d) }"
    models.save(models.parse(text, **weights), folder / "sum.onnx")
    user = design("sum.onnx")
    user.tab("Weights")
    user.press("Sort by Maximum")

    expect(rows(user, "Weights")).to_have_text([re.compile(f"{x}f32") for x in "bcda"])


def test_a_value_in_a_template_in_a_loop_is_seen(design, folder):
    np.savez(folder / "feed.npz", **models.nested_feed(steps=1))
    user = design("nested.onnx", "--input", "feed.npz")
    user.tab("Inspect")
    user.click("loop", part="toggle")
    user.click("call", part="toggle")
    user.click("t", "link")

    got = np.load(user.download(lambda: user.press("Save as .npy")))
    np.testing.assert_allclose(got, random(2, 4) @ (random(4, 4) / 2), atol=1e-6)


def test_two_models_show_their_differences_and_where_they_diverge(design, folder):
    write_other(folder)
    user = design("net.onnx")
    user.tab("Compare")
    user.press("Choose the other model")
    user.role("button", re.compile("other.onnx")).click()

    expect(rows(user, "Changes")).to_have_text([re.compile("changed.*relu2.*Relu → Tanh")])
    expect(user.page.get_by_text("The models first diverge at r2")).to_be_visible()
    assert user.badges(0) == user.badges(1) == {"relu2": "diverges here"}
    user.type("Tolerance", "100")
    expect(user.page.get_by_text("No tensor differs by more than 100")).to_be_visible()
    assert user.badges() == {"relu2": "changed"}


def test_a_comparison_from_the_command_line_takes_another_tolerance(design, folder):
    write_other(folder)
    user = design("net.onnx", "--compare", "other.onnx")
    expect(user.page.get_by_text("The models first diverge at r2")).to_be_visible()
    user.type("Tolerance", "100")
    expect(user.page.get_by_text("No tensor differs by more than 100")).to_be_visible()

    user.page.reload()
    expect(user.field("Tolerance")).to_have_value("100")


def test_the_command_writes_a_report_that_needs_no_server(visit, folder):
    write_other(folder)
    call = "net.onnx", "--profile", "--compare", "other.onnx", "--report", "report.html"
    subprocess.run([sys.executable, "-m", "headrace", "design", *call], cwd=folder, check=True)
    user = visit((folder / "report.html").as_uri(), offline=True)

    assert user.badges() == {"relu2": "diverges here"}
    user.tab("Profile")
    expect(rows(user, "Nodes by time")).to_have_count(8)
    user.tab("Model")
    user.click("conv1")
    expect(user.field("pads")).to_have_value("1, 1, 1, 1")
    expect(user.field("pads")).not_to_be_editable()
    assert str(folder) not in (folder / "report.html").read_text()
