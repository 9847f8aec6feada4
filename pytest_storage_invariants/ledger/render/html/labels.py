"""How every part of the report names a cell and shows a status: by word and shape, and only then colour."""

from __future__ import annotations

from ....core.diagnostics import HARMS
from ...gate.matrix import CellResult
from ...registry.model import CellKey
from ...statuses import NOT_RUN, worst
from ...text.escaping import ISSUE
from .markup import Markup, element, joined, prose

SYMBOLS = {
    "failing": "✕",
    "flaky": "↻",
    "inconclusive": "?",
    "skipped": "»",
    "missing": "∅",
    "not run": "…",
    "not judged": "○",
    "exempt": "—",
    "known fault": "!",
    "untried": "○",
    "covered": "✓",
}
"""Most urgent first."""


def headline(result: CellResult) -> str:
    """One status for a whole cell. It is `covered` only if this run proved it."""
    broken = [level.status for level in result.levels if level.broken and level.status != NOT_RUN]
    if broken:
        return worst(broken)
    return "covered" if result.state == "holds" else result.state


def harm_of(result: CellResult) -> str:
    """Return the worst harm that a cell's checks saw through an adapter. A source's sites have their own."""
    seen = {v.harm for level in result.levels for test in level.tests for v in test.verdicts if not v.sites}
    return next((harm for harm in HARMS if harm in seen), "")


def badge(status: str) -> Markup:
    return element("span", symbol(status), element("span", status), class_="badge", data_status=status)


def harm_label(harm: str) -> Markup:
    return element("b", harm, class_="harm", data_harm=harm) if harm else Markup()


def command_box(command: str, title: str = "") -> Markup:
    """The script makes the button work, and the style hides it where there is no script."""
    return element(
        "div",
        element("b", f"{title}:") if title else "",
        element("pre", command, class_="command"),
        element("button", "Copy", type="button"),
        class_="copy",
    )


def symbol(status: str) -> Markup:
    return element("i", SYMBOLS[status], aria_hidden="true")


def anchor(key: CellKey) -> str:
    """The id of a cell's evidence. It stays the same from run to run, so a link to it can be shared."""
    return "@".join(key)


def cell_link(key: CellKey, *children: str, **attributes: str | None) -> Markup:
    return element("a", *children, href=f"#{anchor(key)}", **attributes)


def with_issue_links(text: str, issue_url: str) -> Markup:
    if not issue_url.startswith(("https://", "http://")):
        return prose(text)
    parts = ISSUE.split(text)
    parts[1::2] = [element("a", f"#{number}", href=issue_url.replace("{}", number)) for number in parts[1::2]]
    return joined(*map(prose, parts))
