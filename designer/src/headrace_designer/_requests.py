"""The page's short requests. Each is a method, and runs on the model's thread."""

from __future__ import annotations

from typing import Any

import headrace.model as hm
from headrace import Error
from headrace._files import write_whole
from headrace.model._core import files
from headrace.model._running.runtime import library
from headrace.model._viewing import details, operators
from headrace_designer import _page
from headrace_designer._errors import Data
from headrace_designer._session import Session


class Requests:
    def __init__(self, session: Session) -> None:
        self._session, self._workspace, self._folder = session, session.workspace, session.folder

    def setup(self) -> Data:
        declared, tools, problem = self._session.declared, {}, ""
        try:
            tools = hm.tools(declared.settings)
        except Error as error:
            problem = str(error)
        found = (
            x.removesuffix("ExecutionProvider").lower() for x in library().get_available_providers()
        )
        return {
            "folder": self._folder.root.name,
            "pipeline": declared.pipeline,
            "torch": declared.torch,
            "tools": [{"name": x.name, "description": x.description} for x in tools.values()],
            "toolsProblem": problem,
            # Azure's sends a model's inputs to a service.
            "providers": list(
                dict.fromkeys([declared.runtime.provider, *(x for x in found if x != "azure")])
            ),
            "inputs": self._session.first_inputs,
            "profiles": len(self._session.profiles),
            "startsOnPipeline": self._session.starts_on_pipeline,
            "compared": self._session.comparison is not None,
        }

    def status(self) -> Data:
        return self._workspace.state()

    def graph(self, scope: str) -> Data:
        return self._workspace.graph(scope)

    def edit(self, revision: str, scope: str, title: str, edits: list[Data]) -> Data:
        self._workspace.expect(revision)
        if not edits or any(x["do"] == "remove" and not x["nodes"] for x in edits):
            raise Error("There is nothing to change. Select something first.")
        step = {"title": str(title), "edits": list(map(self._with_own_file, edits))}
        made = self._workspace.add_step(step)
        return self._workspace.graph(scope, revision) | {"made": made}

    def _with_own_file(self, edit: Data) -> Data:
        """The draft gets a copy, so that the step can be repeated whatever becomes of the file."""
        draft = self._workspace.draft
        if edit["do"] == "paste":
            if not self._session.clipboard:
                raise Error("Nothing has been copied. Select some nodes, and copy them first.")
            return edit | {"file": draft.keep(self._session.clipboard)}
        if "file" not in edit:
            return edit
        path = self._folder.source(edit["file"])
        if edit["do"] != "import_template":
            return edit | {"file": draft.keep(path)}
        # The template alone, since it may come from a large model with data files.
        source, name = hm.load(path), draft.new_name(".onnx")
        template = hm.Model.new(opset=source.opsets.get("", 21))
        template.save_template(
            template.import_template(path, edit.get("name")), draft.folder / name
        )
        return {"do": "import_template", "file": name}

    def move(self, revision: str, scope: str, by: int) -> Data:
        self._workspace.expect(revision)
        self._workspace.move(by)
        return self._workspace.graph(scope, revision)

    def copy(self, revision: str, nodes: list[int]) -> None:
        self._workspace.expect(revision)
        path = self._folder.new_file("copied.onnx")
        write_whole(path, files.serialized(self._workspace.model.copy_nodes(nodes)))
        self._session.clipboard = path

    def summary(self) -> Data:
        return details.summary(self._workspace.model)

    def node(self, id: int) -> Data:
        return details.node_details(self._workspace.model, id)

    def weight(self, name: str, scope: str) -> str | None:
        return details.weight_text(self._workspace.model, name, scope)

    def operators(self) -> list[Data]:
        return operators.catalogue(self._workspace.model)

    def operator(self, op: str, scope: str) -> Data:
        return operators.describe(self._workspace.model, op, scope)

    def files(self, path: str, suffixes: list[str]) -> Data:
        return self._folder.listing(path, suffixes)

    def unsaved(self) -> list[Data]:
        return self._workspace.unsaved()

    def open(self, file: Data | None, times: Data | None = None) -> Data:
        self._session.open(file and self._folder.source(file), times and self._folder.source(times))  # type: ignore[arg-type]
        return self.graph("")

    def resume(self, draft: str) -> Data:
        self._workspace.resume(draft)
        self._session.set_results_aside()
        return self.graph("")

    def revert(self) -> Data:
        self._workspace.revert()
        return self.graph("")

    def save(self, revision: str, path: str | None, seen: str) -> Data:
        self._workspace.expect(revision)
        self._workspace.save(path, seen)
        return self._workspace.state()

    def extract(self, revision: str, nodes: list[int], path: str, seen: str) -> None:
        self._workspace.expect(revision)
        hm.extract(self._workspace.model, nodes=nodes).save(
            self._folder.target(path, ".onnx", seen)
        )

    def save_template(self, name: str, path: str, seen: str) -> None:
        self._workspace.model.save_template(name, self._folder.target(path, ".onnx", seen))

    def script(self) -> str:
        if any("model" in x for x in self._workspace.steps[1:]):
            raise Error(
                "A script has edits alone, and a tool has run since. Save and reopen first."
            )
        return self._workspace.model.script()

    def profiles(self, first: int | None, second: int | None) -> Data:
        return self._session.runs(first, second)

    def load_profile(self, file: Data) -> int:
        self._session.profiles.append(hm.Profile.load(self._folder.source(file)))
        return len(self._session.profiles) - 1

    def save_profile(self, index: int, suffix: str) -> Data:
        self._session.profiles[index].save(path := self._folder.new_file(f"profile{suffix}"))
        return self._folder.grant(path)

    def comparison(self) -> Any:
        return self._session.comparison

    def report(self, first: int | None, second: int | None) -> Data:
        write_whole(
            path := self._folder.new_file("report.html"), _page.report(self._session, first, second)
        )
        return self._folder.grant(path)
