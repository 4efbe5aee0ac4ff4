"""nvJPEG's batched decoding, called directly, as the peer of gpu.py."""

from __future__ import annotations

import ctypes
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

import torch
from cuda.pathfinder import load_nvidia_dynamic_lib

BACKENDS = {"default": 0, "GPU Huffman": 2, "hardware": 3}
_INTERLEAVED_RGB = 5


class Refused(Exception):
    pass


class _Image(ctypes.Structure):
    _fields_ = (("channel", c_void_p * 4), ("pitch", c_size_t * 4))


class Decoder:
    def __init__(self, backend: str) -> None:
        self._library = ctypes.CDLL(load_nvidia_dynamic_lib("nvjpeg").abs_path)
        self._handle = c_void_p()
        self.call("CreateEx", BACKENDS[backend], None, None, 0, byref(self._handle))

    def call(self, name: str, *arguments: object) -> None:
        if status := getattr(self._library, f"nvjpeg{name}")(*arguments):
            raise Refused(f"nvjpeg{name} gave status {status}")

    def close(self) -> None:
        self.call("Destroy", self._handle)

    def speed(self, files: list[str], batch_size: int, threads: int, seconds: float) -> float:
        """Images a second, from files in memory to RGB in buffers that are allocated already."""
        data = [Path(file).read_bytes() for file in files]
        barrier = threading.Barrier(threads, timeout=120)

        def work(thread: int) -> float:
            first = thread * batch_size
            batch = _Batch(self, [data[(first + i) % len(data)] for i in range(batch_size)])
            try:
                batch.decode()
                batch.decode()
                barrier.wait()
                count, start = 0, time.perf_counter()
                while time.perf_counter() - start < seconds:
                    batch.decode()
                    count += batch_size
                return count / (time.perf_counter() - start)
            except threading.BrokenBarrierError:
                return 0
            finally:
                barrier.abort()
                batch.close()

        with ThreadPoolExecutor(threads) as pool:
            return sum(pool.map(work, range(threads)))

    def takes(self, file: str) -> bool:
        try:
            batch = _Batch(self, [Path(file).read_bytes()])
            try:
                batch.decode()
            finally:
                batch.close()
        except Refused:
            return False
        return True


class _Batch:
    def __init__(self, decoder: Decoder, files: list[bytes]) -> None:
        self._call, self._handle, self._state = decoder.call, decoder._handle, c_void_p()
        self._stream = torch.cuda.Stream()
        self._data = (ctypes.c_char_p * len(files))(*files)
        self._sizes = (c_size_t * len(files))(*map(len, files))
        self._targets = (_Image * len(files))()
        self.images = []
        for file, target in zip(files, self._targets, strict=True):
            count, sampling, widths, heights = c_int(), c_int(), (c_int * 4)(), (c_int * 4)()
            found = byref(count), byref(sampling), widths, heights
            self._call("GetImageInfo", self._handle, file, c_size_t(len(file)), *found)
            image = torch.empty(heights[0], widths[0], 3, dtype=torch.uint8, device="cuda")
            target.channel[0], target.pitch[0] = image.data_ptr(), 3 * widths[0]
            self.images.append(image)
        self._call("JpegStateCreate", self._handle, byref(self._state))
        own = self._handle, self._state
        self._call("DecodeBatchedInitialize", *own, len(files), 1, _INTERLEAVED_RGB)

    def decode(self) -> None:
        own, stream = (self._handle, self._state), c_void_p(self._stream.cuda_stream)
        self._call("DecodeBatched", *own, self._data, self._sizes, self._targets, stream)
        self._stream.synchronize()

    def close(self) -> None:
        self._call("JpegStateDestroy", self._state)
