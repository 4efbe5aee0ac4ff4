"""Video needs files, so tests/readers/test_video_against_dali.py compares it with DALI."""

from parity.table import Table

TABLE = Table()
for name in (
    "experimental.decoders.video",
    "experimental.inputs.video",
    "experimental.readers.video",
    "readers.sequence",
):
    TABLE.excuse(name, reason="it is compared on files, in a test of its own")
for name in ("readers.video", "readers.video_resize"):
    TABLE.excuse(name, reason="DALI has it only for the GPU")
