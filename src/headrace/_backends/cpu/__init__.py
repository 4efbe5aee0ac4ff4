"""The CPU back end: a native thread pool that takes each sample through the whole plan."""

import os

from headrace import _native

# A wrong name is refused when a pipeline is built, so that `headrace doctor` can still say so.
_native.select_target(os.environ.get("HEADRACE_SIMD", "").lower())
