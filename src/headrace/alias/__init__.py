"""Makes `nvidia.dali` import headrace, for programs that stay as they are."""

from __future__ import annotations

import os
import sys

from headrace._errors import Error
from headrace.alias._startup import _headrace_alias

__all__ = ["install"]


def install() -> None:
    """From now on, `nvidia.dali` and its modules are headrace's, here and in child processes.

    Call it before anything imports DALI. Children learn of it through `PYTHONPATH`, so one that
    is started with `python -I` or with an environment of its own does not.
    """
    loaded = sys.modules.get("nvidia.dali")
    if loaded is not None and not _headrace_alias.installed():
        raise Error(
            "NVIDIA DALI is imported already, and a program cannot mix the two. Call "
            "headrace.alias.install() first, or start the program with `headrace run`."
        )
    _headrace_alias.install()
    folder = os.path.dirname(os.path.abspath(_headrace_alias.__file__))
    others = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    os.environ["PYTHONPATH"] = os.pathsep.join([folder, *(x for x in others if x != folder)])
