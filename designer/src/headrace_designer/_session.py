"""All that one server holds: what the user declared, the open model, and the results so far."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import secrets
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import headrace.model as hm
from headrace.model._running.runtime import library
from headrace.model._viewing import details
from headrace_designer import _drafts
from headrace_designer._drafts import Draft
from headrace_designer._errors import Data
from headrace_designer._folder import Folder
from headrace_designer._runner import Runner
from headrace_designer._workspace import Workspace

T = TypeVar("T")
_LAYERS, _TIMES = ".graph.json", ".profile.json"


@dataclasses.dataclass(frozen=True)
class Declared:
    """From the command line. It names all the code that the page can have run."""

    runtime: hm.Runtime
    pipeline: str | None
    arguments: list[str]
    torch: list[str]
    python: str | None
    settings: Path | None


class Session:
    def __init__(self, root: Path, declared: Declared) -> None:
        home = _drafts.home()
        self._scratch = Draft.new(home)
        self.declared, self.folder = declared, Folder(root, self._scratch.folder)
        self.workspace = Workspace(self.folder, home)
        self.runner, self.checker = Runner(), Runner()
        self.seed = secrets.randbelow(2**31)  # for a pipeline that has none
        self.first_inputs: Data = {"files": [], "labels": None}
        self.starts_on_pipeline = False
        self.profiles: list[hm.Profile] = []
        self._earlier_profiles = 0  # how many are of models that were open before this one
        self.comparison: Data | None = None
        self.other: Data = {}  # the model that was last compared with
        self.clipboard: Path | None = None
        self._thread = ThreadPoolExecutor(1, "model")

    async def in_turn(self, work: Callable[..., T], *arguments: Any, **options: Any) -> T:
        """The model is touched on one thread alone."""
        call = functools.partial(work, *arguments, **options)
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)

    async def close(self) -> None:
        await asyncio.gather(self.runner.close(), self.checker.close())
        self._thread.shutdown()
        self.workspace.close()
        self._scratch.close()

    def warm_up(self) -> None:
        """What the page will need first, done while the browser starts."""
        library()
        self.workspace.model._inference.refresh()

    def open(self, path: Path | None, times: Path | None = None) -> None:
        """A model, or a TensorRT engine's layers with their `times`, by default from beside it."""
        if path and path.suffix.lower() == ".json":
            beside = path.resolve().with_name(path.name.removesuffix(_LAYERS) + _TIMES)
            times = times or (beside if beside.is_file() and self.folder.holds(beside) else None)
            engine = hm.read_engine(path, times)
            self.workspace.start(None, engine.model, path.name)
            self.set_results_aside()
            self.profiles += [engine.profile] if engine.profile else []
            return
        if path and self.folder.is_temporary(path):
            self.workspace.start(None, hm.load(path), path.name)
        else:
            self.workspace.open(path, recover=path is not None)
        self.set_results_aside()

    def set_results_aside(self) -> None:
        """For another model. The profiles stay, to be compared with its own."""
        self.comparison, self._earlier_profiles = None, len(self.profiles)

    def runs(self, first: int | None = None, second: int | None = None) -> Data:
        """One profile, by default the open model's last, or two with their comparison."""
        profiles, model = self.profiles, self.workspace.model
        data: Data = {"titles": [f"{x.time.median:.4g} ms, {x.model}" for x in profiles]}
        if first is None and len(profiles) > self._earlier_profiles:
            first = len(profiles) - 1
        chosen = [] if first is None else [x for x in (first, second) if x is not None]
        data["shown"] = [
            {
                "index": i,
                "profile": profiles[i].to_dict(),
                "places": details.places(model, (x.name for x in profiles[i].nodes)),
            }
            for i in chosen
        ]
        if len(chosen) == 2:
            data["comparison"] = hm.compare_profiles(*(profiles[i] for i in chosen)).to_dict()
        return data
