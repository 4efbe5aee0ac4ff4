from __future__ import annotations

from collections.abc import Sequence

from headrace._backends.cuda.primitives import Form, elements, forms
from headrace._tape.batch import Batch
from headrace._tape.primitives.project import Project


@forms(Project)
def _project(op: Project, batches: Sequence[Batch]) -> Form:
    return Form([("project", elements(batches[-1]))])
