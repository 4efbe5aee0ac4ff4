"""Compiles a function's code again, from its rewritten source."""

from __future__ import annotations
import __future__

import ast
import copy
import functools
import linecache
from collections.abc import Iterator
from types import CodeType
from typing import Any

from headrace._graph.conditionals.rewrite import RUNTIME, Function, rewrite


def _functions(node: ast.AST, owner: str) -> Iterator[tuple[Function, str]]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, (ast.FunctionDef, ast.Lambda)):
            yield child, owner
        yield from _functions(child, child.name if isinstance(child, ast.ClassDef) else owner)


@functools.lru_cache(maxsize=16)
def _definitions(text: str) -> list[tuple[Function, str]]:
    """Each function of a file, with its innermost class. Outer ones come first."""
    try:
        return list(_functions(ast.parse(text), ""))
    except (SyntaxError, ValueError):
        return []


def _is_source_of(code: CodeType, function: Function) -> bool:
    positional = [*function.args.posonlyargs, *function.args.args]
    if len(positional) != code.co_argcount:
        return False
    if isinstance(function, ast.FunctionDef):
        line = min([function.lineno, *(node.lineno for node in function.decorator_list)])
        return (function.name, line) == (code.co_name, code.co_firstlineno)
    if (code.co_name, code.co_firstlineno) != ("<lambda>", function.lineno):
        return False
    # A line may have several lambdas, so look at where the instructions came from.
    body: Any = function.body
    begin, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [((a, c), (b, d)) for a, b, c, d in code.co_positions() if d and c != d]
    return bool(spans) and all(begin <= first and last <= end for first, last in spans)


def _inner(code: CodeType) -> CodeType:
    return [constant for constant in code.co_consts if isinstance(constant, CodeType)][-1]


def _renamed(code: CodeType, old: str, new: str) -> CodeType:
    constants = [_renamed(c, old, new) if isinstance(c, CodeType) else c for c in code.co_consts]
    name = new + code.co_qualname.removeprefix(old)
    return code.replace(co_qualname=name, co_consts=tuple(constants))


def recompile(code: CodeType, namespace: dict[str, Any]) -> CodeType | None:
    """None if there is no source. The result has `RUNTIME` among its free variables."""
    text = "".join(linecache.getlines(code.co_filename, namespace))
    found = [(one, owner) for one, owner in _definitions(text) if _is_source_of(code, one)]
    if not found:
        return None
    function, owner = copy.deepcopy(found[-1])
    rewrite(function, owner)
    # The outer function keeps free variables free, and the class has private names mangled as
    # before. Its own name has more underscores, which mangling ignores, so that it hides nothing.
    free = ", ".join({RUNTIME, *code.co_freevars} - {"__class__"})
    module: Any = ast.parse(f"def outer({free}):\n class ___{owner}: pass")
    statement = function if isinstance(function, ast.FunctionDef) else ast.Expr(function)
    module.body[0].body[0].body = [statement]
    flags = code.co_flags & __future__.annotations.compiler_flag
    try:
        whole = compile(ast.fix_missing_locations(module), code.co_filename, "exec", flags, True)
    except SyntaxError:  # blocks are nested too deeply, or the file has changed
        return None
    result = _inner(_inner(_inner(whole)))
    while result.co_name != code.co_name:  # type parameters have a scope of their own
        result = _inner(result)
    return _renamed(result, result.co_qualname, code.co_qualname)
