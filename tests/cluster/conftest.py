import shutil

import pytest
from support.clusters import local_cluster

from headrace.cluster import RayPipeline


@pytest.fixture(scope="package")
def cluster():
    """Workers have room on both nodes, so batches come from the driver's node and from afar."""
    with local_cluster(2, 2) as made:
        yield made


@pytest.fixture
def on_ray(cluster):
    """Makes RayPipelines, and closes them after the test. A worker takes a second to start."""
    made = []

    def make(pipe, workers=1, **options):
        made.append(RayPipeline(pipe, workers, **{"timeout": 120} | options))
        return made[-1]

    yield make
    for pipe in made:
        pipe.close()


@pytest.fixture(scope="package")
def damaged(photos, tmp_path_factory):
    """The photos, with files that fail in reading, in their headers, and in decoding."""
    root = shutil.copytree(photos, tmp_path_factory.mktemp("damaged") / "photos")
    files = sorted(root.rglob("*.jpg"))
    files[2].write_bytes(b"")
    files[9].write_bytes(b"<html>Not found</html>")
    for path in files[10], files[21]:
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    return root
