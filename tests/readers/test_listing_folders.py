import os
from pathlib import Path

import numpy as np
import pytest

from headrace._errors import ArgumentError, DataError
from headrace._readers.listing import DEFAULT_FILTERS, list_files


def make(root, *names):
    for name in names:
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.mkdir() if name.endswith("/") else path.touch()
    return root


def rows(root, **arguments):
    listing = list_files(file_root=root, **arguments)
    assert (listing.labels.dtype, listing.labels.shape) == (np.int32, (len(listing), 1))
    names = (os.path.relpath(listing.path(i), root) for i in range(len(listing)))
    return list(zip(names, listing.labels[:, 0].tolist(), strict=True))


def test_byte_order_and_labels(tmp_path):
    expected = [("10/x.jpg", 0), ("9/x.jpg", 1), ("B/x.png", 2), ("a/s p.jpg", 3), ("a-b/x.wav", 4)]
    expected += [(f"b/{name}", 6) for name in ("10.jpg", "2.jpg", "A.JPG", "a.jpg", "é.jpg")]
    make(tmp_path, *(name for name, _ in reversed(expected)), "a_empty/")
    assert rows(tmp_path) == expected
    assert list_files(file_root=tmp_path).classes == ("10", "9", "B", "a", "a-b", "a_empty", "b")


@pytest.mark.parametrize("options", [{}, {"recursive": True}, {"file_filters": "*"}])
def test_litter_is_ignored(tmp_path, options):
    make(tmp_path, ".ipynb_checkpoints/", "__MACOSX/a/._x.jpg", "@eaDir/x.jpg", ".DS_Store")
    make(tmp_path, "a/x.jpg", "a/._x.jpg", "a/Thumbs.db", "a/.ipynb_checkpoints/x.jpg", "b/y.jpg")
    assert rows(tmp_path, **options) == [("a/x.jpg", 0), ("b/y.jpg", 1)]


def test_notes_and_annotations_cause_no_warning(tmp_path):
    make(tmp_path, "README", "README.md", "a/x.jfif", "a/x.xml", "a/LICENSE", "a/boxes/x.json")
    make(tmp_path, "a/y.avif", "a/z.gif")
    assert rows(tmp_path) == [("a/x.jfif", 0), ("a/y.avif", 0), ("a/z.gif", 0)]


def test_flat_folder(tmp_path):
    make(tmp_path, "b.jpg", "a.jpg", "annotations/all.json", ".ipynb_checkpoints/a.jpg")
    assert rows(tmp_path) == [("a.jpg", 0), ("b.jpg", 0)]
    assert list_files(file_root=tmp_path).classes == ()


def test_recursive(tmp_path):
    expected = [
        ("a/m.jpg", 0),
        ("a/n/o/p.jpg", 0),
        ("a/n/q.jpg", 0),
        ("a/z.jpg", 0),
        ("b/c/d.jpg", 1),
    ]
    make(tmp_path, *(name for name, _ in expected))
    (tmp_path / "a/n/loop").symlink_to(tmp_path / "a")
    (tmp_path / "b/up").symlink_to(tmp_path)
    assert rows(tmp_path, recursive=True) == expected


@pytest.mark.parametrize("filters", [None, list(DEFAULT_FILTERS)])
def test_one_warning_says_what_was_left_out(tmp_path, filters):
    make(tmp_path, "a/x.jpg", "a/deep/y.jpg", "a/z.heic", "a/w.HEIC", "top.jpg")
    with pytest.warns(UserWarning) as caught:
        assert rows(tmp_path, file_filters=filters) == [("a/x.jpg", 0)]
    (warning,) = caught
    assert warning.filename == __file__
    for words in ("a/deep/y.jpg", "recursive=True", "top.jpg", "2 files of other", "*.heic"):
        assert words in str(warning.message)
    assert rows(tmp_path, file_filters="*.jpg") == [("a/x.jpg", 0)]


@pytest.mark.parametrize(
    ("filters", "sensitive", "expected"),
    [
        ("*.jpg", False, ["1.jpg", "A.JPG", "[x].jpg", "a.jpg", "é.jpg"]),
        ("*.JPG", True, ["A.JPG"]),
        (["*.TXT", "a*"], False, ["A.JPG", "a.jpg", "t.txt"]),
        ("[^a]*.jpg", False, ["1.jpg", "[x].jpg", "é.jpg"]),
        ("[!a]*.jpg", True, ["1.jpg", "[x].jpg", "é.jpg"]),
        ("[[:digit:]]*", False, ["1.jpg"]),
        (r"\[x\].jpg", False, ["[x].jpg"]),
        ("É*", False, ["é.jpg"]),
        (".*", False, [".h.jpg"]),
    ],
)
def test_file_filters(tmp_path, filters, sensitive, expected):
    make(tmp_path / "c", "1.jpg", "A.JPG", "[x].jpg", "a.jpg", "é.jpg", "t.txt", ".h.jpg")
    got = rows(tmp_path, file_filters=filters, case_sensitive_filter=sensitive)
    assert got == [(f"c/{name}", 0) for name in expected]


def test_labels_count_only_the_folders_that_pass(tmp_path):
    make(tmp_path, "a/x.jpg", "B/x.jpg", "c/x.jpg", "top.jpg")
    assert rows(tmp_path, dir_filters=["c", "b"]) == [("B/x.jpg", 0), ("c/x.jpg", 1)]
    assert rows(tmp_path, dir_filters="[bc]", case_sensitive_filter=True) == [("c/x.jpg", 0)]


def test_links_and_special_files(tmp_path):
    root = make(tmp_path / "root", "a/folder.jpg/", os.fsdecode(b"a/\xe9.jpg"))
    make(tmp_path, "other/x.jpg")
    (root / "b").symlink_to("../other")
    (root / "a/link.jpg").symlink_to("../../other/x.jpg")
    (root / "a/broken.jpg").symlink_to("gone")
    os.mkfifo(root / "a/pipe.jpg")
    assert rows(root) == [
        ("a/broken.jpg", 0),
        ("a/link.jpg", 0),
        ("a/\udce9.jpg", 0),
        ("b/x.jpg", 1),
    ]


@pytest.mark.parametrize(
    ("names", "arguments", "words"),
    [
        (["a/"], {}, "no images"),
        (["train/a/x.jpg"], {}, "train/a/x.jpg.*recursive=True"),
        (["a/x.npy"], {}, r"file_filters.*\*\.npy"),
        (["a/x.jpg"], {"file_filters": ".jpg"}, r"file_filters=\['.jpg'\]"),
        (["a/x.jpg", "y.jpg"], {"dir_filters": "b"}, r"dir_filters=\['b'\]"),
        ([], {}, "does not exist"),
    ],
)
def test_nothing_to_read(tmp_path, names, arguments, words):
    root = make(tmp_path / "root", *names)
    with pytest.raises(DataError, match=words) as caught:
        list_files(file_root=root, **arguments)
    assert caught.value.source == str(root)


def test_paths_outlast_a_change_of_folder(tmp_path, monkeypatch):
    make(tmp_path, "data/a/x.jpg")
    (tmp_path / "data/list").write_text("a/x.jpg 0")
    monkeypatch.chdir(tmp_path)
    listings = [
        list_files(file_root="data/"),
        list_files(file_list=Path("data/list")),
        list_files(files="data/a/x.jpg", file_root=""),
        list_files(files=[Path("a/x.jpg")], file_root=b"data"),
        list_files(files=np.array([str(tmp_path / "data/a/x.jpg")]), file_root="data/a"),
    ]
    monkeypatch.chdir("/")
    for listing in listings:
        assert listing.path(0) == str(tmp_path / "data/a/x.jpg")
        assert listing.root.startswith(b"/") and listing.root.endswith(b"/")


@pytest.mark.parametrize(
    ("labels", "expected", "dtype"),
    [
        (None, [[0], [1]], np.int32),
        (range(-1, 1), [[-1], [0]], np.int32),
        ([True, False], [[1], [0]], np.int32),
        (["3", "4"], [[3], [4]], np.int32),
        ([2.0, 3.0], [[2], [3]], np.int32),
        ([0.5, 1.75], [[0.5], [1.75]], np.float32),
        ([1.0, np.nan], [[1], [np.nan]], np.float32),
        ([1e300, 0.5], [[1e300], [0.5]], np.float64),
        ([2**31, 0], [[2**31], [0]], np.int64),
        (np.array([2**64 - 1, 0], np.uint64), [[2**64 - 1], [0]], np.uint64),
        ([[1, 2], [3, 4]], [[1, 2], [3, 4]], np.int32),
        (np.eye(2), [[1, 0], [0, 1]], np.float32),
    ],
)
def test_label_arrays(labels, expected, dtype):
    got = list_files(files=["a", "b"], labels=labels).labels
    np.testing.assert_array_equal(got, np.array(expected, dtype), strict=True)


def test_labels_are_copied():
    labels = np.array([[5]], np.int32)
    listing = list_files(files="a", labels=labels)
    labels[0] = 6
    assert listing.labels.tolist() == [[5]]


def test_many_files_from_a_generator():
    listing = list_files(files=(f"/{i}" for i in range(40_000)))
    assert [listing.path(i) for i in (0, 16384, -1)] == ["/0", "/16384", "/39999"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "nothing to read"),
        ({"files": ["a"], "file_list": "b"}, "together"),
        ({"file_root": ".", "labels": [1]}, "labels needs files"),
        ({"file_list": "a", "recursive": True}, "recursive"),
        ({"file_root": ["a"]}, "one path"),
        ({"file_root": ".", "file_filters": []}, "file_filters"),
        ({"file_root": ".", "dir_filters": [1]}, "dir_filters"),
        ({"files": []}, "empty"),
        ({"files": 3}, "list of paths"),
        ({"files": {"a", "b"}}, "sorted"),
        ({"files": ["a", None]}, r"files\[1\]"),
        ({"files": ["a\0"]}, r"files\[0\]"),
        ({"files": ["a", "b"], "labels": 4}, "2 files but len.labels. is 1"),
        ({"files": ["a", "b"], "labels": [[1], [2, 3]]}, "different lengths"),
        ({"files": ["a", "b"], "labels": ["1", "cat"]}, "'cat'"),
        ({"files": ["a", "b"], "labels": [1, None]}, "None"),
        ({"files": ["a"], "labels": [2**70]}, "64 bits"),
    ],
)
def test_wrong_calls(arguments, words):
    with pytest.raises(ArgumentError, match=words):
        list_files(**arguments)
