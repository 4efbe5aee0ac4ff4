"""Writes the operator reference from the operators' signatures and docstrings."""

from __future__ import annotations

import enum
import re
import sys
from pathlib import Path

from headrace._operators.arguments import Kind
from headrace._operators.schema import REQUIRED, Operator, all_operators

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"
HEADER = """\
# Operators

<!-- Written by `make stubs` from the operators' signatures. Do not edit. -->

Each is a function in `headrace.fn`, and a class in `headrace.ops`. Inputs go by position, and
arguments by keyword. An argument marked `*` may also be another operator's output, with a value for
each sample. `[type]` is one value or a list. All operators also take `name`, `device`, `preserve`
(run it even if no output needs it) and `bytes_per_sample_hint` (a hint that changes nothing).
For `fn.external_source`, see [your own data and code](custom.md).
"""


def _type(kind: Kind) -> str:
    text = kind.element.public_type.replace("str | PathLike[str]", "path").removeprefix("DALI")
    text = re.sub(r"Literal\[(.*)\]", lambda match: match[1].replace(", ", "|"), text)
    return f"[{text}]" if kind.vector else text


def _default(value: object) -> str:
    if value is REQUIRED:
        return ""
    return f" = {value.name if isinstance(value, enum.Enum) else repr(value)}"


def _signature(operator: Operator) -> str:
    parts = [
        f"{p.name}..." if p.kind is p.VAR_POSITIONAL else p.name + _default(p.default)
        for p in operator.inputs
    ]
    for name, (kind, default, _) in operator.arguments.items():
        parts.append(f"{name}{'*' * kind.per_sample}: {_type(kind)}{_default(default)}")
    lines = [f"fn.{operator.name}("]
    for part in (f"{part}," for part in parts):
        if len(lines[-1]) + len(part) >= 99:
            lines.append("   ")
        lines[-1] += part if lines[-1].endswith("(") else f" {part}"
    return "\n".join(lines).removesuffix(",") + ")"


def _entry(operator: Operator, same: Operator) -> str:
    if same is not operator:
        return f"### {operator.name}\n\nAnother name for {_link(same.name)}.\n"
    old = [f"`{name}` (now `{new}`)" for name, new in operator.renamed.items()]
    old += [f"`{name}` (no effect)" for name in operator.ignored]
    notes = f"\nDeprecated arguments: {', '.join(old)}.\n" if old else ""
    return f"### {operator.name}\n\n```text\n{_signature(operator)}\n```\n\n{operator.doc}\n{notes}"


def _link(name: str) -> str:
    return f"[{name}](#{name.replace('.', '')})"


def _successor(operator: Operator) -> str:
    name = operator.replaced_by.removeprefix("fn.")
    known = all_operators().get(name)
    return _link(name) if known and not known.replaced_by else f"`{name}`"


def page() -> str:
    public = [operator for name, operator in sorted(all_operators().items()) if name[0] != "_"]
    current = [operator for operator in public if not operator.replaced_by]
    first: dict[object, Operator] = {}
    for operator in sorted(current, key=lambda operator: "experimental" in operator.name):
        first.setdefault(operator.function, operator)
    deprecated = [f"| `{x.name}` | {_successor(x)} |" for x in public if x.replaced_by]
    return "\n".join(
        [
            HEADER,
            ",\n".join(_link(operator.name) for operator in current) + "\n",
            "## Reference\n",
            *(_entry(operator, first[operator.function]) for operator in current),
            "## Deprecated names\n\nThey work, with a warning.\n\n| Name | Use |\n| --- | --- |",
            *deprecated,
            "",
        ]
    )


if __name__ == "__main__":
    if "--check" not in sys.argv:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit(f"{PAGE.name} is out of date. Run `make stubs`.")
