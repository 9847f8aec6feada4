"""What a pytest shard records in its JUnit file, as properties of the suite.

The testcase elements cannot carry it: pytest writes none for a deselected test, a failed attempt and an
xpass both look like passes there, and a crashed worker's has no properties.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import msgspec

from ...core.errors import BadInput
from ...core.verdict import Verdict
from ..evidence import EVERYTHING, Evidence, Result
from ..registry.model import Registry
from ..statuses import NOT_RUN, STATUSES
from ..text import limits

VERSION = 1
HEADER = "storage_invariants.shard"
RECORD = "storage_invariants.test"

Value = TypeVar("Value")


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
        return _a(int, header["tests"]), tuple(_a(str, name) for name in _a(list, header["uncollected"]))
    except _MALFORMED:
        raise damaged() from None


def read_record(text: str, registry: Registry, source: str) -> Result:
    try:
        return result_from_plain(
            json.loads(text, parse_float=_finite, parse_constant=_finite, parse_int=_whole), registry, source
        )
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
    """A result in built-in types, the only ones that cross xdist. Empty fields are left out."""
    plain: dict[str, Any] = {
        "id": result.id,
        "name": result.name,
        "kind": result.kind,
        "status": result.status,
        "claims": [["@".join(claim.cell), claim.level] for claim in result.claims],
    }
    optional = {
        "reason": result.reason,
        "where": result.where,
        "seconds": result.seconds,
        "verdicts": list(map(asdict, result.verdicts)),
    }
    plain.update({key: value for key, value in optional.items() if value})
    if result.stats is not None:
        plain["stats"] = dict(result.stats)
    return plain


def result_from_plain(plain: Any, registry: Registry, source: str = "") -> Result:
    if plain["status"] not in (*STATUSES, NOT_RUN) or plain["kind"] not in ("test", "check", "module"):
        raise ValueError(plain)
    claims = []
    for cell, level in plain["claims"]:
        invariant, subject = cell.split("@")
        claims.append(registry.claim(invariant, subject, _a(str, level)))
    stats = plain.get("stats")
    return Result(
        id=_a(str, plain["id"]),
        name=_a(str, plain["name"]),
        claims=tuple(claims),
        status=plain["status"],
        reason=_a(str, plain.get("reason", "")),
        seconds=_number(plain.get("seconds", 0)),
        kind=plain["kind"],
        source=source,
        where=_a(str, plain.get("where", "")),
        verdicts=tuple(map(verdict_from_plain, plain.get("verdicts", ()))),
        stats=None if stats is None else {name: _number(value) for name, value in stats.items()},
    )


def verdict_from_plain(plain: Any) -> Verdict:
    """Decode a verdict by its dataclass, so that no field can be left behind."""
    verdict = msgspec.convert(plain, Verdict)
    if verdict.part and not 1 <= verdict.part[0] <= verdict.part[1] <= limits.PARTS:
        raise ValueError(verdict.part)
    return verdict


def _a(kind: type[Value], value: object) -> Value:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _finite(text: str) -> float:
    return _number(float(text))


def _whole(text: str) -> int:
    """Refuse an integer that is too large to be plotted as a float."""
    _finite(text)
    return int(text)


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return float(value)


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
