import os
import re
import signal

import numpy as np
import pytest
from support import gpus
from support.photos import write_folder

from headrace import _native
from headrace._backends.cpu import index
from headrace._machine import cache_folder

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# JAX reads these once, whichever test uses it first.
os.environ.setdefault("JAX_PLATFORMS", "cpu")
os.environ.setdefault("JAX_NUM_CPU_DEVICES", "4")


def _add_strict(compare):
    def with_strict(actual, desired, *arguments, strict=False, **options):
        actual, desired = np.asarray(actual), np.asarray(desired)
        assert not strict or (actual.shape, actual.dtype) == (desired.shape, desired.dtype)
        compare(actual, desired, *arguments, **options)

    return with_strict


if np.__version__.startswith("1."):  # MXNet's
    np.testing.assert_array_equal = _add_strict(np.testing.assert_array_equal)
    np.testing.assert_allclose = _add_strict(np.testing.assert_allclose)


def pytest_addoption(parser):
    parser.addoption(
        "--gpu",
        choices=gpus.KINDS,
        help="the GPU that tests/gpu uses, by default a simulated one; given this option, all "
        "other tests run every operator on it too",
    )
    parser.addoption("--thorough", action="store_true", help="test_survival.py's full counts")
    parser.addoption(
        "--offline",
        action="store_true",
        help="skip, and list, the tests that need a package which is not installed",
    )


def pytest_configure(config):
    gpus.choose(config.getoption("--gpu"))


def _skip_if_package_is_missing(report, config):
    missing = re.search(r"No module named '(\w+)|Run: pip install (\S+)", str(report.longrepr))
    if report.failed and missing and config.getoption("--offline"):
        report.outcome = "skipped"
        report.longrepr = report.fspath, 0, f"needs {missing[1] or missing[2]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _skip_if_package_is_missing((yield), collector.config)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _skip_if_package_is_missing((yield), item.config)


@pytest.fixture
def gpu(monkeypatch):
    """Lets pipelines find a GPU, and makes it an error if they cannot use it."""
    return gpus.install(monkeypatch)


@pytest.fixture
def on_cpu(monkeypatch):
    """Operators run where their `device` says, even with --gpu."""
    gpus.release(monkeypatch)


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
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        if gpus.kind == "real":  # compiled kernels are worth sharing
            (shared := cache_folder() / "kernels").mkdir(parents=True, exist_ok=True)
            (folder / "kernels").symlink_to(shared)
        patch.setenv("HEADRACE_CACHE", str(folder))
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
