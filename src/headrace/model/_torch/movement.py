"""Rules for operators that make, move or pick elements, and for sequences."""

from __future__ import annotations

from headrace.model._core import tensors, types
from headrace.model._torch.call import RULES, Call, Refusal, number, rule, torch_type

_END = 2**31 - 1  # exporters write this, or more, for "to the end"
_HOW = {"none": None, "add": "sum", "mul": "prod", "max": "amax", "min": "amin"}

RULES.update(
    {
        "Size": lambda n: f"torch.tensor({n[0]}.numel(), device={n[0]}.device)",
        "Concat": lambda n: f"torch.cat([{', '.join(n.every())}], {n.get('axis')})",
        "Expand": lambda n: f"expand({n[0]}, {n.plain(1)})",
        "Tile": lambda n: f"{n[0]}.tile({n.plain(1)})",
        "NonZero": lambda n: f"{n[0]}.nonzero().T",
        "Trilu": lambda n: f"{n[0]}.{'triu' if n.flag('upper') else 'tril'}({n.scalar(1, 0)})",
        "OneHot": lambda n: f"one_hot({n[0]}, {n[1]}, {n[2]}, {n.get('axis')})",
        "GatherND": lambda n: f"gather_nd({n[0]}, {n[1]}, {n.get('batch_dims')})",
        "GatherElements": lambda n: (
            f"{n[0]}.gather({n.get('axis')}, wrap({n[1]}, {n[0]}.shape[{n.get('axis')}]))"
        ),
        "ScatterElements": lambda n: f"scatter({n[0]}, {n.get('axis')}, {n[1]}, {n[2]}, {_how(n)})",
        "ScatterND": lambda n: f"scatter_nd({n[0]}, {n[1]}, {n[2]}, {_how(n)})",
        "SpaceToDepth": lambda n: f"space_to_depth({n[0]}, {n.get('blocksize')})",
        "SequenceConstruct": lambda n: f"[{', '.join(n.every())}]",
        "SequenceAt": lambda n: f"{n[0]}[{n.scalar(1)}]",
        "SequenceInsert": lambda n: f"insert({n[0]}, {n[1]}, {n.scalar(2)})",
        "SequenceErase": lambda n: f"erase({n[0]}, {n.scalar(1, -1)})",
        "SequenceLength": lambda n: f"torch.tensor(len({n[0]}), device=self.device)",
        "SplitToSequence": lambda n: (
            f"split({n[0]}, {n.plain(1, 1)}, {n.get('axis')}, {n.flag('keepdims') or n.has(1)})"
        ),
        "ConcatFromSequence": lambda n: (
            f"torch.{'stack' if n.flag('new_axis') else 'cat'}({n[0]}, {n.get('axis')})"
        ),
        "OptionalGetElement": lambda n: n[0],
        "OptionalHasElement": lambda n: (
            f"torch.tensor({f'{n[0]} is not None' if n.has(0) else False}, device=self.device)"
        ),
    }
)


def _how(n: Call) -> str:
    return repr(_HOW[n.choice("reduction", *_HOW)])


@rule("SequenceEmpty", "Optional")
def _empty(n: Call) -> str:
    n.ignore("dtype", "type")
    return n[0] if n.node.op == "Optional" else "[]"


@rule("Shape")
def _shape(n: Call) -> str:
    start, end = n.get("start", 0), n.get("end")
    part = f"[{start}:{'' if end is None else end}]" * (start != 0 or end is not None)
    return f"torch.tensor({n[0]}.shape{part}, dtype=torch.int64, device={n[0]}.device)"


@rule("Reshape")
def _reshape(n: Call) -> str:
    known = n.known(1)
    if n.flag("allowzero") or (known is not None and 0 not in known):
        return f"{n[0]}.reshape({n.plain(1)})"
    return f"reshape({n[0]}, {n.plain(1)})"


@rule("Flatten")
def _flatten(n: Call) -> str:
    if n.get("axis") == 1 and len(n.type(0).shape or ()) > 1:
        return f"{n[0]}.flatten(1)"
    return f"flatten({n[0]}, {n.get('axis')})"


@rule("Transpose")
def _transpose(n: Call) -> str:
    return f"{n[0]}.permute({n.get('perm') or list(range(n.rank()))[::-1]})"


@rule("Squeeze")
def _squeeze(n: Call) -> str:
    return f"{n[0]}.squeeze({n.plain(1) if n.has(1) else ''})"


@rule("Unsqueeze")
def _unsqueeze(n: Call) -> str:
    known = n.known(1)
    if isinstance(known, int) or (known and len(known) == 1):
        return f"{n[0]}.unsqueeze({n.scalar(1)})"
    return f"unsqueeze({n[0]}, {n.plain(1)})"


def _subscript(parts: dict[int, str]) -> str:
    last = max(parts) if min(parts) >= 0 else -1
    items = [parts.get(i, ":") for i in range(min(*parts, 0), last + 1)]
    return f"[{'..., ' * (last < 0)}{', '.join(items)}]"


@rule("Slice")
def _slice(n: Call) -> str:
    starts, ends, axes, steps = known = [n.known(i) for i in range(1, 5)]
    if starts and not any(x is None and n.has(i) for i, x in enumerate(known, 1)):
        axes, steps = axes or range(len(starts)), steps or [1] * len(starts)
        if min(steps) > 0 and (min(axes) >= 0 or max(axes) < 0):
            parts = {
                axis: f"{start or ''}:{'' if end >= _END else end}" + f":{step}" * (step != 1)
                for axis, start, end, step in zip(axes, starts, ends, steps, strict=True)
            }
            return n[0] + _subscript(parts)
    return f"cut({n[0]}, {', '.join(n.plain(i) for i in range(1, 5))})"


@rule("Gather")
def _gather(n: Call) -> str:
    axis, table = n.get("axis"), n.stored(0)
    if n.type(1).shape == () and n.stored(1) is not None:
        return n[0] + _subscript({axis: n.scalar(1)})
    if table is not None and len(table.dims) == 2 and axis == 0 and n.is_float():
        rows, width = table.dims
        layer = n.layer(f"nn.Embedding({rows}, {width}", {"weight": lambda: n.array(0)}, 0)
        return f"{layer}(wrap({n[1]}, {rows}))"
    return f"gather({n[0]}, {n[1]}, {axis})"


@rule("Compress")
def _compress(n: Call) -> str:
    axis = n.get("axis")
    return f"gather({n[0]}{'.flatten()' * (axis is None)}, {n[1]}.nonzero()[:, 0], {axis or 0})"


@rule("Split")
def _split(n: Call) -> str:
    n.ignore("num_outputs")
    n.results, axis = len(n.node.outputs), n.get("axis")
    return (
        f"{n[0]}.split({n.plain(1)}, {axis})" if n.has(1) else f"{n[0]}.chunk({n.results}, {axis})"
    )


@rule("Pad")
def _pad(n: Call) -> str:
    mode = n.choice("mode", "constant", "reflect", "edge", "wrap")
    return f"pad({n[0]}, {n.plain(1)}, {mode!r}, {n.scalar(2, 0)}{f', {n.plain(3)}' * n.has(3)})"


@rule("ConstantOfShape")
def _filled(n: Call) -> str:
    tensor = n._raw("value", tensors.from_array([0.0]))
    array, dtype = n.document.store.array(tensor), torch_type(n.type().dtype)
    value = number(
        array.astype(float).item() if types.is_float(n.type().dtype) else array.item(), False
    )
    return f"torch.full({n.plain(0)}, {value}, dtype={dtype}, device=self.device)"


@rule("Range")
def _range(n: Call) -> str:
    n.ignore("stash_type")
    bounds = ", ".join(n.scalar(i) for i in range(3))
    return f"count({bounds}, {torch_type(n.type().dtype)}, self.device)"


@rule("DepthToSpace")
def _depth_to_space(n: Call) -> str:
    function = "depth_to_space" if n.choice("mode", "DCR", "CRD") == "DCR" else "F.pixel_shuffle"
    return f"{function}({n[0]}, {n.get('blocksize')})"


@rule("Resize")
def _resize(n: Call) -> str:
    n.ignore(1, "extrapolation_value")  # for tf_crop_and_resize
    mode, scales = n.choice("mode", "nearest", "linear", "cubic"), n.known(2)
    kinds = (
        "half_pixel",
        "asymmetric",
        "align_corners",
        "pytorch_half_pixel",
        "half_pixel_symmetric",
    )
    coordinates = n.choice("coordinate_transformation_mode", *kinds)
    rounding = n.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
    if mode != "cubic":
        n.ignore("exclude_outside")
    a, axes = n.get("cubic_coeff_a"), n.get("axes")
    if (
        scales
        and not axes
        and len(scales) == 4
        and scales[:2] == [1, 1]
        and all(x % 1 == 0 for x in scales)
    ):
        call = f"F.interpolate({n[0]}, scale_factor={scales[2:]}"
        if (mode, coordinates, rounding) == ("nearest", "asymmetric", "floor"):
            return f"{call})"
        if mode == "linear" and coordinates != "asymmetric" and n.is_float():
            return f"{call}, mode='bilinear', align_corners={coordinates == 'align_corners'})"
    how = f"{mode!r}, {coordinates!r}, {rounding!r}, {a}"
    return f"resize({n[0]}, {n.plain(2)}, {n.plain(3)}, {axes}, {how})"


@rule("GridSample")
def _grid_sample(n: Call) -> str:
    mode = n.choice("mode", "linear", "bilinear", "nearest", "cubic", "bicubic")
    padding = n.choice("padding_mode", "zeros", "border", "reflection")
    if n.rank() != 4 and (n.rank() != 5 or "cubic" in mode):
        raise Refusal(f"an input of rank {n.rank()}")
    mode = mode if mode == "nearest" else f"bi{mode.removeprefix('bi')}"
    return f"F.grid_sample({n[0]}, {n[1]}, {mode!r}, {padding!r}, {n.flag('align_corners')})"
