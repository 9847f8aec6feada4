"""Recognises a function that keeps something for later tests, in which its work then does not run."""

from __future__ import annotations

import ast
import re

from ...core.syntax import Function

_MEMOISES = re.compile(r"(?i)cache|memo|once|lazy|singleton|reify")
_FILLS = ("setdefault", "update", "append", "extend", "add")


def keeps_state(function: Function) -> bool:
    """Return whether it is memoised, fills what a module or a class holds, or sets an attribute lazily."""
    nodes = list(ast.walk(function))
    if any(isinstance(node, ast.Global) for node in nodes):
        return True
    if any(_MEMOISES.search(ast.unparse(decorator)) for decorator in function.decorator_list):
        return True
    own = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Store)}
    own |= {it.arg for it in nodes if isinstance(it, ast.arg)} - {"cls"}
    asked = {name for node in nodes for question in _questions(node) for name in names_in(question)}
    for root, *attributes in filter(None, map(_filled, nodes)):
        if root not in own or (function.name != "__init__" and not asked.isdisjoint(attributes[:1])):
            return True
    return False


def names_in(tree: ast.AST) -> frozenset[str]:
    """Return the names and attributes in some code, and the texts that `getattr` could be given."""
    words = (getattr(node, field, None) for node in ast.walk(tree) for field in ("id", "attr", "value"))
    return frozenset(word for word in words if isinstance(word, str) and word.isidentifier())


def _questions(node: ast.AST) -> list[ast.AST]:
    """Return the parts of a node that may ask whether something has been kept already."""
    match node:
        case ast.If(test) | ast.IfExp(test):
            return [test]
        case ast.Try([first, *_], [_, *_]):
            return [first]
        case ast.BoolOp() | ast.Call(ast.Attribute(_, "get" | "setdefault") | ast.Name("getattr")):
            return [node]
    return []


def _filled(node: ast.AST) -> list[str]:
    """Return the path of the object into which a node stores, such as `self.rows`, or nothing."""
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return ast.unparse(node).partition("[")[0].split(".")
        case ast.Call(ast.Attribute(ast.Name() | ast.Attribute() as owner, method)) if method in _FILLS:
            return ast.unparse(owner).partition("[")[0].split(".")
    return []
