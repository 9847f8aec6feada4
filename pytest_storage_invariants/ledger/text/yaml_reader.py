"""Typed values out of a YAML tree, with every problem kept so that all are reported together."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple, TypeVar

from ...core.errors import BadInput
from . import limits
from .quantities import QUANTITIES, Kind
from .spelling import quoted, suggestion
from .yaml_tree import Node

NAME_PATTERN = r"[A-Za-z0-9_.-]+"
_NAME = re.compile(NAME_PATTERN)
_BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_QUOTE_IT = 'An unquoted # starts a comment, so quote text that has one, as in "#183".'

Choice = TypeVar("Choice", bound=str)


def is_name(text: str) -> bool:
    return len(text) <= limits.NAME_LENGTH and bool(_NAME.fullmatch(text))


class Field(NamedTuple):
    """A value, with the key that it stands under and the line to blame for it."""

    key: str
    line: int
    node: Node


class Reader:
    """Each method returns a stand-in for a bad value and notes the problem. `finish` raises them."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._problems: dict[tuple[int, str], None] = {}
        self.complaints = 0

    def complain(self, line: int, message: str) -> None:
        self._problems[line, message] = None
        self.complaints += 1
        if self.complaints >= limits.PROBLEMS_SHOWN:
            raise BadInput(f"{self._listing()}\n{self._label}: there may be more. Fix these first.")

    def finish(self) -> None:
        if self._problems:
            raise BadInput(self._listing())

    def _listing(self) -> str:
        problems = sorted(self._problems, key=lambda problem: problem[0])
        return "\n".join(f"{self._label}:{line}: {message}" for line, message in problems)

    def version(self, fields: dict[str, Field], newest: int) -> int:
        known = [str(number) for number in range(1, newest + 1)]
        if "version" not in fields:
            self.complain(1, f"the format version is absent. Begin the file with 'version: {newest}'.")
        elif (version := self.text(fields["version"])) in known:
            return int(version)
        elif version:
            # Nothing else can be said of a format that is not known.
            raise BadInput(
                f"{self._label}:{fields['version'].line}: version {quoted(version)} is not known. "
                f"This release of pytest-storage-invariants reads version {' or '.join(known)}."
            )
        return newest

    def mapping(
        self, field: Field | None, keys: Collection[str] | None = None, *, also: Collection[str] = ()
    ) -> dict[str, Field]:
        """A mapping whose keys are among `keys` or, without those, are names or in `also`. Null is empty."""
        if field is None or field.node.kind == "null":
            return {}
        found = {}
        for key, child in self._merged(field, depth=0).items():
            if keys is not None and key not in keys:
                self.complain(
                    child.line, f"unknown key {quoted(key)} in {field.key}. {suggestion(key, keys)}"
                )
            elif keys is not None or key in also or self._is_name(key, child.line):
                found[key] = child
        return found

    def any_mapping(self, field: Field) -> dict[str, Field]:
        """A mapping whose keys may be any text."""
        return {} if field.node.kind == "null" else self._merged(field, depth=0)

    def _merged(self, field: Field, depth: int) -> dict[str, Field]:
        if field.node.kind != "mapping":
            self.complain(field.line, f"{field.key} must be a mapping, written as 'key: value' lines.")
            return {}
        if depth > limits.YAML_DEPTH:
            self.complain(field.line, f"merges are nested over the limit of {limits.YAML_DEPTH} levels.")
            return {}
        own = dict(self._pairs(field.node))
        if merge := own.pop("<<", None):
            for source in self.items(merge):
                for key, child in self._merged(source, depth + 1).items():
                    own.setdefault(key, child)
        return own

    def _pairs(self, node: Node) -> Iterator[tuple[str, Field]]:
        seen: dict[str, int] = {}
        for key, value in zip(node.children[::2], node.children[1::2], strict=True):
            if key.kind in ("list", "mapping"):
                self.complain(key.line, "a key must be plain text.")
            elif key.text in seen:
                self.complain(
                    key.line, f"duplicate key {quoted(key.text)}, first on line {seen[key.text]}. Keep one."
                )
            else:
                seen[key.text] = key.line
                yield key.text, Field(key.text, key.line, value)

    def items(self, field: Field | None) -> list[Field]:
        """The items of a list. A single value is a list of one."""
        if field is None:
            return []
        if field.node.kind != "list":
            return [field]
        return [Field(field.key, child.line, child) for child in field.node.children]

    def some_items(self, field: Field) -> list[Field]:
        if not (items := self.items(field)):
            self.complain(field.line, f"{field.key} is an empty list. Fill it in, or remove the key.")
        return items

    def text(self, field: Field | None) -> str:
        if field is None:
            return ""
        if field.node.kind in ("list", "mapping"):
            self.complain(field.line, f"{field.key} must be text, not a {field.node.kind}.")
        elif field.node.kind == "null" or not field.node.text.strip():
            self.complain(field.line, f"{field.key} is empty. Give it a value. {_QUOTE_IT}")
        else:
            return field.node.text.strip()
        return ""

    def shaped(self, field: Field | None, pattern: str, shape: str) -> str:
        """Text that matches a pattern, which `shape` puts in words."""
        text = self.text(field)
        if field and text and (len(text) > 2000 or not re.fullmatch(pattern, text)):
            self.complain(field.line, f"{field.key} must be {shape}, not {quoted(text)}.")
        return text

    def prose(self, field: Field | None) -> str:
        """Free text, which may mention an issue."""
        if field is not None and field.node.cut_at_comment:
            self.complain(field.line, f"{field.key} ends at {quoted(field.node.text)}. {_QUOTE_IT}")
        return self.text(field)

    def name(self, field: Field | None) -> str:
        text = self.text(field)
        return text if field is not None and text and self._is_name(text, field.line) else ""

    def _is_name(self, text: str, line: int) -> bool:
        if len(text) > limits.NAME_LENGTH:
            self.complain(line, f"{quoted(text)} is over the limit of {limits.NAME_LENGTH} characters.")
        elif not _NAME.fullmatch(text):
            self.complain(line, f"{quoted(text)} is not a name. Use only A-Z, a-z, 0-9, '_', '.' and '-'.")
        else:
            return True
        return False

    def choice(self, field: Field | None, choices: Collection[Choice], what: str) -> Choice | None:
        text = self.text(field)
        for choice in choices:
            if choice == text:
                return choice
        if field is not None and text:
            self.complain(field.line, f"unknown {what} {quoted(text)}. {suggestion(text, choices)}")
        return None

    def boolean(self, field: Field | None, *, default: bool) -> bool:
        text = self.text(field)
        if field is not None and text and text.lower() not in _BOOLEANS:
            self.complain(field.line, f"{field.key} must be true or false, not {quoted(text)}.")
        return _BOOLEANS.get(text.lower(), default)

    def quantity(self, field: Field | None, kind: Kind, *, minimum: float | None = None) -> float | None:
        """A number that is at least `minimum` or, without one, above zero."""
        if field is None or not (text := self.text(field)):
            return None
        value = QUANTITIES[kind].parse(text)
        if value is None:
            self.complain(field.line, f"{field.key} must be {QUANTITIES[kind].example}, not {quoted(text)}.")
        elif minimum is None and value <= 0:
            self.complain(field.line, f"{field.key} must be above zero.")
        elif minimum is not None and value < minimum:
            unit = "s" if kind == "duration" else ""
            self.complain(field.line, f"{field.key} must be at least {minimum:.15g}{unit}.")
        else:
            return value
        return None
