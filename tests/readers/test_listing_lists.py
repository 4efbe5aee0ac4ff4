import gzip
import os
import random

import numpy as np
import pytest

from headrace._errors import DataError
from headrace._readers import list_text, lists
from headrace._readers.listing import list_files

ROWS = [("cats/a.jpg", [0]), ("cats/my cat 2.jpg", [10]), ("dogs/café.png", [-1])]


def text(form="{} {}\n"):
    return "".join(form.format(name, label, at) for at, (name, (label,)) in enumerate(ROWS))


@pytest.fixture
def read(tmp_path):
    """Write a list beside the files that it is said to name, and return its rows."""

    def read(content, present=(), dtype=np.int32):
        for name in present:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).touch()
        path = tmp_path / "list.txt"
        path.unlink(missing_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        listing = list_files(file_list=path)
        assert dtype is None or listing.labels.dtype == dtype
        names = (listing.path(i).removeprefix(f"{tmp_path}/") for i in range(len(listing)))
        return list(zip(names, listing.labels.tolist(), strict=True))

    return read


FORMS = {
    "clean": text(),
    "no last line end": text().rstrip(),
    "CRLF": text("{} {}\r\n"),
    "CR": text("{} {}\r"),
    "BOM": "\ufeff" + text(),
    "joined files with BOMs": text("\ufefffile label\n{} {}\n"),
    **{
        name: text("{} {}\r\n").encode(name)
        for name in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
    },
    "blank lines": "\n \n" + text("{} {}\n\n") + "\x1a",
    "padded": text("  {}   {} \t\n"),
    "no-break spaces": text("{} {}\u00a0\n"),
    "tabs": text("{}\t{}\n"),
    "tabs and spaces": text().replace(" 10", "\t10"),
    "commas": text("{},{}\n"),
    "commas and spaces": text("{} , {}\n"),
    "commas and blanks by turns": text().replace(" 10", ",10").replace(" -1", ", -1"),
    "semicolons": "sep=;\n" + text("{};{};;\n") + ";;;\n",
    "bars": text("{}|{}\n"),
    "quotes": text('"{}" {}\n'),
    "single quotes": text("'{}' {}\n"),
    "curly quotes": text("\u201c{}\u201d {}\n"),
    "all quoted": '"file","label"\n' + text('"{}","{}"\n'),
    "quoted lines": text('"{} {}"\n'),
    "header": "filename label\n" + text(),
    "title and header": "Training set, 2024\n\nfile,label\n" + text("{},{}\n"),
    "numbered columns": "0,1\n" + text("{},{}\n"),
    "row numbers": ",file,label\n" + text("{2},{0},{1}\n"),
    "id column": "file\tid\tlabel\n" + text("{0}\t{2}\t{1}\n"),
    "label first": text("{1},{0}\n"),
    "notes": "file,class_name,class_id,note\n" + text("{},cat,{},\n").replace("10,", "10,fine"),
    "comments": "# made by hand\n#cats/b.jpg 1\n" + text("{} {}\n  # x.jpg 3\n"),
    "trailing comments": text("{} {}  # checked 2\n"),
    "many comments": "# note\n" * 100 + text(),
    "fenced": "```\n" + text() + "```\n",
    "whole floats": text("{} {}.0\n"),
    "typographic minus": text().replace("-", "\u2212"),
    "backslashes": text().replace("/", "\\"),
}


@pytest.mark.parametrize("present", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_reads_like_the_clean_list(read, form, present):
    assert read(FORMS[form], [name for name, _ in ROWS] * present) == ROWS


@pytest.mark.parametrize("size", [1, 7, 50])
@pytest.mark.parametrize("form", ["CRLF", "CR", "utf-16", "many comments", "backslashes"])
def test_block_boundaries(read, monkeypatch, form, size):
    monkeypatch.setattr(list_text, "BLOCK_BYTES", size)
    content = FORMS[form]
    content = content + content[2:] * 29 if form == "utf-16" else content * 30
    assert read(content) == ROWS * 30


@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        ("café", "cp1252"),
        ("café", "mac_roman"),
        ("кошка", "cp1251"),
        ("表ソ", "cp932"),
        ("图片", "gbk"),  # these bytes are also valid UTF-8
    ],
)
def test_legacy_encodings(read, name, encoding):
    content = f"a.jpg 0\r\nd\\{name}.jpg 1\r\n".encode(encoding)
    assert read(content, [f"d/{name}.jpg"]) == [("a.jpg", [0]), (f"d/{name}.jpg", [1])]


@pytest.mark.parametrize(
    "name",
    [
        "#1.jpg",
        "a #1.jpg",
        "a\\b.jpg",
        "a,b.jpg",
        "a;1",
        "scan 7",
        "a.jpg 2",
        "it's.jpg",
        '"q".jpg',
        "\udce9.jpg",
        "label",
        "[1].jpg",
        "a.b c.jpg",
    ],
)
@pytest.mark.parametrize("first", [False, True])
def test_odd_names_that_exist_are_kept(read, name, first):
    rows = [("z.jpg", [1]), (name, [5])][:: -1 if first else 1]
    content = os.fsencode("".join(f"{name} {label}\n" for name, (label,) in rows))
    assert read(content, [name]) == rows


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "a.jpg\nmy cat 2.jpg\nb,c.jpg\n",
            [("a.jpg", [0]), ("my cat 2.jpg", [1]), ("b,c.jpg", [2])],
        ),
        ("file\na.jpg\nb.jpg\n", [("a.jpg", [0]), ("b.jpg", [1])]),
        ("id,file\n7,a.jpg\n8,b.jpg\n", [("a.jpg", [0]), ("b.jpg", [1])]),
        ("a.jpg 1 2 3\nb 4.jpg 5 6 -7\n", [("a.jpg", [1, 2, 3]), ("b 4.jpg", [5, 6, -7])]),
        (
            'a.jpg,1\n"b,""c"".jpg",2\nd,e.jpg,3',
            [("a.jpg", [1]), ('b,"c".jpg', [2]), ("d,e.jpg", [3])],
        ),
        ("name label\nscan 1 4\nscan 2 5\n", [("scan 1", [4]), ("scan 2", [5])]),
        ("abc,1\ndef,2\n", [("abc", [1]), ("def", [2])]),
        ("/x/a.jpg 007\nb.mp3 +2\n", [("/x/a.jpg", [7]), ("b.mp3", [2])]),
    ],
)
def test_layouts(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    ("content", "expected", "dtype"),
    [
        ("a.jpg 0.5\nb.jpg -1.75e1\n", [[0.5], [-17.5]], np.float32),
        ("a.jpg;0,5\nb.jpg;2\n", [[0.5], [2]], np.float32),
        ("a.jpg;0.5\nb.jpg;1.125\n", [[0.5], [1.125]], np.float32),
        ("file,x,y,note\na.jpg,0.5,1,good\n", [[0.5, 1]], np.float32),
        ("a.jpg 1\nb.jpg 9007199254740993\n", [[1], [2**53 + 1]], np.int64),
    ],
)
def test_labels_are_never_truncated(read, content, expected, dtype):
    assert [labels for _, labels in read(content, dtype=dtype)] == expected


@pytest.mark.parametrize(("label", "dtype"), [(0.5, np.float32), (2**40, np.int64)])
def test_a_late_label_widens_the_earlier_ones(read, monkeypatch, label, dtype):
    monkeypatch.setattr(list_text, "BLOCK_BYTES", 100)
    got = read("a.jpg 3\n" * 200 + f"b.jpg {label}\n" + "a.jpg 3\n" * 50, dtype=dtype)
    assert [row[0] for _, row in got] == [3] * 200 + [label] + [3] * 50


def test_file_root_replaces_the_folder_of_the_list(tmp_path):
    (tmp_path / "list").write_text("a.jpg 1\n")
    assert list_files(file_list=tmp_path / "list", file_root="/").path(0) == "/a.jpg"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "lists no files"),
        ("# nothing\n", "lists no files"),
        ("file,label\n", "line 1.*'file,label', is not a file"),
        ("a.jpg,1\nTotal,1\n\n", "line 2.*'Total', is not a file"),
        ("a.jpg 1\n\nb.jpg\n", "line 3: 'b.jpg' has no label, but the first row has 1 label"),
        ("a.jpg\nb.jpg 1\n", "line 2.*has 1 label, but the first row has no label"),
        ("a.jpg 1\nb.jpg 1 2\n", "line 2.*has 2 labels"),
        ("a.jpg 1 2\nb.jpg 1\n", "line 2.*has 1 label"),
        ("file,label\na.jpg,\nb.jpg,1\n", "line 2: a label is empty"),
        ("a.jpg,1,2\nb.jpg,,2\n", "line 2: a label is empty"),
        ("a.jpg,1\n,2\nb.jpg,3\n", "line 2.*no file name"),
        ("a.jpg cat\n", "line 1: the label 'cat' is not a number"),
        ("a.jpg 1\nb.jpg nan\n", "line 2: the label 'nan'"),
        ("file,label,width\na.jpg,cat,640\n", "line 2: the label 'cat'"),
        ("a.jpg\nb.jpg,1\n", "line 2.*has 1 label"),
        ("a.jpg 0,5\n", "'0,5' can be read in several ways"),
        ("a.jpg;1,200\n", "'1,200' can be read in several ways"),
        ("a.jpg;1.200\n", "'1.200' can be read in several ways"),
        ("a.jpg 99999999999999999999\n", "64 bits"),
        ("a.jpg 1e999\n", "64 bits"),
        ("0\t3\ta.jpg\n", "line 1.*columns before the name"),
        ("a.jpg 0\nC:\\data\\b.jpg 1\n", "line 2.*on Windows"),
        (b"a.jpg 0\ncaf\xe9.jpg 1\n", "line 2.*not UTF-8"),
        ("a.jpg 0\n".encode("utf-16")[:-1], "UTF-16"),
        (b"a.jpg 0\n" + bytes(100), "line 2.*binary"),
        (gzip.compress(b"a.jpg 0\n", mtime=0), "gzip"),
        (b"PK\3\4...", "workbook"),
        ('[{"file": "a.jpg", "label": 1}]', "JSON"),
        ("a.jpg 0 " * 600_000, "longer than"),
        ("a.jpg 1\r\n" * 70_000 + "b.jpg x\r\n", "line 70001"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_bad_lists(read, tmp_path, content, words):
    with pytest.raises(DataError, match=words) as caught:
        read(content)
    assert caught.value.source == str(tmp_path / "list.txt")
    assert caught.value.source in str(caught.value)


def test_a_label_before_the_name_is_refused(read):
    with pytest.raises(DataError, match="columns before the name"):
        read("3 a.jpg\n", ["a.jpg"])


def test_a_second_path_is_not_taken_for_part_of_the_name(read):
    with pytest.raises(DataError, match=r"line 1: the label 'masks/a\.png'"):
        read("a.jpg masks/a.png\n", ["a.jpg"])


def test_list_that_cannot_be_opened(tmp_path):
    with pytest.raises(DataError, match="does not exist"):
        list_files(file_list=tmp_path / "gone")
    with pytest.raises(DataError, match="as file_root"):
        list_files(file_list=tmp_path)


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
@pytest.mark.parametrize("count", [0, 1, 3])
def test_clean_lists_are_read_in_blocks(read, monkeypatch, separator, count):
    monkeypatch.delattr(lists._Reader, "_add_lines")
    labels = np.random.default_rng(0).integers(-999, 10**9, (500, count))
    labels //= 10 ** (np.arange(500)[:, None] % 10)
    rows = [
        (f"n{i}/x_{i}.{'jpg' if i % 2 else 'mp3'}", row) for i, row in enumerate(labels.tolist())
    ]
    got = read("".join(separator.join([name, *map(str, row)]) + "\r\n" for name, row in rows))
    assert got == [(name, row or [at]) for at, (name, row) in enumerate(rows)]


@pytest.mark.parametrize("separator", [" ", "\t", ",", ";"])
def test_blocks_and_single_lines_agree(read, monkeypatch, separator):
    monkeypatch.setattr(lists, "_HEAD_LINES", 1)
    monkeypatch.setattr(list_text, "BLOCK_BYTES", 24)
    chance = random.Random(separator)
    pieces = [*"ab17-.,;|#'\" \t\\:/é\u00a0\ufeff\v", ".jpg", ".mp3", separator + "3", "\n"]

    def outcome(content):
        try:
            return read(content, dtype=None)
        except DataError as error:
            return str(error)

    for _ in range(400):
        labels = (separator + chance.choice(["4", "4", " 2.5"])) * chance.randrange(3)
        line = list(chance.choice(["some.jpg", '"some.jpg"']) + labels)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(line) + 1)
            line[at : at + chance.randrange(2)] = [chance.choice(pieces)]
        content = f"{chance.choice('aé')}.jpg{labels}\n{''.join(line)}\nz.jpg{labels}\n"
        quick = outcome(content)
        with monkeypatch.context() as patch:
            patch.setattr(lists, "parse_tidy", lambda *_: None)
            patch.setattr(lists, "parse_regular", lambda *_: None)
            assert quick == outcome(content), content
