"""The claims in a test file that pytest never listed, because it skipped itself or failed to import.

Its markers do not exist, so its source is read for them, with what it takes from other modules.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from ..core.errors import BadInput
from ..ledger.evidence import Result
from ..ledger.registry.model import Claim, Registry
from ..ledger.statuses import Status
from ..ledger.text.files import shown
from .claims import MARKER, claims_by_name, junit_name, marker_arguments
from .reach import node_ids, reached_nodes
from .sources import Definition, Module, Sources


def unlisted_results(
    path: Path, nodeid: str, status: Status, reason: str, registry: Registry, sources: Sources
) -> list[Result]:
    """One result for the cells that the file's markers name, and one for each test that a pattern names."""
    module = sources.module(path)
    reached = reached_nodes(module, sources)
    texts = _texts(node for nodes in reached.values() for node in nodes)
    own = list(ast.walk(module.tree))
    files = [_Source(module, own, texts | _texts(own), registry, sources)]
    files += [_Source(m, nodes, texts, registry, sources) for m, nodes in reached.items() if m is not module]
    marked = list(dict.fromkeys(claim for file in files for claim in file.claims()))
    claiming = {nodeid: marked}
    for test in node_ids(Definition(module, module.tree), nodeid, sources):
        name = junit_name(test)
        claiming[test] = claims_by_name(name, [], registry) or claims_by_name(f"{name}[]", [], registry)
    return [
        Result(test, junit_name(test), tuple(claims), status, reason, kind="module")
        for test, claims in claiming.items()
        if claims
    ]


def _texts(nodes: Iterable[ast.AST]) -> set[str]:
    return {node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)}


@dataclass
class _Source:
    """Some nodes of one file, and the strings that a computed argument among them may come from."""

    _module: Module
    _nodes: Sequence[ast.AST]
    _texts: set[str]
    _registry: Registry
    _sources: Sources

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
        return any(
            MARKER in (getattr(each, "id", None), getattr(each, "attr", None))
            for each in (node, self._resolved(node))
        )

    def _resolved(self, node: ast.expr) -> ast.expr:
        values = [found.node for found in self._sources.resolve(self._module, node)]
        return values[0] if len(values) == 1 and isinstance(values[0], ast.expr) else node

    def _claims_of(self, arguments: dict[str, ast.expr], line: int) -> Iterator[Claim]:
        nodes = {name: self._resolved(node) for name, node in arguments.items()}
        known = {name: node.value for name, node in nodes.items() if isinstance(node, ast.Constant)}
        texts = {name: str(value) for name, value in known.items() if value is not None}
        if "id" in texts and known.keys() == nodes.keys():
            try:
                if not self._registry.ignores(texts.get("subject")):
                    yield self._registry.claim(texts["id"], texts.get("subject"), texts.get("level"))
            except BadInput as error:
                raise BadInput(f"{shown(self._module.path)}:{line}: {error}") from None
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
