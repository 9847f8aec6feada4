"""Cuts the marked lines of a finding out of the source, for people to read."""

from __future__ import annotations

import linecache
import textwrap
from collections.abc import Sequence

from ..core import blame
from ..core.blame import Places
from ..core.finding import Mark
from ..core.point import Line
from ..core.verdict import CodeLine, Excerpt

_WIDTH = 100


def excerpts(marks: Sequence[Mark], site: str, place: Places) -> tuple[Excerpt, ...]:
    """Return an excerpt for each function. The first mark is the line to change."""
    by_function: dict[str, dict[Line, str]] = {}
    for mark in (mark for mark in marks if mark.chain):
        in_site = (line for line in mark.chain if place(line).function == site)
        line = next(in_site, blame.without_helpers(mark.chain, place)[0])
        labels = by_function.setdefault(place(line).function, {})
        labels[line] = f"{labels[line]}; {mark.label}" if line in labels else mark.label
    return tuple(_excerpt(labels, place, index == 0) for index, labels in enumerate(by_function.values()))


def _excerpt(labels: dict[Line, str], place: Places, is_first: bool) -> Excerpt:
    """A line that ends in a bracket or a colon says little without the next one."""
    first = next(iter(labels))
    texts = {number: _text(first[0], number) for _, number in labels}
    texts |= {n + 1: _text(first[0], n + 1) for n, text in texts.items() if text.endswith(("(", ":"))}
    numbers = sorted(texts)
    dedented = textwrap.dedent("\n".join(texts[number] for number in numbers)).split("\n")
    lines = (
        CodeLine(
            number,
            text if len(text) <= _WIDTH else f"{text[: _WIDTH - 3]}...",
            labels.get((first[0], number), ""),
            is_first and number == first[1],
        )
        for number, text in zip(numbers, dedented, strict=True)
    )
    return Excerpt(place(first).where, place(first).function.rpartition(":")[2], tuple(lines))


def _text(filename: str, number: int) -> str:
    linecache.checkcache(filename)
    return linecache.getline(filename, number).rstrip().expandtabs(4)
