"""Names and texts as the status file writes them in YAML."""

from __future__ import annotations

import re
from collections.abc import Iterable

_SAFE_UNQUOTED = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z_].*", re.IGNORECASE)


def plain_name(name: str) -> str:
    return name if _SAFE_UNQUOTED.fullmatch(name) else f'"{name}"'


def name_list(names: Iterable[str]) -> str:
    return f"[{', '.join(map(plain_name, names))}]"


def quoted_text(text: str) -> str:
    """Any text as a YAML string on one line."""
    return f'"{"".join(map(_escaped, text))}"'


def text_list(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quoted_text, texts))}]"


def _escaped(character: str) -> str:
    return character if character.isprintable() and character not in '"\\' else f"\\U{ord(character):08x}"
