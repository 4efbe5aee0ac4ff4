"""Writes the type stubs of `fn` and its modules from the operators' signatures."""

from __future__ import annotations

import enum
import importlib
import subprocess
import sys
import textwrap
from pathlib import Path

from headrace._graph.calls import COMMON_ARGUMENTS
from headrace._graph.publish import operators_in
from headrace._operators.schema import REQUIRED, Operator

FOLDER = Path(__file__).parents[1] / "src" / "headrace" / "fn"
EXPORTED = {"external_source": "headrace._graph.external"}
HEADER = """\
# Written by `make stubs` from the operators' signatures. Do not edit.
from collections.abc import Sequence
from os import PathLike
from typing import Any, Literal

from numpy.typing import ArrayLike

from headrace.data_node import DataNode
from headrace.types import DALIDataType, DALIImageType, DALIInterpType
"""


def _default(value: object) -> str:
    if value is REQUIRED:
        return ""
    plain = isinstance(value, int | float | str | tuple | None) and not isinstance(value, enum.Enum)
    return f" = {value!r}" if plain else " = ..."


def _function(name: str, operator: Operator) -> str:
    inputs = [
        f"{p.name}: DataNode | ArrayLike" + (" | None = None" if p.default is None else "")
        for p in operator.inputs
        if p.kind is p.POSITIONAL_ONLY
    ]
    rest = [f"*{p.name}: DataNode | ArrayLike" for p in operator.inputs[len(inputs) :]]
    keywords = {key: (a.kind.public_type, a.default) for key, a in operator.arguments.items()}
    keywords |= {old: (keywords[new][0], None) for old, new in operator.renamed.items()}
    keywords |= dict.fromkeys(operator.ignored, ("object", None)) | COMMON_ARGUMENTS
    keywords["device"] = f"Literal{list(operator.devices)}", None
    # None stands for "not given", whatever the default.
    listed = [
        f"{key}: {kind}{'' if default is REQUIRED else ' | None'}{_default(default)}"
        for key, (kind, default) in keywords.items()
    ]
    result = {1: "DataNode"}.get(operator.outputs, "list[DataNode]")
    if callable(operator.outputs):
        result = "dict[str, DataNode]" if operator.named_by else "DataNode | Any"
    parameters = ", ".join([*inputs, *["/"] * bool(inputs), *(rest or ["*"]), *listed])
    doc = textwrap.indent(f'"""{operator.doc}\n"""', "    ")
    return f"def {name}({parameters}) -> {result}:\n{doc}\n"


def _tidy(text: str, path: Path) -> str:
    for command in (["check", "--quiet", "--fix-only"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--stdin-filename", str(path)]
        text = subprocess.run(ruff, input=text, capture_output=True, text=True, check=True).stdout
    return text


def stubs() -> dict[Path, str]:
    written = {}
    for source in sorted(FOLDER.glob("**/*.py")):
        parts = source.relative_to(FOLDER).with_suffix("").parts
        module = ".".join(["headrace.fn", *parts]).removesuffix(".__init__")
        operators = operators_in(module)
        exports = [
            f"from {EXPORTED.get(name, module)} import {name} as {name}\n"
            for name in importlib.import_module(module).__all__
            if name not in operators
        ]
        functions = [_function(name, operator) for name, operator in sorted(operators.items())]
        path = source.with_suffix(".pyi")
        written[path] = _tidy("\n".join([HEADER + "".join(exports), *functions]), path)
    return written


if __name__ == "__main__":
    stale = [
        path for path, text in stubs().items() if not path.exists() or path.read_text() != text
    ]
    if "--check" in sys.argv:
        sys.exit(f"{stale[0].name} is out of date. Run `make stubs`." if stale else 0)
    for path, text in stubs().items():
        path.write_text(text)
