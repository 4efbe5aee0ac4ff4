"""What the Designer shows of a pipeline."""

import base64
import io

import numpy as np
import pytest
from PIL import Image

import headrace.model as hm
from headrace import ArgumentError
from headrace.cli._stepping import outline, samples, speed
from headrace.cli._stepping.trial import Recipe, Trial

PROGRAM = """
import numpy as np
from headrace import fn, pipeline_def, types

@pipeline_def(batch_size=16, enable_conditionals=True)
def branching(root):
    images = fn.resize(fn.decoders.image(fn.readers.file(file_root=root)[0]), size=(200, 200))
    if fn.random.coin_flip():
        images = fn.flip(images)
    return images

def sample():
    image, mask = np.zeros((200, 200, 3), np.uint8), np.zeros((200, 200, 1), np.uint8)
    mask[150:, :50] = 3
    return image, np.float32([[0.1, 0.1, 0.3, 0.5]]), mask

@pipeline_def(batch_size=3)
def detection():
    images, boxes, masks = fn.external_source(sample, 3, batch=False, layout=["HWC", "", "HWC"])
    coin = fn.random.coin_flip(probability=1)
    boxes = fn.bb_flip(boxes, ltrb=True, horizontal=coin)
    images = fn.flip(images, horizontal=coin)
    return images, boxes, fn.flip(masks, horizontal=coin)
"""


@pytest.fixture
def trial(tmp_path, photos, monkeypatch):
    (tmp_path / "train.py").write_text(PROGRAM)
    monkeypatch.setattr("headrace.alias.install", lambda: None)
    monkeypatch.syspath_prepend(tmp_path)

    def make(name, **changes):
        arguments = [f"root={photos}"] * (name == "branching")
        return Trial(Recipe(f"{tmp_path}/train.py:{name}", arguments, 5, **changes))

    return make


def pixels(cell):
    return np.array(Image.open(io.BytesIO(base64.b64decode(cell["picture"].partition(",")[2]))))


def test_samples_are_the_pipelines_own_and_a_branch_has_only_its_own(trial):
    whole = trial("branching")
    wanted = whole.pipe.run()[0].as_array()
    titles = [outline.title_of(x) for x in whole.nodes]
    taken = []
    for page in range(3):
        steps = {
            titles[x["node"]]: x["cells"]
            for x in samples.samples(trial("branching"), page)["steps"]
        }
        for row, image in enumerate(wanted[4 * page : 4 * page + 4]):
            taken.append(steps["flip"][row] is not None)
            np.testing.assert_array_equal(pixels(steps["merge"][row]), image)
            np.testing.assert_array_equal(
                pixels(steps["resize"][row])[:, :: -1 if taken[-1] else 1], image
            )
    assert set(taken) == {True, False}


def test_boxes_and_masks_are_drawn_as_they_were_at_each_step(trial):
    steps = samples.samples(trial("detection"), 0)["steps"]
    before, after = (pixels(x["cells"][0]).any(2) for x in steps if x["role"] == "image")

    assert [before[98, 40], before[175, 25], before[:, 100:].any()] == [True, True, False]
    assert [after[98, 160], after[175, 175], after[:, :100].any()] == [True, True, False]


def test_the_outline_has_the_fused_operators_together_and_costs_have_nodes(trial):
    one = trial("branching")
    rows = outline.outline(one, one.plan())["nodes"]
    costs = speed.measure(trial("branching"), 0.01)["operators"]

    assert {x["op"] for x in rows if x.get("frame") == "Fused pass 1"} >= {
        "decoders.image",
        "resize",
    }
    ranks = {y: x["rank"] for x in rows for y in x["outputs"]}
    assert all(ranks[y] < x["rank"] for x in rows for y in x["inputs"])
    assert {"decoders.image", "resize", "flip"} <= {rows[x]["op"] for x in costs}


def test_a_change_may_name_a_constant_and_no_file(trial):
    changed = trial("branching", changes={"2 resize": {"size": "[3, 5]", "dtype": "types.FLOAT"}})
    model = hm.Model.new()
    model.add_input("x", "float32[20,3,5,3]")

    (batch,) = speed.batch_for(model, changed, 0).values()
    assert (batch.shape, batch.dtype) == ((20, 3, 5, 3), np.float32)
    for name in ("file_root", "file_list", "files", "file_filters"):
        with pytest.raises(ArgumentError, match="only be changed in the program"):
            trial("branching", changes={"0 readers.file": {name: "'/'"}})


def test_without_the_designer_its_command_says_how_to_install_it(command, monkeypatch):
    monkeypatch.setattr("importlib.metadata.entry_points", lambda **_: [])
    result = command("design", "net.onnx", "--port", "1")

    assert (result.status, "pip install '.[model]' ./designer" in result.err) == (1, True)
