import json
from types import SimpleNamespace

import pytest

from headrace.cli import main
from headrace.cli._scenes import write_scenes


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Runs the command in an empty folder, with no peers named by the environment."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("HEADRACE_DALI_PYTHON", raising=False)
    monkeypatch.delenv("HEADRACE_TORCH_PYTHON", raising=False)

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return run


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    root = tmp_path_factory.mktemp("images")
    write_scenes(root, per_class=1)
    return root
