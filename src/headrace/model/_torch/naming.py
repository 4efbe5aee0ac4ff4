"""Python's names for a model's. Only letters, digits and underscores get through."""

from __future__ import annotations

import builtins
import keyword
import re
from collections.abc import Iterable

_OF_MODULE = """add_module apply bfloat16 buffers call_super_init children compile cpu cuda double
    dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter
    get_submodule half ipu load_state_dict modules mtia named_buffers named_children named_modules
    named_parameters parameters requires_grad set_extra_state set_submodule share_memory state_dict
    to to_empty train training type xpu zero_grad"""
OF_MODULE = (*_OF_MODULE.split(), "anchor", "device")
OF_FILE = (
    "self",
    "torch",
    "nn",
    "F",
    "np",
    "math",
    "Path",
    "Tensor",
    "Model",
    "load",
    *dir(builtins),
)


class Names:
    def __init__(self, reserved: Iterable[str]) -> None:
        self._taken, self._counts = {*reserved, *keyword.kwlist}, dict[str, int]()

    def take(self, wish: str, otherwise: str = "value") -> str:
        stem = re.sub(r"[^a-z0-9]+", "_", wish.lower())[-60:].strip("_")
        if not stem[:1].isalpha() or stem.startswith("register_"):
            stem = f"{otherwise}_{stem}".rstrip("_")
        name = stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 0) + 1
            name = f"{stem}{'_' * stem[-1].isdigit()}{self._counts[stem]}"
        self._taken.add(name)
        return name
