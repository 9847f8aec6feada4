"""Finds the warnings and errors in what a process printed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

_LOUD = r"warn(?:ing)?|wrn|err(?:or)?|eror|erro|crit(?:ical)?|fatal|ftl|panic|severe|alert"
_QUIET = r"info?|debug|dbg|trace|notice|success"
_NOTHING = r"""(?!(?:=|["']: ?)(?:none|null|nil|<nil>|false|0|""|'')(?!\w))"""
_LEVEL_FIELD = re.compile(r"""(?i)\b(?:level(?:name)?|severity|lvl)["']?\s{0,3}[=:]\s{0,3}["']?([a-z]+)""")
_LEVEL_WORD = re.compile(
    rf"(?<![\w/\\-])(?i:(?<!no )(?<!without )(?P<loud>{_LOUD})|{_QUIET})(?![\w/\\-]|\.\w)(?i:{_NOTHING})"
    r"|(?P<named>(?<=\w)(?:Warning|Error|Exception):|^Traceback \(most recent)"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,20}m")


class Report(NamedTuple):
    """A warning or an error that the application gave."""

    text: str
    shape: str
    """What stays the same when it is given again: the text or its template, without numbers and ids."""
    channel: str
    """`log` for a record of a logging library, `output` for printed text."""


def logged(text: str, template: str) -> Report:
    return Report(text, _shape(template), "log")


def printed(output: str) -> list[Report]:
    """Each entry of the output that calls itself a warning or an error."""
    entries = _entries(_COLOUR.sub("", output))
    return [Report(entry, _shape(entry.partition("\n")[0]), "output") for entry in entries if _is_loud(entry)]


def _entries(output: str) -> Iterator[str]:
    """Lines, each with the indented lines and the traceback that follow it."""
    entry: list[str] = []
    in_traceback = False
    for line in output.splitlines():
        indented, traceback = line[:1].isspace() or not line, line.startswith("Traceback (most recent")
        if entry and not (indented or in_traceback or (traceback and _LEVEL_WORD.search(entry[0]))):
            yield "\n".join(entry)
            entry = []
        entry.append(line)
        in_traceback = traceback or (in_traceback and indented)
    if entry:
        yield "\n".join(entry)


def _is_loud(entry: str) -> bool:
    """A level field decides. Failing that the first level word does, so `INFO: error 5` is no report."""
    line = entry.lstrip().partition("\n")[0]
    if field := _LEVEL_FIELD.search(line):
        return re.fullmatch(_LOUD, field[1].lower()) is not None
    word = _LEVEL_WORD.search(line)
    return bool(word and (word["loud"] or word["named"]))


def _shape(text: str) -> str:
    words = re.findall(r"\w+", text)
    return " ".join(word for word in words if not re.search(r"\d", word))
