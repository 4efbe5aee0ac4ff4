"""Arithmetic in one execution of a node. A multiply-add is two, an elementwise function one."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

from headrace.model._core.graph import Node

Shapes = Sequence[tuple[int, ...] | None]

_MOVES = """Cast CastLike CenterCropPad Compress Concat ConcatFromSequence Constant ConstantOfShape
    DepthToSpace Dropout Expand EyeLike Flatten Gather GatherElements GatherND Identity If Loop
    NonZero OneHot Optional OptionalGetElement OptionalHasElement Pad Range Reshape ReverseSequence
    Scan Scatter ScatterElements ScatterND SequenceAt SequenceConstruct SequenceEmpty SequenceErase
    SequenceInsert SequenceLength Shape Size Slice SpaceToDepth Split SplitToSequence Squeeze
    TensorScatter Tile Transpose Trilu Unsqueeze RandomNormal RandomNormalLike RandomUniform
    RandomUniformLike"""
_ELEMENTWISE = """Abs Acos Acosh Add And Asin Asinh Atan Atanh BitShift BitwiseAnd BitwiseNot
    BitwiseOr BitwiseXor Ceil Celu Clip Cos Cosh CumSum Div Elu Equal Erf Exp FastGelu Floor Gelu
    Greater GreaterOrEqual HardSigmoid HardSwish IsInf IsNaN LeakyRelu Less LessOrEqual Log Mish
    Mod Mul Neg Not Or PRelu Pow QuickGelu Reciprocal Relu Resize Round Selu Shrink Sigmoid Sign Sin
    Sinh Softplus Softsign Sqrt Sub Swish Tan Tanh ThresholdedRelu Upsample Where Xor"""
_PER_OUTPUT = {
    **dict.fromkeys(_MOVES.split(), 0),
    **dict.fromkeys(_ELEMENTWISE.split(), 1),
    **dict.fromkeys(("BatchNormalization", "BiasGelu", "QuantizeLinear", "DequantizeLinear"), 2),
    **dict.fromkeys(("Softmax", "LogSoftmax", "LpNormalization", "RotaryEmbedding"), 3),
    **dict.fromkeys(("RMSNormalization", "SimplifiedLayerNormalization"), 4),
    **dict.fromkeys(("LayerNormalization", "InstanceNormalization", "GroupNormalization"), 7),
    "SkipLayerNormalization": 8,
}


def count(node: Node, inputs: Shapes, outputs: Shapes) -> int | None:
    """None for an operator with no rule. A shape is None for a value that is no tensor."""
    if _PER_OUTPUT.get(node.op) == 0:
        return 0
    try:
        return _count(node, [x or () for x in inputs], outputs[0] or ())
    except (IndexError, TypeError):  # an operator of another domain, with a standard one's name
        return None


def _count(node: Node, inputs: list[tuple[int, ...]], output: tuple[int, ...]) -> int | None:
    op, size, first = node.op, prod(output), inputs[0]
    bias = size * bool(node._input(2))
    if op in _PER_OUTPUT:
        return size * _PER_OUTPUT[op]
    if op in ("Sum", "Mean", "Min", "Max"):
        return size * (len(inputs) - 1)
    if op.startswith(("Reduce", "Global", "Arg")):
        return prod(first)
    if op in ("MaxPool", "AveragePool", "LpPool"):
        return size * int(prod(node._get("kernel_shape")))
    if op in ("Conv", "FusedConv"):
        return 2 * size * prod(inputs[1][1:]) + bias
    if op in ("ConvInteger", "QLinearConv"):
        return 2 * size * prod(inputs[1 if op == "ConvInteger" else 3][1:])
    if op == "ConvTranspose":
        return 2 * prod(first) * prod(inputs[1][1:]) + bias
    if op in ("Gemm", "FusedGemm"):
        return 2 * size * first[0 if node._get("transA") else 1] + bias
    if "MatMul" in op:
        return 2 * size * first[-2 if node._get("transA") else -1]
    if op in ("RNN", "GRU", "LSTM"):
        return 2 * prod(first[:2]) * (prod(inputs[1]) + prod(inputs[2]))
    if op == "Einsum" and len(inputs) <= 2:
        return len(inputs) * _einsum_steps(node._get("equation"), inputs)
    if op == "Attention" and node.domain:  # it projects its own input
        return 2 * prod(first[:-1]) * prod(inputs[1]) + 4 * size * first[1]
    if op in ("Attention", "MultiHeadAttention") and len(inputs[1]) in (3, 4):
        past = inputs[4][-2] if op == "Attention" and node._input(4) else 0
        return 2 * (prod(first) + size) * (inputs[1][-2] + past)
    return None


def _einsum_steps(equation: str, shapes: list[tuple[int, ...]]) -> int:
    sizes: dict[str | int, int] = {}
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    for term, shape in zip(terms, shapes, strict=False):
        before, _, after = term.partition("...")
        axes: list[str | int] = [*before, *range(len(before + after) - len(shape), 0), *after]
        for axis, size in zip(axes, shape, strict=False):
            sizes[axis] = max(size, sizes.get(axis, 0))
    return prod(sizes.values())
