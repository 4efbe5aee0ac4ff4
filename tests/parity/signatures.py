"""What DALI's schemas say about how each operator is called, one line for each.

A line has the name, the devices, the least and most inputs, and the arguments. `!` marks what is
deprecated, `*` an argument that may differ between samples, and `?` one that is optional but has no
default. This file runs in DALI's interpreter too. To record the table again, run it there:

    $HEADRACE_DALI_PYTHON tests/parity/signatures.py > tests/parity/recorded/signatures.txt
"""

import ast
import sys
from typing import NamedTuple

_COMMON = {"bytes_per_sample_hint", "preserve"}
REQUIRED = "required"


class Argument(NamedTuple):
    default: object  # or REQUIRED, or None
    per_sample: bool
    deprecated: bool


class Signature(NamedTuple):
    devices: set[str]
    inputs: tuple[int, int]
    deprecated: bool
    arguments: dict[str, Argument]


def parse(text):
    table = {}
    for line in text.splitlines():
        name, devices, inputs, *words = line.split()
        arguments = {}
        for word in words:
            key, _, value = word.partition("=")
            default = ast.literal_eval(value) if value else None if "?" in key else REQUIRED
            arguments[key.rstrip("*!?")] = Argument(default, "*" in key, "!" in key)
        least, most = map(int, inputs.split("-"))
        table[name.rstrip("!")] = Signature(
            set(devices.split(",")), (least, most), "!" in name, arguments
        )
    return table


def _word(schema, name):
    word = name + "*" * schema.IsTensorArgument(name) + "!" * schema.IsDeprecatedArg(name)
    if not schema.IsArgumentOptional(name):
        return word
    if not schema.HasArgumentDefaultValue(name):
        return word + "?"
    default = ast.literal_eval(schema.GetArgumentDefaultValueString(name))
    return f"{word}={default!r}".replace(" ", "")


def _lines(module, prefix=""):
    from nvidia.dali import backend

    for name, member in sorted(vars(module).items()):
        if name.startswith("_") or name in ("hidden", "plugin"):
            continue
        if getattr(member, "__name__", "") == f"{module.__name__}.{name}":
            yield from _lines(member, f"{prefix}{name}.")
        elif schema_name := getattr(member, "_schema_name", None):
            schema = backend.GetSchema(schema_name)
            if schema.IsDocHidden() or schema.IsInternal():
                continue
            devices = ",".join(sorted(schema.GetSupportedBackends())) or "cpu"
            words = [_word(schema, x) for x in sorted(set(schema.GetArgumentNames()) - _COMMON)]
            inputs = f"{schema.MinNumInput()}-{schema.MaxNumInput()}"
            yield " ".join([prefix + name + "!" * schema.IsDeprecated(), devices, inputs, *words])


if __name__ == "__main__":
    from nvidia.dali import fn

    sys.stdout.writelines(line + "\n" for line in _lines(fn))
