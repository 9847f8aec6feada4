"""Keeping users' text from being read as markup, terminal control or a CI command."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

ISSUE = re.compile(r"(?<![\w&/#])#([0-9]+)\b")
"""A reference such as #41: the only part of users' text that becomes a link."""

# Control characters, lone surrogates, line separators, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\u2028-\u202e\u2066-\u2069]")
# GitHub obeys `::name::` at the start of a line. It obeys `##[name]`, as Azure does `##vso[`, anywhere.
_LEADING_COMMAND = re.compile(r"^(\s*)::")
_INLINE_COMMAND = re.compile(r"##(?=(?:vso|teamcity)?\[)")
_MARKUP = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])")
_PLAIN_WORDS = re.compile(r"[A-Za-z0-9 .,;'()-]*")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def terminal_line(text: str) -> str:
    """Text as exactly one line of a terminal or a CI log."""
    text = _UNPRINTABLE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)
    return _INLINE_COMMAND.sub("## ", _LEADING_COMMAND.sub(r"\1\\::", text))


def terminal_text(text: str) -> str:
    """The same, for text whose newlines are meant."""
    return "\n".join(map(terminal_line, text.replace("\r\n", "\n").split("\n")))


def markdown(text: str) -> str:
    """Text for the middle of a Markdown line, in a table or outside one."""
    line = " ".join(text.split())
    if _PLAIN_WORDS.fullmatch(line):
        return line
    line = terminal_line(line)
    return _MARKUP.sub(r"\\\g<0>", line).translate(_ENTITIES)


def code_span(text: str) -> str:
    """Text as Markdown code, or as plain text if a character of it could end the code or a table's cell."""
    return markdown(text) if re.search(r"[`|<]", text) else f"`{terminal_line(text)}`"


def markdown_with_code(text: str) -> str:
    """As `markdown`, but what stands between backticks is code."""
    words = re.split(r"(?<!\S)`([^`]+)`", text)
    parts = (code_span(word) if index % 2 else _spaced(word) for index, word in enumerate(words))
    return "".join(parts).strip()


def _spaced(text: str) -> str:
    return f"{' ' * text[:1].isspace()}{markdown(text)}{' ' * text[-1:].isspace()}"


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, centred: int = 0) -> str:
    """A table of entries that are Markdown already. Its last `centred` columns are centred."""
    rule = ["---"] * (len(header) - centred) + [":-:"] * centred
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
