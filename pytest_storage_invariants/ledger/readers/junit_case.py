"""What one testcase element says, in any producer's dialect."""

from __future__ import annotations

import re
from typing import Any
from xml.etree.ElementTree import Element

import junitparser

from ..evidence import RETRIED, BuildFailure, first_line
from ..registry.model import Claim
from ..statuses import Status
from .case import Case, seconds_in
from .claims import PROPERTY, Claims
from .producers import NOT_BUILT

_GO_BANNER = re.compile(r"\A=== RUN .*\n")
_RETRY_TAGS = frozenset(["flakyFailure", "flakyError", "rerunFailure", "rerunError"])
_NOT_RUN = frozenset(["notrun", "disabled", "skip", "skipped", "ignored", "suppressed", "pending"])
_FAILED = frozenset(["fail", "failed", "failure", "error"])


def read_case(element: Element) -> Case:
    case: Any = junitparser.TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    status, reason = _outcome(case, element)
    seconds = seconds_in(element.get("time", "").replace(",", ""))
    return Case(case.classname or "", case.name or "", status, reason, seconds, element.get("file", ""))


def skips_in(element: Element, case: Case) -> int:
    """How much a testcase adds to its suite's `skipped` count. pytest counts xfails and subtests there."""
    return len(element.findall("skipped")) or case.status == "skipped"


def _outcome(case: Any, element: Element) -> tuple[Status, str]:
    results = case.result if len(element) else ()
    for result in results:
        if not isinstance(result, junitparser.Skipped):
            return "failing", _with_message("failed", result)
        if result.type == "pytest.xfail":
            return "failing", _with_message("failed as expected", result)
    words = {element.get("status", "").lower(), element.get("result", "").lower()}
    if words & _FAILED:
        return "failing", "failed"
    if any(child.tag in _RETRY_TAGS for child in element):
        return "flaky", RETRIED
    if results:
        return "skipped", _with_message("was skipped", results[0])
    return ("skipped", "was skipped") if words & _NOT_RUN else ("covered", "")


def _with_message(what: str, result: Any) -> str:
    # gotestsum's message is "Failed" or Go's banner, and the test's own words follow that banner.
    texts = [result.message if result.message != "Failed" else "", result.text]
    message = first_line(_GO_BANNER.sub("", next(filter(None, texts), "")))
    return f"{what}: {message}" if message else what


def claims_in(element: Element, claims: Claims, line: int) -> list[Claim]:
    found = []
    for child in element.iter():
        if child.tag == "property":
            if child.get("name") == PROPERTY:
                found += claims.written(child.get("value", child.text or "").strip())
            continue
        # Go's reporters move the output of a test that did not pass into its failure or skip.
        for text in (child.text, child.get("message")):
            if text:
                found += claims.printed(text, line)
    return found


def build_failure_in(element: Element, case: Case, level: str) -> BuildFailure | None:
    """go-junit-report names a testcase after the failure, and gotestsum blames TestMain."""
    text = "".join(element.itertext()) if case.status == "failing" else ""
    if case.name in ("[build failed]", "[setup failed]"):
        errors = (line for line in text.splitlines() if line.strip() and not line.startswith("#"))
        return BuildFailure(level, case.classname, first_line(next(errors, "")))
    match = NOT_BUILT.search(text) if case.name == "TestMain" else None
    return BuildFailure(level, match[1]) if match else None
