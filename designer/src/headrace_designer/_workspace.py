"""The open model: its file, its history, and the draft that keeps both."""

from __future__ import annotations

import os
import secrets
import shutil
from collections.abc import Callable
from pathlib import Path

from headrace import Error
from headrace.model import Model
from headrace.model._core import files
from headrace.model._viewing.outline import Outline
from headrace_designer import _drafts
from headrace_designer._drafts import Draft
from headrace_designer._errors import Conflict, Data
from headrace_designer._folder import Folder, check_unseen, signature
from headrace_designer._replica import Replica, load


class Workspace:
    """`revision` changes with every edit, and `lineage` when the nodes' ids start anew."""

    def __init__(self, folder: Folder, home: Path) -> None:
        self._folder, self._home = folder, home
        self._replica = Replica()
        self._draft: Draft | None = None
        self._outline: Outline | None = None
        self._outlined = self.revision = self.notice = ""

    @property
    def draft(self) -> Draft:
        assert self._draft
        return self._draft

    @property
    def model(self) -> Model:
        return self._replica.model

    @property
    def source(self) -> Path | None:
        return Path(self.draft.data["source"]) if self.draft.data["source"] else None

    @property
    def steps(self) -> list[Data]:
        """Those that stand."""
        return list(self.draft.data["steps"][: self.draft.data["position"]])

    @property
    def lineage(self) -> str:
        return str(next(x["model"] for x in reversed(self.steps) if "model" in x))

    @property
    def name(self) -> str:
        return self.source.name if self.source else self.draft.data["steps"][0]["title"]

    def close(self) -> None:
        if self._draft:
            self._draft.close()

    def open(self, path: Path | None, recover: bool = True) -> None:
        """With its unsaved work, if it has any. None is the model that has no file yet."""
        source = os.path.abspath(path) if path else None
        if recover and self._draft and self.draft.has_work and self.draft.data["source"] == source:
            return
        notice = self._recover(lambda x: self._is_ours(x, source)) if recover else ""
        if notice is None:
            return
        self.start(path, None if path else Model.new(), "Untitled")
        self.notice = notice

    def resume(self, name: str) -> None:
        """The work on a model that has no file, by its draft's name."""
        notice = self._recover(lambda x: x.folder.name == name and self._is_ours(x, None))
        if notice is not None:
            raise Error(notice or "That work is open in another Designer, or has been saved.")

    def start(self, source: Path | None, model: Model | None, title: str) -> None:
        """From a file, or else from a model that has none."""
        draft = Draft.new(self._home)
        try:
            step, known = {"title": title, "model": draft.new_name(".onnx")}, ""
            if source:
                source, known = Path(os.path.abspath(source)), signature(source)
                files.check_readable(source)
                step |= {"model": draft.keep(source), "origin": str(source)}
                model = Model(files.read(source, draft.folder / step["model"]))
                used = model._document.store.files()
                step["signatures"] = {str(x): signature(x) for x in used}  # type: ignore[assignment]
            else:
                assert model
                model.save(draft.folder / step["model"])
                model = Model(files.read(draft.folder / step["model"]))
            place = {"source": source and str(source), "folder": str(self._folder.root)}
            draft.write(**place, signature=known, steps=[step], position=1, saved=1)
        except BaseException:
            draft.close(discard=True)
            raise
        self._replica.start(step, model)
        self._adopt(draft, "")

    def _adopt(self, draft: Draft, notice: str) -> None:
        self.close()
        self._draft, self.notice, self.revision = draft, notice, secrets.token_hex(8)

    def _is_ours(self, draft: Draft, source: str | None) -> bool:
        if not draft.has_work or draft.data["source"] != source:
            return False
        return bool(source) or draft.data["folder"] == str(self._folder.root)

    def _recover(self, is_wanted: Callable[[Draft], bool]) -> str | None:
        """None if it did, and else what the user should know."""
        notice = ""
        for draft in _drafts.left(self._home):
            if is_wanted(draft):
                replica = Replica()
                try:
                    replica.follow(draft.folder, draft.data["steps"][: draft.data["position"]])
                except (Error, OSError) as error:
                    notice = f"Unsaved work in {str(draft.folder)!r} was left as it is. {error}"
                else:
                    self._replica = replica
                    self._adopt(draft, "Your unsaved work is back.")
                    return None
            draft.close()
        return notice

    def unsaved(self) -> list[Data]:
        """The folder's other drafts. Each has a `name`, and a `path` or else a `draft`."""
        found: dict[str, Data] = {}
        for draft in _drafts.left(self._home):
            source, id = draft.data.get("source"), draft.folder.name
            if self._is_ours(draft, None):
                found[id] = {"name": draft.data["steps"][0]["title"], "draft": id}
            elif self._is_ours(draft, source) and self._folder.holds(Path(source or "")):
                name = self._folder.name_of(Path(source or ""))
                found[name] = {"name": name, "path": name}
            draft.close()
        return list(found.values())

    def revert(self) -> None:
        """Give up the unsaved work."""
        before = self.draft.folder
        self.open(self.source, recover=False)
        shutil.rmtree(before, ignore_errors=True)

    def expect(self, revision: str) -> None:
        if revision != self.revision:
            raise Conflict("The model was changed in another tab. Try again.", conflict="revision")

    def add_step(self, step: Data) -> list[int]:
        """Returns the nodes that it made."""
        data, steps = self.draft.data, [*self.steps, step]
        saved = data["saved"] if data["saved"] < len(steps) else -1
        self._go(steps, len(steps), saved)
        return self._replica.made

    def move(self, by: int) -> None:
        """Undo or redo."""
        data = self.draft.data
        if 1 <= data["position"] + by <= len(data["steps"]):
            self._go(data["steps"], data["position"] + by, data["saved"])

    def _go(self, steps: list[Data], position: int, saved: int) -> None:
        try:
            self._replica.follow(self.draft.folder, steps[:position])
            self.draft.write(steps=steps, position=position, saved=saved)
        except BaseException:
            self._replica.follow(self.draft.folder, self.steps)
            raise
        self.revision, self.notice = secrets.token_hex(8), ""

    def save(self, relative: str | None, seen: str) -> None:
        """To its own file, or to another, which becomes its own."""
        if relative is not None:
            path = self._folder.target(relative, ".onnx", seen)
        elif (path := self.source) is None:  # type: ignore[assignment]
            raise Error("This model has no file yet. Use Save as.")
        elif not self._folder.holds(Path(os.path.realpath(path))):
            raise Error(f"{path.name!r} lies outside the Designer's folder. Use Save as.")
        elif signature(path) != self.draft.data["signature"]:
            check_unseen(path, seen, "was changed by another program since it was opened")
        self._keep_first_weights(path)
        self.model.save(path, overwrite=True)
        self.draft.write(
            source=str(path), signature=signature(path), saved=self.draft.data["position"]
        )
        self.notice = ""

    def _keep_first_weights(self, target: Path) -> None:
        """Saving after a tool replaces the data files that undoing it needs."""
        first, *rest = self.draft.data["steps"]
        data = first.get("signatures", {})
        if self.lineage == first["model"] or not files.same_file(first.get("origin"), target):
            return
        if not data or any(signature(Path(x)) != known for x, known in data.items()):
            return
        folder = self.draft.folder / self.draft.new_name("")
        for location, path in load(self.draft.folder, first)._document.store.locations().items():
            (folder / location).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / location)
        moved = first | {"origin": str(folder / target.name), "signatures": {}}
        self.draft.write(steps=[moved, *rest])

    def state(self) -> Data:
        data, source = self.draft.data, self.source
        titles, position = [x["title"] for x in data["steps"]], data["position"]
        return {
            "revision": self.revision,
            "lineage": self.lineage,
            "name": self.name,
            "path": source and self._folder.name_of(source),
            "unsaved": self.draft.has_work,
            "changedOnDisk": bool(source and signature(source) != data["signature"]),
            "undo": titles[position - 1] if position > 1 else None,
            "redo": titles[position] if position < len(titles) else None,
            "templates": list(self.model.templates),
            "notice": self.notice,
        }

    def graph(self, scope: str, since: str = "") -> Data:
        """The state with one graph: only its changes, for a page that has the revision `since`."""
        old, changes = self._outline, None
        if old and (old.model, old.scope, self._outlined) == (self.model, scope, since):
            changes = old.changes()
        self._outlined = self.revision
        if changes is not None:
            return {"state": self.state(), "changes": changes}
        try:
            self._outline = Outline(self.model, scope)
        except Error:  # an edit has removed that subgraph
            self._outline = Outline(self.model)
        if old:
            old.close()
        return {"state": self.state(), "outline": self._outline.whole()}
