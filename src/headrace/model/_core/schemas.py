"""What ONNX and ONNX Runtime say of each operator."""

from __future__ import annotations

import functools
from typing import Any

import onnx

from headrace.model._core.graph import Node, plain_domain

NEWEST = onnx.defs.onnx_opset_version()
_RANDOM = "Bernoulli Multinomial RandomNormal RandomNormalLike RandomUniform RandomUniformLike"
RANDOM = tuple(_RANDOM.split())


@functools.cache
def _of_runtime() -> dict[tuple[str, str], list[Any]]:
    from onnxruntime.capi import _pybind_state

    found: dict[tuple[str, str], list[Any]] = {}
    for schema in sorted(_pybind_state.get_all_operator_schema(), key=lambda x: x.since_version):
        found.setdefault((plain_domain(schema.domain), schema.name), []).append(schema)
    return found


@functools.lru_cache(4096)
def standard(domain: str, op: str, version: int) -> Any:
    try:
        return onnx.defs.get_schema(op, min(max(version, 0), 2**31 - 1), domain)
    except onnx.defs.SchemaError:
        return None


@functools.lru_cache(4096)
def find(domain: str, op: str, version: int) -> Any:
    """ONNX's schema, or else ONNX Runtime's in the same form, or None."""
    if (schema := standard(domain, op, version)) is not None:
        return schema
    older = [x for x in _of_runtime().get((domain, op), ()) if x.since_version <= version]
    return _translated(older[-1]) if older else None


def _translated(schema: Any) -> Any:
    kind = onnx.defs.OpSchema

    def formal(x: Any, name: str) -> Any:
        option = getattr(kind.FormalParameterOption, x.option.name)
        return kind.FormalParameter(
            x.name or name,
            x.typeStr,
            x.description,
            param_option=option,
            is_homogeneous=x.isHomogeneous,
        )

    return kind(
        schema.name,
        schema.domain,
        schema.since_version,
        schema.doc or "",
        inputs=[formal(x, "input") for x in schema.inputs],
        outputs=[formal(x, "output") for x in schema.outputs],
        type_constraints=[
            (x.type_param_str, list(x.allowed_type_strs), x.description)
            for x in schema.type_constraints
        ],
        attributes=[
            kind.Attribute(
                x.name, getattr(kind.AttrType, x.type.name), x.description, required=x.required
            )
            for x in schema.attributes.values()
        ],
    )


def every_operator() -> list[tuple[str, str]]:
    """Each one's domain and name."""
    return sorted({(x.domain, x.name) for x in onnx.defs.get_all_schemas()} | {*_of_runtime()})


def names(domain: str) -> list[str]:
    ours = [x.name for x in onnx.defs.get_all_schemas() if x.domain == domain]
    return ours or [name for x, name in _of_runtime() if x == domain]


@functools.lru_cache(4096)
def first_version(domain: str, op: str) -> int | None:
    return next((x for x in range(1, NEWEST + 1) if standard(domain, op, x) is not None), None)


@functools.cache
def newest_of_runtime() -> int:
    versions = (x[-1].since_version for (domain, _), x in _of_runtime().items() if not domain)
    return int(max(versions))


def formal_at(formals: list[Any], index: int) -> Any:
    """The formal input or output at `index`. The last may stand for any number."""
    return formals[min(index, len(formals) - 1)] if formals else None


def allowed(schema: Any, formal: Any) -> list[str]:
    for constraint in schema.type_constraints:
        if constraint.type_param_str == formal.type_str:
            return list(constraint.allowed_type_strs)
    return [formal.type_str]


def is_pure(node: Node) -> bool:
    """Whether it is known to give the same outputs for the same inputs."""
    if node.domain not in ("", "ai.onnx.ml", "com.microsoft") or node._is(*RANDOM):
        return False
    if "Dropout" in node.op or node.op in ("Sampling", "EPContext"):
        return False
    if first_version(node.domain, node.op) is None and (node.domain, node.op) not in _of_runtime():
        return False
    return all(is_pure(x) for graph in node.subgraphs.values() for x in graph._nodes.values())


def ir_version_for(opset: int) -> int:
    return int(next((x[1] for x in onnx.helper.VERSION_TABLE if x[2] >= opset), onnx.IR_VERSION))
