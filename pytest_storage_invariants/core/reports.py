"""Finds the warnings and errors in what an application logs and prints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

_LOUD = r"warn(?:ing)?|wrn|err(?:or)?|eror|erro|crit(?:ical)?|fatal|ftl|panic|severe|alert"
_QUIET = r"info?|debug|dbg|trace|notice|success"
_NOTHING = r"""(?!(?:=|["']: ?)(?:none|null|nil|<nil>|false|0|""|'')(?!\w))"""
# Every subject's process imports this module and few of them report, so `re` compiles these on first use.
_LEVEL_FIELD = r"""(?i)\b(?:level(?:name)?|severity|lvl)["']?\s{0,3}[=:]\s{0,3}["']?([a-z]+)"""
_LEVEL_WORD = (
    rf"(?<![\w/\\-])(?i:(?<!no )(?<!without )(?P<loud>{_LOUD})|{_QUIET})(?![\w/\\-]|\.\w)(?i:{_NOTHING})"
    r"|(?P<named>(?<=\w)(?:Warning|Error|Exception):|^Traceback \(most recent)"
)
_GLOG_LEVEL = r"([IWEF])\d{4} \d\d:\d\d:\d\d\.\d{6} "
_GO_LOG_TIME = r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d[ .]"
_COLOUR = r"\x1b\[[0-9;]{0,20}m"
_MOST_UNREAD = 65536
_LONGEST_ENTRY = 16384


class Report(NamedTuple):
    """A warning or an error that the application gave."""

    text: str
    shape: str
    """What stays the same when it is given again: the text or its template, without numbers and ids."""
    channel: str
    """`log` for a record of a logging library, `output` for printed text."""


class ReportCollector:
    """Collects the reports in any amount of log records and output.

    To bound its memory, it keeps only the first of reports that differ in nothing but their numbers.
    """

    def __init__(self) -> None:
        self._found: dict[tuple[str, str, str], Report] = {}
        self._unread = b""

    def log(self, text: str, template: str) -> None:
        self._keep(Report(text, _shape(template), "log"))

    def output(self, piece: bytes) -> None:
        """A piece may end anywhere, even within a character."""
        self._unread += piece
        if len(self._unread) > _MOST_UNREAD:
            lines, _, unfinished = self._unread.rpartition(b"\n")
            *finished, last = list(_entries(lines)) or [""]
            self._read(finished)
            self._unread = b"%b\n%b" % (last.encode()[:_LONGEST_ENTRY], unfinished[:_LONGEST_ENTRY])

    def take(self) -> list[Report]:
        """The reports so far, which it then forgets."""
        unread, self._unread = self._unread, b""
        self._read(_entries(unread))
        found, self._found = self._found, {}
        return list(found.values())

    def _read(self, entries: Iterable[str]) -> None:
        for entry in filter(_is_loud, map(str.strip, entries)):
            self._keep(Report(entry, _shape(entry.partition("\n")[0]), "output"))

    def _keep(self, report: Report) -> None:
        self._found.setdefault((report.channel, report.shape, _shape(report.text)), report)


def _entries(output: bytes) -> Iterator[str]:
    """Lines, each with the indented lines and the traceback that follow it."""
    entry: list[str] = []
    in_traceback = False
    for line in re.sub(_COLOUR, "", output.decode(errors="replace")).splitlines():
        indented, traceback = line[:1].isspace() or not line, line.startswith("Traceback (most recent")
        if entry and not (indented or in_traceback or (traceback and re.search(_LEVEL_WORD, entry[0]))):
            yield "\n".join(entry)
            entry = []
        entry.append(line)
        in_traceback = traceback or (in_traceback and indented)
    if entry:
        yield "\n".join(entry)


def _is_loud(entry: str) -> bool:
    """A level field decides. Failing that the first level word does, so `INFO: error 5` is no report.

    Go's `log` package has no levels, so a line of it that names none is a report.
    """
    line = entry.partition("\n")[0]
    if letter := re.match(_GLOG_LEVEL, line):
        return letter[1] != "I"
    if field := re.search(_LEVEL_FIELD, line):
        return re.fullmatch(_LOUD, field[1].lower()) is not None
    if word := re.search(_LEVEL_WORD, line):
        return bool(word["loud"] or word["named"])
    return re.match(_GO_LOG_TIME, line) is not None


def _shape(text: str) -> str:
    """The words that have no digit."""
    return " ".join(re.findall(r"\b[^\W\d]+\b", text))
