"""Builds native_operator.c and uses it. Run it with `python examples/native_operator.py`."""

import subprocess
import tempfile
from pathlib import Path

import numpy as np

from headrace import fn, pipeline_def, plugin_manager, sysconfig
from headrace.data_node import DataNode

with tempfile.TemporaryDirectory() as folder:
    source, library = Path(__file__).with_suffix(".c"), Path(folder) / "libbright.so"
    flags = ["-shared", "-O2", *sysconfig.get_compile_flags()]
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    plugin_manager.load_library(library)


@pipeline_def(batch_size=2)
def pipeline() -> DataNode:
    ramps = np.arange(2 * 4 * 3, dtype=np.uint8).reshape(2, 1, 4, 3)
    images = fn.external_source([ramps], layout="HWC")
    return fn.bright_mask(images, level=fn.external_source([np.float32([6, 22])]))


(masks,) = pipeline().run()
print(masks.layout(), masks.as_array()[:, 0, :, 0].tolist())
