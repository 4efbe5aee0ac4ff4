import numpy as np
import pytest
from PIL import Image

from headrace.cli._scenes import write_scenes

QUICK = ("--seconds", "0.05")


def test_with_no_data_it_makes_its_own_and_says_so(command, tmp_path):
    result = command("demo", *QUICK)

    assert result.status == 0
    assert "images a second" in result.out
    assert "This speed is from generated images" in result.out
    assert "100%" in result.err
    (sheet,) = tmp_path.iterdir()
    assert sheet.name == "headrace-demo.png"
    assert str(sheet) in result.out
    with Image.open(sheet) as image:
        assert image.size == (8 * 228 + 4, 8 * 228 + 4)


def test_the_generated_set_can_be_kept(command, tmp_path):
    report = command("demo", "--save-data", "kept", "--json", *QUICK).json()
    assert report["generated"]
    assert report["files"] == len(list(tmp_path.glob("kept/*/*.jpg"))) > 0


def test_the_sheet_shows_each_image_in_its_own_colours(command, tmp_path):
    colors = [(10, 200, 90), (128, 128, 128), (250, 0, 40)]
    for label, color in enumerate(colors):
        (tmp_path / f"data/{label}").mkdir(parents=True)
        Image.new("RGB", (60, 50), color).save(tmp_path / f"data/{label}/flat.png")

    report = command("demo", "--data", "data", "-o", "sheet.png", "--json", *QUICK).json()

    assert (report["generated"], report["files"]) == (False, 3)
    assert report["samples_per_second"] == pytest.approx(report["samples"] / report["seconds"])
    with Image.open(report["contact_sheet"]) as image:
        sheet = np.asarray(image)
    tiles = [sheet[y : y + 224, x : x + 224] for y in (4, 232) for x in (4, 232)]
    assert all((tile == tile[0, 0]).all() for tile in tiles)
    assert sorted(tuple(tile[0, 0]) for tile in tiles) == [*colors, (255, 255, 255)]


def test_a_bad_file_is_named_safely(command, tmp_path):
    (tmp_path / "data/cats").mkdir(parents=True)
    (tmp_path / "data/cats/\x1b[31mred.jpg").write_text("<html>Not found</html>")

    result = command("demo", "--data", "data", "--json", *QUICK)

    assert result.status == 1
    assert r"cats/\x1b[31mred.jpg" in result.err
    assert "red.jpg" in result.json()["error"]
    assert "\x1b" not in result.out + result.err
    assert not (tmp_path / "headrace-demo.png").exists()


def test_a_folders_name_stays_text(command, images, tmp_path):
    (tmp_path / "día\x1b[2J\n").symlink_to(images)
    result = command("demo", "--data", "día\x1b[2J\n", *QUICK)
    assert result.status == 0
    assert r"6 images in día\x1b[2J\n:" in result.out
    assert "generated" not in result.out


def test_an_empty_folder_is_faulty_input(command, tmp_path):
    (tmp_path / "hollow").mkdir()
    result = command("demo", "--data", "hollow")
    assert result.status == 1
    assert "hollow" in result.err


def test_generated_images_are_like_photographs_in_size_and_repeat(images, tmp_path):
    write_scenes(tmp_path, per_class=1)
    files = sorted(images.glob("*/*.jpg"))
    assert len({file.parent for file in files}) == 6
    for file in files:
        assert file.read_bytes() == (tmp_path / file.relative_to(images)).read_bytes()
        # ImageNet's files average 110 kB.
        assert 50_000 < file.stat().st_size < 200_000
        with Image.open(file) as image:
            assert (image.format, max(image.size)) == ("JPEG", 500)
