"""The video operators that DALI runs on a CPU. Both interpreters run `results`."""

import inspect
import os
import subprocess

import numpy as np
import pytest
from support import videos

import headrace

pytestmark = [pytest.mark.dali, pytest.mark.filterwarnings("ignore::DeprecationWarning")]


def results(dali, root):
    fn, found = dali.fn, {}

    def run(operator, *files, feed=None, **arguments):
        pipe = dali.Pipeline(2, 1, None)
        with pipe:
            inputs = [fn.readers.file(files=list(files))[0]] if files else []
            made = operator(*inputs, name="it", **arguments)
            pipe.set_outputs(*(made if isinstance(made, list) else [made]))
        pipe.build()
        if feed:
            pipe.feed_input("it", [np.fromfile(feed, np.uint8)])
        name = f"{len(found)} {arguments}".replace("/", " ")
        if not (files or feed):
            found[f"{name} size"] = np.array([pipe.epoch_size("it")], np.int64)
        for batch in range(1 if files else 3 if feed else 6):
            for place, output in enumerate(pipe.run()):
                layout = "" if files else output.layout()  # DALI's decoder sets none
                for row in range(len(output)):
                    found[f"{name} {batch} {place} {row} {layout}"] = np.array(output[row])

    a, b = f"{root}/videos/a/1.mp4", f"{root}/videos/b/2.webm"
    read, decode = fn.experimental.readers.video, fn.experimental.decoders.video
    extras = {"enable_frame_num": True, "enable_timestamps": True}
    run(read, file_root=f"{root}/videos", sequence_length=4, **extras)
    run(read, filenames=[b, a], labels=[5, 6], sequence_length=3, stride=2, step=5, **extras)
    run(read, filenames=[a], sequence_length=2, num_shards=3, shard_id=1, pad_last_batch=True)
    for mode in ("none", "constant", "edge", "repeat", "reflect", "symmetric"):
        padding = {"pad_mode": mode, "fill_value": [1, 2, 3], "stride": 2}
        run(read, filenames=[b], sequence_length=4, step=3, **padding, **extras)
        run(decode, a, b, start_frame=7, sequence_length=9, **padding)
    for form, limits in (("frames", "2.5 9.5"), ("frames", "-9 -2"), ("timestamps", "0.1 0.38")):
        with open(f"{root}/list", "w") as file:
            file.write(f"{a} 3 {limits}\n{b} 4\n")
        for rounding in ("start_down_end_up", "start_up_end_down", "all_up", "all_down"):
            listed = {"file_list_format": form, "file_list_rounding": rounding, "pad_mode": "edge"}
            run(read, file_list=f"{root}/list", sequence_length=3, **listed, **extras)
    for arguments in ({}, {"frames": [3, 20, 1, 3]}, {"start_frame": 8, "end_frame": 15}):
        run(decode, a, b, **arguments)
    run(decode, f"{root}/odd.webm", f"{root}/full.avi")
    for policy in ("partial", "pad"):
        run(fn.experimental.inputs.video, feed=a, sequence_length=5, last_sequence_policy=policy)
    for arguments in ({}, {"step": 2, "stride": 2}, {"image_type": dali.types.BGR}):
        run(fn.readers.sequence, file_root=f"{root}/frames", sequence_length=3, **arguments)
    return found


def test_results_are_dalis(tmp_path):
    for name, codec, count in (("a/1.mp4", "libx264", 23), ("b/2.webm", "libvpx-vp9", 12)):
        (tmp_path / "videos" / name).parent.mkdir(parents=True)
        videos.write(tmp_path / "videos" / name, codec, count, gop_size=7)
    videos.write(tmp_path / "odd.webm", "libvpx-vp9", 3, size=(47, 63))
    videos.write(tmp_path / "full.avi", "mjpeg", 3)
    videos.write_frames(tmp_path / "frames", [7, 5])
    script = (
        f"import sys, numpy as np, nvidia.dali\n{inspect.getsource(results)}\n"
        "np.savez(sys.argv[1] + '/dali.npz', **results(nvidia.dali, sys.argv[1]))"
    )
    subprocess.run([os.environ["HEADRACE_DALI_PYTHON"], "-c", script, tmp_path], check=True)

    ours = results(headrace, tmp_path)

    with np.load(tmp_path / "dali.npz") as theirs:
        assert list(ours) == list(theirs)
        for name, got in ours.items():
            expected = theirs[name]
            assert (got.dtype, got.shape) == (expected.dtype, expected.shape), name
            # Colours are converted in floats here, and in fixed point there.
            allowed = 1 if got.dtype == np.uint8 else 1e-9
            np.testing.assert_allclose(got.astype(float), expected, 0, allowed, err_msg=name)
