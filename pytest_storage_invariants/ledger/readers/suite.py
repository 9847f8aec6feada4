"""The tests of one JUnit suite or Go package, in which a name that comes twice counts as one test."""

from __future__ import annotations

import io
import json
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ..evidence import RETRIED, Result
from ..registry.model import Claim
from ..statuses import STATUSES, Status, worst
from .case import Case
from .producers import Producer, has_subtests, may_write_failure_as_pass


class Suite:
    """Nothing can be concluded before the suite ends, and it may have millions of testcases, so they are
    kept packed. Those that claim nothing count too: an attempt may fail before it prints its claim."""

    def __init__(self, source: str, producer: Producer) -> None:
        self.producer = producer
        self.failure = ""
        """An error of the suite as a whole."""
        self._source = source
        self._keys = array("q")
        self._statuses = bytearray()
        self._claiming = io.BytesIO()
        self._claim_sets: dict[tuple[Claim, ...], int] = {}
        self._skipped_subtests: dict[int, str] = {}

    def add(self, case: Case, claims: tuple[Claim, ...]) -> None:
        if claims:
            claim_set = self._claim_sets.setdefault(claims, len(self._claim_sets))
            row = [len(self._keys), claim_set, case.full_name, case.reason, case.seconds]
            self._claiming.write(f"{json.dumps(row)}\n".encode())
        self._keys.append(_key(case))
        self._statuses.append(STATUSES.index(case.status))
        if case.status == "skipped" and has_subtests(self.producer, case):
            self._skipped_subtests.update({_key(parent): case.name for parent in _parents(case)})

    def results(self) -> Iterator[Result]:
        for key, result in self._tests():
            if self.failure and result.status != "failing":
                result = result._replace(status="failing", reason=self.failure)
            elif key in self._skipped_subtests and result.status == "covered":
                result = result._replace(
                    status="skipped", reason=f"{self._skipped_subtests[key]} was skipped"
                )
            yield result

    def _tests(self) -> Iterator[tuple[int, Result]]:
        attempts = self._repeated() if self._claim_sets else {}
        merged: dict[int, Result] = {}
        for key, result in self._claiming_cases():
            if key not in attempts:
                yield key, result
            else:
                earlier = merged[key].claims if key in merged else ()
                merged[key] = result._replace(claims=tuple(dict.fromkeys(earlier + result.claims)))
        for key, result in merged.items():
            yield key, _over_attempts(result, attempts[key], self.producer)

    def _repeated(self) -> dict[int, list[Status]]:
        attempts: dict[int, list[Status]] = {a: [] for a, b in pairwise(sorted(self._keys)) if a == b}
        for key, status in zip(self._keys, self._statuses, strict=True):
            if key in attempts:
                attempts[key].append(STATUSES[status])
        return attempts

    def _claiming_cases(self) -> Iterator[tuple[int, Result]]:
        claim_sets = list(self._claim_sets)
        self._claiming.seek(0)
        for line in self._claiming:
            index, claim_set, name, reason, seconds = json.loads(line.decode())
            status = STATUSES[self._statuses[index]]
            result = Result(name, name, claim_sets[claim_set], status, reason, seconds, source=self._source)
            yield self._keys[index], result


def _key(case: Case) -> int:
    return hash((case.file, case.full_name))


def _parents(case: Case) -> Iterator[Case]:
    """Go names a subtest Parent/child, and passes the parent although the child was skipped."""
    parts = case.name.split("/", 10)
    return (case._replace(name="/".join(parts[:end])) for end in range(1, len(parts)))


def _over_attempts(result: Result, attempts: Sequence[Status], producer: Producer) -> Result:
    ran = [status for status in attempts if status != "skipped"]
    if not ran:
        return result
    if ran[-1] == "failing":
        return result._replace(
            status="failing", reason=result.reason if result.status == "failing" else "failed"
        )
    status = worst(attempts)
    if status not in ("failing", "flaky") and not may_write_failure_as_pass(producer):
        if status == result.status:
            return result
        return result._replace(status=status, reason=f"one test of this name was {status}")
    return result._replace(status="flaky", reason=f"{RETRIED}, or its suite has two tests of this name")
