import contextlib
import copy
import gzip
import json
import os
import warnings
from pathlib import Path

import fsspec
import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as tools
from support.pipes import samples_of
from support.tables import assert_same, read, read_in_dali, reader_pipeline, spoilt

from headrace import Pipeline, _native, fn
from headrace._errors import ArgumentError, DataError
from headrace._readers.coco import document

STORED = Path(__file__).parents[1] / "stored"
coco = fn.readers.coco
# pycocotools calls NumPy in a way that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")


def square(x, y, width, height):
    return [x, y, x + width, y, x + width, y + height, x, y + height]


def thing(number, image, category, box, **more):
    entry = {"id": number, "image_id": image, "category_id": category, "bbox": box}
    return entry | {"segmentation": [square(*box)], "iscrowd": 0} | more


SMALL = {
    "info": {"year": 2017},
    "images": [
        {"id": 9, "file_name": "a.jpg", "width": 8, "height": 4},
        {"id": 3, "file_name": "café.jpg", "width": 8, "height": 4},
        {"id": 12, "file_name": "c.jpg", "width": 2, "height": 3},
    ],
    "annotations": [
        thing(1, 9, 2, [1, 1, 4, 2], segmentation=[square(1, 1, 4, 2), square(6, 0, 1, 1)]),
        thing(2, 3, 7, [0, 0, 2, 2], segmentation={"size": [4, 8], "counts": [0, 2, 2, 2, 26]}),
        thing(3, 9, 7, [3, 2, 4, 2], keypoints=[4, 2, 2, 6, 3, 1]),
        thing(4, 3, 2, [4, 1, 3, 1], iscrowd=1),
        thing(5, 12, 2, [0, 0, 0.05, 1]),
    ],
    "categories": [{"id": 7, "name": "crème"}, {"id": 2, "name": "dog"}],
}


@pytest.fixture
def write(tmp_path):
    """Returns a function that saves annotations and their images, and gives the file's path."""

    def write(content=SMALL, encoding="utf-8", **style):
        for image in content["images"]:
            (tmp_path / image["file_name"]).write_text(image["file_name"])
        path = tmp_path / "instances.json"
        path.write_bytes(json.dumps(content, ensure_ascii=False, **style).encode(encoding))
        return str(path)

    return write


def changed(row, **fields):
    content = copy.deepcopy(SMALL)
    content["annotations"][row].update(fields)
    return content


def lists(outputs):
    return [[sample.tolist() for sample in output] for output in outputs]


def names(files):
    return [bytes(file).decode() for file in files]


def test_images_come_by_id_and_labels_follow_the_categories(write):
    pipe = reader_pipeline(coco, 3, annotations_file=write(), image_ids=True)

    files, boxes, labels, ids = map(samples_of, pipe.run())

    assert names(files) == ["café.jpg", "a.jpg", "c.jpg"]
    assert_same(boxes[0], np.float32([[0, 0, 2, 2], [4, 1, 3, 1]]))
    assert_same(boxes[2], np.zeros((0, 4), np.float32))
    assert_same(labels, [np.int32([1, 2]), np.int32([2, 1]), np.int32([])])
    assert_same(ids, [np.int32([3]), np.int32([9]), np.int32([12])])
    assert pipe.epoch_size("Reader") == 3


def test_keypoints_crowd_flags_and_category_ids(write):
    asked = {"keypoints": True, "crowd_flags": True, "category_ids": True, "ratio": True}

    points, crowds, categories = lists(read(coco, 2, annotations_file=write(), **asked)[3:])

    assert points[1] == [[[0, 0, 0], [0, 0, 0]], [[0.5, 0.5, 2], [0.75, 0.75, 1]]]
    assert crowds == [[0, 1], [0, 0]]
    assert categories == [[7, 2], [2, 7]]


@pytest.mark.parametrize(
    ("arguments", "files", "labels"),
    [
        ({"skip_empty": True}, "café a café", [[1, 2], [2, 1], [1, 2]]),
        ({"size_threshold": 0}, "café a c", [[1, 2], [2, 1], [2]]),
        ({"size_threshold": 2}, "café a c", [[1], [2, 1], []]),
        ({"include_iscrowd": False}, "café a c", [[1], [2, 1], []]),
        ({"avoid_class_remapping": True}, "café a c", [[7, 2], [2, 7], []]),
        ({"images": ["c.jpg", "a.jpg", "a.jpg"]}, "c a a", [[], [2, 1], [2, 1]]),
        ({"num_shards": 3, "shard_id": 1, "stick_to_shard": True}, "a a a", [[2, 1]] * 3),
    ],
)
def test_choices(write, arguments, files, labels):
    got = read(coco, 3, annotations_file=write(), **arguments)

    assert names(got[0]) == [f"{name}.jpg" for name in files.split()]
    assert lists(got)[2] == labels


def test_polygons_count_vertices_and_the_old_argument_coordinates(write):
    new = lists(read(coco, 2, annotations_file=write(), polygon_masks=True, ratio=True, ltrb=True))
    with pytest.warns(DeprecationWarning) as caught:
        old = lists(read(fn.coco_reader, 2, annotations_file=write(), masks=True, save_img_ids=1))

    assert new[1][0] == [[0, 0, 0.25, 0.5], [0.5, 0.25, 0.875, 0.5]]
    assert new[3] == [[[1, 0, 4]], [[0, 0, 4], [0, 4, 8], [1, 8, 12]]]
    assert new[4][0] == [[0.5, 0.25], [0.875, 0.25], [0.875, 0.5], [0.5, 0.5]]
    assert (old[3][0], old[5], len(caught)) == ([[1, 0, 8]], [[3], [9]], 3)


def test_writing_to_a_batch_does_not_change_the_next_epoch(write):
    pipe = reader_pipeline(coco, 3, annotations_file=write())
    np.asarray(pipe.run()[1][0])[...] = -1

    assert [pipe.run()[1].at(0).min() for _ in range(8)] == [0] * 8


def random_scenes(count, runs_everywhere):
    """Annotations, and the masks that pycocotools draws for them."""
    generator = np.random.default_rng(5)
    content = {"images": [], "annotations": [], "categories": [{"id": i} for i in range(1, 7)]}
    masks = []
    for image in range(count):
        height, width = generator.integers(1, 70, 2).tolist()
        entry = {"id": image, "file_name": f"{image}.jpg", "height": height, "width": width}
        content["images"].append(entry)
        masks.append(np.zeros((height, width, 1), np.int32))
        for number in range(generator.integers(5)):
            label = int(generator.integers(1, 5))
            corners = generator.uniform(-20, 90, (2, 2 * generator.integers(3, 9)))
            shape = corners.round(generator.integers(3)).astype(np.float32).tolist()
            packed = tools.merge(tools.frPyObjects(shape, height, width))
            covered = tools.decode(packed)
            if number < 2 and generator.random() < 0.5:
                flat = covered.ravel("F")
                plain = np.diff([0, *np.flatnonzero(np.diff(flat, prepend=0)), flat.size]).tolist()
                counts = plain if number else packed["counts"].decode()
                shape = {"size": [height, width], "counts": counts}
                label = label if runs_everywhere else 5 + number
            box = (generator.random(4) / 2 * [width, height, width, height] + 0.1).tolist()
            box = box if min(height, width) > 2 else [0, 0, 1, 1]
            content["annotations"].append(
                thing(number, image, label, box, segmentation=shape, iscrowd=number % 2)
            )
            masks[-1] = np.maximum(masks[-1], covered[..., None] * np.int32(label))
    generator.shuffle(content["annotations"])
    return content, masks


def test_masks_are_those_of_pycocotools(write):
    content, expected = random_scenes(300, runs_everywhere=True)
    pipe = reader_pipeline(coco, 300, annotations_file=write(content), pixelwise_masks=True)

    masks = pipe.run()[3]

    assert masks.layout() == "HWC"
    assert_same(samples_of(masks), expected)


def test_a_huge_polygon_covers_the_image(write):
    path = write(changed(0, segmentation=[square(-1e30, -1e30, 2e30, 2e30)]))

    assert (read(coco, 2, annotations_file=path, pixelwise_masks=True)[3][1] == 2).all()


@pytest.mark.dali
def test_results_and_preprocessed_folders_are_dalis(write, tmp_path):
    # DALI keeps only one of the run-length masks that share a label.
    base = {"annotations_file": write(random_scenes(60, runs_everywhere=False)[0])}
    root = {"file_root": str(tmp_path)}
    outputs = [{"polygon_masks": True, "image_ids": True}, {"pixelwise_masks": True}]
    calls = [
        {"ltrb": True, "ratio": True, "polygon_masks": True},
        {"skip_empty": True, "size_threshold": 4.0, "pixelwise_masks": True},
        {"include_iscrowd": False, "avoid_class_remapping": True, "num_shards": 4, "shard_id": 3},
        {"images": ["7.jpg", "2.jpg", "9.jpg"], "image_ids": True},
    ]
    for at, asked in enumerate(outputs):
        (tmp_path / str(at)).mkdir()
        saving = {"save_preprocessed_annotations_dir": str(tmp_path / str(at))}
        calls.append(asked | saving | {"save_preprocessed_annotations": True, "ratio": not at})

    expected = read_in_dali("readers.coco", 60, [base | root | call for call in calls])

    got = [read(coco, 60, **base, **call) for call in calls[:-2]]
    for at, asked in enumerate(outputs):
        got.append(read(coco, 60, preprocessed_annotations=tmp_path / str(at), **root, **asked))
    for results in (got, expected):
        for at in (1, -1):  # in the run that ends a mask, DALI lets the smaller label win
            results[at][3] = [mask > 0 if mask[-1, -1] else mask for mask in results[at][3]]
    assert_same(got, expected)


@pytest.mark.dali
def test_masks_from_relative_vertices_that_dali_saved(write, tmp_path):
    call = {"file_root": str(tmp_path), "pixelwise_masks": True}
    saving = {"annotations_file": write(), "save_preprocessed_annotations": True, "ratio": True}
    saving["save_preprocessed_annotations_dir"] = str(tmp_path)

    (expected,) = read_in_dali("readers.coco", 3, [call | saving])

    assert_same(read(coco, 3, preprocessed_annotations=tmp_path, **call), expected)


def test_a_box_a_pixel_outside_can_be_cropped(write):
    path = write(changed(0, bbox=[-0.5, 1, 9.5, 4]))
    with Pipeline(batch_size=3, num_threads=1) as pipe:
        _, boxes, labels = coco(annotations_file=path, ratio=True, ltrb=True)
        pipe.set_outputs(boxes, *fn.random_bbox_crop(boxes, labels, bbox_layout="xyXY"))

    assert pipe.run()[0].at(1)[0].tolist() == [0, 0.25, 1, 1]
    assert lists(read(coco, 2, annotations_file=path))[1][1][0] == [-0.5, 1, 9.5, 4]


def test_a_box_far_outside_is_named_or_clipped(write):
    path = write(changed(2, bbox=[6, -2, 5, 4]))

    with pytest.warns(UserWarning, match=r"annotation 3 \(a.jpg\).*outside.*clip_boxes=True"):
        assert lists(read(coco, 2, annotations_file=path))[1][1][1] == [6, -2, 5, 4]
    assert lists(read(coco, 2, annotations_file=path, clip_boxes=True))[1][1][1] == [6, 0, 2, 2]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"bbox": [1, 2, 3]}, "bbox"),
        ({"bbox": [1, 2, 3, float("nan")]}, "bbox"),
        ({"bbox": [1, None, 3, 1]}, "bbox"),
        ({"category_id": 99}, "category_id"),
        ({"category_id": None}, "category_id"),
        ({"segmentation": [[1, 2, 3]]}, "polygon"),
        ({"segmentation": [[1, 2, 3, float("inf"), 4, 5]]}, "polygon"),
        ({"segmentation": {"size": [4, 8], "counts": [30, 3]}}, "counts"),
        ({"segmentation": {"size": [4, 8], "counts": "~~"}}, "counts"),
        ({"segmentation": {"size": [8, 4], "counts": [32]}}, "size"),
        ({"keypoints": [1, 2]}, "keypoints"),
    ],
)
def test_a_bad_annotation_is_named_and_fails_its_image_alone(write, fields, cause):
    arguments = {"annotations_file": write(changed(2, **fields))}
    arguments |= {"pixelwise_masks": True, "keypoints": True}

    with pytest.raises(DataError, match=rf"a\.jpg.*annotation 3 has .*{cause}"):
        read(coco, 3, **arguments)
    with pytest.warns(match="annotation 3"):
        assert names(read(coco, 3, on_error="skip", **arguments)[0]) == ["café.jpg", "c.jpg"]


@pytest.mark.parametrize("fields", [{"image_id": 4}, {"bbox": []}])
def test_annotations_are_not_left_out_silently(write, fields):
    with pytest.warns(UserWarning, match="annotation 3 .* left out"):
        assert lists(read(coco, 2, annotations_file=write(changed(2, **fields))))[2][1] == [2]


def test_ids_and_numbers_as_other_tools_write_them(write):
    content = changed(0, image_id="9", category_id=2.0, bbox=["1", "1", "4", "2.0"])
    content["images"][2]["id"] = content["annotations"][4]["image_id"] = 2**40
    expected = read(coco, 3, annotations_file=write())

    *got, ids = read(coco, 3, annotations_file=write(content), image_ids=True)
    assert_same(got, expected)
    assert_same(ids[2], np.int64([2**40]))

    content["images"][2]["id"] = content["annotations"][4]["image_id"] = "last"
    assert_same(read(coco, 3, annotations_file=write(content)), expected)
    with pytest.raises(DataError, match="image ids are not all whole numbers"):
        read(coco, 3, annotations_file=write(content), image_ids=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_encodings(write, encoding):
    expected = read(coco, 3, annotations_file=write(), polygon_masks=True)
    path = write(encoding=encoding, indent="\r\t")

    assert_same(read(coco, 3, annotations_file=path, polygon_masks=True), expected)
    assert_same(read(coco, 3, annotations_file=path), expected[:3])


def test_the_quick_parser_agrees_with_pythons(write, monkeypatch):
    content = random_scenes(40, runs_everywhere=True)[0]
    odd = [1e-7, -0.0, 3, 0.1 + 0.2, 1234567.890123456, 2.5e1]
    content["annotations"][0] |= {"keypoints": odd, "note": {'a"]': ["}", "\\"]}, "area": None}
    arguments = {"polygon_masks": True, "keypoints": True, "crowd_flags": True}
    quick = read(coco, 40, annotations_file=write(content), **arguments)

    monkeypatch.setattr(_native, "scan_annotations", lambda *_: None)

    assert_same(quick, read(coco, 40, annotations_file=write(content, indent=1), **arguments))


def test_a_data_set_at_a_url(write, tmp_path):
    expected = read(coco, 3, annotations_file=write(), polygon_masks=True)
    for file in tmp_path.iterdir():
        fsspec.filesystem("memory").pipe(str(file), file.read_bytes())

    url = f"memory://{tmp_path}/instances.json"

    assert_same(read(coco, 3, annotations_file=url, polygon_masks=True), expected)


def test_gzip_and_backslashes(write, tmp_path):
    text = Path(write()).read_text().replace('"a.jpg', '".\\\\a.jpg')
    (tmp_path / "x.json.gz").write_bytes(gzip.compress(text.encode()))

    assert names(read(coco, 2, annotations_file=tmp_path / "x.json.gz")[0])[1] == "a.jpg"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("[1, 2]", "not a JSON object"),
        ('{"images": [\n{"id": 1, "file_na', "truncated at line 2"),
        ('{\n\n"images": [{"id": 1,, }]}', "line 3 is not JSON"),
        ('{"images": []}', "lists no images"),
        ('{"images": [{"id": 1}]}', "file_name"),
        ('{"images": [{"id":1,"file_name":"a"},{"id":1,"file_name":"b"}]}', "a and b both have"),
        ('{"a": ' + "[" * 100_000, "cannot be parsed"),
    ],
    ids=range(8),
)
def test_a_bad_file_gives_the_cause(tmp_path, text, message):
    (tmp_path / "x.json").write_text(text)

    with pytest.raises(DataError, match=rf"x\.json: .*{message}"):
        read(coco, 1, annotations_file=tmp_path / "x.json")


def test_a_file_is_parsed_once_until_it_changes(write, monkeypatch):
    path, calls, real = write(), [], document.walk
    monkeypatch.setattr(document, "walk", lambda *a, **k: calls.append(a) or real(*a, **k))

    read(coco, 3, annotations_file=path)
    read(coco, 3, annotations_file=path, ratio=True, skip_empty=True)
    assert len(calls) == 1
    assert lists(read(coco, 1, annotations_file=write(changed(1, category_id=2))))[2] == [[2, 2]]


ALL = dict.fromkeys(["pixelwise_masks", "image_ids", "keypoints", "crowd_flags"], True)


def test_preprocessed_annotations_of_today_and_of_version_1(write, tmp_path):
    saving = {"save_preprocessed_annotations": True, "ltrb": True, "ratio": True}
    saving["save_preprocessed_annotations_dir"] = saved = tmp_path / "saved"
    expected = read(coco, 3, annotations_file=write(), **saving, **ALL)

    for folder in (saved, STORED / "coco-v1"):
        got = read(coco, 3, file_root=tmp_path, preprocessed_annotations=folder, **ALL)
        assert_same(got, expected)
    with pytest.raises(DataError, match="saved without `polygon_masks`"):
        read(coco, 3, preprocessed_annotations=saved, polygon_masks=True)
    with pytest.raises(ArgumentError, match="`ltrb` cannot change"):
        read(coco, 3, preprocessed_annotations=saved, ltrb=True)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": np.array(2)}, "version 2"),
        ({"labels": np.array([{}, {}, {}, {}])}, "damaged"),
        ({"boxes_starts": np.array([0, 9, 2, 4])}, "damaged"),
        ({"samples": np.array([0, 3])}, "damaged"),
        ({"masks": np.int32([[0, 0, 99]])}, "damaged"),
    ],
)
def test_preprocessed_annotations_are_checked(write, tmp_path, change, message):
    write()
    with np.load(STORED / "coco-v1" / "coco-annotations.npz") as tables:
        np.savez(tmp_path / "coco-annotations.npz", **{**tables, **change})

    with pytest.raises(DataError, match=message):
        read(coco, 3, file_root=tmp_path, preprocessed_annotations=tmp_path, **ALL)


def test_spoilt_files_give_samples_or_a_data_error(write, tmp_path):
    (tmp_path / "saved").mkdir()
    sources = {
        "annotations_file": (Path(write()), Path(write()), 40),
        "preprocessed_annotations": (
            STORED / "coco-v1" / "coco-annotations.npz",
            tmp_path / "saved" / "coco-annotations.npz",
            15,
        ),
    }
    for argument, (original, path, count) in sources.items():
        given = {argument: path if path == original else path.parent}
        for data in spoilt(original.read_bytes(), count):
            path.write_bytes(data)
            with contextlib.suppress(DataError), warnings.catch_warnings(action="ignore"):
                outputs = read(coco, 3, file_root=tmp_path, **given, **ALL)
                assert list(map(len, outputs[1])) == list(map(len, outputs[2]))


@pytest.mark.parametrize(("adjust", "count"), [(True, 1), (False, 0)])
def test_one_warning_when_an_image_turns_without_its_boxes(write, tmp_path, adjust, count):
    path, exif = write(), Image.Exif()
    for name, exif[0x0112] in (("café.jpg", 1), ("a.jpg", 6), ("c.jpg", 3)):
        Image.new("RGB", (8, 4)).save(tmp_path / name, exif=exif)
    with Pipeline(batch_size=3, num_threads=1) as pipe:
        files, boxes, _ = coco(annotations_file=path)
        pipe.set_outputs(fn.decoders.image(files, adjust_orientation=adjust), boxes)

    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(4):
            pipe.run()

    assert len(caught) == count
    assert all(f"{os.sep}a.jpg is turned upright" in str(one.message) for one in caught)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"polygon_masks": True, "pixelwise_masks": True}, "polygon_masks.*pixelwise_masks"),
        ({"preprocessed_annotations": "x"}, "pass one of"),
        ({"save_preprocessed_annotations": True}, "needs a folder"),
        ({"images": ["z.jpg"]}, "no image called 'z.jpg'"),
        ({"file_root": "/nowhere"}, "not a folder"),
    ],
)
def test_wrong_calls(write, arguments, message):
    with pytest.raises((ArgumentError, DataError), match=message):
        read(coco, 1, annotations_file=write(), **arguments)
