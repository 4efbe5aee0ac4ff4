"""The model that a draft's steps give. The server and its workers each keep one.

A step has a `title`, and either `edits` or a `model`, which is a file in the draft that replaces
all before it. That is a copy of `origin`, if there is one, whose data files had the `signatures`.
"""

from __future__ import annotations

from pathlib import Path

from headrace import Error
from headrace.model import Model
from headrace.model._core import files
from headrace.model._viewing import edits
from headrace_designer._errors import Data
from headrace_designer._folder import signature


def load(folder: Path, step: Data) -> Model:
    copy = folder / step["model"]
    for path, known in step.get("signatures", {}).items():
        if signature(Path(path)) != known:
            raise Error(f"{path!r} had the weights of that state, and has changed since.")
    return Model(files.read(step.get("origin", copy), copy))


class Replica:
    def __init__(self) -> None:
        self.model = Model.new()
        self._steps: list[Data] = []  # from the last model on
        self.made: list[int] = []  # the nodes that the last step made

    def start(self, step: Data, model: Model) -> None:
        self.model, self._steps = model, [step]

    def follow(self, folder: Path, steps: list[Data]) -> Model:
        """Undoes and repeats no more than it must."""
        wanted = steps[max(i for i, x in enumerate(steps) if "model" in x) :]
        if wanted[:1] != self._steps[:1]:
            self.start(wanted[0], load(folder, wanted[0]))
        pairs = enumerate(zip(wanted, self._steps, strict=False))
        common = next((i for i, (a, b) in pairs if a != b), min(len(wanted), len(self._steps)))
        while len(self._steps) > common:
            self.model.undo()
            self._steps.pop()
        self.made = []
        for step in wanted[common:]:
            self.made = edits.apply(self.model, step["edits"], folder)
            self._steps.append(step)
        return self.model
