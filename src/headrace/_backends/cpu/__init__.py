"""The CPU back end: a native thread pool that takes each sample through the whole plan."""

from __future__ import annotations

import os

from headrace import _native
from headrace._errors import Error

if (_wanted := os.environ.get("HEADRACE_SIMD")) and not _native.select_target(_wanted.lower()):
    raise Error(
        f"HEADRACE_SIMD={_wanted!r} is not a target that this processor runs. Use one of "
        f"{', '.join(_native.available_targets())}, or unset it."
    )
