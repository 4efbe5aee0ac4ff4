"""Where, when and with which random numbers dynamic mode evaluates."""

from __future__ import annotations

import enum
import os
import random
import threading
import weakref
from collections import defaultdict
from typing import TYPE_CHECKING, Any, Self

from headrace._backends.cuda.foreign import DLPACK_ON_GPU
from headrace._eager.runner import Runner, default_runner
from headrace._engine import settings
from headrace._errors import ArgumentError

if TYPE_CHECKING:
    from headrace._eager.dynamic.values import Value

_PUBLIC = "headrace.experimental.dynamic"


class _Thread(threading.local):
    def __init__(self) -> None:
        self.stacks: dict[type, list[Any]] = defaultdict(list)
        self.context: EvalContext | None = None
        self.rng: RNG | None = None


_thread = _Thread()


class _Current:
    """Is its class's current one, for this thread, within a `with` block."""

    def __enter__(self) -> Self:
        _thread.stacks[type(self)].append(self)
        return self

    def __exit__(self, *exception: object) -> None:
        _thread.stacks[type(self)].pop()

    @classmethod
    def _innermost(cls) -> Self | None:
        return _thread.stacks[cls][-1] if _thread.stacks[cls] else None


class Device(_Current):
    """ "cpu", "gpu" or "gpu:1". With no usable GPU, data stays in host memory."""

    __module__ = _PUBLIC

    def __init__(self, name: str, device_id: int | None = None) -> None:
        kind, colon, number = name.partition(":")
        if kind not in ("cpu", "gpu", "cuda", "mixed") or (colon and not number.isdecimal()):
            raise ArgumentError(f'A device is "cpu", "gpu" or "gpu:N", not {name!r}.')
        if colon and device_id is not None:
            raise ArgumentError(f"{name!r} has its number already, so give no other.")
        self.device_type = "cpu" if kind == "cpu" else "gpu"
        chosen = int(number) if colon else device_id
        self.device_id = Device.default_device_id(self.device_type) if chosen is None else chosen

    @staticmethod
    def default_device_id(device_type: str) -> int:
        current = Device._innermost()
        return current.device_id if current and current.device_type == device_type else 0

    @staticmethod
    def type_from_dlpack(dev_type: int) -> str:
        return "gpu" if int(dev_type) in DLPACK_ON_GPU else "cpu"

    @staticmethod
    def from_dlpack(dlpack_device: tuple[int, int]) -> Device:
        return Device(Device.type_from_dlpack(dlpack_device[0]), dlpack_device[1])

    @staticmethod
    def current() -> Device:
        return Device._innermost() or Device("cpu")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __str__(self) -> str:
        return f"{self.device_type}:{self.device_id}"

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"


def device(obj: Any, id: int | None = None) -> Any:
    """A `Device` from one, from its name or from PyTorch's. None stays None."""
    if isinstance(obj, str):
        return Device(obj, id)
    if id is not None:
        raise ArgumentError("`id` goes only with a device's name.")
    if obj is None or isinstance(obj, Device):
        return obj
    if type(obj).__module__ != "torch":
        raise ArgumentError(f"{obj!r:.80} is not a device.")
    return Device(obj.type, obj.index)


class EvalMode(_Current, enum.Enum):
    """When results are computed. Use one in a `with` statement.

    Arguments and shapes are always checked at once. By `default`, and if `eager`, pixels are
    computed when they are first asked for, so that a chain of calls fuses as in a pipeline; a call
    that reads your own memory runs at once. If `deferred` even that one waits. With `sync_cpu` and
    `sync_full`, every call ends before it returns.
    """

    __module__ = _PUBLIC
    default, deferred, eager, sync_cpu, sync_full = range(1, 6)

    @staticmethod
    def current() -> EvalMode:
        return EvalMode._innermost() or EvalMode.default


class EvalContext(_Current):
    """The threads that operators run on, within a `with` block. Leaving it computes all results.

    `device_id` is the GPU for calls that name none. `cuda_stream` is a hint that changes nothing,
    since results are complete when you get them.
    """

    __module__ = _PUBLIC

    def __init__(
        self,
        *,
        num_threads: int | None = None,
        device_id: int | None = None,
        cuda_stream: object = None,
    ) -> None:
        self.device_id, self.cuda_stream = device_id, cuda_stream
        self._runner = default_runner
        if num_threads is not None:
            self._runner = Runner(settings.whole("num_threads", num_threads, *settings.THREADS))
        self._pending: weakref.WeakSet[Value] = weakref.WeakSet()
        self._calls_by_seed: dict[object, int] = {}

    @staticmethod
    def current() -> EvalContext:
        return EvalContext._innermost() or EvalContext.default()

    @staticmethod
    def default() -> EvalContext:
        _thread.context = _thread.context or EvalContext()
        return _thread.context

    def evaluate_all(self) -> None:
        """Compute the results that are still referred to."""
        for value in list(self._pending):
            value.compute()

    def __exit__(self, *exception: object) -> None:
        super().__exit__()
        if exception[0] is None:
            self.evaluate_all()


class RNG:
    """Decides the draws of the random operators that get it as `rng`."""

    __module__ = f"{_PUBLIC}.random"

    def __init__(self, seed: int | None = None) -> None:
        self.seed = int.from_bytes(os.urandom(4)) if seed is None else seed

    @property
    def seed(self) -> int:
        """Setting it starts the series again."""
        return self._seed

    @seed.setter
    def seed(self, value: int) -> None:
        self._seed = settings.whole("seed", value, *settings.SEEDS)
        self._generator = random.Random(self._seed)

    def __call__(self) -> int:
        """The next 32 bits."""
        return self._generator.getrandbits(32)

    def clone(self) -> RNG:
        """One that goes on with the same series from here."""
        twin = RNG(self._seed)
        twin._generator.setstate(self._generator.getstate())
        return twin

    def __repr__(self) -> str:
        return f"RNG(seed={self._seed})"


def get_default_rng() -> RNG:
    """This thread's, for the calls that give no `rng`."""
    _thread.rng = _thread.rng or RNG()
    return _thread.rng


def set_seed(seed: int) -> None:
    """Start this thread's default series again."""
    get_default_rng().seed = seed
