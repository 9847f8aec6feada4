"""Evidence from the output of `go test -json`: an event on each line, with packages and tests interleaved."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ...core.errors import BadInput
from ..evidence import BuildFailure, Result, first_line
from ..registry.model import Claim
from ..registry.patterns import matches
from ..statuses import Status
from ..text import limits
from .case import Case, seconds_in
from .claims import PROPERTY, Claims
from .producers import NOT_BUILT
from .suite import Suite
from .tally import Tally

_EVENT = re.compile(r'^\s*\{.*"Action"\s*:', re.MULTILINE)
_LOGGED = re.compile(r"\s*\S+\.go:\d+: ")
_CRASH = ("panic: ", "fatal error: ")
_ENDINGS: Mapping[str, tuple[Status, str]] = {
    "pass": ("covered", ""),
    "bench": ("covered", ""),
    "fail": ("failing", "failed"),
    "skip": ("skipped", "was skipped"),
}
_TEXT_FIELDS = ("Action", "Package", "Test", "Output", "Key", "Value")
_LINE_KEPT = 4096
"""How much of one line of a test's output is looked at. It is longer than any claim."""
_CUT_OFF = "the file is cut off. The job that writes it may not have finished."


def is_go_json(start: str) -> bool:
    """Lines of plain text may come first, such as `go: downloading` or a compiler's errors."""
    return not start.lstrip().startswith("<") and bool(_EVENT.search(start) or NOT_BUILT.search(start))


def read_go_json(chunks: Iterable[str], label: str, level: str, tally: Tally) -> None:
    file, number = _File(label, level, tally), 0
    for number, line in _lines(chunks, label):
        try:
            file.take(line, number)
        except BadInput as error:
            raise BadInput(f"{label}:{number}: {error}") from None
    if any(package.is_running for package in file.packages.values()):
        raise BadInput(f"{label}:{number}: {_CUT_OFF}")
    for result in file.results():
        tally.add(result)
    for package, cause in file.build_errors().items():
        tally.note_build_failure(BuildFailure(level, package, cause))


def _lines(chunks: Iterable[str], label: str) -> Iterator[tuple[int, str]]:
    number, rest = 1, ""
    for chunk in chunks:
        *lines, rest = (rest + chunk).split("\n")
        for line in lines:
            yield number, f"{line}\n"
            number += 1
        if len(rest) > limits.TESTCASE_BYTES:
            limit = limits.TESTCASE_BYTES // limits.MIB
            raise BadInput(f"{label}:{number}: one line is over the limit of {limit} MiB.")
    if rest:
        yield number, rest


def _event(line: str) -> dict[str, Any]:
    try:
        event: dict[str, Any] = json.loads(line)
        if "Action" in event and all(isinstance(event.get(name, ""), str) for name in _TEXT_FIELDS):
            return event
    except (ValueError, TypeError, AttributeError, RecursionError):
        if not line.endswith("\n"):
            raise BadInput(_CUT_OFF) from None
    raise BadInput("this is not an event of `go test -json`. Pass the output as Go wrote it.")


class _File:
    def __init__(self, label: str, level: str, tally: Tally) -> None:
        self.packages: dict[str, _Package] = {}
        self._label = label
        self._new_claims = partial(Claims, tally, level, label)
        self._not_built: dict[str, None] = {}
        self._compiling = ""
        self._errors: dict[str, str] = {}
        """The compiler's first error in each package."""
        self._running = 0

    def take(self, line: str, number: int) -> None:
        line = line.lstrip(" \t\ufeff")
        if line.startswith("{") or '"Action":' in line:
            self._take_event(_event(line), number)
        elif match := NOT_BUILT.match(line):
            self._not_built[match[1]] = None  # Before Go 1.24 this is plain text among the events.
        else:
            self._take_build_output(line)
        if self._running + len(self.packages) + len(self._not_built) > limits.GO_TESTS_AT_ONCE:
            raise BadInput(
                f"packages and unfinished tests are over the limit of {limits.GO_TESTS_AT_ONCE:,}."
            )

    def _take_build_output(self, line: str) -> None:
        """The compiler names a package on a line that starts with #, and then gives its errors."""
        if line.startswith("# "):
            self._compiling = line[2:].strip().partition(" ")[0].removesuffix("_test")
        elif self._compiling and line.strip() and len(self._errors) < limits.PROBLEMS_SHOWN:
            self._errors.setdefault(self._compiling, first_line(line))

    def build_errors(self) -> dict[str, str]:
        """An error is empty if it is in an imported package, or went to a stream that was not saved."""
        return {name: self._errors.get(name, "") for name in self._not_built}

    def _take_event(self, event: Mapping[str, Any], number: int) -> None:
        if event["Action"].startswith("build-"):
            self._take_build_output(event.get("Output", ""))
            return
        name = event.get("Package", "")
        if name not in self.packages:
            self.packages[name] = _Package(name, Suite(self._label, "go"), self._new_claims())
        package = self.packages[name]
        before = len(package.running)
        package.take(event, number)
        self._running += len(package.running) - before
        if not event.get("Test") and NOT_BUILT.match(event.get("Output", "")):
            self._not_built[name] = None

    def results(self) -> Iterator[Result]:
        claims = self._new_claims()
        for package in self.packages.values():
            yield from package.results()
            claims.wildcards.update(package.claims.wildcards)
        for name in self._not_built:
            tests, reason = f"the tests of {name}", "the package did not build"
            yield from claims.left_out(tests, "inconclusive", reason, partial(_reaches, name))


def _reaches(package: str, pattern: str) -> bool:
    """Whether a pattern asks for tests of this package by its path, or for all tests."""
    head = pattern.partition("*")[0]
    return (bool(head) and f"{package}.".startswith(head)) or matches(pattern, f"{package}.Test")


@dataclass(slots=True)
class _Test:
    """A test that has started and not ended."""

    claims: dict[Claim, None] = field(default_factory=dict)
    message: str = ""
    """The last line that it logged, which is where t.Fatal and t.Skip give their reason."""
    line: str = ""
    """The start of a line of output. Go splits a long line over several events."""


@dataclass
class _Package:
    """A package may run several times in one file, as when gotestsum runs its failed tests again."""

    name: str
    suite: Suite
    claims: Claims
    running: dict[str, _Test] = field(default_factory=dict)
    is_running: bool = False
    _a_test_failed: bool = False
    _ran_to_end: bool = False
    _crash: str = ""
    _stopped_early: bool = False

    def take(self, event: Mapping[str, Any], number: int) -> None:
        action, name, output = event["Action"], event.get("Test", ""), event.get("Output", "")
        # A package's last line may follow its result.
        self.is_running |= bool(name) or action == "start"
        if output.startswith(_CRASH):
            self._crash = self._crash or first_line(output)
        elif output in ("PASS\n", "FAIL\n"):
            # Go's closing line. Whatever looked like a crash before it was only printed by a test.
            self._ran_to_end, self._crash = True, ""
        if not name:
            if action in _ENDINGS:
                self._end(failed=action == "fail")
        elif action == "run":
            if name in self.running:
                self._end_unfinished(name, failed=False)
            self.running[name] = _Test()
        elif action in _ENDINGS:
            self._end_test(name, *_ENDINGS[action], seconds_in(event.get("Elapsed")))
        elif test := self.running.get(name):
            if action == "attr" and event.get("Key") == PROPERTY:
                test.claims |= dict.fromkeys(self.claims.written(event.get("Value", "").strip()))
            self._take_output(test, output, number)

    def _take_output(self, test: _Test, output: str, number: int) -> None:
        *lines, rest = (test.line + output).split("\n")
        test.line = rest[:_LINE_KEPT]
        for line in lines:
            if claims := self.claims.printed(line, number):
                test.claims |= dict.fromkeys(claims)
            elif _LOGGED.match(line) or line.startswith(_CRASH):
                test.message = first_line(line)

    def _end_test(self, name: str, status: Status, what: str, seconds: float = 0.0) -> None:
        test = self.running.pop(name, None) or _Test()
        reason = f"{what}: {test.message}" if what and test.message else what
        case = Case(self.name, name, status, reason, seconds)
        self.suite.add(case, tuple(dict.fromkeys([*test.claims, *self.claims.by_name(case.full_name)])))
        self._a_test_failed |= status == "failing"

    def _end_unfinished(self, name: str, *, failed: bool) -> None:
        if name.startswith("Benchmark") and (self._ran_to_end or not failed):
            self._end_test(name, "covered", "")  # Go reports the end of a benchmark only if it fails.
        elif failed:
            self._stopped_early = True
            self._end_test(name, "failing", "did not finish")
        else:
            self._end_test(name, "inconclusive", "has no result")

    def _end(self, *, failed: bool) -> None:
        for name in list(self.running):
            self._end_unfinished(name, failed=failed)
        if failed and not self._a_test_failed:
            self.suite.failure = f"its package failed: {self._crash or 'no test is named as the cause'}"
        self._stopped_early |= failed and bool(self._crash)
        self.is_running = self._a_test_failed = self._ran_to_end = False
        self._crash = ""

    def results(self) -> Iterator[Result]:
        yield from self.suite.results()
        if self._stopped_early:
            tests, reason = f"the later tests of {self.name}", "the package stopped before they could run"
            # A star at the start alone stands for the package, so such a pattern names one of its tests.
            yield from self.claims.left_out(
                tests, "inconclusive", reason, lambda pattern: pattern == "*" or "*" in pattern[1:]
            )
