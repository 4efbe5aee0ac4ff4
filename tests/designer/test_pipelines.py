import base64
import io
import re

import numpy as np
import pytest
from PIL import Image
from support.designer import expect

from headrace import fn, pipeline_def

pytestmark = pytest.mark.designer
PROGRAM = """
from headrace import fn, pipeline_def

@pipeline_def(batch_size=8, seed=1)
def train(root):
    jpegs, labels = fn.readers.file(file_root=root)
    images = fn.resize(fn.decoders.image(jpegs), size=(16, 16))
    images = fn.flip(images, horizontal=0)
    return fn.crop_mirror_normalize(images, mean=128, std=64), labels
"""


def sample(user, step):
    source = user.page.get_by_alt_text(f"Sample 1 after {step}", exact=True).get_attribute("src")
    return np.array(Image.open(io.BytesIO(base64.b64decode(source.partition(",")[2]))))


@pytest.fixture
def user(design, folder, photos):
    (folder / "train.py").write_text(PROGRAM)
    return design("train.py:train", "--arg", f"root={photos}", "--model", "net.onnx")


def test_changing_an_argument_changes_the_samples(user):
    before = sample(user, "flip")
    np.testing.assert_array_equal(before, sample(user, "resize"))
    assert "Fused pass 1" in user.cards()
    user.click("train.py:8")
    user.type("horizontal", "maybe")
    expect(user.role("alert")).to_contain_text("`horizontal` must be a whole number")
    user.type("horizontal", "1")
    expect(user.role("alert")).to_have_count(0)
    user.page.locator(".scrolls[aria-busy=false] .strip").wait_for()

    assert not np.array_equal(before, before[:, ::-1])
    # Enlarging 16 pixels to 200 puts their edges unevenly.
    np.testing.assert_array_equal(sample(user, "flip")[6::25, 6::25], before[:, ::-1][6::25, 6::25])
    expect(user.page.get_by_text("To keep this, write in train.py:8: horizontal=1")).to_be_visible()
    user.click("train.py:6")
    expect(user.field("file_root")).not_to_be_editable()


def test_the_selected_operator_may_be_gone_when_the_program_is_read_again(user, folder):
    sample(user, "flip")
    user.click("train.py:9")
    expect(user.field("mean")).to_be_visible()
    shorter = PROGRAM.partition("    images = fn.flip")[0] + "    return images, labels\n"
    (folder / "train.py").write_text(shorter)
    user.press("Read the program again")

    expect(user.role("region", "Bottleneck")).to_be_visible()
    expect(user.role("table", "Samples")).not_to_contain_text("flip")


def test_a_change_does_not_move_to_the_operator_that_takes_its_place(user, folder):
    sample(user, "flip")
    user.click("train.py:8")
    user.type("horizontal", "maybe")
    expect(user.role("alert")).to_contain_text("`horizontal` must be a whole number")
    (folder / "train.py").write_text(PROGRAM.replace("flip(images, horizontal=0)", "copy(images)"))
    user.press("Read the program again")

    expect(user.role("alert")).to_have_count(0)
    np.testing.assert_array_equal(sample(user, "copy"), sample(user, "resize"))


def test_one_view_says_who_waits_and_the_model_gets_the_batches(user):
    verdict = user.role("region", "Bottleneck")
    expect(verdict).to_contain_text("ONNX Runtime, cpu, batches of 8")
    assert user.badges()
    user.type("My step takes", "0.0001")
    expect(verdict).to_contain_text("The loader is the bottleneck")
    user.type("My step takes", "100000")
    expect(verdict).to_contain_text("The model is the bottleneck")

    user.tab("Inspect")
    user.click("x")
    first = np.load(user.download(lambda: user.press("Save as .npy")))
    user.press("Next batch")
    second = np.load(user.download(lambda: user.press("Save as .npy")))
    assert first.shape == second.shape == (8, 3, 16, 16)
    assert not np.array_equal(first, second)


def test_a_serialized_pipeline_is_fed_by_a_dropped_file(design, folder, photos):
    @pipeline_def(batch_size=2)
    def serving():
        return fn.resize(fn.decoders.image(fn.external_source(name="jpeg")), size=(20, 40))

    serving().serialize(filename=folder / "serving.json")
    user = design("serving.json")
    expect(user.role("alert")).to_contain_text("is fed by its caller")
    user.drop(next(photos.rglob("*.jpg")))

    assert sample(user, "resize").shape == (100, 200, 3)
    expect(user.role("table", "Samples")).to_contain_text(re.compile("u8 20×40×3"))
