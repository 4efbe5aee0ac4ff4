"""Rewrites a function's syntax tree so that its conditions may be DataNodes.

Branches stay in line, so that scoping, line numbers and Python's conditions work as they did:

    if a:                       c = frame.conditional(lambda: (x,))
        x = 1                   with c:
    elif b:                         if c.open and c.takes(a): x = 1
        return x                with c:
                                    if c.open and c.takes(b): return frame.leave(load(x))
                                with c:
                                    if c.open and c.takes(True): pass
                                if c.finish(): return frame.result()
"""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

RUNTIME = "_headrace_"  # a free variable, by which rewritten code is known
_FRAME = "_headrace_frame"
_FUNCTIONS = ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda
_LOOPS = ast.For, ast.While
Function = ast.FunctionDef | ast.Lambda


def _parsed(template: str, at: ast.AST, *parts: ast.expr) -> Any:
    """The statement `template` on the first line of `at`, with `parts` for `_0`, `_1` and so on."""
    filled = {f"_{index}": part for index, part in enumerate(parts)}

    class Fill(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return filled.get(node.id, node)

    (statement,) = ast.parse(template).body
    for node in ast.walk(statement):
        ast.copy_location(node, at)
        # A method call is put on the line where it ends.
        if getattr(node, "end_lineno", None) != getattr(node, "lineno", None):
            vars(node).update(
                end_lineno=vars(node)["lineno"], end_col_offset=vars(node)["col_offset"]
            )
    return Fill().visit(statement)


def _call(name: str, at: ast.AST, *arguments: ast.expr) -> ast.expr:
    places = ", ".join(f"_{index}" for index in range(len(arguments)))
    call: ast.expr = _parsed(f"{name}({places})", at, *arguments).value
    return call


def _lazy(body: ast.expr) -> ast.expr:
    function: ast.expr = _parsed("lambda: _0", body, body).value
    return function


def _walk(nodes: Iterable[ast.AST], opaque: tuple[type, ...] = ()) -> Iterator[ast.AST]:
    """All nodes of the same scope, but not what is inside those of the `opaque` types."""
    for node in nodes:
        yield node
        if isinstance(node, ast.comprehension):
            yield from _walk([node.iter, *node.ifs], opaque)
        elif not isinstance(node, (*_FUNCTIONS, ast.ClassDef, *opaque)):
            yield from _walk(ast.iter_child_nodes(node), opaque)


def _assigned(nodes: Iterable[ast.AST]) -> list[str]:
    names: list[str | None] = []
    for node in _walk(nodes):
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.append(node.id)
        elif isinstance(node, (ast.FunctionDef, ast.ClassDef, ast.MatchAs, ast.MatchStar)):
            names.append(node.name)
    return list(dict.fromkeys(filter(None, names)))


def _can_wait(nodes: Sequence[ast.expr]) -> bool:
    """Whether these mean the same inside a lambda."""
    bound = ast.NamedExpr, ast.Yield, ast.YieldFrom, ast.Await
    return not any(isinstance(node, bound) for node in _walk(nodes))


def _without_continue(block: list[ast.stmt], flag: str) -> tuple[list[ast.stmt], bool]:
    """Make `continue` set `flag`, which guards what follows. Also says whether there was one."""
    for index, statement in enumerate(block):
        if isinstance(statement, ast.Continue):
            return [*block[:index], _parsed(f"{flag} = True", statement)], True
        if _replace_continue_in(statement, flag):
            return [*block[: index + 1], *_unless(flag, block[index + 1 :], statement)], True
    return block, False


def _unless(flag: str, block: list[ast.stmt], at: ast.AST) -> list[ast.stmt]:
    guard = _parsed(f"if {flag}: pass", at)
    guard.orelse = _without_continue(block, flag)[0]
    return [guard] if block else []


def _replace_continue_in(statement: Any, flag: str) -> bool:
    if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
        return False
    found = False
    clauses = [*getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    blocks = [(statement, "orelse"), (statement, "finalbody")]
    blocks += [(one, "body") for one in [statement, *clauses] if not isinstance(one, _LOOPS)]
    for owner, field in blocks:
        block, had = _without_continue(getattr(owner, field, []), flag)
        if had:
            found = True
            setattr(owner, field, block)
            if field == "body" and isinstance(owner, (ast.Try, ast.TryStar)):
                owner.orelse = _unless(flag, owner.orelse, owner)
    return found


class _Rewriter(ast.NodeTransformer):
    """Rewrites the body of one function."""

    def __init__(self, function: Function, owner: str, outer: _Rewriter | None) -> None:
        body = function.body if isinstance(function.body, list) else [function.body]
        conditionals = [node for node in _walk(body) if isinstance(node, ast.If)]
        parameters = [*function.args.posonlyargs, *function.args.args]
        self._owner = owner  # the innermost class
        self._self = parameters[0].arg if parameters else None
        self._framed = bool(conditionals)
        self._merged: set[str] = {*_assigned(conditionals), *(outer._merged if outer else ())}
        self._numbers = itertools.count()
        self._depth = 0  # of `if`s
        self._in_loop: list[str] = []  # the conditionals between the innermost loop and here

    def rewrite(self, function: Function) -> None:
        if isinstance(function, ast.Lambda):
            function.body = self.visit(function.body)
            return
        documented = ast.get_docstring(function, clean=False) is not None
        body = self._block(function.body[documented:])
        if self._framed:
            frame = _parsed(f"with {RUNTIME}.Frame() as {_FRAME}: pass", function.body[0])
            frame.body = [*body, _parsed(f"return {_FRAME}.leave(None)", function.body[-1])]
            body = [frame]
        function.body[documented:] = [_parsed(RUNTIME, function.body[0]), *body]

    def _block(self, block: Sequence[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(list(block), [])
        self.generic_visit(module)
        return module.body

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        if not any(ast.unparse(one).endswith("do_not_convert") for one in node.decorator_list):
            _Rewriter(node, self._owner, self).rewrite(node)
        return node

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        _Rewriter(node, self._owner, self).rewrite(node)
        return node

    def visit_AsyncFunctionDef(self, node: ast.AST) -> ast.AST:
        return node

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        outer, self._owner = self._owner, node.name
        for statement in node.body:
            if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
                self.visit(statement)
        self._owner = outer
        return node

    def visit_match_case(self, node: ast.match_case) -> ast.AST:
        node.body = self._block(node.body)  # a pattern must keep its plain names
        return node

    def visit_If(self, node: ast.If) -> list[ast.stmt]:
        name = f"_headrace_if{next(self._numbers)}"
        variables = "".join(f"{variable}, " for variable in _assigned([node]))
        result = [_parsed(f"{name} = {_FRAME}.conditional(lambda: ({variables}))", node)]
        branches: list[tuple[ast.AST, ast.expr, list[ast.stmt]]] = [(node, node.test, node.body)]
        rest = node.orelse
        while len(rest) == 1 and isinstance(inner := rest[0], ast.If):
            branches.append((inner, inner.test, inner.body))
            rest = inner.orelse
        branches.append((node, _parsed("True", node).value, rest))
        self._depth += 1
        self._in_loop.append(name)
        for at, test, body in branches:
            template = f"with {name}:\n if {name}.open and {name}.takes(_0): pass"
            result.append(_parsed(template, at, self.visit(test)))
            result[-1].body[0].body += self._block(body)
        self._in_loop.pop()
        self._depth -= 1
        return [*result, _parsed(f"if {name}.finish(): return {_FRAME}.result()", node)]

    def visit_For(self, node: ast.For | ast.While) -> ast.AST:
        flag = f"_headrace_skip{next(self._numbers)}"
        body, found = _without_continue(node.body, flag) if self._framed else (node.body, False)
        body = [_parsed(f"{flag} = False", node), *body] if found else body
        node.body = []
        self.generic_visit(node)
        outer, self._in_loop = self._in_loop, []
        node.body = self._block(body)
        self._in_loop = outer
        return node

    def visit_While(self, node: ast.While) -> ast.AST:
        return self.visit_For(node)

    def visit_Break(self, node: ast.Break) -> list[ast.stmt]:
        return [*(_parsed(f"{name}.check_break()", node) for name in self._in_loop), node]

    def visit_Return(self, node: ast.Return) -> ast.AST:
        self.generic_visit(node)
        if self._framed:
            node.value = _call(f"{_FRAME}.leave", node, node.value or _parsed("None", node).value)
        return node

    def visit_Name(self, node: ast.Name) -> ast.AST:
        checked = isinstance(node.ctx, ast.Load) and node.id in self._merged
        return _call(f"{RUNTIME}.load", node, node) if checked else node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not self._depth or isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        name, owner = node.attr, self._owner.lstrip("_")
        if owner and name.startswith("__") and not name.endswith("__"):
            name = f"_{owner}{name}"
        template = f"{_FRAME}.attribute(_0, {name!r}, {ast.unparse(node)!r})"
        node.value = _parsed(template, node, self.visit(node.value)).value
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.AST:
        if not self._depth or isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        template = f"{_FRAME}.items(_0, {ast.unparse(node.value)!r})"
        self.generic_visit(node)
        node.value = _parsed(template, node, node.value).value
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        is_super = isinstance(node.func, ast.Name) and node.func.id == "super"
        if is_super and not node.args and self._self:  # it may end up in a lambda
            return _parsed(f"super(__class__, {self._self})", node).value  # type: ignore[no-any-return]
        node.func = _call(f"{RUNTIME}.converted", node.func, node.func)
        return node

    def visit_IfExp(self, node: ast.IfExp) -> ast.AST:
        self.generic_visit(node)
        if not _can_wait([node.body, node.orelse]):
            return node
        return _call(f"{RUNTIME}.choose", node, node.test, _lazy(node.body), _lazy(node.orelse))

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        self.generic_visit(node)
        if not _can_wait(node.values[1:]):
            return node
        name = f"{RUNTIME}.{'both' if isinstance(node.op, ast.And) else 'either'}"
        *others, result = node.values
        for left in reversed(others):
            result = _call(name, left, left, _lazy(result))
        return result

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        is_not = isinstance(node.op, ast.Not)
        return _call(f"{RUNTIME}.negate", node, node.operand) if is_not else node


def rewrite(function: Function, owner: str) -> None:
    """Change `function`, which lies inside the class named `owner` if that is not empty."""
    _Rewriter(function, owner, None).rewrite(function)
