from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cpu.primitives import KernelCall, lowers
from headrace._tape.batch import Batch
from headrace._tape.primitives.project import Project


@lowers(Project)
def _project(op: Project, batches: Sequence[Batch]) -> KernelCall:
    tables = [table for matrix in op.matrices for table in matrix]
    return KernelCall("project", [op.axis, op.which], tables)
