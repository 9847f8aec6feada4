"""What one testcase element says, in any producer's dialect."""

from __future__ import annotations

import re
from typing import Any
from xml.etree.ElementTree import Element

import junitparser

from ..evidence import RETRIED, first_line
from ..statuses import Status
from .case import Case, seconds_in
from .claims import PROPERTY, printed_claims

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


def written_claims(element: Element) -> list[str]:
    """Each as it was written, which should be ID@SUBJECT."""
    claims = []
    for child in element.iter():
        if child.tag == "property":
            if child.get("name") == PROPERTY:
                claims.append(child.get("value", child.text or "").strip())
            continue
        # Go's reporters move the output of a test that did not pass into its failure or skip.
        for text in (child.text, child.get("message")):
            if text:
                claims += printed_claims(text)
    return claims
