"""Rules for operators that become layers of `torch.nn`, where their weights are constant."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from headrace.model._core.tensors import Array
from headrace.model._torch.call import RULES, Call, Refusal, rule

Readers = dict[str, Callable[[], Array]]

RULES.update(
    {
        "GlobalAveragePool": lambda n: f"{n[0]}.mean({list(range(2, n.rank()))}, keepdim=True)",
        "GlobalMaxPool": lambda n: f"{n[0]}.amax({list(range(2, n.rank()))}, keepdim=True)",
        "Attention": lambda n: (
            f"attention({n[0]}, {n[1]}, {n[2]}, {n[3]}, "
            f"[{n.get('q_num_heads')}, {n.get('kv_num_heads')}], "
            f"{n.flag('is_causal')}, {n.get('scale')})"
        ),
    }
)


def _weights(n: Call, *names: str) -> Readers | None:
    """The inputs from the second on, if those that are given are constant."""
    given = {name: i for i, name in enumerate(names, 1) if n.has(i)}
    if any(n.stored(i) is None for i in given.values()):
        return None
    return {name: functools.partial(n.array, i) for name, i in given.items()}


def _sizes(n: Call, i: int) -> list[Any]:
    n.rank(i)
    return list(n.type(i).shape or ())


def _options(**pairs: tuple[Any, Any]) -> str:
    """Each is a value and its default. Equal sizes are written once."""
    single = {
        k: (x[0] if isinstance(x, list) and len(set(x)) == 1 else x, y)
        for k, (x, y) in pairs.items()
    }
    return "".join(f", {name}={x}" for name, (x, default) in single.items() if x != default)


def _window(n: Call, rank: int) -> tuple[list[int], list[int], list[int]]:
    if not 1 <= rank <= 3:
        raise Refusal(f"{rank} axes of space")
    return (
        n.get("strides", [1] * rank),
        n.get("dilations", [1] * rank),
        n.get("pads", [0] * 2 * rank),
    )


def _padding(
    n: Call, kernel: Any, strides: list[int], dilations: list[int], pads: list[int]
) -> tuple[str, list[int] | None]:
    """The expression for the pads, and one side's if both are the same."""
    mode, half = n.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"), len(pads) // 2
    if mode.startswith("SAME"):
        return f"same_pads({n[0]}, {kernel}, {strides}, {dilations}, {mode == 'SAME_UPPER'})", None
    return str(pads), pads[:half] if pads[:half] == pads[half:] else None


@rule("Conv")
def _conv(n: Call) -> str:
    n.ignore("kernel_shape")
    sizes, groups, weights = _sizes(n, 1), n.get("group"), _weights(n, "weight", "bias")
    strides, dilations, pads = _window(n, rank := len(sizes) - 2)
    listed, even = _padding(
        n, sizes[2:] if weights else f"{n[1]}.shape[2:]", strides, dilations, pads
    )
    x = n[0] if even else f"pad_space({n[0]}, {listed})"
    options = _options(
        stride=(strides, 1), padding=(even or 0, 0), dilation=(dilations, 1), groups=(groups, 1)
    )
    if weights is None:
        return f"F.conv{rank}d({x}, {n[1]}, {n[2]}{options})"
    source = f"nn.Conv{rank}d({sizes[1] * groups}, {sizes[0]}{_options(kernel_size=(sizes[2:], 0))}"
    return f"{n.layer(source + options + ', bias=False' * (not n.has(2)), weights, 1, 2)}({x})"


@rule("ConvTranspose")
def _conv_transpose(n: Call) -> str:
    n.ignore("kernel_shape")
    n.choice("auto_pad", "NOTSET", "VALID")
    sizes, groups, weights = _sizes(n, 1), n.get("group"), _weights(n, "weight", "bias")
    strides, dilations, pads = _window(n, rank := len(sizes) - 2)
    even = pads[:rank] == pads[rank:]
    options = _options(
        stride=(strides, 1),
        padding=(pads[:rank] if even else 0, 0),
        output_padding=(n.get("output_padding", 0), 0),
        dilation=(dilations, 1),
        groups=(groups, 1),
    )
    if weights is None:
        result = f"F.conv_transpose{rank}d({n[0]}, {n[1]}, {n[2]}{options})"
    else:
        source = f"nn.ConvTranspose{rank}d({sizes[0]}, {sizes[1] * groups}"
        source += _options(kernel_size=(sizes[2:], 0))
        result = (
            f"{n.layer(source + options + ', bias=False' * (not n.has(2)), weights, 1, 2)}({n[0]})"
        )
    return result if even else f"pad_space({result}, {[-x for x in pads]})"


@rule("MaxPool", "AveragePool")
def _pool(n: Call) -> str:
    n.ignore("storage_order")  # of the indices, which are refused
    kernel, ceil, is_max = n.get("kernel_shape"), n.flag("ceil_mode"), n.node.op == "MaxPool"
    strides, dilations, pads = _window(n, rank := len(kernel))
    listed, even = _padding(n, kernel, strides, dilations, pads)
    counts = not is_max and n.flag("count_include_pad")
    if (
        even
        and set(dilations) == {1}
        and n.is_float()
        and all(2 * x <= y for x, y in zip(even, kernel, strict=True))
    ):
        options = _options(
            kernel_size=(kernel, 0), stride=(strides, 0), padding=(even, 0), ceil_mode=(ceil, False)
        )
        options += ", count_include_pad=False" * (not is_max and not counts and any(even))
        return f"F.{'max' if is_max else 'avg'}_pool{rank}d({n[0]}{options})"
    window = f"{n[0]}, {kernel}, {strides}, {dilations}, {listed}, {ceil}"
    return f"max_pool({window})" if is_max else f"average_pool({window}, count_pads={counts})"


def _linear(n: Call, weights: Readers, is_transposed: bool, *inputs: int) -> str:
    rows, columns = _sizes(n, 1)[:: -1 if is_transposed else 1]
    if not is_transposed:
        weights["weight"] = lambda: n.array(1).T
    source = f"nn.Linear({rows}, {columns}" + ", bias=False" * ("bias" not in weights)
    return f"{n.layer(source, weights, *inputs)}({n[0]})"


@rule("Gemm")
def _gemm(n: Call) -> str:
    alpha, beta, weights = n.get("alpha"), n.get("beta"), _weights(n, "weight", "bias")
    flip_a, flip_b = n.flag("transA"), n.flag("transB")
    is_plain = (alpha, beta, flip_a, n.rank(1)) == (1, 1, False, 2) and n.is_float()
    if weights and is_plain and (not n.has(2) or _sizes(n, 2) == [_sizes(n, 1)[not flip_b]]):
        return _linear(n, weights, flip_b, 1, 2)
    product = f"{n[0]}{'.mT' * flip_a} @ {n[1]}{'.mT' * flip_b}"
    product = product if alpha == 1 else f"{alpha} * ({product})"
    return product + f" + {f'{beta} * ' * (beta != 1)}{n[2]}" * n.has(2)


@rule("MatMul")
def _matmul(n: Call) -> str:
    weights, graph, output = _weights(n, "weight"), n.node.graph, n.node.outputs[0]
    if not weights or n.rank(1) != 2 or not n.is_float(1):
        return f"{n[0]} @ {n[1]}"
    readers = graph.consumers(output)
    if len(readers) == 1 and readers[0]._is("Add") and output not in graph._output_names:
        bias = n.document.constant(graph, readers[0].inputs[readers[0].inputs[0] == output])
        if bias is not None and list(bias.dims) == _sizes(n, 1)[1:]:
            n.absorbed, weights["bias"] = (
                readers[0],
                functools.partial(n.document.store.array, bias),
            )
    return _linear(n, weights, False, 1)


@rule("BatchNormalization")
def _batch_norm(n: Call) -> str:
    n.ignore("momentum")
    weights, rank = (
        _weights(n, "weight", "bias", "running_mean", "running_var"),
        len(n.type(0).shape or ()),
    )
    if weights is None or not 2 <= rank <= 5:
        return f"F.batch_norm({n[0]}, {n[3]}, {n[4]}, {n[1]}, {n[2]}, eps={n.get('epsilon')})"
    weights["num_batches_tracked"] = lambda: np.array(0)
    source = f"nn.BatchNorm{max(rank - 2, 1)}d({_sizes(n, 1)[0]}, eps={n.get('epsilon')}"
    return f"{n.layer(source, weights, 1, 2, 3, 4)}({n[0]})"


@rule("InstanceNormalization", "GroupNormalization")
def _group_norm(n: Call) -> str:
    n.ignore("stash_type")
    weights, groups, eps = _weights(n, "weight", "bias"), n.get("num_groups"), n.get("epsilon")
    if groups and n.document.opset() < 21:
        raise Refusal("the form of opset 18")
    if weights is None:
        return f"F.group_norm({n[0]}, {groups or f'{n[0]}.shape[1]'}, {n[1]}, {n[2]}, {eps})"
    channels = _sizes(n, 1)[0]
    source = f"nn.GroupNorm({groups or channels}, {channels}, eps={eps}"
    return f"{n.layer(source, weights, 1, 2)}({n[0]})"


@rule("LayerNormalization", "RMSNormalization")
def _layer_norm(n: Call) -> str:
    n.ignore("stash_type")
    axis, eps, weights = n.get("axis", -1), n.get("epsilon", 1e-5), _weights(n, "weight", "bias")
    kind, shape = n.node.op.removesuffix("Normalization"), n.type(0).shape
    if weights and shape and all(_sizes(n, i) == list(shape[axis:]) for i in (1, 2) if n.has(i)):
        source = f"nn.{kind}Norm({_sizes(n, 1)}, eps={eps}" + ", bias=False" * (
            kind == "Layer" and not n.has(2)
        )
        return f"{n.layer(source, weights, 1, 2)}({n[0]})"
    normal = f"F.{kind.lower()}_norm({n[0]}, {n[0]}.shape[{axis}:], eps={eps})"
    return f"{normal} * {n[1]}" + f" + {n[2]}" * n.has(2)


@rule("LRN")
def _lrn(n: Call) -> str:
    if not n.get("size") % 2:
        raise Refusal("an even size")
    figures = ", ".join(str(n.get(x)) for x in ("size", "alpha", "beta", "bias"))
    return f"F.local_response_norm({n[0]}, {figures})"


# Where each of PyTorch's gates lies among ONNX's.
_GATES = {"RNN": [0], "GRU": [1, 0, 2], "LSTM": [0, 2, 3, 1]}


@rule(*_GATES)
def _recurrent(n: Call) -> str:
    n.ignore("hidden_size")
    op, gates = n.node.op, _GATES[n.node.op]
    both = n.choice("direction", "forward", "bidirectional") == "bidirectional"
    if op == "GRU" and not n.flag("linear_before_reset"):
        raise Refusal("linear_before_reset=0")
    if not _weights(n, "W", "R", "B"):
        raise Refusal("weights that are not constant")
    usual = {"RNN": ["Tanh"], "GRU": ["Sigmoid", "Tanh"], "LSTM": ["Sigmoid", "Tanh", "Tanh"]}[op]
    if n.node._get("activations") in (usual, usual * 2):
        n.ignore("activations")

    def part(i: int, side: int, half: int) -> Array:
        array = np.split(n.array(i)[side], 2)[half] if i == 3 else n.array(i)[side]
        return np.concatenate([np.split(array, len(gates))[x] for x in gates])

    places = {"weight_ih": (1, 0), "weight_hh": (2, 0), "bias_ih": (3, 0), "bias_hh": (3, 1)}
    weights: Readers = {
        f"{name}_l0{'_reverse' * side}": functools.partial(part, i, side, half)
        for side in range(1 + both)
        for name, (i, half) in places.items()
        if n.has(i)
    }
    options = _options(bias=(n.has(3), True), bidirectional=(both, False))
    layer = n.layer(f"nn.{op}({_sizes(n, 1)[2]}, {_sizes(n, 2)[2]}{options}", weights, 1, 2, 3)
    n.results = 3 if op == "LSTM" else 2
    return f"recurrent({layer}, {n[0]}, {n[5]}{f', {n[6]}' if op == 'LSTM' else ''})"
