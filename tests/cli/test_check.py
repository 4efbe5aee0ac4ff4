"""`headrace check`, and the recognition of formats that `preview` shares."""

import contextlib
import io
import json
import shutil
import wave
from pathlib import Path

import numpy as np
import pytest
from support import records, servers, videos
from support.photos import encode, picture, reference

PIXELS = [picture(seed, 30 + seed, 40) for seed in range(5)]
PNGS = [encode(pixels, "PNG") for pixels in PIXELS]
# The last but one is cut short, and the last repeats the first under another label.
SAMPLES = [*zip([*PNGS[:4], PNGS[4][:90], PNGS[0]], [0, 0, 1, 1, 1, 2], strict=True)]


def class_folders(root, deeper=""):
    for index, (content, label) in enumerate(SAMPLES):
        folder = root / "abc"[label] / deeper
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{index}.png").write_bytes(content)
    return root


def file_list(root):
    class_folders(root)
    lines = [f"{'abc'[label]}/{index}.png,{label}\r\n" for index, (_, label) in enumerate(SAMPLES)]
    (root / "train.csv").write_text("".join(lines), "utf-16")
    return root / "train.csv"


def tfrecords(root):
    examples = [
        records.example({"file": [b"x"], "image/encoded": [x], "image/class/label": [label]})
        for x, label in SAMPLES
    ]
    for shard in range(2):
        records.write_tfrecord(root / f"train-0000{shard}-of-00002", examples[3 * shard :][:3])
    return root


def recordio(root):
    return records.write_recordio(root / "train.rec", SAMPLES)[0]


def caffe(root):
    values = [records.message("Datum", data=x, label=label, encoded=True) for x, label in SAMPLES]
    records.write_lmdb(root, values)
    return root


def caffe2(root):
    records.write_lmdb(root, [records.tensors(x, np.int32([label])) for x, label in SAMPLES])
    return root


def webdataset(root):
    members = [
        member
        for index, (content, label) in enumerate(SAMPLES)
        for member in ((f"{index}.cls", b"%d\n" % label), (f"{index}.png", content))
    ]
    records.write_tar(root / "shard-0.tar", members[:4])
    records.write_tar(root / "shard-1.tar", members[4:])
    return root / "shard-*.tar"


def parquet(root):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rows = [{"id": 9, "image": {"bytes": x, "path": "x"}, "label": label} for x, label in SAMPLES]
    pq.write_table(pa.Table.from_pylist(rows), root / "train-00000-of-00001.parquet")
    return root


def coco(root):
    for name in ("val2017", "annotations"):
        (root / name).mkdir()
    images, objects = [], []
    for index, (content, label) in enumerate(SAMPLES):
        (root / "val2017" / f"{index}.png").write_bytes(content)
        size = {"height": 30 + index % 5, "width": 40}
        images.append({"id": index, "file_name": f"{index}.png", **size})
        outline = [[10, 10, 30, 10, 30, 25, 10, 25]]
        shape = {"bbox": [10, 10, 20, 15], "segmentation": outline}
        objects.append({"id": index, "image_id": index, "category_id": label, **shape})
    categories = [{"id": label, "name": name} for label, name in enumerate("abc")]
    document = {"images": images, "annotations": objects, "categories": categories}
    (root / "annotations" / "instances_val2017.json").write_text(json.dumps(document))
    return root


WRITERS = {
    "images": class_folders,
    "images nested": lambda root: class_folders(root, "x/y"),
    "list": file_list,
    "tfrecord": tfrecords,
    "recordio": recordio,
    "lmdb caffe": caffe,
    "lmdb caffe2": caffe2,
    "webdataset": webdataset,
    "parquet": parquet,
    "coco": coco,
}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def assert_reports_the_samples(result, name):
    report = result.json()
    assert (result.status, report["format"], report["kind"]) == (1, name, "image")
    assert (report["samples"], report["good"]) == (6, 5)
    assert ["truncated" in entry["reason"] for entry in report["bad"]] == [True]
    assert [(len(x["sources"]), x["labels_differ"]) for x in report["duplicates"]] == [(2, True)]
    assert [one["count"] for one in report["classes"]] == [2, 2, 1]
    assert report["sizes"]["height"] == {"min": 30, "mean": pytest.approx(31.2), "max": 33}
    values = np.concatenate([x.reshape(-1, 3) for x in [*PIXELS[:4], PIXELS[0]]])
    # Each image's means are float32.
    np.testing.assert_allclose(report["channel_means"], values.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(report["channel_stds"], values.std(axis=0), rtol=1e-4)


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_report_and_a_preview(command, root, name):
    data = WRITERS[name](root)
    assert_reports_the_samples(command("check", data, "--json"), name.split()[0])
    drawn = command("preview", data, "--json").json()
    assert (len(drawn["samples"]), len(drawn["bad"])) == (5, 1)
    assert reference(Path(drawn["picture"]).read_bytes()).shape[1] > 500


@pytest.mark.parametrize("name", ["images", "list", "recordio", "coco"])
def test_urls(command, root, name):
    inner = str(WRITERS[name](root)).removeprefix(str(root))
    with contextlib.closing(servers.Server(root)) as server:
        assert_reports_the_samples(command("check", server.url + (inner or "/"), "--json"), name)


def test_a_clean_folder(command, photos):
    result = command("check", photos)
    assert (result.status, result.err) == (0, "")
    assert "24 images, none bad" in result.out and "Channel means:" in result.out


def test_files_beside_folders_are_read_and_an_empty_class_shows(command, root):
    class_folders(root)
    (root / "d").mkdir()
    (root / "loose.png").write_bytes(b"")
    (root / "._loose.png").write_bytes(b"")
    report = command("check", root, "--json").json()
    assert report["samples"] == 7 and report["bad"][-1]["reason"] == "the file is empty"
    assert {"label": 3, "name": "d", "count": 0} in report["classes"]


def test_any_number_of_bad_files_is_reported(command, root):
    (root / "list.txt").write_text("".join(f"{index}.jpg 0\n" for index in range(500)))
    result = command("check", root / "list.txt")
    assert (result.status, result.err) == (1, "")
    assert "500 images, 500 bad" in result.out and "480 more" in result.out


def test_names_stay_text(command, root):
    name = "\x1b[2J\nBad\u202e"
    (root / name).mkdir()
    for index, content in enumerate([b"<html>", PNGS[0], PNGS[0]]):
        (root / name / f"{name}{index}.png").write_bytes(content)
    for arguments in (["check"], ["check", "--json"], ["preview"]):
        result = command(*arguments, root)
        assert "2J" in result.out and not {"\x1b", "\u202e"} & {*result.out, *result.err}


def test_format_names_what_cannot_be_told(command, root):
    (root / "blob").write_bytes(b"\0\1\2" * 50)
    unknown = command("check", root / "blob")
    assert unknown.status == 2 and "--format" in unknown.err
    assert "unsupported" in command("check", root / "blob", "--format", "images").out


@pytest.mark.parametrize("name", ["tfrecord", "recordio", "webdataset", "parquet"])
def test_a_file_is_told_by_its_content(command, root, name):
    WRITERS[name](root)
    first = min(path for path in root.iterdir() if path.suffix != ".idx")
    assert command("check", first.rename(root / "blob"), "--json").json()["format"] == name


def test_wrong_calls(command, root):
    assert command("check", root / "absent").status == 2
    assert "no files" in command("check", root).err
    result = command("check", tfrecords(root), "--field", "picture")
    assert result.status == 2 and "image/encoded" in result.err
    assert command("check", root, "--field", "file", "--json").json()["kind"] == "bytes"


def write_wave(path, seconds, rate):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes((np.sin(np.arange(seconds * rate)) * 16384).astype("<i2").tobytes())


@pytest.mark.parametrize("manifest", [False, True])
def test_audio(command, root, manifest):
    write_wave(root / "a.wav", 1, 8000)
    write_wave(root / "b.wav", 2, 16000)
    (root / "c.wav").write_text("<html>")
    if manifest:
        lines = [json.dumps({"audio_filepath": f"{name}.wav"}) for name in "abc"]
        (root / "train.json").write_text("\n".join(lines))
    report = command("check", root, "--json").json()
    assert report["format"] == ("nemo" if manifest else "audio")
    assert [entry["source"] for entry in report["bad"]] == [str(root / "c.wav")]
    assert report["sizes"]["seconds"] == {"min": 1, "mean": 1.5, "max": 2}
    assert report["channel_stds"] == [pytest.approx(0.5 / 2**0.5, rel=1e-3)]
    assert command("preview", root, "--json").json()["outputs"][0] == "sound"


@pytest.mark.filterwarnings("ignore:.*c.mp4")
def test_video(command, root):
    shutil.copy(videos.write(root / "a.mp4", count=37), root / "b.mp4")
    (root / "c.mp4").write_text("<html>")
    (root / "poster.png").write_bytes(PNGS[0])
    result = command("check", root, "--json")
    report = result.json()
    assert (report["samples"], report["good"], report["sizes"]["frames"]) == (3, 2, {"total": 74})
    assert report["duplicates"][0]["sources"] == [str(root / "a.mp4"), str(root / "b.mp4")]
    assert "1 file of the format images left out" in result.err
    assert command("preview", root, "-n", 2, "--json").json()["outputs"] == ["video"]


def test_arrays(command, root):
    for name, value in (("a", 1), ("b", 3), ("c", np.nan)):
        np.save(root / name, np.full((4, 5, 2), [value, 10], np.float32))
    (root / "d.npy").write_bytes((root / "a.npy").read_bytes()[:-8])
    report = command("check", root, "--json").json()
    assert (report["format"], len(report["bad"]), report["not_finite"]) == ("numpy", 1, 1)
    assert report["channel_means"] == [2, 10] and report["sizes"]["shapes"] == {"4x5x2": 3}
    assert command("preview", root, "--json").json()["outputs"] == ["image"]


@pytest.mark.parametrize("primary", [True, False])
def test_fits(command, root, primary):
    fits = pytest.importorskip("astropy.io.fits")
    image, file = np.arange(200, dtype=np.int16).reshape(10, 20), io.BytesIO()
    units = [fits.PrimaryHDU(image)] if primary else [fits.PrimaryHDU(), fits.ImageHDU(image)]
    fits.HDUList(units).writeto(file)
    (root / "sky.fits").write_bytes(file.getvalue())
    assert command("check", root, "--json").json()["channel_means"] == [99.5]


def test_a_urls_password_is_never_printed(command, tmp_path):
    class_folders(tmp_path / "data")
    (tmp_path / "odd.zzz").write_bytes(bytes(9))
    with contextlib.closing(servers.Server(tmp_path)) as server:
        url = server.url.replace("//", "//me:hush@")
        done, refused = (command("check", f"{url}/{x}", "--json") for x in ("data", "odd.zzz"))

    assert done.json()["data"] == f"{server.url}/data"
    assert done.json()["duplicates"][0]["sources"][0] == f"{server.url}/data/a/0.png"
    assert f"cannot tell what {server.url}/odd.zzz holds" in refused.err
    assert "hush" not in done.out + done.err + refused.out + refused.err
