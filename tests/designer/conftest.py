import pytest
from support import designer, models


@pytest.fixture(scope="module")
def browser():
    with designer.chromium() as started:
        yield started


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """What the Designer is given. It has `net.onnx` and `nested.onnx`."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    (made := tmp_path / "work").mkdir()
    models.save(models.convnet(), made / "net.onnx")
    models.save(models.nested(), made / "nested.onnx")
    return made


@pytest.fixture
def serve(folder):
    servers = []

    def start(*arguments):
        servers.append(designer.Server(folder, *arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def visit(browser):
    users = []

    def start(address, **options):
        users.append(designer.User(browser, address, **options))
        return users[-1]

    yield start
    for user in users:
        user.context.close()
        assert not user.errors


@pytest.fixture
def design(serve, visit):
    """Starts the command, and gives a user at its page."""
    return lambda *arguments: visit(serve(*arguments).address)
