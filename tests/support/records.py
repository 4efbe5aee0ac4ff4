"""Writes record files, with `protobuf`, `lmdb` and `tarfile`, and reads them back."""

import functools
import io
import struct
import tarfile

import lmdb
import numpy as np
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from headrace import DataError, Pipeline, fn
from headrace.tfrecord import FixedLenFeature, VarLenFeature, int64, string

MAGIC = struct.pack("<I", 0xCED7230A)
# Each field's number, type and name. "*" repeats it, and "+" packs it too.
_MESSAGES = {
    "BytesList": "1 bytes* value",
    "FloatList": "1 float+ value",
    "Int64List": "1 int64+ value",
    "LooseFloats": "1 float* value",
    "LooseInts": "1 int64* value",
    "Feature": "1 BytesList bytes, 2 FloatList floats, 3 Int64List ints",
    "LooseFeature": "1 BytesList bytes, 2 LooseFloats floats, 3 LooseInts ints",
    "Pair": "1 string key, 2 bytes value",
    "Features": "1 Pair* feature",
    "Example": "1 Features features",
    "Datum": "1 int32 channels, 2 int32 height, 3 int32 width, 4 bytes data, 5 int32 label, "
    "6 float* float_data, 7 bool encoded",
    "Tensor": "1 int64* dims, 2 int32 data_type, 3 float+ float_data, 4 int32+ int32_data, "
    "5 bytes byte_data, 6 bytes* string_data, 10 int64+ int64_data",
    "Tensors": "1 Tensor* protos",
}


@functools.cache
def _pool():
    file = descriptor_pb2.FileDescriptorProto(name="records.proto")
    for message, fields in _MESSAGES.items():
        declared = file.message_type.add(name=message)
        for number, kind, name in map(str.split, fields.split(",")):
            plain = kind.rstrip("*+")
            field = declared.field.add(name=name, number=int(number))
            field.label = field.LABEL_OPTIONAL if plain == kind else field.LABEL_REPEATED
            field.type = getattr(
                field, f"TYPE_{'MESSAGE' if plain in _MESSAGES else plain.upper()}"
            )
            if plain in _MESSAGES:
                field.type_name = plain
            if kind.endswith("+"):
                field.options.packed = True
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool


def message(name, /, **fields):
    kind = message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))
    return kind(**fields).SerializeToString()


def example(features, packed=True):
    """From names to lists of bytes, floats or ints."""
    pairs = []
    for name, values in features.items():
        lists = {bytes: "bytes", float: "floats", int: "ints"}
        content = {lists[type(values[0])]: {"value": values}} if values else {}
        feature = message("Feature" if packed else "LooseFeature", **content)
        pairs.append({"key": name, "value": feature})
    return message("Example", features={"feature": pairs})


def tensors(*values):
    """From bytes, and arrays of uint8, int32, int64 or float32."""
    protos = []
    for value in values:
        if isinstance(value, bytes):
            protos.append({"data_type": 4, "string_data": [value]})
        elif value.dtype == np.uint8:
            protos.append({"data_type": 3, "dims": value.shape, "byte_data": value.tobytes()})
        else:
            number, field = {"f4": (1, "float"), "i4": (2, "int32"), "i8": (10, "int64")}[
                value.dtype.str[1:]
            ]
            protos.append({"data_type": number, f"{field}_data": value.tolist()})
    return message("Tensors", protos=protos)


@functools.cache
def _crc_table():
    table = np.arange(256)
    for _ in range(8):
        table = table >> 1 ^ (table & 1) * 0x82F63B78
    return table.tolist()


def crc32c(data):
    table, crc = _crc_table(), 0xFFFFFFFF
    for byte in data:
        crc = crc >> 8 ^ table[(crc ^ byte) & 0xFF]
    return crc ^ 0xFFFFFFFF


def tf_frame(content):
    def checked(data):
        crc = crc32c(data)
        return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)

    return checked(struct.pack("<Q", len(content))) + checked(content)


def mx_frame(content, labels):
    """`labels` is one number or a list."""
    several = isinstance(labels, list)
    header = struct.pack("<IfQQ", *((len(labels), 0) if several else (0, labels)), 7, 0)
    whole = header + np.array(labels if several else [], "<f4").tobytes() + content
    words = np.frombuffer(whole[: len(whole) // 4 * 4], "<u4")
    cuts = (4 * np.flatnonzero(words == 0xCED7230A)).tolist()
    parts = [whole[a + 4 : b] for a, b in zip([-4, *cuts], [*cuts, None], strict=True)]
    places = [1, *[2] * (len(cuts) - 1), 3] if cuts else [0]
    return b"".join(
        MAGIC + struct.pack("<I", place << 29 | len(part)) + part + bytes(-len(part) % 4)
        for place, part in zip(places, parts, strict=True)
    )


def _write_frames(path, frames, line):
    path.write_bytes(b"".join(frames))
    offsets = np.cumsum([0, *map(len, frames)])
    lines = [line.format(key=i, at=offsets[i], size=len(x)) for i, x in enumerate(frames)]
    path.with_suffix(".idx").write_text("".join(lines))
    return str(path), str(path.with_suffix(".idx"))


def write_tfrecord(path, examples):
    """These return the file's path and its index's."""
    return _write_frames(path, [*map(tf_frame, examples)], "{at} {size}\n")


def write_recordio(path, samples):
    return _write_frames(path, [mx_frame(*sample) for sample in samples], "{key}\t{at}\n")


def write_tar(path, members, version="1.2", form=tarfile.GNU_FORMAT):
    """`members` are pairs of a name and its content, or None for a folder."""
    samples = {}
    with tarfile.open(path, "w", format=form) as archive:
        for name, content in members:
            info = tarfile.TarInfo(name)
            info.type, info.size = (tarfile.DIRTYPE, 0) if content is None else (b"0", len(content))
            archive.addfile(info, io.BytesIO(content or b""))
            stem, _, extension = name.rpartition("/")[2].partition(".")
            if content is not None and stem and extension:
                offset = archive.offset - -(-info.size // 512) * 512
                words = [extension, offset, info.size, *[name] * (version == "1.2")]
                samples.setdefault(name.removesuffix(extension), []).extend(map(str, words))
    lines = [f"v{version} {len(samples)}", *map(" ".join, samples.values()), ""]
    path.with_suffix(".idx").write_text("\n".join(lines))
    return str(path), str(path.with_suffix(".idx"))


def write_lmdb(path, values, **settings):
    """`values` is a dict, or a list whose keys are its places."""
    if isinstance(values, list):
        values = {b"%08d" % place: value for place, value in enumerate(values)}
    with lmdb.open(str(path), map_size=1 << 36, sync=False, **settings) as database:  # noqa: SIM117
        with database.begin(write=True) as transaction:
            for key, value in values.items():
                transaction.put(key, value)
    return str(path)


def reading(reader, batch_size=1, on_error="raise", **arguments):
    pipe = Pipeline(batch_size, 2, seed=1, on_error=on_error)
    with pipe:
        outputs = reader(name="reader", **arguments)
        pipe.set_outputs(*outputs.values()) if type(outputs) is dict else pipe.set_outputs(outputs)
    pipe.build()
    return pipe


def epoch(reader, **arguments):
    """For each sample a tuple of arrays, or its error."""
    pipe, samples = reading(reader, **arguments), []
    for _ in range(pipe.epoch_size("reader")):
        try:
            samples.append(tuple(output.at(0) for output in pipe.run()))
        except DataError as error:
            samples.append(error)
    pipe.close()
    return samples


def contents(reader, **arguments):
    """Each sample's first output as bytes, or None for a bad one."""
    return [x[0].tobytes() if type(x) is tuple else None for x in epoch(reader, **arguments)]


def pack(kind, path, values):
    """Write `values` in a format. Gives a reader, its arguments, and those for its index file."""
    reader = getattr(fn.readers, kind)
    if kind == "tfrecord":
        file, index = write_tfrecord(path, [example({"x": [x], "n": [1, 300]}) for x in values])
        features = {"x": FixedLenFeature((), string), "n": VarLenFeature(int64)}
        return reader, {"path": file, "features": features}, {"index_path": index}
    if kind == "mxnet":
        file, index = write_recordio(path, [(x, [1.0, 2.0]) for x in values])
        return reader, {"path": file}, {"index_path": index}
    if kind == "webdataset":
        members = [(f"{i}.{ext}", x) for i, x in enumerate(values) for ext in "xy"]
        file, index = write_tar(path, members)
        return reader, {"paths": file, "ext": ["x", "y"]}, {"index_paths": index}
    if kind == "caffe":
        values = [message("Datum", data=x, label=1) for x in values]
    elif kind == "caffe2":
        values = [tensors(x, np.int32([1])) for x in values]
    return reader, {"path": write_lmdb(path, values, subdir=False, lock=False)}, {}
