import pytest


@pytest.fixture(params=[False, True], ids=["default", "latency"])
def mode(request):
    """The queues behave alike with and without `optimise_latency`."""
    return {"optimise_latency": request.param}
