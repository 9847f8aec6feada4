"""HTML built from elements, in which a plain string is always text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import TypeVar

# What a browser drops, or obeys without showing it: control characters, lone surrogates, reordering marks.
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
_CODE_SPAN = re.compile(r"(?<!`)(`+)([^`\n]+)\1(?!`)")
_VOID = ("input", "meta")

Entry = TypeVar("Entry")


class Markup(str):
    """A string that is HTML already. Any operation on it gives a plain string, which is escaped again."""


def element(tag: str, /, *children: str, **attributes: str | float | None) -> Markup:
    """`class_` and `data_status` give `class` and `data-status`. An attribute that is None is left out."""
    pairs = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_text(str(value))}"'
        for name, value in attributes.items()
        if value is not None
    )
    return Markup(f"<{tag}{pairs}>" if tag in _VOID else f"<{tag}{pairs}>{joined(*children)}</{tag}>")


def joined(*parts: str) -> Markup:
    return Markup("".join(part if isinstance(part, Markup) else _text(part) for part in parts))


def optional(tag: str, *children: str, class_: str | None = None) -> Markup:
    """The element, or nothing if it would be empty."""
    return element(tag, *children, class_=class_) if any(children) else Markup()


def prose(text: str) -> Markup:
    """Return a sentence in which whatever stood between backticks is set as code."""
    if isinstance(text, Markup):
        return text
    parts = _CODE_SPAN.split(text)
    del parts[1::3]  # The backticks.
    parts[1::2] = [element("code", code) for code in parts[1::2]]
    return joined(*parts)


def advice(title: str, text: str) -> Markup:
    return element("p", element("b", f"{title}:"), " ", prose(text), class_="advice") if text else Markup()


def bullets(items: Sequence[str]) -> Markup:
    return optional("ul", *(element("li", prose(item)) for item in items))


def facts(pairs: Iterable[tuple[str, str]]) -> Markup:
    """Names and their values, without those whose value is empty."""
    return optional("dl", *(element("div", element("dt", n), element("dd", v)) for n, v in pairs if v))


def table(header: Sequence[str], rows: Sequence[Sequence[str]], class_: str) -> Markup:
    head = element("tr", *(element("th", title, scope="col") for title in header))
    body = [element("tr", *(element("td", entry) for entry in row)) for row in rows]
    listing = element("table", element("thead", head), element("tbody", *body), class_=f"listing {class_}")
    return element("div", listing, class_="scrolls")


def folded(entries: Sequence[Entry], shown: int, render: Callable[[Sequence[Entry]], Markup]) -> Markup:
    """The first few entries, and the rest behind a fold."""
    first, rest = entries[:shown], entries[shown:]
    fold = element("details", element("summary", f"{len(rest)} more"), render(rest)) if rest else ""
    return joined(render(first), fold)


def _text(text: str) -> str:
    text = text.replace("\r\n", "\n")
    return escape(_INVISIBLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text))
