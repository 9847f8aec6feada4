"""What one testcase element says, in any producer's dialect."""

from __future__ import annotations

import math
import re
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import junitparser

from ..evidence import RETRIED, first_line
from ..statuses import Status

PROPERTY = "invariant"

# Go's t.Log puts "file_test.go:12: " before the line.
_COVERS = re.compile(r"^[ \t]*(?:\S+:\d+: )?COVERS[ \t]+(\S+@\S+)[ \t\r]*$", re.MULTILINE)
_GO_BANNER = re.compile(r"\A=== RUN .*\n")
_RETRY_TAGS = frozenset(["flakyFailure", "flakyError", "rerunFailure", "rerunError"])
_NOT_RUN = frozenset(["notrun", "disabled", "skip", "skipped", "ignored", "suppressed", "pending"])
_FAILED = frozenset(["fail", "failed", "failure", "error"])


class Case(NamedTuple):
    classname: str
    name: str
    file: str
    status: Status
    reason: str
    seconds: float
    claims: list[str]
    """Each as it was written, which should be ID@SUBJECT."""

    @property
    def full_name(self) -> str:
        return f"{self.classname}.{self.name}" if self.classname else self.name


def read_case(element: Element) -> Case:
    case: Any = junitparser.TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    status, reason = _outcome(case, element)
    return Case(
        case.classname or "",
        case.name or "",
        element.get("file", ""),
        status,
        reason,
        _seconds(case),
        _claims(element),
    )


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


def _seconds(case: Any) -> float:
    try:
        seconds = float(case.time or 0)
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0


def _claims(element: Element) -> list[str]:
    claims = []
    for child in element.iter():
        if child.tag == "property":
            if child.get("name") == PROPERTY:
                claims.append(child.get("value", child.text or "").strip())
            continue
        # Go's reporters move the output of a test that did not pass into its failure or skip.
        for text in (child.text, child.get("message")):
            if text and "COVERS" in text:
                claims += _COVERS.findall(text)
    return claims
