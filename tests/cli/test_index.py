"""`headrace index` and its cache folder."""

import os
from pathlib import Path

from headrace._files import replacing


def test_what_a_killed_command_left_goes_after_a_day(command, images, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", "cache")
    index = Path(command("index", images, "--json").json()["path"])
    with replacing(index) as file:
        leftover = Path(file.name)
    leftover.touch()

    assert (command("index", images).status, leftover.exists()) == (0, True)
    os.utime(leftover, (0, 0))
    assert (command("index", images).status, [*index.parent.iterdir()]) == (0, [index])
