"""Reading and saving model files."""

from __future__ import annotations

import contextlib
import itertools
import os
import shutil
import stat
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError, EncodeError

from headrace._errors import ArgumentError
from headrace._files import FilePath, replacing, write_whole
from headrace.model._core import tensors
from headrace.model._core.document import Document
from headrace.model._core.errors import ModelError
from headrace.model._core.tensors import Store

PROTOBUF_LIMIT = 2**31 - 1
_INLINE_LIMIT = PROTOBUF_LIMIT - (128 << 20)  # leaves room for the nodes
_LOOKS = {
    b"PK\x03\x04": "It is a zip archive, perhaps from PyTorch: see `headrace model from-torch`.",
    b"version https://git-lfs": "It is a Git LFS pointer. Run `git lfs pull`.",
    b"\x1f\x8b": "It is compressed with gzip. Unpack it first.",
    b"\x89HDF": "It is an HDF5 file. Export the model to ONNX first.",
    b"<": "It is a web page. Download the model itself.",
    b"{": "It is JSON. For a TensorRT engine's layers, see `headrace model engine`.",
}


@contextlib.contextmanager
def _readable(path: FilePath, limit: int, what: str) -> Iterator[None]:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise ModelError(f"{os.fspath(path)!r} is not a plain file. Name {what}.")
        if status.st_size > limit:
            raise ModelError(
                f"{os.fspath(path)!r} has {status.st_size:,} bytes, "
                f"and {what} has {limit:,} at most."
            )
        yield
    except OSError as error:
        raise ModelError(f"Cannot read {os.fspath(path)!r}: {error.strerror}.") from None


def read_bytes(path: FilePath, limit: int, what: str) -> bytes:
    with _readable(path, limit, what):
        return Path(path).read_bytes()


def check_readable(path: FilePath) -> None:
    with _readable(path, PROTOBUF_LIMIT, "an ONNX file"):
        open(path, "rb").close()


def read(path: FilePath, copy: FilePath | None = None) -> Document:
    """`copy` holds the bytes that `path` once had, and is read in its place."""
    data, name = read_bytes(copy or path, PROTOBUF_LIMIT, "an ONNX file"), repr(os.fspath(path))
    try:
        proto = onnx.ModelProto.FromString(data)
    except DecodeError:
        proto = onnx.ModelProto()
    if not proto.HasField("graph"):
        usual = "It is damaged, cut short, or nests graphs over 30 deep. Export or fetch it again."
        cause = next((y for x, y in _LOOKS.items() if data.startswith(x)), usual)
        raise ModelError(f"{name} is not an ONNX model. {cause if data else 'It is empty.'}")
    del data
    store = Store(Path(os.path.abspath(path)).parent, Path(os.path.realpath(path)).parent)
    return open_proto(proto, store, Path(path))


class Scratch:
    """A temporary folder for another program to write a model into. An error removes it at once."""

    def __init__(self) -> None:
        self._temporary = tempfile.TemporaryDirectory(prefix="headrace-")
        self.folder = self._temporary.name

    def __enter__(self) -> Scratch:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind:
            self._temporary.cleanup()

    def read(self, path: FilePath, made_from: Document | None = None) -> Document:
        """The folder lasts as long as the model, whose external weights are still in there."""
        document = read(path)
        weakref.finalize(document.store, self._temporary.cleanup)
        if made_from is not None:  # saving must not replace its files by accident
            document.store.spare(made_from.store.files())
            document.path, document.real_path = made_from.path, made_from.real_path
        return document


def open_proto(proto: onnx.ModelProto, store: Store, path: Path | None = None) -> Document:
    try:
        document = Document(proto, store, path)
        "".join(x.name for node in document.nodes.values() for x in node._proto.attribute)
    except (TypeError, ValueError):
        name = repr(str(path)) if path else "The model"
        raise ModelError(
            f"{name} is damaged: a name in it is not text. Export or fetch it again."
        ) from None
    # Looked up now, so that saving spares these files, and a later change to one is noticed.
    weights = (x for graph in document.graphs() for y in graph._weights.values() for _, x in y)
    for location in {store.location(x) for y in weights for x in tensors.parts(y)} - {""}:
        with contextlib.suppress(ModelError):
            store.file(location)
    document.real_path = path and Path(os.path.realpath(path))
    return document


def whole_proto(document: Document) -> onnx.ModelProto:
    proto = document.to_proto()
    for tensor in filter(tensors.is_external, tensors.everywhere(proto)):
        document.store.load_into(tensor)
    return proto


def same_file(a: FilePath | None, b: FilePath | None) -> bool:
    with contextlib.suppress(OSError):
        return a is not None and b is not None and os.path.samefile(a, b)
    return False


def check_target(document: Document, path: FilePath, overwrite: bool = False) -> None:
    name = repr(os.fspath(path))
    if any(same_file(path, x) for x in document.store.files()):
        raise ArgumentError(f"{name} holds the model's weights. Choose another name.")
    if same_file(path, document.real_path) and not overwrite:
        raise ArgumentError(
            f"{name} is the file that the model came from. Choose another name, "
            "or ask for this with overwrite=True or --in-place."
        )
    if os.path.isdir(path):
        raise ArgumentError(f"{name} is a folder. Name a file.")
    if not os.path.isdir(os.path.dirname(os.path.realpath(path))):
        raise ArgumentError(f"The folder for {name} does not exist. Make it first.")


def save(
    document: Document, path: FilePath, overwrite: bool = False, external_data: bool | None = None
) -> None:
    check_target(document, path, overwrite)
    store, target = document.store, Path(os.path.realpath(path))
    external_data = document.external_data if external_data is None else external_data
    proto = document.to_proto()
    outside = _choose_external(document, proto, external_data)
    if same_file(path, document.real_path) and store.is_beside(
        target
    ):  # its data files are still where it says
        outside = [x for x in outside if not tensors.is_external(x) or store.is_scratch(x)]
    if not outside:
        write_whole(path, serialized(proto))
        return

    data, taken = _data_file(document, target)
    first = data.with_name(f".headrace-{os.urandom(6).hex()}") if taken else data
    try:
        _write_data(store, outside, first)
        write_whole(path, serialized(proto))
    except BaseException:
        first.unlink(missing_ok=True)
        raise
    if taken:
        _move_data(proto, outside, target, first, data)


def serialized(proto: onnx.ModelProto) -> bytes:
    with contextlib.suppress(EncodeError, ValueError):
        if len(data := proto.SerializeToString()) <= PROTOBUF_LIMIT:
            return bytes(data)
    raise ModelError("The model is over 2 GB without its external data, which no file can hold.")


def too_large(stored: Iterable[tensors.Tensor]) -> bool:
    return sum(map(tensors.stored_bytes, stored)) > _INLINE_LIMIT


def _choose_external(
    document: Document, proto: onnx.ModelProto, external_data: bool | None
) -> list[onnx.TensorProto]:
    """Return the tensors that belong in a data file, and load the others into `proto`."""
    store, stored = document.store, list(tensors.everywhere(proto))
    if external_data is False and too_large(stored):
        raise ModelError("The weights are too many for one file of 2 GB. Keep them external.")
    references = [x for x in stored if tensors.is_external(x)]
    had_files = any(not store.is_scratch(x) for x in references)
    if external_data is None and had_files:
        if not too_large([x for x in stored if not tensors.is_external(x)]):
            return references
        external_data = True
    if external_data or (external_data is None and store.has_files()) or too_large(stored):
        return [
            x
            for x in stored
            if tensors.is_external(x)
            or (tensors.stored_bytes(x) > tensors.SMALL and x.data_type != x.STRING)
        ]
    for tensor in references:
        store.load_into(tensor)
    return []


def _data_file(document: Document, target: Path) -> tuple[Path, bool]:
    """A name for the data, and whether the model that is being replaced has it now."""
    replaced: set[Path] = set()
    if target.is_file():
        with contextlib.suppress(ModelError):
            replaced = read(target).store.files() - document.store.files()
    names = (f"{target.name}{f'.{i}' * bool(i)}.data" for i in itertools.count())
    data = next(x for x in map(target.with_name, names) if x in replaced or not os.path.lexists(x))
    return data, data in replaced


def _write_data(store: Store, outside: list[onnx.TensorProto], path: Path) -> None:
    with replacing(path) as file:
        for tensor in outside:
            size = tensors.stored_bytes(tensor)
            # Aligned, a runtime can map a tensor in place of reading it.
            file.write(bytes(-file.tell() % (65536 if size >= 1 << 20 else 64)))
            offset = file.tell()
            if tensors.is_external(tensor):
                file.writelines(store.chunks(tensor))
            else:
                if not tensor.HasField("raw_data") or store.fault(tensor):
                    raw = tensors.from_array(store.array(tensor)).raw_data
                    tensor.ClearField(onnx.helper.tensor_dtype_to_field(tensor.data_type))
                    tensor.raw_data = raw
                file.write(tensor.raw_data)
            tensors.point_at(tensor, path.name, offset, size)


def _move_data(
    proto: onnx.ModelProto, outside: list[onnx.TensorProto], target: Path, now: Path, to: Path
) -> None:
    """Give the data its proper name, with a whole model on disk after every step."""
    # Not a hard link, since onnx refuses a data file that has two.
    with replacing(to) as file, open(now, "rb") as source:
        shutil.copyfileobj(source, file, 16 << 20)
    for tensor in outside:
        tensor.external_data[0].value = to.name
    write_whole(target, serialized(proto))
    now.unlink()
