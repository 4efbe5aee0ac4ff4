import io
import re
from xml.etree import ElementTree

import onnx
import pytest
from PIL import Image
from support import models
from support.designer import expect

pytestmark = pytest.mark.designer
HOSTILE = "</script><img src=x onerror=alert(1)>&\x01"


def stack(count, scoped):
    """Blocks of six nodes, each of which reads a mask."""
    lines, x = [], "x"
    for i in range(count):
        ops = (
            f"Neg({x})",
            f"Add(a{i}, mask)",
            f"Abs(b{i})",
            f"Sqrt(c{i})",
            f"Tanh(d{i})",
            f"Add(e{i}, {x})",
        )
        for value, op in zip("abcdef", ops, strict=True):
            name = f"/layer.{i}/{value}" if scoped else f"node_{value}{i}"
            lines.append(f'["{name}"] {value}{i} = {op}')
        x = f"f{i}"
    return models.parse(
        f"stack (float[n] x, float[n] mask) => (float[n] {x}) {{ {' '.join(lines)} }}"
    )


def pixels(user):
    user.settle()
    return Image.open(io.BytesIO(user.canvas().screenshot())).convert("RGB")


def test_scopes_fold_and_a_search_opens_them(design, folder):
    models.save(stack(40, scoped=True), folder / "stack.onnx")
    user = design("stack.onnx")
    assert user.cards() == [
        "x",
        "mask",
        "layer.0 … layer.39",
        *(f"layer.{i}" for i in range(40)),
        "f39",
    ]

    user.click("layer.1", part="toggle")
    assert "/layer.1/c" in user.cards()
    user.click("layer.1", part="toggle")
    assert "/layer.1/c" not in user.cards()
    user.keys("/")
    user.page.keyboard.type("sqrt layer.37\n")

    expect(user.field("Name")).to_have_value("/layer.37/d")
    assert "/layer.37/d" in user.cards()
    stubs = user.canvas().evaluate("(x) => x.viewport.scene.cards.flatMap((y) => y.stubs)")
    assert {x["value"] for x in stubs} == {"mask"}
    assert len(stubs) > 25


def test_repetition_is_found_without_names_and_the_minimap_jumps(design, folder):
    models.save(stack(40, scoped=False), folder / "stack.onnx")
    user = design("stack.onnx")
    user.field("Blocks").select_option("collapsed")
    assert user.cards() == ["x", "mask", "Repeated block", "f39"]
    user.field("Blocks").select_option("none")
    assert len(user.cards()) == 243

    minimap = user.page.locator(".minimap")
    minimap.click(position={"x": 28, "y": minimap.bounding_box()["height"] * 0.75})
    script = "({viewport: x}) => (x.camera.y + x.camera.area.height / 2) / x.scene.height"
    assert user.canvas().evaluate(script) == pytest.approx(0.75, abs=0.02)


def test_tracing_shows_what_a_tensor_comes_from_and_leads_to(design, folder):
    text = """g (float[2] x) => (float[2] y, float[2] z) {
        [a] p = Neg(x) [b] y = Abs(p) [c] z = Exp(x) }"""
    models.save(models.parse(text), folder / "fork.onnx")
    user = design("fork.onnx")
    user.click("p", "link")
    expect(user.role("region", "Comes from")).to_contain_text("Neg a")
    expect(user.role("region", "Is read by")).to_contain_text("Abs b")
    user.press("Trace the selection")

    user.settle()
    traced = user.canvas().evaluate(
        "(x) => [...x.viewport.look.traced].map((y) => y.node?.name ?? y.value)"
    )
    assert sorted(traced) == ["a", "b", "x", "y"]


def test_the_keyboard_and_a_screen_reader_reach_every_node(design):
    user = design("nested.onnx")
    nodes = user.role("listbox", "Nodes")
    nodes.focus()
    for key in ("End", "ArrowLeft", "ArrowLeft"):
        user.keys(key)

    expect(nodes.get_by_role("option", selected=True)).to_have_accessible_name(
        re.compile(r"Loop loop, reads n, always, x, gives last float32")
    )
    user.keys("Enter")
    expect(user.role("navigation", "Breadcrumbs")).to_have_text("nested.onnxbody")
    expect(nodes.get_by_role("option", name=re.compile("Block call"))).to_be_visible()


def test_themes_and_pictures(design):
    user = design("net.onnx")
    assert min(pixels(user).getpixel((5, 300))) > 240
    user.press("Use the dark theme")
    assert max(pixels(user).getpixel((5, 300))) < 40
    user.press("Show parameters")
    user.settle()

    svg = ElementTree.parse(user.download(lambda: user.menu("Save a picture", "Save as SVG")))
    png = Image.open(user.download(lambda: user.menu("Save a picture", "Save as PNG")))

    texts = [x.text for x in svg.findall("{*}text")]
    assert texts.count("Conv") == 2
    assert {"pads", "1, 1, 1, 1", "f32 n×16×16×16", "f32 16×3×3×3"} <= set(texts)
    assert png.size == tuple(2 * int(svg.getroot().get(x)) for x in ("width", "height"))
    assert len(png.getcolors(1 << 20)) > 100


def test_a_models_names_stay_text_in_the_page_its_picture_and_its_report(design, visit, folder):
    proto = models.convnet()
    proto.doc_string = proto.graph.node[1].doc_string = "[link](javascript:alert(1)) " + HOSTILE
    proto.graph.name = proto.graph.node[1].name = HOSTILE
    proto.graph.node[4].op_type = HOSTILE
    proto.graph.node[5].output[0] = proto.graph.node[6].input[0] = "__proto__"
    onnx.helper.set_model_props(proto, {HOSTILE: HOSTILE})
    models.save(proto, folder / "<b>.onnx")
    user = design("<b>.onnx")
    svg = user.download(lambda: user.menu("Save a picture", "Save as SVG"))
    user.download(lambda: user.menu("File", "Download a report")).rename(folder / "report.html")
    reader = visit((folder / "report.html").as_uri())

    assert any("<img" in x.text for x in ElementTree.parse(svg).findall("{*}text"))
    for one in (user, reader):
        expect(one.role("complementary", "Details")).to_contain_text("[link](javascript")
        one.click(HOSTILE)
        expect(one.field("Name")).to_have_value(HOSTILE)
        one.click("__proto__", "link")
        expect(one.role("region", "Is read by")).to_contain_text("flat")
        assert one.page.locator("img, a").count() == 0
    assert {re.match(r"\w+:(//[\d.]*)?", x)[0] for x in user.requests} <= {
        "http://127.0.0.1",
        "blob:",
    }
    assert not [x for x in reader.requests if x.startswith("http")]


def test_a_broken_model_is_drawn_for_repair(design, folder):
    text = "g (float[2] x) => (float[2] y) { [a] p = Add(q, lost) [b] q = Neg(p) [c] y = Abs(q) }"
    models.save(models.parse(text), folder / "broken.onnx")
    user = design("broken.onnx")
    expect(user.role("complementary", "Problems")).to_contain_text("2 errors")
    user.connect("x", "a")
    user.connect("x", "a")
    user.press("A q")

    expect(user.role("complementary", "Problems")).to_contain_text("None")
    user.save()
    onnx.checker.check_model(folder / "broken.onnx", full_check=True)


def test_a_slash_that_needs_shift_starts_a_search(design):
    user = design("net.onnx")
    user.canvas().dispatch_event("keydown", {"key": "/", "shiftKey": True})

    expect(user.field("Search the graph")).to_be_focused()
