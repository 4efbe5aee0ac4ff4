"""Adds what is newly public to the lists in tests/stored/surface/. It never takes a line away.

A line is an item, then what callers may rely on: `headrace.export(model) at=2 keyword optional`.
A promise holds while the item has all of that. Parts are named after the tests' markers.
"""

from __future__ import annotations

import argparse
import ast
import enum
import functools
import importlib
import inspect
import re
import sys
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import headrace

ROOT = Path(__file__).resolve().parents[1]
PACKAGE = Path(headrace.__file__).resolve().parent
LISTS = ROOT / "tests" / "stored" / "surface"
NEEDS = {
    "headrace.cluster": "ray",
    "headrace.feed.keras": "tensorflow",
    "headrace.plugin.jax": "jax",
    "headrace.plugin.numba": "numba",
    "headrace.plugin.pytorch": "torch",
    "headrace.plugin.tf": "tensorflow",
}
PARTS = ["base", "designer", *sorted(set(NEEDS.values()))]
# Their operators' arguments come from the same declarations as `fn`'s.
MIRRORS = "headrace.ops.", "headrace.experimental.dynamic.", "headrace.experimental.eager."
# Only headrace makes these, and the model tools' reports, so their constructors are free to change.
RETURNED = {"BadSample", "DataNode", "Export", "Graph", "Model", "Node", "Predictor", "Profile"}
PROTOCOLS = re.compile(
    r"__(call|len|iter|next|[gs]etitem|contains|enter|exit|bool|int|float|index|fspath|neg|pos"
    r"|dlpack\w*|\w*array\w*|r?(add|sub|mul|truediv|floordiv|mod|pow|and|or|xor)|[lg][te])__"
)


def part_of(name: str) -> str:
    return next((part for key, part in NEEDS.items() if f"{name}.".startswith(f"{key}.")), "base")


def public_modules() -> Iterator[str]:
    for path in sorted(PACKAGE.rglob("*.py")):
        words = path.relative_to(PACKAGE.parent).with_suffix("").parts
        name = ".".join(words).removesuffix(".__init__")
        if "._" not in name:
            yield name


def is_ours(value: object) -> bool:
    return str(getattr(value, "__module__", "")).startswith("headrace")


def arguments(name: str, function: Any, skip: int = 0) -> Iterator[str]:
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return
    if parameters and parameters[0].kind is parameters[0].VAR_POSITIONAL:
        skip = 0
    for at, one in enumerate(parameters[skip:]):
        optional = "" if one.default is one.empty else " optional"
        if not one.name.startswith("_"):
            yield {
                one.POSITIONAL_ONLY: f"{name}({at}){optional}",
                one.POSITIONAL_OR_KEYWORD: f"{name}({one.name}) at={at} keyword{optional}",
                one.KEYWORD_ONLY: f"{name}({one.name}) keyword{optional}",
                one.VAR_POSITIONAL: f"{name}(*) optional",
                one.VAR_KEYWORD: f"{name}(**) optional",
            }[one.kind]


@functools.cache
def attributes(kind: type) -> set[str]:
    """What the class's own methods assign to `self`."""
    files = {x.__code__.co_filename for x in vars(kind).values() if inspect.isfunction(x)}
    return {
        node.attr
        for file in files
        if Path(file).resolve().is_relative_to(PACKAGE)
        for body in ast.parse(Path(file).read_text()).body
        if isinstance(body, ast.ClassDef) and body.name == kind.__name__
        for node in ast.walk(body)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and getattr(node.value, "id", "") == "self"
    }


def members(name: str, kind: type, protected: Container[str] = ()) -> Iterator[str]:
    keys: set[str] = set()
    for base in filter(is_ours, kind.__mro__):
        keys |= {*vars(base), *vars(base).get("__annotations__", ()), *attributes(base)}
    if issubclass(kind, enum.Enum):
        keys |= set(kind.__members__)
    elif not any(base.__name__ in {*RETURNED, "Report"} for base in kind.__mro__):
        yield from arguments(name, kind)
    for key in keys:
        if key.startswith("_") and not PROTOCOLS.fullmatch(key) and key not in protected:
            continue
        yield f"{name}.{key}"
        member = inspect.getattr_static(kind, key, None)
        if isinstance(member, property) and member.fset:
            yield f"{name}.{key}.setter"
        elif isinstance(member, staticmethod | classmethod):
            yield from arguments(f"{name}.{key}", getattr(kind, key))
        elif inspect.isfunction(member) and (key == "__call__" or not key.startswith("__")):
            yield from arguments(f"{name}.{key}", member, skip=1)


def names_in(module: ModuleType) -> Iterator[str]:
    from headrace._operators.schema import all_operators, find

    operators = {name.rpartition(".")[2].replace("_", "") for name in all_operators()}
    yield module.__name__
    for key in module.__all__:
        name = f"{module.__name__}.{key}"
        value = getattr(module, key)
        yield name
        if isinstance(value, ModuleType):
            if not hasattr(value, "__file__"):  # made at run time
                yield from names_in(value)
        elif name.startswith(MIRRORS) and key.lower().replace("_", "") in operators:
            continue
        elif isinstance(value, type):
            yield from members(name, value)
        elif inspect.isfunction(value):
            yield from arguments(name, value)
            if operator := find(name.removeprefix("headrace.fn.")):  # its old arguments work too
                for old in (*operator.renamed, *operator.ignored):
                    yield f"{name}({old}) keyword optional"


def underscored() -> Iterator[str]:
    """Names that look private, and that programs written for DALI use all the same."""
    from headrace.plugin import base_iterator

    if hasattr(importlib.import_module("headrace"), "__version__"):
        yield "headrace.__version__"
    name = f"{base_iterator.__name__}._DaliBaseIterator"
    documented = re.findall(r"`(_\w+)`", (ROOT / "docs" / "pytorch.md").read_text())
    yield name
    yield from members(name, base_iterator._DaliBaseIterator, documented)


def flags(name: str, parser: argparse.ArgumentParser) -> Iterator[str]:
    yield name
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for verb, inner in action.choices.items():
                yield from flags(f"{name}/{verb}", inner)
        elif action.help != argparse.SUPPRESS and action.dest != "help":
            takes = {0: "switch", "*": "value many", "+": "value many"}.get(action.nargs, "value")
            optional = not action.required or action.nargs in ("*", argparse.REMAINDER)
            for flag in action.option_strings or [positionals.index(action)]:
                yield f"{name}({flag}) {takes}" + " optional" * optional
                yield from (f"{name}({flag})={choice}" for choice in action.choices or ())


def commands(designer: bool) -> Iterator[str]:
    from headrace import cli

    for name in cli._COMMANDS:
        if (name == "design") == designer:
            yield from flags("command:headrace", cli._build_parser([name]))


def routes() -> Iterator[str]:
    from headrace.serve._server import grpc_routes, http

    service = mock.MagicMock(**{"limits.body": 1, "limits.queue": 1})
    for route in http.application(service).router.routes():
        if route.method not in ("*", "HEAD"):  # aiohttp adds a HEAD to each GET
            yield f"http:{route.method}:{route.resource.canonical}"
    with mock.patch.object(grpc_routes, "grpc") as grpc:
        grpc_routes.server(service)
    for call in grpc.method_handlers_generic_handler.call_args_list:
        yield from (f"grpc:{call.args[0]}/{method}" for method in call.args[1])


def variables() -> Iterator[str]:
    """Whole strings alone count, since a message may name a variable that nothing reads."""
    macros = (PACKAGE / "include" / "headrace" / "operator.h").read_text()
    for path in [*PACKAGE.rglob("*.py"), *(ROOT / "designer" / "src").rglob("*.py")]:
        for name in re.findall(r'"(HEADRACE_[A-Z0-9_]+)"', path.read_text()):
            if name not in macros:
                yield f"environment:{name}"


def surface(part: str) -> set[str]:
    if part == "designer":
        return {line for line in commands(designer=True) if "/design" in line}
    # MXNet needs an environment of its own, and its plugin's names do not need MXNet.
    sys.modules.setdefault("mxnet", mock.MagicMock(__spec__=mock.Mock()))
    found: set[str] = set()
    if part == "base":
        found.update(underscored(), commands(designer=False), routes(), variables())
    for name in public_modules():
        if part_of(name) == part:
            found.update(names_in(importlib.import_module(name)))
    return found


def broken(recorded: Iterable[str], found: Iterable[str]) -> list[str]:
    """The promises that no longer hold. A new argument that old calls lack is one too."""
    now = {item: traits for item, *traits in map(str.split, found)}
    before, faults = set(), []
    for item, *traits in map(str.split, recorded):
        before.add(item)
        if item not in now:
            faults.append(f"{item} is gone")
        elif lost := [trait for trait in traits if trait not in now[item]]:
            faults.append(f"{item} is no longer {' '.join(lost)}")
    for item in now.keys() - before:
        if item.endswith(")") and item.partition("(")[0] in before and "optional" not in now[item]:
            faults.append(f"{item} is new and required")
    return sorted(faults)


def update(path: Path, found: set[str], check: bool) -> list[str]:
    """Add the new lines, unless `check` is set or a promise is broken. Returns the complaints."""
    recorded = set(path.read_text().splitlines()) if path.exists() else set()
    if faults := broken(recorded, found):
        return ["These changes break users' programs. Keep the old form working too.", *faults]
    new = sorted(found - recorded)
    if new and check:
        return [
            "These are newly public. Make them private, or promise them for good with: "
            f"python tools/record_surface.py {path.stem}",
            *new,
        ]
    if new:
        path.write_text("".join(f"{line}\n" for line in sorted(recorded | found)))
    return []


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("--check", action="store_true", help="only compare")
    args = parser.parse_args()
    if complaints := update(LISTS / f"{args.part}.txt", surface(args.part), args.check):
        sys.exit("\n  ".join(complaints))


if __name__ == "__main__":
    main()
