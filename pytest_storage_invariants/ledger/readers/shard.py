"""What a pytest shard records in its JUnit file, as properties of the suite.

The testcase elements cannot carry it: pytest writes none for a deselected test, a failed attempt and an
xpass both look like passes there, and a crashed worker's has no properties.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

import msgspec

from ...core.errors import BadInput
from ...core.verdict import Verdict
from ..committed.migration import migrate_record
from ..evidence import EVERYTHING, Evidence, Result
from ..registry.model import Registry
from ..text import limits

VERSION = 1
HEADER = "storage_invariants.shard"
RECORD = "storage_invariants.test"

_DEFAULTS = Result._field_defaults


def shard_properties(evidence: Evidence) -> Iterator[tuple[str, str]]:
    header = {"version": VERSION, "tests": len(evidence.results), "uncollected": evidence.uncollected}
    yield HEADER, json.dumps(header)
    for result in evidence.results:
        yield RECORD, json.dumps(result_to_plain(result))


def read_header(text: str) -> tuple[int, tuple[str, ...]]:
    """How many records follow, and what the shard left uncollected."""
    try:
        header = json.loads(text)
        if header["version"] != VERSION:
            raise BadInput(
                f"this shard is not in format version {VERSION}. "
                "Run the shards and the report with one release of pytest-storage-invariants."
            )
        return msgspec.convert([header["tests"], header["uncollected"]], tuple[int, tuple[str, ...]])
    except _MALFORMED:
        raise damaged() from None


def read_record(text: str, registry: Registry, source: str) -> Result:
    try:
        record = _DECODER.decode(text)
        migrate_record(record)
        return result_from_plain(record, registry, source)
    except _MALFORMED:
        raise damaged() from None


def uncollected_by_all(shards: Sequence[Iterable[str]]) -> tuple[str, ...]:
    """What every shard left out, whether by that name or as part of a file or class."""
    sets = [set(shard) for shard in shards]
    names = sorted(set().union(*sets))
    return tuple(name for name in names if all(not left.isdisjoint(_enclosing(name)) for left in sets))


def _enclosing(name: str) -> list[str]:
    parts = name.split("::", 20)
    return [EVERYTHING, *("::".join(parts[: end + 1]) for end in range(len(parts)))]


def result_to_plain(result: Result) -> dict[str, Any]:
    """A result in built-in types, the only ones that cross xdist. Fields at their default are left out."""
    claims = [["@".join(claim.cell), claim.level] for claim in result.claims]
    fields = {**result._asdict(), "claims": claims, "verdicts": tuple(map(asdict, result.verdicts))}
    return {
        name: value for name, value in fields.items() if name not in _DEFAULTS or value != _DEFAULTS[name]
    }


def result_from_plain(plain: Any, registry: Registry, source: str = "") -> Result:
    """Decode a result by the types of its fields, so that no field can be left behind."""
    fields = {**_DEFAULTS, **plain, "claims": (), "source": source}
    result = msgspec.convert([fields[name] for name in Result._fields], Result)
    claims = []
    for cell, level in msgspec.convert(plain["claims"], list[tuple[str, str]]):
        invariant, subject = cell.split("@")
        claims.append(registry.claim(invariant, subject, level))
    for part in filter(None, (verdict.part for verdict in result.verdicts)):
        if not 1 <= part[0] <= part[1] <= limits.PARTS:
            raise ValueError(part)
    return result._replace(claims=tuple(claims))


def verdict_from_plain(plain: Any) -> Verdict:
    return msgspec.convert(plain, Verdict)


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(text)
    return number


def _whole(text: str) -> int:
    """Refuse an integer that is too large to be plotted as a float."""
    _finite(text)
    return int(text)


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite, parse_int=_whole)
_MALFORMED = (
    msgspec.ValidationError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
)


def damaged() -> BadInput:
    return BadInput("this shard's record is damaged. Pass the file as pytest wrote it.")
