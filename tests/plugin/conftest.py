import numpy as np
import pytest

from headrace import fn, pipeline_def
from headrace.plugin.base_iterator import _DaliBaseIterator


@pytest.fixture(scope="session")
def iterator():
    """The base class with NumPy as its framework."""

    class NumpyIterator(_DaliBaseIterator):
        def _to_framework(self, array, on_gpu, device_id):
            return array

    return NumpyIterator


@pytest.fixture(scope="session")
def reader(tmp_path_factory):
    """Makes a pipeline whose one output is each sample's index, from the reader "R"."""
    file = tmp_path_factory.mktemp("reader") / "sample.jpg"
    file.write_bytes(b"never decoded")

    def make(samples, batch, **arguments):
        @pipeline_def(batch_size=batch, num_threads=1, device_id=None, seed=1)
        def indices():
            files, labels = [str(file)] * samples, list(range(samples))
            return fn.readers.file(files=files, labels=labels, name="R", **arguments)[1]

        return indices()

    return make


@pytest.fixture(scope="session")
def source():
    """Makes a pipeline that gives these batches in each pass over its external source."""

    def make(*batches):
        def one_pass():
            for batch in batches:
                yield [np.atleast_1d(sample) for sample in batch]

        @pipeline_def(batch_size=max(map(len, batches), default=1), num_threads=1, device_id=None)
        def given():
            return fn.external_source(one_pass, cycle="raise")

        return given()

    return make
