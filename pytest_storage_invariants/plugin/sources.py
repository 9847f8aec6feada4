"""What names in Python source refer to, across modules, found without importing anything."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from ..core.syntax import Function
from ..runners.source_files import parse

_HOLD_NO_MARKERS = {*sys.stdlib_module_names, "pytest", "_pytest"}


@dataclass(frozen=True, eq=False)
class Module:
    path: Path
    tree: ast.AST
    """Empty if the file cannot be read."""


class Definition(NamedTuple):
    module: Module
    node: ast.AST
    """A module, a class, a function or an assigned value."""


def statements(scope: ast.AST) -> Iterator[ast.AST]:
    """The statements of a module or class, with those under its `if`, `try`, `with` and loops."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.stmt | ast.ExceptHandler):
            yield node
            if not isinstance(node, Function | ast.ClassDef):
                yield from statements(node)


class Sources:
    """A name may be bound in several branches, so a look-up gives a list of all that it finds."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._members: dict[tuple[ast.AST, str, bool], list[Definition]] = {}
        self._bindings_of = cache(_bindings_of)
        self.module = cache(lambda path: Module(path, parse(str(path))))

    def conftests(self, module: Module) -> list[Module]:
        """Those that apply to a test module, nearest first."""
        folders = [folder for folder in module.path.parents if folder.is_relative_to(self._root)]
        return [self.module(folder / "conftest.py") for folder in folders]

    def resolve(self, module: Module, node: ast.AST, *, installed: bool = False) -> list[Definition]:
        """What a plain or dotted name stands for. Installed packages are read only on request."""
        if isinstance(node, ast.Name):
            return self.member(Definition(module, module.tree), node.id, installed=installed)
        if not isinstance(node, ast.Attribute):
            return []
        owners = self.resolve(module, node.value, installed=installed)
        return [found for owner in owners for found in self.member(owner, node.attr, installed=installed)]

    def names(self, scope: Definition) -> list[str]:
        """Every name that a module or class binds, with those that `import *` brings from the project."""
        names: dict[str, None] = {}
        scopes = [scope]
        for each in scopes:
            names.update(dict.fromkeys(self._bindings_of(each.node)))
            scopes += [starred for starred in self._starred(each, installed=False) if starred not in scopes]
        return [name for name in names if name != "*"]

    def member(self, scope: Definition, name: str, *, installed: bool = False) -> list[Definition]:
        if not isinstance(scope.node, ast.Module | ast.ClassDef):
            return []
        key = (scope.node, name, installed)
        if key not in self._members:
            self._members[key] = []  # Modules may import each other.
            self._members[key] = list(self._find(scope, name, installed or _is_installed(scope.module.path)))
        return self._members[key]

    def _find(self, scope: Definition, name: str, installed: bool) -> Iterator[Definition]:
        module, bindings = scope.module, self._bindings_of(scope.node).get(name, [])
        for node, original in bindings:
            if isinstance(node, ast.Import):
                yield from self._whole(self._locate(module, original, 0), installed)
            elif isinstance(node, ast.ImportFrom):
                place = self._locate(module, node.module or "", node.level)
                owners = self._whole(place, installed)
                found = [
                    each for owner in owners for each in self.member(owner, original, installed=installed)
                ]
                yield from found or self._whole(place and place / original, installed)
            else:
                yield Definition(module, node)
        if not bindings and isinstance(scope.node, ast.Module):
            for starred in self._starred(scope, installed=installed):
                yield from self.member(starred, name, installed=installed)
            if module.path.name == "__init__.py":
                yield from self._whole(module.path.parent / name, installed)

    def _starred(self, scope: Definition, *, installed: bool) -> Iterator[Definition]:
        for node, _ in self._bindings_of(scope.node).get("*", []):
            if isinstance(node, ast.ImportFrom):
                yield from self._whole(self._locate(scope.module, node.module or "", node.level), installed)

    def _whole(self, place: Path | None, installed: bool) -> list[Definition]:
        """The module or package at a path that has no ending."""
        if place is None or not place.name or (_is_installed(place) and not installed):
            return []
        package, file = place / "__init__.py", Path(f"{place}.py")
        # A namespace package has no `__init__.py`, and so is an empty module.
        module = self.module(file if file.is_file() and not package.is_file() else package)
        return [Definition(module, module.tree)] if file.is_file() or place.is_dir() else []

    def _locate(self, importer: Module, name: str, level: int) -> Path | None:
        top, *rest = name.split(".")
        if level:
            parents = importer.path.parents
            return parents[level - 1].joinpath(top, *rest) if level <= len(parents) else None
        if top in _HOLD_NO_MARKERS:
            return None
        # pytest puts a test module's own folder on the path only if it gets as far as importing the module.
        own = next(folder for folder in importer.path.parents if not (folder / "__init__.py").exists())
        places = [own / top, *_importable(top), self._root / top]
        candidates = (place.joinpath(*rest) for place in places)
        return next((each for each in candidates if each.is_dir() or Path(f"{each}.py").is_file()), None)


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _importable(top: str) -> list[Path]:
    """Where Python would find a top-level name. Asking about such a name imports nothing."""
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return []
    if spec is None:
        return []
    if spec.submodule_search_locations:
        return list(map(Path, spec.submodule_search_locations))
    return [Path(spec.origin).with_suffix("")] if spec.origin else []


def _bindings_of(scope: ast.AST) -> dict[str, list[tuple[ast.AST, str]]]:
    bindings: dict[str, list[tuple[ast.AST, str]]] = {}
    for name, node, original in _bound(statements(scope)):
        bindings.setdefault(name, []).append((node, original))
    return bindings


def _bound(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, ast.AST, str]]:
    """Each name that these statements bind, with its value or import, and the name that is imported."""
    for node in nodes:
        if isinstance(node, Function | ast.ClassDef):
            yield node.name, node, ""
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((target.id, node.value, "") for target in targets if isinstance(target, ast.Name))
        elif isinstance(node, ast.ImportFrom):
            yield from ((alias.asname or alias.name, node, alias.name) for alias in node.names)
        elif isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, node, alias.name if alias.asname else top
