"""What a pytest shard records in its JUnit file, as properties of the suite.

The testcase elements cannot carry it: pytest writes none for a deselected test, a failed attempt and an
xpass both look like passes there, and a crashed worker's has no properties.
"""

from __future__ import annotations

import json
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any, TypeVar, get_args

from ...core.errors import BadInput
from ...core.verdict import Allowance, Event, Rows, SiteStatement, SiteVerdict, Tried, Verdict, VerdictStatus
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
        return result_from_plain(json.loads(text), registry, source)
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
    """The keys from `where` on are absent from the shards of release 0.1."""
    if plain["status"] not in get_args(VerdictStatus):
        raise ValueError(plain)
    allowance = plain.get("allowance")
    return Verdict(
        status=plain["status"],
        reason=_a(str, plain["reason"]),
        detail=_a(str, plain["detail"]),
        fix=_a(str, plain["fix"]),
        history=tuple(map(_event, plain["history"])),
        memory=tuple((int(_number(cycle)), int(_number(size))) for cycle, size in plain["memory"]),
        where=_a(str, plain.get("where", "")),
        tried=Tried(**{name: _texts(texts) for name, texts in plain.get("tried", {}).items()}),
        omitted_events=_a(int, plain.get("omitted_events", 0)),
        allowance=allowance
        and Allowance(
            _a(int, allowance["warm_up"]),
            _number(allowance["bytes_per_cycle"]),
            _counts(allowance.get("judged", ())),
        ),
        sites=tuple(map(site_from_plain, plain.get("sites", ()))),
        comparison=_comparison(plain),
        part=_part(*plain["part"]) if plain.get("part") else None,
    )


def _part(number: Any, count: Any) -> tuple[int, int]:
    if not 1 <= _a(int, number) <= _a(int, count) <= limits.PARTS:
        raise ValueError(number, count)
    return number, count


def site_from_plain(plain: Any) -> SiteVerdict:
    if plain["status"] not in ("covered", "failing", "untried"):
        raise ValueError(plain)
    return SiteVerdict(
        site=_a(str, plain["site"]),
        engine=_a(str, plain.get("engine", "")),
        comparison=_comparison(plain),
        status=plain["status"],
        reason=_a(str, plain["reason"]),
        where=_a(str, plain["where"]),
        entry_points=_texts(plain["entry_points"]),
        test=_a(str, plain["test"]),
        detail=_a(str, plain["detail"]),
        history=tuple(map(_event, plain["history"])),
        statements=tuple(
            SiteStatement(_a(str, each["text"]), _a(str, each["function"]))
            for each in plain.get("statements", ())
        ),
        through=_texts(plain.get("through", ())),
    )


def _comparison(plain: Any) -> tuple[Rows, ...]:
    tables = plain.get("comparison", ())
    return tuple(
        Rows(_a(str, each["name"]), _texts(each["expected"]), _texts(each["found"])) for each in tables
    )


def _counts(plain: Any) -> tuple[int, ...]:
    return tuple(_a(int, number) for number in plain)


def _texts(plain: Any) -> tuple[str, ...]:
    return tuple(_a(str, text) for text in plain)


def _event(plain: Any) -> Event:
    lane, label, outcome, detail = (_a(str, plain[key]) for key in ("lane", "label", "outcome", "detail"))
    culprit = _a(bool, plain.get("culprit", outcome == "violated"))
    return Event(lane, label, _number(plain["start"]), _number(plain["end"]), outcome, detail, culprit)


def _a(kind: type[Value], value: object) -> Value:
    if not isinstance(value, kind):
        raise TypeError(value)
    return value


def _number(value: Any) -> float:
    if not math.isfinite(value):
        raise ValueError(value)
    return float(value)


_MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def damaged() -> BadInput:
    return BadInput("this shard's record is damaged. Pass the file as pytest wrote it.")
