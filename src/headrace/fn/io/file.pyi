# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from typing import Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode

def read(
    filepaths: DataNode | ArrayLike,
    /,
    *,
    dont_use_mmap: bool | None = False,
    use_o_direct: bool | None = False,
    name: str | None = None,
    device: Literal["cpu"] | None = None,
    preserve: bool | None = False,
    bytes_per_sample_hint: Sequence[int] | int | None = None,
) -> DataNode:
    """Read the file that each sample names, and give its bytes.

    A sample is a path or an fsspec URL as 1-D uint8, such as `np.frombuffer(path.encode(),
    np.uint8)`. Zeros at its end are padding. Relative paths start from the working folder.

    `dont_use_mmap` and `use_o_direct` are hints that change nothing here: files are always copied.
    """
