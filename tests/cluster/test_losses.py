"""Workers that die, hang, come and go, and clusters that do."""

import gc
import itertools
import os
import re
import shutil
import signal

import numpy as np
import pytest
from support.clusters import add_node, is_running, staffed, steps, until
from support.pipes import run_python, train

import headrace
from headrace import custom, fn, pipeline_def
from headrace.cluster import ClusterError, RayPipeline
from headrace.plugin.numpy import DALIGenericIterator, Loader

pytestmark = pytest.mark.ray


def alive(pid):
    return os.path.exists(f"/proc/{pid}/fd/0")


def test_workers_die_hang_join_and_leave_and_no_batch_does(on_ray, photos):
    local = train(photos, random_shuffle=True, batch_size=5)
    pipe = on_ray(local, workers=2)

    def compare():
        assert steps(pipe, 7) == steps(local, 7)

    first = staffed(pipe, 2)
    compare()
    for pid in first:
        os.kill(pid, signal.SIGKILL)
    compare()
    second = staffed(pipe, 2)
    assert not set(first) & set(second)

    pipe.workers = 3
    staffed(pipe, 3)
    compare()
    pipe.workers = 1
    compare()
    (last,) = staffed(pipe, 1)
    until(lambda: sum(map(alive, {*second, last})) == 1)
    compare()


def test_a_worker_that_hangs_is_replaced(on_ray, photos):
    local = train(photos)
    pipe = on_ray(local, workers=2, timeout=3)
    victim = staffed(pipe, 2)[0]
    os.kill(victim, signal.SIGSTOP)
    try:
        assert steps(pipe, 8) == steps(local, 8)
        assert victim not in [worker["pid"] for worker in pipe.worker_statistics()]
    finally:
        if alive(victim):
            os.kill(victim, signal.SIGKILL)


def test_nodes_come_and_go_in_mid_epoch(on_ray, cluster, photos):
    """While there is none, iterators say so, and count no step."""

    def iterate(pipe):
        return DALIGenericIterator(
            pipe, ["x", "y"], reader_name="Reader", prepare_first_batch=False
        )

    def make():
        return train(photos, random_shuffle=True, batch_size=2)

    options = {"timeout": 3, "ray_options": {"resources": {"spare": 1}}}
    pipes = [on_ray(make(), **options) for _ in range(2)]
    node = add_node(cluster, 2, resources={"spare": 2})
    loops = [iterate(pipes[0]), iter(Loader(pipes[1]))]
    workers = [staffed(pipe, 1)[0] for pipe in pipes]
    got = [[next(loop)] for loop in loops]

    cluster.remove_node(node, allow_graceful=False)
    until(lambda: not any(map(is_running, workers)))  # they outlive their node for a moment
    for loop, batches in zip(loops, got, strict=True):
        with pytest.raises(ClusterError, match="No worker has started within the `timeout` of 3"):
            batches.extend(iter(loop.__next__, None))

    node = add_node(cluster, 2, resources={"spare": 2})
    for pipe, loop, batches in zip(pipes, loops, got, strict=True):
        staffed(pipe, 1)
        batches.extend(loop)
    cluster.remove_node(node, allow_graceful=False)
    np.testing.assert_equal(got, [list(iterate(make())), list(Loader(make()))])


def test_a_batch_that_kills_every_worker_costs_that_batch_alone(on_ray, photos):
    @custom.operator(pure=True)
    def crash(step):
        if step == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return step

    @pipeline_def(batch_size=2)
    def deadly():
        return crash(fn.step()), fn.readers.file(file_root=photos)[1]

    pipe = on_ray(deadly(), workers=2)
    assert [pipe.run()[0].at(0) for _ in range(2)] == [0, 1]
    with pytest.raises(headrace.Error, match=r"3 workers .* batch 2\. .*0004.jpg, .*0005.jpg\."):
        pipe.run()
    assert [pipe.run()[0].at(0) for _ in range(8)] == list(range(3, 11))


def test_a_worker_that_sees_other_data_is_turned_away(on_ray, photos, tmp_path):
    root = shutil.copytree(photos, tmp_path / "photos")
    local, pipe = train(photos), on_ray(train(root))
    (first,) = staffed(pipe, 1)
    extra = shutil.copy(root / "class0/0000.jpg", root / "class0/new.jpg")
    pipe.workers = 2

    def compare():
        np.testing.assert_array_equal(pipe.run()[0].as_array(), local.run()[0].as_array())

    with pytest.raises(UserWarning, match=r"(?s)finds 25 samples there.*goes on with the others"):
        until(compare)
    os.kill(first, signal.SIGKILL)
    with pytest.raises(ClusterError, match=r"fn.readers.file .* finds 25 samples there, .* 24"):
        until(compare)
    os.remove(extra)
    for _ in range(6):
        compare()


@pytest.mark.parametrize(("max_bytes", "ahead"), [(1, 1), (7_000, 3), (None, 5)])
def test_batches_ahead_are_bounded(on_ray, max_bytes, ahead):
    drawn = itertools.count()
    source = lambda: np.full((1, 1000), next(drawn), np.uint8)  # noqa: E731
    local = pipeline_def(lambda: fn.external_source(source) + np.uint8(1), batch_size=1)()
    pipe = on_ray(local, workers=1 if max_bytes == 1 else 2, max_bytes=max_bytes)
    staffed(pipe, pipe.workers)
    assert [pipe.run()[0].at(0)[0] for _ in range(10)] == list(range(1, 11))
    assert next(drawn) == 9 + ahead  # a batch holds 1,000 bytes of input, and as many of output


def test_workers_end_with_their_pipeline(cluster, photos):
    pipe = RayPipeline(train(photos), workers=1)
    pipe.run()
    (pid,) = staffed(pipe, 1)
    del pipe
    gc.collect()
    until(lambda: not alive(pid))


GONE = """
    import sys
    from support.clusters import local_cluster, staffed, steps
    from support.pipes import train
    from headrace.cluster import ClusterError, RayPipeline

    def outlast(pipe, blow):
        local = train(sys.argv[1])
        assert steps(pipe, 2) == steps(local, 2)
        blow()
        while isinstance(batch := steps(pipe, 1)[0], list):
            assert [batch] == steps(local, 1)
        assert batch[0] is ClusterError, batch
        assert pipe.checkpoint() == local.checkpoint()
        print("error:", batch[1].splitlines()[0], flush=True)
        pipe.close()

    with local_cluster(2) as cluster:
        import ray

        outlast(RayPipeline(train(sys.argv[1]), 1), ray.shutdown)
        assert not ray.is_initialized()
        ray.init(cluster.address, log_to_driver=False)
        pipe = RayPipeline(train(sys.argv[1]), 1, timeout=3)
        staffed(pipe, 1)
        outlast(pipe, lambda: cluster.head_node.kill_all_processes(check_alive=False))
"""


def test_a_cluster_that_goes_away_is_an_error_that_loses_nothing(photos):
    done = run_python(GONE, photos)
    assert done.returncode == 0, done.stderr
    # Ray prints its own news there too.
    shut_down, crashed = re.findall("^error: (.*)", done.stdout, re.MULTILINE)
    assert shut_down == "Ray was shut down."
    assert crashed.startswith("The Ray cluster")
