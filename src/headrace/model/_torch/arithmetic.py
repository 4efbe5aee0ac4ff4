"""Rules for elementwise operators and reductions."""

from __future__ import annotations

import functools

from headrace.model._core import schemas, types
from headrace.model._torch.call import RULES, Call, Refusal, number, rule, torch_type

_SAME = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Erf Exp Expm1 Floor IsNaN Log
    Log1p Reciprocal Round Sigmoid Sign Sin Sinh Sqrt Tan Tanh"""
_INFIX = {
    "Add": "+",
    "Sub": "-",
    "Mul": "*",
    "And": "&",
    "Or": "|",
    "Xor": "^",
    "Equal": "==",
    "Less": "<",
    "LessOrEqual": "<=",
    "Greater": ">",
    "GreaterOrEqual": ">=",
    "BitwiseAnd": "&",
    "BitwiseOr": "|",
    "BitwiseXor": "^",
}
_REDUCERS = {
    "Sum": "sum",
    "Mean": "mean",
    "Max": "amax",
    "Min": "amin",
    "Prod": "prod",
    "LogSumExp": "logsumexp",
}
_COMPOSED = {
    "L1": ("{}.abs()", "{}"),
    "L2": ("{}.square()", "{}.sqrt()"),
    "SumSquare": ("{}.square()", "{}"),
    "LogSum": ("{}", "{}.log()"),
}

RULES.update(dict.fromkeys(_SAME.split(), lambda n: f"torch.{n.node.op.lower()}({n[0]})"))
RULES.update(dict.fromkeys(_INFIX, lambda n: f"{n.operand(0)} {_INFIX[n.node.op]} {n.operand(1)}"))
RULES.update(
    dict.fromkeys(
        ("Relu", "Softplus", "Softsign", "Mish", "HardSwish"),
        lambda n: f"F.{n.node.op.lower()}({n[0]})",
    )
)
RULES.update(
    {
        "Identity": lambda n: n[0],
        "Neg": lambda n: f"-{n[0]}",
        "Not": lambda n: f"~{n[0]}",
        "BitwiseNot": lambda n: f"~{n[0]}",
        "Det": lambda n: f"torch.det({n[0]})",
        "Where": lambda n: f"torch.where({n[0]}, {n[1]}, {n[2]})",
        "Sum": lambda n: " + ".join(n.every()),
        "Mean": lambda n: f"({' + '.join(n.every())}) / {len(n.node.inputs)}",
        "Max": lambda n: functools.reduce("torch.maximum({}, {})".format, n.every()),
        "Min": lambda n: functools.reduce("torch.minimum({}, {})".format, n.every()),
        "Elu": lambda n: f"F.elu({n[0]}, {n.get('alpha')})",
        "Celu": lambda n: f"F.celu({n[0]}, {n.get('alpha')})",
        "Selu": lambda n: f"{n.get('gamma')} * F.elu({n[0]}, {n.get('alpha')})",
        "LeakyRelu": lambda n: f"F.leaky_relu({n[0]}, {n.get('alpha')})",
        "PRelu": lambda n: f"torch.where({n[0]} < 0, {n[0]} * {n[1]}, {n[0]})",
        "ThresholdedRelu": lambda n: f"F.threshold({n[0]}, {n.get('alpha')}, 0)",
        "HardSigmoid": lambda n: f"({n.get('alpha')} * {n[0]} + {n.get('beta')}).clamp(0, 1)",
        "Swish": lambda n: f"{n[0]} * torch.sigmoid({n.get('alpha')} * {n[0]})",
        "Shrink": lambda n: (
            f"torch.where({n[0]}.abs() > {n.get('lambd')}, "
            f"{n[0]} - {n[0]}.sign() * {n.get('bias')}, 0).to({n[0]}.dtype)"
        ),
        "Gelu": lambda n: (
            f"F.gelu({n[0]}, approximate={n.choice('approximate', 'none', 'tanh')!r})"
        ),
        "com.microsoft.Gelu": lambda n: f"F.gelu({n[0]})",
        "com.microsoft.BiasGelu": lambda n: f"F.gelu({n[0]} + {n[1]})",
        "com.microsoft.FastGelu": lambda n: f"F.gelu({' + '.join(n.every())}, approximate='tanh')",
        "com.microsoft.QuickGelu": lambda n: (
            f"{n[0]} * torch.sigmoid({n.get('alpha', 1.702)} * {n[0]})"
        ),
        "Softmax": lambda n: f"F.softmax({n[0]}, {n.get('axis')})",
        "LogSoftmax": lambda n: f"F.log_softmax({n[0]}, {n.get('axis')})",
        "Hardmax": lambda n: (
            f"torch.zeros_like({n[0]}).scatter({n.get('axis')}, "
            f"{n[0]}.argmax({n.get('axis')}, True), 1)"
        ),
        "LpNormalization": lambda n: f"F.normalize({n[0]}, {n.get('p')}, {n.get('axis')}, 1e-30)",
        "IsInf": lambda n: (
            f"({n[0]}.isposinf() & {n.flag('detect_positive')}) | "
            f"({n[0]}.isneginf() & {n.flag('detect_negative')})"
        ),
        "BitShift": lambda n: (
            f"{n[0]} {'<<' if n.choice('direction', 'LEFT', 'RIGHT') == 'LEFT' else '>>'} {n[1]}"
        ),
        "Mod": lambda n: f"torch.{'fmod' if n.flag('fmod') else 'remainder'}({n[0]}, {n[1]})",
        "Einsum": lambda n: (
            f"torch.einsum({str(n._raw('equation', ''))!r}, {', '.join(n.every())})"
        ),
    }
)


@rule("Div")
def _divide(n: Call) -> str:
    if n.is_float():
        return f"{n.operand(0)} / {n.operand(1)}"
    return f"torch.div({n[0]}, {n.operand(1)}, rounding_mode='trunc')"


@rule("Pow")
def _power(n: Call) -> str:
    power = f"{n[0]} ** {n.operand(1)}"
    return power if n.type(0).dtype == n.type(1).dtype else f"({power}).to({n[0]}.dtype)"


@rule("Clip")
def _clip(n: Call) -> str:
    if not n.has(1) and not n.has(2):
        return n[0]
    are_known = all(n.stored(i) is not None for i in (1, 2) if n.has(i))
    return f"{n[0]}.clamp({', '.join(n.scalar(i) if are_known else n[i] for i in (1, 2))})"


@rule("Cast", "CastLike")
def _cast(n: Call) -> str:
    n.ignore("saturate", "round_mode")  # for the types of 8 bits, which are refused
    if n.node.op == "CastLike":
        return f"{n[0]}.to({n[1]}.dtype)"
    return f"{n[0]}.to({torch_type(types.NAMES.get(n.get('to')))})"


@rule(*(f"Reduce{x}" for x in (*_REDUCERS, *_COMPOSED)))
def _reduce(n: Call) -> str:
    kind = n.node.op.removeprefix("Reduce")
    before, after = _COMPOSED.get(kind, ("{}", "{}"))
    method, x, keep = _REDUCERS.get(kind, "sum"), before.format(n[0]), n.flag("keepdims")
    axes, noop = n.known(1) if n.has(1) else n.get("axes"), n.flag("noop_with_empty_axes")
    if axes and method != "prod" and n.is_float() and 0 not in (n.type(0).shape or ()):
        return after.format(f"{x}.{method}({axes}, keepdim={keep})")
    listed = n.plain(1) if n.has(1) else axes
    result = after.format(f"reduce(torch.{method}, {x}, {listed}, {keep}{', True' * noop})")
    return result if after == "{}" or n.is_float() else f"{result}.to({n[0]}.dtype)"


@rule("ArgMax", "ArgMin")
def _arg(n: Call) -> str:
    axis = n.get("axis")
    call = f"{n.node.op.lower()}({axis}, keepdim={n.flag('keepdims')})"
    if n.flag("select_last_index"):
        return f"{n[0]}.shape[{axis}] - 1 - {n[0]}.flip({axis}).{call}"
    return f"{n[0]}.{call}"


@rule("CumSum")
def _cumsum(n: Call) -> str:
    return f"cumsum({n[0]}, {n.scalar(1)}, {n.flag('exclusive')}, {n.flag('reverse')})"


@rule("NonMaxSuppression")
def _suppress(n: Call) -> str:
    limits = ", ".join(n.scalar(i, default) for i, default in ((2, 0), (3, 0), (4, None)))
    return f"suppress({n[0]}, {n[1]}, {limits}, {n.flag('center_point_box')})"


@rule("TopK")
def _top_k(n: Call) -> str:
    n.ignore("sorted")
    n.results = 2
    return f"top_k({n[0]}, {n.scalar(1)}, {n.get('axis')}, {n.flag('largest')})"


@rule("QuantizeLinear", "DequantizeLinear")
def _quantize(n: Call) -> str:
    arguments = f"{n[0]}, {n[1]}, {n[2]}, {n.get('axis', 1)}"
    if n.node.op == "DequantizeLinear":
        return f"dequantize({arguments})"
    n.ignore("output_dtype", "saturate")
    return f"quantize({arguments}, {torch_type(n.type().dtype)})"


@rule(*(x for x in schemas.RANDOM if x.startswith("Random")))
def _random(n: Call) -> str:
    n.ignore("seed", "dtype")  # the generators differ in any case
    dtype, is_normal = torch_type(n.type().dtype), "Normal" in n.node.op
    name = "randn" if is_normal else "rand"
    draw = (
        f"torch.{name}_like({n[0]}"
        if n.has(0)
        else f"torch.{name}({n.get('shape')}, device=self.device"
    )
    low = n.get("mean" if is_normal else "low")
    scale = n.get("scale") if is_normal else number(n.get("high") - low)
    return f"{draw}, dtype={dtype})" + f" * {scale}" * bool(scale != 1) + f" + {low}" * bool(low)


@rule("Dropout")
def _dropout(n: Call) -> str:
    n.ignore(1, "seed")
    if n.has(2) and n.array(2).any():
        raise Refusal("training_mode")
    if not any(x in n.node.graph._readers for x in n.node.outputs[1:]):
        return n[0]
    n.results = 2
    return f"{n[0]}, torch.ones_like({n[0]}, dtype=torch.bool)"
