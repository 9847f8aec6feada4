"""Which tool wrote a JUnit suite, and what its names mean. JUnit has no field for it, so it is inferred."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Literal

from .case import Case

Producer = Literal["go", "javascript", "pytest", "unknown"]

GO_PROPERTY = "go.version"
"""gotestsum, and go-junit-report before version 2, put this on every suite."""
NOT_BUILT = re.compile(r"^FAIL\s+(\S+) \[(?:build|setup) failed\]", re.MULTILINE)
"""What `go test` prints of a package that does not compile."""

_DEFAULT_TITLES: Mapping[str, Producer] = {
    "Mocha Tests": "javascript",
    "jest tests": "javascript",
    "vitest tests": "javascript",
    "pytest": "pytest",
}
_GO_NAME = re.compile(r"(?:Test|Example|Benchmark|Fuzz)(?![a-z])\w*(?:/\S*)?")


def producer_of_suite(attributes: Mapping[str, str], enclosing: Producer) -> Producer:
    return _DEFAULT_TITLES.get(attributes.get("name", ""), enclosing)


def is_from_go_junit_report(case: Case, suite: Mapping[str, str]) -> bool:
    """Version 2 numbers its suites, and gives the package as both the suite's name and the classname."""
    return "id" in suite and case.classname == suite.get("name") and bool(_GO_NAME.fullmatch(case.name))


def has_subtests(producer: Producer, case: Case) -> bool:
    """Whether `a/b` is a subtest of `a`. An unknown tool may be one of Go's, if the name has Go's form."""
    return producer == "go" or (producer == "unknown" and bool(_GO_NAME.fullmatch(case.name)))


def may_write_failure_as_pass(producer: Producer) -> bool:
    """pytest writes a failed attempt as a passing testcase of the same name. An unknown tool may too."""
    return producer in ("pytest", "unknown")
