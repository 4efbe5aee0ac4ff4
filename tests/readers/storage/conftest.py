import contextlib
import uuid

import pytest
from support.servers import S3Proxy, Server, aim_at, s3_server

from headrace._readers import remote


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADRACE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(remote, "_FIRST_PAUSE_SECONDS", 0.001)
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def _buckets(tmp_path_factory):
    root = tmp_path_factory.mktemp("buckets")
    with s3_server(root) as port:
        yield root, port


@pytest.fixture
def web(tmp_path):
    (tmp_path / "served").mkdir()
    with contextlib.closing(Server(tmp_path / "served")) as server:
        yield server


@pytest.fixture
def s3(_buckets, monkeypatch):
    root, port = _buckets
    (bucket := root / uuid.uuid4().hex).mkdir()
    with contextlib.closing(S3Proxy(bucket, port)) as proxy:
        aim_at(proxy.address, monkeypatch)
        yield proxy


@pytest.fixture(params=["web", pytest.param("s3", marks=pytest.mark.s3)])
def store(request):
    """A server that shows its `folder` at its `url`."""
    return request.getfixturevalue(request.param)
