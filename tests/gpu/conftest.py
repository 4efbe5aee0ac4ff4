import pytest
from support import gpus


@pytest.fixture(autouse=True)
def _only_what_asks_runs_there(gpu, on_cpu):
    """Every test here has a GPU."""


@pytest.fixture
def simulator(gpu):
    """The driver, for tests that count its calls or make them fail."""
    if gpus.kind == "real":
        pytest.skip("only the simulator can be watched and broken")
    return gpu
