"""Resolves an expression of a source to the function, class or text that it names. Nothing is imported."""

from __future__ import annotations

import ast
import collections
import io
import itertools
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ..core.syntax import Function

_DEEPEST = 12
"""How many imports, assignments and base classes are followed. They may form a cycle."""
_COMMON_METHODS = frozenset(
    ("save", "create", "delete", "put", "run", "send", "start", "set", "post", "load", "filter", "handle")
).union(*map(dir, (dict, list, set, str, io.StringIO, sqlite3.Connection)))


@dataclass(eq=False)
class Scope:
    """A module, a class or a function. An instance is represented by its class."""

    node: ast.AST
    filename: str
    path: str
    """Its file, as sites name it."""
    parent: Scope | None = None
    name: str = ""
    """The qualified name. A module has none."""
    bound: dict[str, Binding] = field(default_factory=dict)
    star_imports: list[str] = field(default_factory=list)
    nodes: list[ast.AST] = field(default_factory=list)
    """All of its code, without that of the functions and classes inside it."""

    @property
    def site(self) -> str:
        return f"{self.path}:{self.name or '<module>'}"

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef)

    @property
    def is_function(self) -> bool:
        return isinstance(self.node, Function)


Binding = Scope | str | tuple[ast.expr, Scope]
"""A definition, the dotted name of an import, or an expression with the scope that it is written in."""
Value = Scope | str | ast.Constant | None
"""A definition, the dotted name of a package or a library's object, a text, or None if it is unknown."""


class Names:
    def __init__(self, trees: Mapping[tuple[str, str], ast.AST]) -> None:
        """`trees` has each file's syntax, by the file's name and the path that it is shown as."""
        self.scopes: list[Scope] = []
        self._modules: dict[str, Scope] = {}
        self._methods: dict[str, list[Scope]] = collections.defaultdict(list)
        self._known: dict[ast.AST, Value] = {}
        modules = [self._read(Scope(tree, *file)) for file, tree in trees.items()]
        packages = {_parts(it.path) for it in modules if it.path.endswith("__init__.py")}
        for module in sorted(modules, key=lambda it: it.path.count("/")):
            parts = _parts(module.path)
            # Any folder that is not a package may be on `sys.path`.
            for start in (at for at in range(len(parts)) if not at or parts[:at] not in packages):
                self._modules.setdefault(".".join(parts[start:]), module)

    def value(self, node: ast.AST, scope: Scope, depth: int = 0) -> Value:
        if node not in self._known and depth < _DEEPEST:
            self._known[node] = None
            self._known[node] = self._evaluate(node, scope, depth + 1)
        return self._known.get(node)

    def likely_method(self, node: ast.Attribute) -> Scope | None:
        """Guess the method that is called on an object of unknown class.

        The object must be named after the class, or the method's name must be rare and its class's alone.
        """
        holder = getattr(node.value, "attr", None) or getattr(node.value, "id", "")
        named = self._methods.get(f"{holder.rpartition('_')[2].lower()}.{node.attr}", [])
        found = named or ([] if node.attr in _COMMON_METHODS else self._methods.get(node.attr, []))
        return found[0] if len(found) == 1 else None

    def member(self, owner: Value, name: str, depth: int = 0) -> Value:
        if isinstance(owner, str):
            return self._modules.get(f"{owner}.{name}") or f"{owner}.{name}"
        if not isinstance(owner, Scope) or owner.is_function or depth > _DEEPEST:
            return None
        if not owner.is_class and (inner := self._modules.get(".".join((*_parts(owner.path), name)))):
            return inner
        if name in owner.bound:
            return self._follow(owner.bound[name], depth + 1)
        return self._inherited(owner, name, depth + 1)

    def _inherited(self, scope: Scope, name: str, depth: int) -> Value:
        bases = (self.value(base, scope.parent or scope, depth) for base in getattr(scope.node, "bases", ()))
        origins = itertools.chain(bases, map(self._modules.get, scope.star_imports))
        found = (self.member(origin, name, depth) for origin in origins if isinstance(origin, Scope))
        return next(filter(None, found), None)

    def _evaluate(self, node: ast.AST, scope: Scope, depth: int) -> Value:
        match node:
            case ast.Name(name):
                return self._look_up(name, scope, depth)
            case ast.Attribute(ast.Call(ast.Name("super")), name) if scope.parent:
                return self._inherited(scope.parent, name, depth)
            case ast.Attribute(owner, name):
                return self.member(self.value(owner, scope, depth), name, depth)
            case ast.Call(function):
                called = self.value(function, scope, depth)
                if not isinstance(called, Scope):
                    is_class = isinstance(called, str) and called.rpartition(".")[2][:1].isupper()
                    return called if is_class else None
                return called if called.is_class else self._follow(called.bound.get("return"), depth)
            case ast.Subscript(ast.Name("Optional" | "Annotated" | "Iterator"), inner):
                return self.value(inner, scope, depth)
            case (
                ast.Await(first)
                | ast.BinOp(first)
                | ast.Subscript(first)
                | ast.Tuple([first, *_])
                | ast.BoolOp(values=[*_, first])
            ):
                return self.value(first, scope, depth)
            case ast.Constant(str(text)):  # An annotation may be in quotes.
                return (text.isidentifier() and self._look_up(text, scope, depth)) or node
        return None

    def _look_up(self, name: str, scope: Scope, depth: int) -> Value:
        while scope.parent and name not in scope.bound:
            scope = scope.parent
            while scope.is_class and scope.parent:
                scope = scope.parent
        if name in scope.bound:
            return self._follow(scope.bound[name], depth)
        return self._inherited(scope, name, depth)

    def _follow(self, binding: Binding | None, depth: int) -> Value:
        if isinstance(binding, tuple):
            return self.value(*binding, depth)
        if isinstance(binding, str):
            module, _, name = binding.rpartition(".")
            if binding not in self._modules and module in self._modules:
                return self.member(self._modules[module], name, depth)
            return self._modules.get(binding, binding)
        return binding

    def _read(self, scope: Scope) -> Scope:
        self.scopes.append(scope)
        pending = collections.deque(ast.iter_child_nodes(scope.node))
        while pending:
            node = pending.popleft()
            if isinstance(node, Function | ast.ClassDef):
                name = f"{scope.name}.{node.name}".lstrip(".")
                inner = self._read(Scope(node, scope.filename, scope.path, scope, name))
                scope.bound[node.name] = inner
                if scope.is_class:
                    for prefix in ("", *(f"{word}." for word in _nicknames(scope.name))):
                        self._methods[prefix + node.name].append(inner)
            else:
                scope.nodes.append(node)
                _bind(node, scope)
                pending.extend(ast.iter_child_nodes(node))
        if returns := getattr(scope.node, "returns", None):
            scope.bound["return"] = (returns, scope)
        return scope


def _bind(node: ast.AST, scope: Scope) -> None:
    """Note the names that a node binds. A name keeps its first binding that is not None."""
    match node:
        case ast.Import(aliases):
            for alias in aliases:
                top = alias.name.partition(".")[0]
                scope.bound[alias.asname or top] = alias.name if alias.asname else top
        case ast.ImportFrom(module, aliases, level):
            package = PurePosixPath(scope.path).parts[:-level] if level else ()
            origin = ".".join(filter(None, (*package, module)))
            for alias in aliases:
                if alias.name == "*":
                    scope.star_imports.append(origin)
                else:
                    scope.bound[alias.asname or alias.name] = f"{origin}.{alias.name}".lstrip(".")
        case ast.arg("self" | "cls" as name) if scope.parent and scope.parent.is_class:
            scope.bound[name] = scope.parent
        case ast.arg(name, annotation):
            scope.bound.setdefault(name, (annotation or ast.Constant(None), scope.parent or scope))
        case ast.Assign(value=ast.Constant(None)):
            pass
        case ast.Return(ast.expr() as value) | ast.Yield(ast.expr() as value):
            scope.bound.setdefault("return", (value, scope))
        case (
            ast.Assign([target, *_], value)
            | ast.AnnAssign(target, value=ast.Constant(str()) as value)
            | ast.AnnAssign(target, value)
            | ast.withitem(value, ast.expr() as target)
        ):
            if isinstance(target, ast.Name):
                scope.bound.setdefault(target.id, (value, scope))
            elif isinstance(target, ast.Attribute) and getattr(target.value, "id", "") == "self":
                (scope.parent or scope).bound.setdefault(target.attr, (value, scope))


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(path.removesuffix(".py").removesuffix("__init__")).parts


def _nicknames(class_name: str) -> Iterator[str]:
    """Yield likely names of a variable with an instance: `repository` or `repo` for NoteRepository."""
    start = max((at for at, letter in enumerate(class_name) if letter.isupper()), default=0)
    word = class_name[start:].lower()
    yield from {word, word[:4], "db" if word in ("database", "b") else word}
