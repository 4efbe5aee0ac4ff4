import os
import signal

import pytest
from support import gpus
from support.photos import write_folder

from headrace import _native
from headrace._backends.cpu import index

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# JAX reads these once, whichever test uses it first.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=gpus.KINDS,
        help="the GPU that tests/gpu uses, by default a simulated one; given this option, all "
        "other tests run every operator on it too",
    )


def pytest_configure(config):
    gpus.choose(config.getoption("--gpu"))


@pytest.fixture
def gpu(monkeypatch):
    """Lets pipelines find a GPU, and makes it an error if they cannot use it."""
    return gpus.install(monkeypatch)


@pytest.fixture(autouse=True, scope="session")
def _gpu_for_all_or_none(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.config.getoption("--gpu"):
            gpus.install(patch)
            gpus.force(patch)
        else:
            gpus.hide(patch)
        yield


@pytest.fixture(autouse=True, scope="session")
def _own_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HEADRACE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def new_process(monkeypatch):
    """Returns a function that forgets the JPEG indexes in memory, and calls it once."""

    def forget():
        monkeypatch.setattr(index, "_memory", _native.IndexMemory())

    forget()
    return forget


@pytest.fixture(params=_native.available_targets())
def target(request):
    """Runs the test on every build of the kernels that this processor has."""
    before = _native.active_target()
    _native.select_target(request.param)
    yield request.param
    _native.select_target(before)


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """A folder of 24 JPEGs in 3 classes, which tests must not change."""
    return write_folder(tmp_path_factory.mktemp("photos"), 24)
