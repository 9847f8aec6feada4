"""The claims in a test file that pytest never listed, because it skipped itself or failed to import.

Its markers do not exist, so its source is read for them.
"""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path

from ..errors import BadInput
from ..ledger.evidence import Result
from ..ledger.files import shown
from ..ledger.registry import Claim, Registry
from ..ledger.statuses import Status
from .claims import MARKER, claims_by_name, junit_name, marker_arguments


def unlisted_results(
    path: Path, nodeid: str, status: Status, reason: str, registry: Registry
) -> list[Result]:
    """One result for the cells that the file's markers name, and one for each test that a pattern names."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):
        return []
    marked = list(dict.fromkeys(_Source(tree, path, registry).claims()))
    claiming = {nodeid: marked}
    for test in _tests(tree, nodeid):
        name = junit_name(test)
        claiming[test] = claims_by_name(name, [], registry) or claims_by_name(f"{name}[]", [], registry)
    return [
        Result(test, junit_name(test), tuple(claims), status, reason, kind="module")
        for test, claims in claiming.items()
        if claims
    ]


def _tests(scope: ast.Module | ast.ClassDef, nodeid: str) -> Iterator[str]:
    for node in scope.body:
        if isinstance(node, ast.ClassDef):
            yield from _tests(node, f"{nodeid}::{node.name}")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            yield f"{nodeid}::{node.name}"


class _Source:
    def __init__(self, tree: ast.Module, path: Path, registry: Registry) -> None:
        self._path = path
        self._registry = registry
        self._nodes = list(ast.walk(tree))
        self._texts = {
            n.value for n in self._nodes if isinstance(n, ast.Constant) and isinstance(n.value, str)
        }
        assignments = [node for node in tree.body if isinstance(node, ast.Assign)]
        self._names = {ast.unparse(target): node.value for node in assignments for target in node.targets}

    def claims(self) -> Iterator[Claim]:
        for node in self._nodes:
            if isinstance(node, ast.Call) and self._is_marker(node.func):
                keywords = {keyword.arg: keyword.value for keyword in node.keywords if keyword.arg}
                if arguments := marker_arguments(node.args, keywords):
                    yield from self._claims_of(arguments, node.lineno)
            for decorator in getattr(node, "decorator_list", ()):
                if invariant := self._wrapped_marker(decorator):
                    yield from self._possible_claims({"id": invariant}, computed={"subject", "level"})

    def _wrapped_marker(self, decorator: ast.expr) -> str | None:
        """The first argument of a decorator that may be the team's own name for the marker."""
        if isinstance(decorator, ast.Call) and decorator.args and not self._is_marker(decorator.func):
            first = self._resolved(decorator.args[0])
            if isinstance(first, ast.Constant) and "mark." not in ast.unparse(decorator.func):
                return str(first.value)
        return None

    def _is_marker(self, node: ast.expr) -> bool:
        node = self._resolved(node)
        if isinstance(node, ast.Name):
            return node.id == MARKER
        return isinstance(node, ast.Attribute) and node.attr == MARKER

    def _resolved(self, node: ast.expr) -> ast.expr:
        return self._names.get(node.id, node) if isinstance(node, ast.Name) else node

    def _claims_of(self, arguments: dict[str, ast.expr], line: int) -> Iterator[Claim]:
        nodes = {name: self._resolved(node) for name, node in arguments.items()}
        known = {name: node.value for name, node in nodes.items() if isinstance(node, ast.Constant)}
        texts = {name: str(value) for name, value in known.items() if value is not None}
        if "id" in texts and known.keys() == nodes.keys():
            try:
                yield self._registry.claim(texts["id"], texts.get("subject"), texts.get("level"))
            except BadInput as error:
                raise BadInput(f"{shown(self._path)}:{line}: {error}") from None
        else:
            yield from self._possible_claims(texts, computed=nodes.keys() - known.keys())

    def _possible_claims(self, texts: dict[str, str], computed: set[str]) -> Iterator[Claim]:
        """A computed argument may be any declared name that the file mentions, or else any at all."""
        registry = self._registry
        ids = [texts["id"]] if "id" in texts else sorted(self._texts)
        levels = self._mentioned(registry.levels) if "level" in computed else [texts.get("level")]
        for invariant in filter(registry.invariants.__contains__, ids):
            declared = registry.subjects_of(invariant)
            subjects = self._mentioned(declared) if "subject" in computed else [texts.get("subject")]
            for subject, level in product(subjects, levels):
                with suppress(BadInput):
                    yield registry.claim(invariant, subject, level)

    def _mentioned(self, names: Sequence[str]) -> Sequence[str | None]:
        return [name for name in names if name in self._texts] or names
