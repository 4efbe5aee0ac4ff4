"""Long work that the page asks for. Each function checks a request, and has a worker do it."""

from __future__ import annotations

import argparse
import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import headrace.model as hm
from headrace import Error
from headrace.cli._arguments import named_value
from headrace.cli._model import options as parsers
from headrace_designer._errors import Data
from headrace_designer._folder import signature
from headrace_designer._runner import Listener, Runner
from headrace_designer._session import Session

_TITLES = {"sanitize": "Sanitize", "fp16": "Convert to FP16", "convert": "Convert"}
_OPTIONS = {
    "sanitize": (),
    "fp16": ("keep_io", "keep"),
    "convert": ("types", "keep_io", "batch", "opset"),
    "tool": ("name",),
    "profile": ("warmup", "runs", "optimise"),
    "inject": ("noise", "constant", "scale", "channels"),
}
_ARRAYS = ".npy", ".npz", ".pb"


def _only(kind: str, options: Data) -> Data:
    for name in options.keys() - _OPTIONS[kind]:
        raise Error(f"{kind} has no option {name!r}.")
    return options


def _typed(parse: Callable[[str], Any], text: str, what: str) -> Any:
    try:
        return parse(text)
    except (argparse.ArgumentTypeError, ValueError):
        raise Error(f"{text!r} cannot be read. Write {what}.") from None


def _sizes(text: str) -> dict[str, list[int]]:
    example = "sizes as in batch=8 or x=8,3,64,64"
    words = text.replace(", ", ",").replace(" = ", "=").split()
    return dict(_typed(parsers.sizes, x.strip(",;"), example) for x in words)


class Job:
    """`settings` are the page's: what to run on, where, and a pipeline's changed arguments."""

    def __init__(self, session: Session, settings: Data, listener: Listener | None = None) -> None:
        self._session, self._settings, self._listener = session, settings, listener
        self._folder, self._workspace = session.folder, session.workspace
        self._revision = self._lineage = ""  # of the model that the worker was given

    async def _call(self, task: str, runner: Runner | None = None, **arguments: Any) -> Any:
        context = await self._session.in_turn(self._context)
        request = context | {"task": task, "arguments": arguments}
        return await (runner or self._session.runner).call(request, self._listener)

    def _context(self) -> Data:
        declared, settings = self._session.declared, self._settings
        self._revision, self._lineage = self._workspace.revision, self._workspace.lineage
        files: dict[str, list[str]] = {}
        for ref in settings.get("files", ()):
            files.setdefault(ref.get("input", ""), []).append(str(self._folder.source(ref)))
        paths = [x for group in files.values() for x in group]
        runtime = dataclasses.asdict(declared.runtime)
        runtime["custom_ops"] = list(map(os.fspath, runtime["custom_ops"]))
        if (provider := settings.get("provider")) not in (None, "", runtime["provider"]):
            runtime |= {"provider": provider, "provider_options": {}}
        recipe = {"source": declared.pipeline, "arguments": declared.arguments, "files": paths}
        return {
            "draft": str(self._workspace.draft.folder),
            "steps": self._workspace.steps,
            "runtime": runtime,
            "inputs": self._inputs(files),
            "files": [signature(Path(x)) for x in paths],
            "pipeline": recipe
            | {"seed": self._session.seed, "changes": settings.get("changes", {})},
        }

    def _inputs(self, files: dict[str, list[str]]) -> Data:
        settings, source = self._settings, self._settings.get("source")
        if source == "pipeline":
            self._need_pipeline()
        inputs: Data = {
            "files": files if source == "files" else {},
            "batch": int(settings.get("batch", 0)) if source == "pipeline" else None,
            "shapes": {
                k: x if len(x) > 1 else x[0] for k, x in _sizes(settings.get("shapes", "")).items()
            },
        }
        paths = (x for group in inputs["files"].values() for x in group)
        if any(not x.lower().endswith(_ARRAYS) for x in paths):
            inputs["bgr"] = bool(settings.get("bgr"))
            for name in ("mean", "std"):
                if text := settings.get(name, "").strip():
                    inputs[name] = _typed(parsers.numbers, text, "numbers as in 124, 116, 104")
        return inputs

    def _need_pipeline(self) -> None:
        if not self._session.declared.pipeline:
            raise Error("There is no pipeline. Start the Designer with --pipeline FILE.py:NAME.")

    def _labels(self) -> str | None:
        ref = self._settings.get("labels")
        return ref and str(self._folder.source(ref))

    async def summary(self) -> Any:
        return await self._call("summary", self._session.checker)

    async def deep_check(self) -> Any:
        return await self._call("deep_check")

    async def change(self, verb: str, options: Data, compare: bool) -> Any:
        """The result becomes a step, which can be undone."""
        options, settings = _only(verb, options), self._session.declared.settings
        title = _TITLES.get(verb) or f"Run {options['name']}"
        options |= {"settings": str(settings)} if verb == "tool" and settings else {}
        target = self._workspace.draft.folder / self._workspace.draft.new_name(".onnx")
        outcome = await self._call(
            "change", verb=verb, options=options, compare=compare, target=str(target)
        )

        def adopt() -> None:
            self._workspace.expect(self._revision)
            self._workspace.add_step({"title": title, "model": target.name})

        await self._session.in_turn(adopt)
        return outcome

    async def from_torch(
        self, module: str, inputs: str, arguments: str, weights: Data | None, path: str, seen: str
    ) -> Any:
        declared = self._session.declared
        if module not in declared.torch:
            raise Error(f"{module!r} was not declared. Start the Designer with --torch {module}.")
        target = self._folder.target(path, ".onnx", seen)
        before, lines = signature(target), [x.strip() for x in inputs.splitlines() if x.strip()]
        named = {k.strip(): x for k, equals, x in (y.partition("=") for y in lines) if equals}
        options = {
            "module": module,
            "inputs": named if len(named) == len(lines) else lines,
            "arguments": dict(map(named_value, arguments.split())) or None,
            "weights": weights and str(self._folder.source(weights)),
            "python": declared.python,
        }
        made = self._folder.new_file(target.name)
        outcome = await self._call("from_torch", options=options, target=str(made))

        def adopt() -> None:
            hm.load(made).save(self._folder.target(path, ".onnx", before))
            self._workspace.open(target, recover=False)
            self._session.set_results_aside()

        await self._session.in_turn(adopt)
        return outcome

    async def to_torch(self, path: str, seen: str, compare: bool) -> Any:
        target = self._folder.target(path, ".py", seen, [".npz"])
        python = self._session.declared.python
        return await self._call("to_torch", target=str(target), compare=compare, python=python)

    async def engine(self, path: str, seen: str, ranges: str) -> Any:
        target = self._folder.target(path, ".engine", seen, [".graph.json", ".profile.json"])
        built = await self._call("engine", target=str(target), ranges=_sizes(ranges))
        return {"files": [self._folder.name_of(Path(x)) for x in built["files"]]}

    async def profile(self, options: Data) -> int:
        """Returns the new run's number."""
        target, profiles = self._folder.new_file("profile.json"), self._session.profiles
        await self._call(
            "profile",
            options=_only("profile", options),
            target=str(target),
            name=self._workspace.name,
        )
        profiles.append(await self._session.in_turn(hm.Profile.load, target))
        return len(profiles) - 1

    async def compare(self, other: Data | None, tolerance: float) -> Any:
        other = other or self._session.other
        path = self._folder.source(other)
        found = await self._call("compare", other=str(path), name=path.name, tolerance=tolerance)
        self._session.other = other
        self._session.comparison = found | {"revision": self._revision, "lineage": self._lineage}
        return self._session.comparison

    async def inspect(self) -> Any:
        return await self._call("inspect", labels=self._labels())

    async def tensor(self, value: Data, sample: int, page: int, scale: Any) -> Any:
        return await self._call("tensor", value=value, sample=sample, page=page, scale=scale)

    async def save_tensor(self, value: Data) -> Data:
        target = self._folder.new_file("tensor.npy")
        await self._call("save_tensor", value=value, target=str(target))
        return self._folder.grant(target)

    async def weights(self) -> Any:
        return await self._call("weights")

    async def saliency(self, target: int | None, steps: int, sample: int) -> Any:
        return await self._call("saliency", target=target, steps=steps, sample=sample)

    async def inject(self, value: Data, options: Data) -> Any:
        options = _only("inject", options) | {"labels": self._labels()}
        return await self._call("inject", value=value, options=options)

    async def pipeline(self, page: int) -> Any:
        self._need_pipeline()
        return await self._call("pipeline", page=page)

    async def pace(self, step_ms: float | None) -> Any:
        self._need_pipeline()
        if step_ms is not None and not step_ms > 0:
            raise Error("A step's time must be above 0 milliseconds.")
        return await self._call("pace", step_ms=step_ms)
