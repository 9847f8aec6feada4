"""The source that decides which tests a module has and how they are marked, in whatever file it is."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ..core.syntax import Function
from .sources import Definition, Module, Sources


def reached_nodes(module: Module, sources: Sources) -> dict[Module, list[ast.AST]]:
    """By file: base classes, imported tests, decorators, ready-made markers and the fixtures that are used.

    Nothing that is only used inside a test is followed, because it cannot mark that test.
    """
    whole = Definition(module, module.tree)
    pending = [whole]
    for name in sources.names(whole):
        if name.lower().startswith("test") or name == "pytestmark":
            pending += sources.member(whole, name, installed=True)
    fixture_scopes = [whole, *(Definition(each, each.tree) for each in sources.conftests(module))]
    reached: dict[Module, list[ast.AST]] = {}
    seen: set[ast.AST] = set()
    while pending:
        owner, node = pending.pop()
        if node in seen or (isinstance(node, ast.Module) and owner is not module):
            continue
        seen.add(node)
        reached.setdefault(owner, []).append(node)
        if isinstance(node, ast.ClassDef):
            pending += _bases(Definition(owner, node), sources)
        elif isinstance(node, Function):
            for argument in [*node.args.args, *node.args.kwonlyargs]:
                nearest = next(filter(None, (sources.member(s, argument.arg) for s in fixture_scopes)), [])
                pending += [each for each in nearest if getattr(each.node, "decorator_list", None)]
        if found := sources.resolve(owner, node):
            pending += found
        else:
            pending += [Definition(owner, child) for child in _children(node)]
    return reached


def _children(node: ast.AST) -> Iterator[ast.AST]:
    if not isinstance(node, Function):
        yield from ast.iter_child_nodes(node)
        return
    yield from node.decorator_list
    if not node.name.startswith("test"):
        # A function that is no test may make a marker, or apply one.
        yield from (each.value for each in ast.walk(node) if isinstance(each, ast.Return) and each.value)


def _bases(class_: Definition, sources: Sources) -> list[Definition]:
    written = class_.node.bases if isinstance(class_.node, ast.ClassDef) else []
    names = [base.value if isinstance(base, ast.Subscript) else base for base in written]
    return [found for name in names for found in sources.resolve(class_.module, name, installed=True)]


def node_ids(
    scope: Definition, nodeid: str, sources: Sources, within: tuple[ast.AST, ...] = ()
) -> Iterator[str]:
    """The node ids of the tests in a module or class, with those that it imports or inherits."""
    if scope.node in within:
        return
    within = (*within, scope.node)
    for name in sources.names(scope):
        for member in sources.member(scope, name):
            if isinstance(member.node, ast.ClassDef):
                if member.module is scope.module or name.startswith("Test"):
                    yield from node_ids(member, f"{nodeid}::{name}", sources, within)
            elif isinstance(member.node, Function) and name.startswith("test"):
                yield f"{nodeid}::{name}"
    for base in _bases(scope, sources):
        yield from node_ids(base, nodeid, sources, within)
