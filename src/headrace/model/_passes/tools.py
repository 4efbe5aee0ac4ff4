"""Users' own programs, run as a verb."""

from __future__ import annotations

import dataclasses
import os
import re
import sys
import tomllib
from pathlib import Path
from typing import Any

from headrace._errors import ArgumentError
from headrace._files import FilePath
from headrace.model._core import files, texts
from headrace.model._core.errors import ModelError, no_such, suggestion
from headrace.model._core.reports import Report
from headrace.model._editing.model import ModelRef, as_model
from headrace.model._passes.outcome import Outcome, conclude, need_use
from headrace.model._running import processes
from headrace.model._running.inputs import InputsRef
from headrace.model._running.runtime import Runtime

_VERSION = 1
_KEYS = "command", "description", "timeout"


@dataclasses.dataclass(frozen=True)
class Tool(Report):
    name: str
    command: list[str]
    description: str = ""
    timeout: float = 3600


def settings_file() -> Path:
    """Never one beside a model, which may have come from anywhere."""
    return Path(
        os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "headrace", "tools.toml"
    )


def tools(settings: FilePath | None = None) -> dict[str, Tool]:
    """The tools that `settings` declares. The default is `~/.config/headrace/tools.toml`."""
    path = settings_file() if settings is None else Path(settings)
    if settings is None and not path.exists():
        return {}

    def wrong(cause: str) -> ModelError:
        return ModelError(f"{str(path)!r}: {cause}")

    try:
        data = tomllib.loads(texts.read_text(path, "a settings file"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise wrong(
            f"it is not TOML: {error}. Use straight quotes, and single ones around backslashes."
        ) from None
    if data.get("version", _VERSION) != _VERSION:
        raise wrong(
            f"its version is {data['version']!r}, and {_VERSION} is known. Upgrade headrace."
        )
    if data.keys() - {"version", "tools"} or not isinstance(data.get("tools", {}), dict):
        raise wrong("it takes `version`, and a table [tools.NAME] for each tool.")
    found = {}
    for name, entry in data.get("tools", {}).items():
        if fault := _fault(entry):
            raise wrong(f"the tool {name!r} {fault}")
        folder = str(path.absolute().parent)
        command = [x.replace("{settings}", folder) for x in entry["command"]]
        found[name] = Tool(name, **(entry | {"command": command}))
    return found


def _fault(entry: Any) -> str:
    if not isinstance(entry, dict):
        return "must be a table."
    for key in entry.keys() - _KEYS:
        return f"has an unknown key {key!r}.{suggestion(key, _KEYS)}"
    command, timeout = entry.get("command"), entry.get("timeout", 1)
    if not isinstance(command, list) or not all(isinstance(x, str) for x in command):
        return (
            'needs a `command` that is a list of words, as in ["onnxsim", "{input}", "{output}"].'
        )
    if not any("{input}" in x for x in command):
        return "must have {input} in its command."
    if not isinstance(timeout, int | float) or not 0 < timeout < 1e7:
        return "needs a `timeout` in seconds."
    return (
        "" if isinstance(entry.get("description", ""), str) else "needs a `description` in quotes."
    )


def run_tool(
    model: ModelRef,
    name: str,
    *,
    settings: FilePath | None = None,
    compare: bool = True,
    inputs: InputsRef = None,
    runtime: Runtime | None = None,
) -> Outcome:
    """Run a declared tool on a copy. It writes `{output}`, or else changes `{input}`."""
    need_use(compare, inputs)
    known = tools(settings)
    if not known:
        raise ArgumentError(
            f"No tool is declared. Add one to {str(settings or settings_file())!r}."
        )
    if name not in known:
        raise no_such("tool", name, known)
    tool, before = known[name], as_model(model)._document
    with files.Scratch() as scratch:
        places = {x: os.path.join(scratch.folder, f"{x}.onnx") for x in ("input", "output")}
        files.save(before, places["input"])
        places["python"] = sys.executable
        command = [
            re.sub(r"\{(input|output|python)\}", lambda x: places[x[1]], x) for x in tool.command
        ]
        status, printed = processes.run(command, f"The tool {name!r}", tool.timeout)
        result = places["output" if any("{output}" in x for x in tool.command) else "input"]
        if status or not os.path.exists(result):
            ending = f"ended with status {status}" if status else "wrote no {output}"
            raise ModelError(f"The tool {name!r} {ending}.\n{printed}".strip())
        after = scratch.read(result, before)
    return conclude(before, after, {}, printed.splitlines(), compare, inputs, runtime)
