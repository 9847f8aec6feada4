"""A JUnit file as a stream of small pieces, so that memory does not grow with the file.

junitparser's own loader holds the whole tree, expands entities, and drops testcases that sit directly under
`<testsuites>`. It gets one testcase element at a time instead.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from ...core.errors import BadInput
from ..text import limits
from ..text.spelling import quoted

_SUITES = ("testsuites", "testsuite")
# XML forbids these, yet reporters copy a test's coloured output into it as it is.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Piece(NamedTuple):
    kind: Literal["suite_start", "suite_end", "suite_property", "suite_failure", "testcase"]
    element: Element
    line: int


def pieces(chunks: Iterable[str], label: str) -> Iterator[Piece]:
    splitter = _Splitter(label)
    for index, chunk in enumerate(chunks):
        yield from splitter.feed(_FORBIDDEN.sub("\ufffd", chunk if index else chunk.lstrip()))
    yield from splitter.feed("")


class _Splitter:
    def __init__(self, label: str) -> None:
        self._label = label
        self._ready: list[Piece] = []
        self._open: list[str] = []
        self._begun = False
        self._case: TreeBuilder | None = None
        self._case_depth = self._case_line = self._case_elements = 0
        self._held = 0
        """Characters taken in since the last point at which nothing was being kept."""
        self._parser = expat.ParserCreate("utf-8")
        self._parser.buffer_text = True
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._parser.CharacterDataHandler = self._text
        self._parser.StartDoctypeDeclHandler = self._doctype

    def feed(self, chunk: str) -> list[Piece]:
        """The pieces that this chunk completes. An empty chunk ends the file."""
        self._held += len(chunk)
        try:
            self._parser.Parse(chunk, not chunk)
        except expat.ExpatError as error:
            if not chunk and self._open:
                raise self._refusal(
                    "the file is cut off. The job that writes it may not have finished."
                ) from None
            formats = "" if self._begun else " A report is JUnit XML or the output of `go test -json`."
            raise self._refusal(f"not JUnit XML: {expat.ErrorString(error.code)}.{formats}") from None
        if self._held > limits.TESTCASE_BYTES:
            raise self._refusal(
                f"one element is over the limit of {limits.TESTCASE_BYTES // limits.MIB} MiB."
            )
        ready, self._ready = self._ready, []
        return ready

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        if len(self._open) >= limits.XML_DEPTH:
            raise self._refusal(f"nesting is over the limit of {limits.XML_DEPTH} levels.")
        if self._case is None:
            self._start_outside_case(tag, attributes)
        else:
            self._case_elements += 1
            if self._case_elements > limits.TESTCASE_ELEMENTS:
                raise self._refusal(
                    f"one testcase is over the limit of {limits.TESTCASE_ELEMENTS:,} elements."
                )
            if tag == "testcase":
                raise self._refusal("not JUnit XML: one testcase is inside another.")
            self._case.start(tag, attributes)
        self._open.append(tag)

    def _start_outside_case(self, tag: str, attributes: dict[str, str]) -> None:
        self._held, self._begun = 0, True
        line = self._parser.CurrentLineNumber
        if tag in _SUITES:
            self._ready.append(Piece("suite_start", Element(tag, attributes), line))
        elif not self._open:
            raise self._refusal(f"not JUnit XML: it begins with {quoted(tag)}, not testsuites or testsuite.")
        elif tag == "testcase":
            self._case = TreeBuilder()
            self._case.start(tag, attributes)
            self._case_depth, self._case_line, self._case_elements = len(self._open), line, 0
        elif tag == "property":
            self._ready.append(Piece("suite_property", Element(tag, attributes), line))
        elif tag in ("error", "failure") and self._open[-1] in _SUITES:
            self._ready.append(Piece("suite_failure", Element(tag, attributes), line))

    def _end(self, tag: str) -> None:
        self._open.pop()
        if self._case is not None:
            element = self._case.end(tag)
            if len(self._open) == self._case_depth:
                self._ready.append(Piece("testcase", element, self._case_line))
                self._case = None
        elif tag in _SUITES:
            self._ready.append(Piece("suite_end", Element(tag), self._parser.CurrentLineNumber))

    def _text(self, text: str) -> None:
        if self._case is None:
            self._held = 0
        else:
            self._case.data(text)

    def _doctype(self, *_: object) -> None:
        raise self._refusal("a DOCTYPE is refused, because it can define entities. Remove it.")

    def _refusal(self, message: str) -> BadInput:
        return BadInput(f"{self._label}:{self._parser.CurrentLineNumber}: {message}")
