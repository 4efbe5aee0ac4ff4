"""Saves the centre crops that pretrained.py scores: `centre_crops.py LIBRARY JOB.json OUT.npy`.

LIBRARY is `headrace` or `nvidia.dali`. DALI's interpreter runs this file too, so both libraries
run the very same code.
"""

import importlib
import json
import sys
from pathlib import Path

import numpy as np


def main(library: str, job_file: str, output: str) -> None:
    dali, job = importlib.import_module(library), json.loads(Path(job_file).read_text())
    fn = dali.fn
    pipe = dali.Pipeline(batch_size=1, num_threads=1, device_id=None)
    with pipe:
        images = fn.decoders.image(fn.readers.file(files=job["files"])[0])
        images = fn.resize(
            images, resize_shorter=job["resize"], interp_type=dali.types.INTERP_CUBIC
        )
        pipe.set_outputs(fn.crop(images, crop=[job["crop"]] * 2))
    pipe.build()
    np.save(output, np.stack([np.array(pipe.run()[0][0]) for _ in job["files"]]))


if __name__ == "__main__":
    main(*sys.argv[1:])
