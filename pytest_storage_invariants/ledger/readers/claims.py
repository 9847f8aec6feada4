"""The three ways in which another runner's test claims a cell: a property, a line of output, or its name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ...errors import BadInput
from ..evidence import Result
from ..registry.model import Claim, Registry
from ..registry.patterns import matches
from ..statuses import Status
from ..text.spelling import quoted

PROPERTY = "invariant"

# Go's t.Log puts "file_test.go:12: " before the line.
_COVERS = re.compile(r"^[ \t]*(?:\S+:\d+: )?COVERS[ \t]+(\S+@\S+)[ \t\r]*$", re.MULTILINE)


def printed_claims(output: str) -> list[str]:
    return _COVERS.findall(output) if "COVERS" in output else []


class Claims:
    """Resolves the claims of a group of tests, and remembers the wildcard patterns that they matched."""

    def __init__(self, registry: Registry, level: str, source: str) -> None:
        self._registry = registry
        self._level = level
        self._source = source
        self.wildcards: dict[tuple[Claim, str], None] = {}

    def written(self, text: str) -> Claim:
        invariant, at, subject = text.partition("@")
        if not at:
            raise BadInput(f"the claim {quoted(text)} must have the form ID@SUBJECT.")
        return self._registry.claim(invariant, subject, self._level)

    def by_name(self, name: str) -> list[Claim]:
        claims = []
        for cell in self._registry.cells_by_pattern.matching(name):
            claim = Claim(cell.key, self._level)
            claims.append(claim)
            for pattern in cell.patterns:
                if "*" in pattern and (claim, pattern) not in self.wildcards and matches(pattern, name):
                    self.wildcards[claim, pattern] = None
        return claims

    def left_out(
        self, tests: str, status: Status, reason: str, may_match: Callable[[str], bool] = bool
    ) -> Iterator[Result]:
        """Results that stand for tests whose names the report leaves out.

        A wildcard pattern asks for every test that it matches, so the listed ones alone do not prove it.
        """
        for claim, pattern in self.wildcards:
            if may_match(pattern):
                why = f"the pattern {quoted(pattern)} may match one, and {reason}"
                yield Result(tests, pattern, (claim,), status, why, source=self._source)
