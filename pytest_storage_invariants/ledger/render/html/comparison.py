"""The rows that a store should have held, beside those that it held."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from ....core.verdict import Rows
from .markup import Markup, element, folded, joined, optional

_ROWS_SHOWN = 12


def comparison(tables: Sequence[Rows]) -> Markup:
    return joined(*map(_table, tables))


def _table(rows: Rows) -> Markup:
    expected, found = Counter(rows.expected), Counter(rows.found)
    # The differences come first, so that a fold never hides them behind rows that agree.
    lines = [
        *(_line(element("td", row), _fault("missing")) for row in (expected - found).elements()),
        *(_line(element("td"), _fault("not expected", row)) for row in (found - expected).elements()),
        *(_line(element("td", row), element("td", row)) for row in (expected & found).elements()),
    ]
    head = element("thead", _line(*(element("th", title, scope="col") for title in ("Expected", "Found"))))
    listing = folded(lines, _ROWS_SHOWN, lambda some: element("table", head, element("tbody", *some)))
    return element("figure", optional("figcaption", rows.name), listing, class_="comparison")


def _line(*entries: str) -> Markup:
    return element("tr", *entries)


def _fault(what: str, row: str = "") -> Markup:
    return element("td", row, " " * bool(row), element("b", f"✕ {what}"), class_="violation")
