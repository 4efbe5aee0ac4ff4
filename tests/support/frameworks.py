"""What the tests of the frameworks' plugins share."""

import importlib
import socket
import sys

import numpy as np


class Lazy:
    """A module that is imported when first used, so that collecting tests needs no framework."""

    def __init__(self, name):
        self._name = name

    def __getattr__(self, name):
        if name.startswith("_"):  # pytest looks for fixtures
            raise AttributeError(name)
        return getattr(importlib.import_module(self._name), name)


class Foreign:
    """An array that is no NumPy array, with only what one in GPU memory offers."""

    def __init__(self, array):
        self._array, self.shape, self.size = array, array.shape, array.size

    def aligned(self, multiple):
        if self._array.ctypes.data % multiple == 0:
            return self
        copy = aligned(self.shape, self._array.dtype)
        copy[...] = self._array
        return Foreign(copy)

    def reshape(self, *shape):
        return Foreign(self._array.reshape(*shape))

    def __getitem__(self, rows):
        assert isinstance(rows, slice)
        return Foreign(self._array[rows])

    def __dlpack__(self, **options):
        return self._array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._array.__dlpack_device__()


class Watched:
    """Has a pipeline's interface without being one, and notes where its first outputs are."""

    def __init__(self, pipe):
        self._pipe, self.addresses = pipe, []

    def __getattr__(self, name):
        assert name != "serialize"
        return getattr(self._pipe, name)

    def run(self):
        return self._noted(self._pipe.run())

    def _step(self):
        return self._noted(self._pipe._step())

    def _noted(self, outputs):
        self.addresses.append(outputs[0].data_ptr())
        return outputs


def aligned(shape, dtype=np.float32):
    """0, 1, 2... at an address that frameworks take without a copy."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    room = np.empty(size + 256, np.uint8)
    array = room[-room.ctypes.data % 256 :][:size].view(dtype)
    array[:] = np.arange(len(array))
    return array.reshape(shape)


def torchrun(ranks):
    """The start of a command line whose processes meet on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    return [
        *("env", "GLOO_SOCKET_IFNAME=lo", "OMP_NUM_THREADS=1"),
        *(sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"),
        *("--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"),
    ]
