"""Python functions. A call must be plain data, so the functions are NumPy's or in programs."""

import numpy as np
from parity import data
from parity.table import Table

TABLE = Table()
IMAGES = data.samples("HWC", "uint8")

TABLE.add("python_function", IMAGES, layout="HWC", function=np.invert)
TABLE.add("python_function", IMAGES, IMAGES, function=np.maximum, output_layouts="ABC")
TABLE.add(
    "python_function",
    data.samples("HWC", "float32"),
    function=np.frexp,
    num_outputs=2,
    output_layouts=["HWC"],
)
TABLE.add("python_function", IMAGES, function=list, batch_processing=True)
TABLE.add(
    "dl_tensor_python_function",
    IMAGES,
    function=list,
    batch_processing=True,
    num_outputs=1,
    output_layouts="HWC",
    synchronize_stream=False,
)
TABLE.program(
    "capsules come by the batch",
    """
    def graph(x):
        return fn.dl_tensor_python_function(x, function=lambda capsules: capsules[::-1])
    """,
    IMAGES,
)
TABLE.program(
    "a source with fewer layouts than outputs",
    """
    def graph():
        def sample(info):
            return np.full((2, 1), info.idx_in_epoch), np.arange(info.idx_in_batch)

        return fn.external_source(sample, 2, batch=False, layout=["HW"], dtype=[types.INT64])
    """,
)
