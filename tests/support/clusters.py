"""A real Ray cluster in processes of this machine, which speaks to nothing but loopback."""

import contextlib
import os
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np

import headrace

ENVIRONMENT = {
    # On Linux too, this is what keeps Ray from finding its address by a route to 8.8.8.8.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_enable_metrics_collection": "0",
    "RAY_memory_monitor_refresh_ms": "0",  # other tests may fill the machine
    "RAY_enable_worker_prestart": "0",
    "RAY_prestart_worker_first_driver": "0",
    "PYTHONPATH": str(Path(__file__).parents[1]),  # for functions that workers import
}


def add_node(cluster, cpus, megabytes=100, **more):
    return cluster.add_node(
        num_cpus=cpus,
        node_ip_address="127.0.0.1",
        object_store_memory=megabytes << 20,
        include_log_monitor=False,
        **more,
    )


@contextlib.contextmanager
def local_cluster(*cpus, megabytes=100):
    """A node for each of `cpus`, with this process connected to the first.

    Each has the resource `node0`, `node1` and so on, by which workers can be placed.
    """
    with contextlib.ExitStack() as stack:
        # Short, since it holds sockets, and our own, so that no other Ray finds this cluster.
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray", dir="/tmp"))
        stack.enter_context(mock.patch.dict(os.environ, ENVIRONMENT, RAY_TMPDIR=folder))
        import ray
        from ray._private import ray_constants
        from ray._private.node import Node
        from ray.cluster_utils import Cluster

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before its switches were set"
        # Even with the dashboard and usage reports off, this process asks three clouds' metadata
        # services where it is. No switch stops that, and nothing here needs the process.
        stack.enter_context(mock.patch.object(Node, "start_api_server"))
        cluster = Cluster(enable_token_auth=False)
        stack.callback(cluster.shutdown)
        for number, count in enumerate(cpus):
            head = {} if number else {"include_dashboard": False, "no_monitor": True}
            add_node(cluster, count, megabytes, resources={f"node{number}": 100}, **head)
        stack.callback(ray.shutdown)
        ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
        yield cluster


def described(outputs):
    """All that a user can see of one step's outputs, in a form that `==` compares."""
    return [
        (
            x.dtype,
            x.layout(),
            x.shape(),
            [(one.source_info(), np.array(one).tobytes()) for one in x],
        )
        for x in outputs
    ]


def steps(pipe, count):
    """The next batches, or the error or the epoch's end in the place of each."""
    seen = []
    for _ in range(count):
        try:
            seen.append(described(pipe.run()))
        except StopIteration:
            seen.append("end")
            pipe.reset()
        except headrace.Error as error:
            seen.append((type(error), str(error), vars(error)))
    return seen


def until(condition, seconds=100):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def staffed(pipe, count):
    """Waits until that many workers are at work, and gives their processes."""
    until(lambda: len(pipe.worker_statistics()) == count)
    return [worker["pid"] for worker in pipe.worker_statistics()]
