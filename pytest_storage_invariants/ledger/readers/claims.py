"""The three ways in which another runner's test claims a cell: a property, a line of output, or its name."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from ...core.errors import BadInput
from ..evidence import Result
from ..registry.model import Claim
from ..registry.patterns import matches
from ..statuses import Status
from ..text.spelling import quoted
from .tally import Tally

PROPERTY = "invariant"

# Go's t.Log puts "file_test.go:12: " before the line.
_COVERS = re.compile(r"[ \t]*(?:\S+:\d+: )?COVERS[ \t]+(.*)")
_MEANT_TO_COVER = re.compile(r"^\s*(?:\S+:\d+: )?COVERS\b|\sCOVERS:?\s+\S+[@=]")
_KEYS = ({"invariant", "subject"}, {"invariant", "integration"})


def _claim_in(line: str) -> str:
    """ID@SUBJECT, if the line is a claim in either form."""
    words = match[1].split() if (match := _COVERS.match(line)) else []
    if len(words) == 1 and "@" in words[0][1:-1]:
        return words[0]
    values = {key: value.strip('"') for key, _, value in (word.partition("=") for word in words)}
    if len(words) == 2 and {*values} in _KEYS and all(values.values()):
        return f"{values.pop('invariant')}@{values.popitem()[1]}"
    return ""


class Claims:
    """Resolves the claims of a group of tests, and remembers the wildcard patterns that they matched."""

    def __init__(self, tally: Tally, level: str, source: str) -> None:
        self._tally = tally
        self._registry = tally.registry
        self._level = level
        self._source = source
        self.wildcards: dict[tuple[Claim, str], None] = {}

    def written(self, text: str) -> list[Claim]:
        """None for a subject that has no cells."""
        invariant, at, subject = text.partition("@")
        if not at:
            raise BadInput(f"the claim {quoted(text)} must have the form ID@SUBJECT.")
        return (
            [] if self._registry.ignores(subject) else [self._registry.claim(invariant, subject, self._level)]
        )

    def printed(self, output: str, line_number: int) -> list[Claim]:
        """The claims in a test's output, which is at this line of the report."""
        claims = []
        for line in output.split("\n") if "COVERS" in output else ():
            if text := _claim_in(line):
                claims += self.written(text)
            elif _MEANT_TO_COVER.search(line):
                self._tally.note_unread(
                    f"{self._source}:{line_number}",
                    line[line.index("COVERS") :] if _COVERS.match(line) else line,
                )
        return claims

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
